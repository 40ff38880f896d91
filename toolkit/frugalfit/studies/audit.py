"""What was found in the data, and what was done about it."""

from typing import TYPE_CHECKING

import pandas as pd

from frugalfit.studies.findings import Finding

if TYPE_CHECKING:
    from frugalfit.studies.study import Study


def audit(study: "Study") -> pd.DataFrame:
    return pd.DataFrame(list(study.sample.notes), columns=Finding._fields)
