"""Choosing the penalty: by a criterion, on a grid or freely, or for a target d.f."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize

from frugalfit.errors import InputError
from frugalfit.models.columns import Fit
from frugalfit.models.design import Coefficients, Design
from frugalfit.models.penalized.line_search import GRID_RATIO, LIGHTEST, LineSearch, heaviest
from frugalfit.models.penalized.penalties import TYPES, Penalties
from frugalfit.models.penalized.scorer import PenaltyScorer
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.jobs import Job, Pace, Snapshot

CRITERIA = ("aicc", "aic", "bic", "cv")
UNFINISHED = "The search for the penalty is unfinished; another may be better."
_USUAL_TRIALS = 18
"""About how many fits a search takes, for the progress bar."""
_TINY_PENALTIES = tuple(0.1**power for power in range(1, 10))
_STRIDE = 2.0
"""The step, in log(penalty / rows), by which the search for a d.f. brackets its target."""
_LEAST_POWER, _MOST_POWER = -24.0, 16.0
"""The bounds of that search, on the same scale."""


class ChosenPenalty(NamedTuple):
    """The penalty for each type of term, its fit, and the criterion that chose it."""

    amounts: np.ndarray
    fit: Fit
    criterion: str
    finished: bool = True


class _SnapshotDueError(Exception):
    """Breaks out of scipy's optimisers, which cannot pause."""


