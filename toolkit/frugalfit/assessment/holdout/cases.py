"""The cases that an assessment holds out, and estimates with intervals from them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from frugalfit.decisions.cases.judged import read_test_table
from frugalfit.decisions.utility import case_payoffs, error_losses, outcome_weights
from frugalfit.errors import InputError
from frugalfit.studies.payoffs import CasePayoffs
from frugalfit.studies.splits import assign_folds
from frugalfit.studies.study import Study
from frugalfit.tables.codes import Codes
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import find_name, quoted

LEVEL = 0.95
_NORMAL = float(ndtri((1 + LEVEL) / 2))
_EXTREME_CHANCE = 0.2
"""An imagined extreme case is so large that a sample is expected to hold this many like it."""


@dataclass(frozen=True, eq=False)
class Cases:
    """Cases that rules are judged on. `rows` are positions in the table that they came from."""

    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    prevalence: float | None
    payoffs: CasePayoffs | None = None
    """With a value for each of these cases in place of an `Amount`."""

    @classmethod
    def of(cls, study: Study, rows: np.ndarray) -> "Cases":
        groups = None if study.group_codes is None else study.group_codes[rows]
        payoffs = study.case_payoffs.take(rows) if study.payoffs else None
        return cls(rows, study.y[rows], groups, study.prevalence, payoffs)

    def earned(self, acted: np.ndarray, events: np.ndarray | None = None) -> np.ndarray:
        """The payoff of each of these decisions, given the cases' outcomes or these `events`."""
        assert self.payoffs is not None
        return case_payoffs(self.payoffs, self.y if events is None else events, acted)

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


def measured_in(study: Study, table: Table) -> tuple[str, ...]:
    """The candidates that a test table has a column for."""
    return tuple(name for name in study.candidates if find_name(name, table.columns))


def other_table(
    study: Study, source: TableSource, needed: Collection[str] = ()
) -> tuple[Table, Cases, str]:
    """A test table, those of its rows that have an outcome, and any note on its reading.

    Its candidates are cleaned as the study's were, and its other columns are kept. It may lack
    any candidate but the `needed` ones.
    """
    table = read_table(source)
    wanted = {*measured_in(study, table), *needed}
    variables = [name for name in study.candidates if name in wanted]
    cleaned, rows, y, note = read_test_table(table, study, variables, paid=True)
    groups = None
    if study.groups in table.columns:
        codes = table.labels(str(study.groups)).codes[rows].astype(np.intp)
        groups = np.where(codes >= 0, codes, codes.max() + 1 + np.arange(rows.size))
    for name in study.missing.keys() & table.columns:
        table = table.decoded(name, Codes(study.missing[name]))
    frame = table.frame.copy(deep=False)
    for name in cleaned.columns:
        frame[name] = cleaned.frame[name].array
    table = replace(table, frame=frame)
    payoffs = study.need_payoffs().of_cases(table.numbers).take(rows)
    return table, Cases(rows, y, groups, study.prevalence, payoffs), note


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


def estimate_earnings(
    cases: Cases,
    acted: np.ndarray,
    other: np.ndarray | None,
    spending: np.ndarray | float,
    drift: float,
) -> Estimate:
    """What these decisions earn per case, less `spending` and less what any `other` ones earn."""

    def amounts(events: np.ndarray) -> np.ndarray:
        rival = 0.0 if other is None else cases.earned(other, events)
        return np.asarray(cases.earned(acted, events) - rival - spending)

    assert cases.payoffs is not None
    errors = error_losses(cases.payoffs) * (other is None or (acted != other).any())
    if not any(map(np.ndim, cases.payoffs)):
        return estimate(cases, amounts(cases.y), errors, drift)
    found = estimate(cases, amounts(cases.y), np.zeros(2), drift)
    # A sample that lacks the largest losses understates them, and looks precise. But its amounts
    # show how large they could have been, so each end allows for one more extreme case on its side.
    size = cases.y.size
    one_case = outcome_weights(cases.y, cases.prevalence)
    swings = np.array([one_case[y] * (amounts(np.full(size, y)) - found.value) for y in (0, 1)])
    seen = np.where(cases.y == 1, swings[1], swings[0])
    chances = np.repeat([1 - cases.y.mean(), cases.y.mean()], size)
    ends = []
    for side in (-1, 1):
        order = np.argsort(-side * swings.ravel())
        likely = swings.flat[order[np.searchsorted(chances[order].cumsum(), _EXTREME_CHANCE)]]
        extreme = max(side * likely, (side * seen).max())
        half = math.hypot(found.interval[1] - found.value, _NORMAL * extreme)
        ends.append(found.value + side * half)
    return Estimate(found.value, (ends[0], ends[1]))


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
