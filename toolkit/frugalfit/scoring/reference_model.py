"""The model whose risks the reference criterion takes as the truth."""

import numpy as np
from scipy.special import expit, logit

from frugalfit.models.penalized import penalize
from frugalfit.studies.study import Study


def reference_risks(study: Study) -> np.ndarray:
    """Each row's risk, at the event rate of the table itself."""
    risks = penalize(study).risk(study.table)
    return np.asarray(expit(logit(risks) - study.log_odds_shift))