Score = Callable[[str, np.ndarray], float]
"""Takes a criterion and the penalty of each type."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PenaltySearch(ABC):
    """A way to choose the penalty. It is also the `Fitter` that chooses again on a resample."""

    penalties: Penalties
    folds: Rows = 10
    fresh_folds: bool = False
    seed: int = 0
    near: ChosenPenalty | None = None
    """The choice on all rows, from which the search on a resample starts."""

    def __call__(self, design: Design, weights: np.ndarray) -> Coefficients:
        fit = self.choose(design, weights).fit
        return Coefficients(fit.coefficients, fit.ridged)

    def choose(self, design: Design, weights: np.ndarray) -> ChosenPenalty:
        """Search on a resample, where a penalty within a few per cent is enough."""
        scorer = self._scorer(design, weights)
        return self._search(scorer, lambda *trial: scorer.score(*trial)[0])

    def job(self, design: Design) -> Job[ChosenPenalty]:
        """Search on all rows, yielding the best choice so far from time to time.

        scipy's optimisers cannot pause, so a snapshot aborts the search. It then runs again
        through the cached scores, which brings it back to the same point with no refitting.
        """
        scorer = self._scorer(design, None)
        pace = Pace()
        scores: dict[tuple[str, bytes], float] = {}
        best: dict[str, tuple[float, ChosenPenalty]] = {}

        def score(criterion: str, amounts: np.ndarray) -> float:
            if (key := (criterion, amounts.tobytes())) not in scores:
                scores[key], fit = scorer.score(criterion, amounts)
                merit = self._merit(scores[key])
                if criterion not in best or merit > best[criterion][0]:
                    best[criterion] = merit, ChosenPenalty(amounts, fit, criterion, False)
                if pace.due():
                    raise _SnapshotDueError
            return scores[key]

        while True:
            try:
                choice = self._search(scorer, score)
                break
            except _SnapshotDueError:
                expected = max(self._trials(), len(scores) + 1)
                yield Snapshot(next(reversed(best.values()))[1], len(scores) / expected)
        yield Snapshot(choice, 1.0)

    @abstractmethod
    def _search(self, scorer: PenaltyScorer, score_by: Score) -> ChosenPenalty:
        """Find the penalty, asking `score_by` for every score so that `job` can cache them."""

    def _scorer(self, design: Design, weights: np.ndarray | None) -> PenaltyScorer:
        like = self.near and self.near.fit
        return PenaltyScorer(
            design, self.penalties, weights, self.folds, self.fresh_folds, self.seed, like
        )

    def _merit(self, score: float) -> float:
        """How good a score is, where larger is better."""
        return score

    def _trials(self) -> int:
        return _USUAL_TRIALS


@dataclass(frozen=True, eq=False, kw_only=True)
class CriterionSearch(PenaltySearch):
    """The penalty that is best by a criterion."""

    criterion: str
    grid: np.ndarray | None
    by_type: bool

    def _trials(self) -> int:
        return _USUAL_TRIALS * (1 + 3 * self.by_type) if self.grid is None else len(self.grid)

    def _search(self, scorer: PenaltyScorer, score_by: Score) -> ChosenPenalty:
        criterion = self.criterion

        def score(amounts: np.ndarray) -> float:
            return score_by(criterion, amounts)

        def common(penalty: float) -> float:
            return score(np.full(len(TYPES), penalty))

        if self.grid is not None:
            amounts = max(self.grid, key=score)
            return ChosenPenalty(amounts, scorer.fit(amounts)[0], criterion)
        near = self.near and float(self.near.amounts[0])
        ridged = False
        line = LineSearch(common, scorer.rows, near)
        if line.best <= LIGHTEST * GRID_RATIO:
            ridged, separated = scorer.unpenalised()
            if separated and criterion != "cv":
                criterion = "cv"
                line = LineSearch(common, scorer.rows, near)
        penalty = line.maximum(below_grid=not ridged)
        # A product with a number far from zero, such as a year, is nearly a copy of its other
        # parent. What it adds shows only at penalties far below the grid.
        hidden = scorer.design.is_interaction.any() and not ridged
        if hidden and common(_TINY_PENALTIES[-1]) > common(penalty) and not scorer.unpenalised()[0]:
            penalty = max(_TINY_PENALTIES, key=common)
        amounts = np.full(len(TYPES), penalty)
        if self.by_type:
            amounts = _refine_by_type(score, amounts, np.unique(self.penalties.types), scorer.rows)
        return ChosenPenalty(amounts, scorer.fit(amounts)[0], criterion)


def _refine_by_type(
    score: Callable[[np.ndarray], float], common: np.ndarray, present: np.ndarray, rows: float
) -> np.ndarray:
    """Optimise a penalty for each type of term that is `present`, from the best common one."""
    if present.size < 2:
        return common
    # A type that the model lacks takes the penalty of the one before, as it would from a user.
    source = np.maximum(np.searchsorted(present, np.arange(len(TYPES)), side="right") - 1, 0)
    found = minimize(
        lambda powers: -score(np.exp(powers)[source]),
        np.log(common[present]),
        method="L-BFGS-B",
        bounds=[(math.log(min(common[0], LIGHTEST)), math.log(GRID_RATIO * heaviest(rows)))],
        options={"eps": 1e-3, "ftol": 1e-6},
    )
    return np.exp(found.x)[source]


@dataclass(frozen=True, eq=False, kw_only=True)
class TargetDfSearch(PenaltySearch):
    """The multiple of `shape` that leaves `df` effective degrees of freedom."""

    shape: np.ndarray
    df: float

    def _merit(self, score: float) -> float:
        return -abs(score - self.df)

    def _search(self, scorer: PenaltyScorer, score_by: Score) -> ChosenPenalty:
        """A resample gets as near as it can; on all rows, a target out of reach is an error."""
        unit = scorer.rows * self.shape / (self.shape.max() or 1)
        excesses = dict[float, float]()

        def excess(power: float) -> float:
            if power not in excesses:
                excesses[power] = score_by("df", unit * math.exp(power)) - self.df
            return excesses[power]

        last = power = math.log((self.near and self.near.amounts.max() / scorer.rows) or 1)
        stride = math.copysign(_STRIDE, excess(power))
        while excess(power) * stride > 0 and _LEAST_POWER <= power + stride <= _MOST_POWER:
            last = power
            power += stride
        if excess(last) * excess(power) < 0:
            power = brentq(excess, last, power, xtol=1e-9 if scorer.is_whole else 1e-3)
        else:
            power = min(excesses, key=lambda power: abs(excesses[power]))
            if scorer.is_whole and abs(excesses[power]) > 1e-4:
                raise InputError(
                    f"No penalty gives df={self.df:g}: this model has "
                    f"{'at least' if stride > 0 else 'at most'} {excesses[power] + self.df:.4g} "
                    "effective d.f. Ask for a number in reach."
                )
        amounts = unit * math.exp(power)
        return ChosenPenalty(amounts, scorer.fit(amounts)[0], "df")
