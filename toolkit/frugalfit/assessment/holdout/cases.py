"""The cases that an assessment holds out, and estimates with intervals from them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from frugalfit.decisions.new_cases import read_test_table
from frugalfit.decisions.utility import outcome_weights
from frugalfit.errors import InputError
from frugalfit.studies.splits import assign_folds
from frugalfit.studies.study import Study, known_outcomes
from frugalfit.tables.codes import Codes
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import quoted

LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Cases:
    """Cases that rules are judged on. `rows` are positions in the table that they came from."""

    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    prevalence: float | None

    @classmethod
    def of(cls, study: Study, rows: np.ndarray) -> "Cases":
        groups = None if study.group_codes is None else study.group_codes[rows]
        return cls(rows, study.y[rows], groups, study.prevalence)

    @property
    def weights(self) -> np.ndarray:
        """The share of the population that each case stands for; they sum to 1."""
        negative, positive = outcome_weights(self.y, self.prevalence)
        return np.where(self.y == 1, positive, negative)


def outer_folds(study: Study, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Groups stay whole, and events are spread as evenly as that allows.

    Otherwise a fold rich in events is judged by rules learnt from rows poor in them. That wrongs
    buying nothing most of all, so that noise could seem to beat it.
    """
    folds = assign_folds(study, count, seed, stratify=True)
    unit = "row" if study.groups is None else f"value of {quoted(study.groups)}"
    for fold in range(folds.max() + 1):
        need_both(study.y[folds != fold], "The rows outside one fold", f"more than one {unit}")
    return folds


def other_table(study: Study, source: TableSource) -> tuple[Table, Cases, str]:
    """A test table, those of its rows that have an outcome, and any note on unusable values.

    Its candidates are cleaned as the study's were, and its other columns are kept.
    """
    table = read_table(source)
    rows, y = known_outcomes(study, table)
    groups = None
    if study.groups in table.columns:
        codes = table.labels(str(study.groups)).codes[rows].astype(np.intp)
        groups = np.where(codes >= 0, codes, codes.max() + 1 + np.arange(rows.size))
    cleaned, note = read_test_table(table, rows, study, study.candidates)
    for name in study.missing.keys() & table.columns:
        table = table.decoded(name, Codes(study.missing[name]))
    frame = table.frame.copy(deep=False)
    for name in cleaned.columns:
        frame[name] = cleaned.frame[name].array
    table = replace(table, frame=frame)
    return table, Cases(rows, y, groups, study.prevalence), note


def need_both(y: np.ndarray, rows: str, where: str) -> None:
    """Refuse outcomes that are all alike. `rows` names them, and `where` ends the advice."""
    if y.sum() in (0, y.size):
        raise InputError(
            f"{rows} hold no {'events' if y.sum() == 0 else 'non-events'}, so the search cannot "
            f"be assessed. Events and non-events must each occur in {where}."
        )


@dataclass(frozen=True)
class Estimate:
    """An amount of money per case, with its 95% interval."""

    value: float
    interval: tuple[float, float]


def estimate(cases: Cases, amounts: np.ndarray, errors: np.ndarray, drift: float) -> Estimate:
    """The mean of per-case amounts.

    Its variance has three parts. The cases are a sample. A wrong decision that is rare may be
    missing from it, so one more of each kind is imagined: `errors` is what they lose, on a
    non-event and on an event. And rules vary with the rows that they were learnt from: `drift` is
    what that adds.
    """
    weights = cases.weights
    events = cases.y == 1
    value = float(weights @ amounts)
    residuals = amounts - value
    one_case = np.full(2, 1 / amounts.size)
    if cases.prevalence is not None and 0 < events.sum() < events.size:
        # The numbers of events and non-events were fixed by design, so they add no variance.
        residuals = amounts - np.where(events, amounts[events].mean(), amounts[~events].mean())
        one_case = np.array([weights[~events][0], weights[events][0]])
    shares = weights * residuals
    if cases.groups is not None:
        shares = np.bincount(np.unique(cases.groups, return_inverse=True)[1], shares)
    if shares.size < 2:
        return Estimate(value, (-math.inf, math.inf))
    sampling = shares @ shares * shares.size / (shares.size - 1)
    variance = sampling + np.sum((one_case * errors) ** 2) + drift
    half = float(stdtrit(shares.size - 1, (1 + LEVEL) / 2) * math.sqrt(variance))
    return Estimate(value, (value - half, value + half))
