"""How much a model's indexes flatter it: by bootstrap, by cross-validation or on a test table."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.models.validation.indexes import INDEXES, Predictions, largest_error
from frugalfit.models.validation.resampling import Refits, Resampling
from frugalfit.runs.jobs import Job


def validation_job(
    log_odds: np.ndarray, resampling: Resampling, workers: int | None, executor: Any
) -> Job[pd.DataFrame]:
    """Correct the indexes of a model's own `log_odds` by the mean optimism of its refits."""
    y = resampling.study.y
    apparent = _indexes(log_odds, y, recalibrate=False)
    return resampling.job(partial(_optimism, y), partial(_corrected, apparent), workers, executor)


def validate_on(
    log_odds: np.ndarray, y: np.ndarray, test_log_odds: np.ndarray, test_y: np.ndarray
) -> pd.DataFrame:
    """The same table, with the indexes of a test sample as the corrected ones."""
    apparent = _indexes(log_odds, y, recalibrate=False)
    return _table(apparent, apparent - _indexes(test_log_odds, test_y, recalibrate=True))


def _indexes(log_odds: np.ndarray, y: np.ndarray, *, recalibrate: bool) -> np.ndarray:
    return Predictions(log_odds[None], y).indexes(np.ones((1, y.size)), recalibrate=recalibrate)[0]


def _optimism(
    y: np.ndarray, log_odds: np.ndarray, training: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Each refit's indexes on its training rows, less those on its test rows."""
    predictions = Predictions(log_odds, y)
    own = predictions.indexes(training, recalibrate=False)
    return own - predictions.indexes(test, recalibrate=True)


def _corrected(apparent: np.ndarray, refits: Refits) -> pd.DataFrame:
    """The validation table from the refits so far, with their Monte Carlo errors."""
    optimism = pd.DataFrame(refits.measures, columns=INDEXES)
    optimism.loc[:, "Emax"] = np.nan
    counts = optimism.count()
    counts["Emax"] = counts["Slope"]
    table = _table(apparent, optimism.mean().to_numpy())
    table = table.assign(se=optimism.sem(), resamples=counts, failed=refits.failed)
    table.attrs.update(ridged=refits.ridged, finished=refits.finished)
    return table


def _table(apparent: np.ndarray, optimism: np.ndarray) -> pd.DataFrame:
    """Subtract the optimism, except from Emax, which follows from the corrected line."""
    corrected = dict(zip(INDEXES, apparent - optimism, strict=True))
    corrected["Emax"] = largest_error(corrected["Intercept"], corrected["Slope"])
    values = np.array(list(corrected.values()))
    columns = {"apparent": apparent, "optimism": apparent - values, "corrected": values}
    return pd.DataFrame(columns, index=INDEXES)
