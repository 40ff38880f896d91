"""Choosing the penalty: by a criterion, on a grid or freely, or for a target d.f."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar

from frugalfit.errors import InputError
from frugalfit.models.design import Design, Estimate
from frugalfit.models.logistic import Fit
from frugalfit.models.penalties import TYPES, Penalties
from frugalfit.models.penalty_scores import Scorer
from frugalfit.models.resampling import Rows
from frugalfit.runs.jobs import Job, Pace, Snapshot

CRITERIA = ("aicc", "aic", "bic", "cv")
LIGHTEST = 0.5
"""The lowest rung of the search. A lighter penalty needs maximum likelihood to exist."""
UNFINISHED = "The search for the penalty is unfinished; another may be better."
_PRECISELY, _ROUGHLY = 1e-4, 0.02
"""The relative precision of a chosen penalty: on all rows, and inside a resample."""
_USUAL_TRIALS = 18
_RUNG = 4.0
_HOPELESS = 10.0
"""A fall from the best score, on the chi-square scale, that ends the search for lighter ones."""


class Choice(NamedTuple):
    """The penalty for each type of term, its fit, and the criterion that chose it."""

    amounts: np.ndarray
    fit: Fit
    criterion: str
    finished: bool = True


class _SnapshotDueError(Exception):
    """Breaks out of scipy's optimisers, which cannot pause."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """A way to choose the penalty. As a recipe, it chooses and then fits."""

    penalties: Penalties
    criterion: str
    grid: np.ndarray | None
    by_type: bool
    folds: Rows
    fresh_folds: bool
    seed: int

    def __call__(self, design: Design, weights: np.ndarray) -> Estimate:
        fit = self.choose(design, weights).fit
        return Estimate(fit.coefficients, fit.ridged)

    def choose(self, design: Design, weights: np.ndarray) -> Choice:
        """On a resample, where a rough penalty is enough."""
        scorer = Scorer(design, self.penalties, weights, self.folds, self.fresh_folds, self.seed)
        return self._search(scorer, weights, lambda *trial: scorer.score(*trial)[0], _ROUGHLY)

    def job(self, design: Design) -> Job[Choice]:
        """On all rows. After each snapshot the search is replayed through the scores so far."""
        scorer = Scorer(design, self.penalties, None, self.folds, self.fresh_folds, self.seed)
        scores: dict[tuple[str, bytes], float] = {}
        leaders: dict[str, tuple[float, Choice]] = {}
        pace, usual = Pace(), _USUAL_TRIALS * (1 + 3 * self.by_type)

        def score(criterion: str, amounts: np.ndarray) -> float:
            if (key := (criterion, amounts.tobytes())) not in scores:
                scores[key], fit = scorer.score(criterion, amounts)
                if criterion not in leaders or scores[key] > leaders[criterion][0]:
                    leaders[criterion] = scores[key], Choice(amounts, fit, criterion, False)
                if pace.due():
                    raise _SnapshotDueError
            return scores[key]

        while True:
            try:
                choice = self._search(scorer, None, score, _PRECISELY)
                break
            except _SnapshotDueError:
                expected = max(usual if self.grid is None else len(self.grid), len(scores) + 1)
                yield Snapshot(next(reversed(leaders.values()))[1], len(scores) / expected)
        yield Snapshot(choice, 1.0)

    def _search(
        self,
        scorer: Scorer,
        weights: np.ndarray | None,
        score_by: Callable[[str, np.ndarray], float],
        precision: float,
    ) -> Choice:
        design, criterion = scorer.design, self.criterion

        def score(amounts: np.ndarray) -> float:
            return score_by(criterion, amounts)

        if self.grid is not None:
            amounts = max(self.grid, key=score)
            return Choice(amounts, scorer.fit(amounts)[0], criterion)
        best, lightest = _best_rung(score, scorer.rows), 0.0
        if best <= LIGHTEST * _RUNG:
            plain = design.maximum_likelihood if weights is None else design.fit(weights)
            lightest = LIGHTEST * plain.ridged
            if criterion != "cv" and design.is_separated(plain, weights):
                criterion = "cv"
                best = _best_rung(score, scorer.rows)
        amounts = np.full(len(TYPES), _refine(score, best, lightest, precision))
        if self.by_type:
            amounts = _refine_by_type(score, amounts, np.unique(self.penalties.types), scorer.rows)
        return Choice(amounts, scorer.fit(amounts)[0], criterion)


