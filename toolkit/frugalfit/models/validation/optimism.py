"""How much a model's indexes flatter it: by bootstrap, by cross-validation or on a test table."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.models.design import Design, Fitter
from frugalfit.models.validation.indexes import INDEXES, Predictions, largest_error
from frugalfit.models.validation.resampling import Bootstrap, Folds, Refits, Resampling
from frugalfit.runs.jobs import Job
from frugalfit.tables.table import TableSource


def validation_job(
    design: Design,
    beta: np.ndarray,
    recipe: Fitter,
    plan: Bootstrap | Folds,
    workers: int | None,
    executor: Any,
) -> Job[pd.DataFrame]:
    apparent = _indexes(design.matrix @ beta, design.y, recalibrate=False)
    resampling = Resampling(design, recipe, plan, _training_and_test)
    return resampling.job(partial(_corrected, apparent), workers, executor)


def validate_on(design: Design, beta: np.ndarray, test: TableSource) -> pd.DataFrame:
    matrix, y = design.held_out(test)
    apparent = _indexes(design.matrix @ beta, design.y, recalibrate=False)
    tested = _indexes(matrix @ beta + design.study.log_odds_shift, y, recalibrate=True)
    return _table(apparent, apparent - tested)


def _indexes(log_odds: np.ndarray, y: np.ndarray, *, recalibrate: bool) -> np.ndarray:
    return Predictions(log_odds[None], y).indexes(np.ones((1, y.size)), recalibrate=recalibrate)[0]


def _training_and_test(
    design: Design, betas: np.ndarray, training: np.ndarray, test: np.ndarray
) -> np.ndarray:
    predictions = Predictions(betas @ design.matrix.T, design.y)
    own = predictions.indexes(training, recalibrate=False)
    return own - predictions.indexes(test, recalibrate=True)


def _corrected(apparent: np.ndarray, refits: Refits) -> pd.DataFrame:
    optimism = pd.DataFrame(refits.measures, columns=INDEXES)
    optimism.loc[:, "Emax"] = np.nan
    counts = optimism.count()
    counts["Emax"] = counts["Slope"]
    table = _table(apparent, optimism.mean().to_numpy())
    table = table.assign(se=optimism.sem(), resamples=counts, failed=refits.failed)
    table.attrs.update(ridged=refits.ridged, finished=refits.finished)
    return table


def _table(apparent: np.ndarray, optimism: np.ndarray) -> pd.DataFrame:
    corrected = dict(zip(INDEXES, apparent - optimism, strict=True))
    corrected["Emax"] = largest_error(corrected["Intercept"], corrected["Slope"])
    values = np.array(list(corrected.values()))
    columns = {"apparent": apparent, "optimism": apparent - values, "corrected": values}
    return pd.DataFrame(columns, index=INDEXES)