def _heaviest(rows: float) -> float:
    """A rung so high that slopes keep under a fiftieth of their size."""
    return LIGHTEST * _RUNG ** math.ceil(math.log(16 * rows / LIGHTEST, _RUNG))


def _best_rung(score: Callable[[np.ndarray], float], rows: float) -> float:
    """Walk from heavy penalties to light ones, which spares wide data its slowest fits."""
    scores, penalty = {}, _heaviest(rows)
    while penalty >= LIGHTEST:
        scores[penalty] = score(np.full(len(TYPES), penalty))
        if scores[penalty] < max(scores.values()) - _HOPELESS:
            break
        penalty /= _RUNG
    return max(scores, key=scores.__getitem__)


def _refine(
    score: Callable[[np.ndarray], float], rung: float, lightest: float, precision: float
) -> float:
    low = rung / _RUNG if rung > LIGHTEST else max(lightest, 1e-3)
    found = minimize_scalar(
        lambda power: -score(np.full(len(TYPES), math.exp(power))),
        bounds=(math.log(low), math.log(rung * _RUNG)),
        options={"xatol": precision},
    )
    return math.exp(found.x)


def _refine_by_type(
    score: Callable[[np.ndarray], float], common: np.ndarray, present: np.ndarray, rows: float
) -> np.ndarray:
    if present.size < 2:
        return common
    # A type that the model lacks takes the penalty of the one before, as it would from a user.
    source = np.maximum(np.searchsorted(present, np.arange(len(TYPES)), side="right") - 1, 0)
    found = minimize(
        lambda powers: -score(np.exp(powers)[source]),
        np.log(common[present]),
        method="L-BFGS-B",
        bounds=[(math.log(min(common[0], LIGHTEST)), math.log(_RUNG * _heaviest(rows)))],
        options={"eps": 1e-3, "ftol": 1e-6},
    )
    return np.exp(found.x)[source]


@dataclass(frozen=True, eq=False)
class TargetDf:
    """The multiple of `shape` that leaves `df` effective degrees of freedom."""

    penalties: Penalties
    shape: np.ndarray
    df: float

    def __call__(self, design: Design, weights: np.ndarray) -> Estimate:
        fit = self.choose(design, weights)[1]
        return Estimate(fit.coefficients, fit.ridged)

    def choose(self, design: Design, weights: np.ndarray | None = None) -> tuple[np.ndarray, Fit]:
        """A resample gets as near as it can; on all rows, a target out of reach is an error."""
        scorer, shape = (
            Scorer(design, self.penalties, weights),
            self.shape / (self.shape.max() or 1),
        )

        def excess(power: float) -> float:
            return scorer.fit(shape * math.exp(power), polish=weights is None)[1].df - self.df

        powers = np.log(scorer.rows) + np.arange(16, -26, -2.0)
        excesses = []
        for power in powers:
            excesses.append(excess(power))
            if excesses[-1] >= 0:
                break
        if excesses[0] < 0 <= excesses[-1]:
            power = brentq(excess, power, power + 2, xtol=1e-9)
        else:
            nearest = np.abs(excesses).argmin()
            power = powers[nearest]
            if weights is None and abs(excesses[nearest]) > 1e-4:
                side = "at least" if excesses[0] > 0 else "at most"
                raise InputError(
                    f"No penalty gives df={self.df:g}: this model has {side} "
                    f"{excesses[nearest] + self.df:.4g} effective d.f. Ask for a number in reach."
                )
        amounts = shape * math.exp(power)
        return amounts, scorer.fit(amounts)[0]
