"""Choosing the penalty: by a criterion, on a grid or freely, or for a target d.f."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar

from frugalfit.errors import InputError
from frugalfit.models.design import Design, Estimate, df_by_column
from frugalfit.models.indexes import log_likelihoods, quality
from frugalfit.models.logistic import Fit
from frugalfit.models.penalties import TYPES, Criteria, Penalties, criteria
from frugalfit.models.resampling import Folds, Rows

CRITERIA = ("aicc", "aic", "bic", "cv")
LIGHTEST = 0.5
"""The lowest rung of the search. A lighter penalty needs maximum likelihood to exist."""
ROUGHLY = 0.02
"""The relative precision of a penalty that is enough inside a resample."""
_RUNG = 4.0
_HOPELESS = 10.0
"""A fall from the best score, on the chi-square scale, that ends the search for lighter ones."""


class Scorer:
    """Fits one weighted sample at many penalties, each fit starting from the one before."""

    def __init__(
        self,
        design: Design,
        penalties: Penalties,
        weights: np.ndarray | None = None,
        folds: Rows = 10,
        fresh_folds: bool = False,
        seed: int = 0,
    ) -> None:
        self.design, self.penalties = design, penalties
        self._weights = np.ones(design.rows) if weights is None else weights
        self.rows, self._null = self._weights.sum(), design.null_log_likelihood(weights)
        self._folds, self._fresh_folds, self._seed = folds, fresh_folds, seed
        self._splits: list[tuple[np.ndarray, np.ndarray]] = []
        self._start: np.ndarray | None = None

    def fit(self, amounts: np.ndarray, polish: bool = False) -> tuple[Fit, Criteria]:
        matrix = self.penalties.matrix(amounts)
        fit = self.design.fit(self._weights, penalty=matrix, start=self._start)
        if polish:
            fit = self.design.polished(fit, matrix)
        self._start = None if fit.ridged else fit.coefficients
        df = float(df_by_column(fit, matrix).sum())
        return fit, criteria(fit.log_likelihood - self._null, df, self.rows)

    def cross_validated_q(self, amounts: np.ndarray, fit: Fit) -> float:
        """Q of `fit`, less the mean amount by which training folds beat test folds."""
        design, matrix = self.design, self.penalties.matrix(amounts)
        if self._fresh_folds or not self._splits:
            self._splits = Folds(design, self._folds, self._seed).within(design, self._weights)
            self._seed += 1
        optimism = 0.0
        for training, test in self._splits:
            beta = design.fit(training, penalty=matrix, start=fit.coefficients).coefficients
            rowwise = log_likelihoods(design.matrix @ beta, design.y)
            optimism += quality(rowwise, design.y, training) - quality(rowwise, design.y, test)
        apparent = (2 * (fit.log_likelihood - self._null) + 1) / self.rows
        return float(apparent - optimism / max(len(self._splits), 1))

    def score(self, criterion: str, amounts: np.ndarray) -> float:
        """On the chi-square scale, and finite."""
        fit, scores = self.fit(amounts)
        if criterion == "cv":
            return self.rows * self.cross_validated_q(amounts, fit)
        # With separation the effective d.f. melt away, and a perfect fit would seem the best.
        return max(getattr(scores, criterion), -1e12) if not fit.ridged else -1e12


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
        fit = self.choose(design, weights, precision=ROUGHLY)[1]
        return Estimate(fit.coefficients, fit.ridged)

    def choose(
        self, design: Design, weights: np.ndarray | None = None, precision: float = 1e-4
    ) -> tuple[np.ndarray, Fit, str]:
        """The penalty for each type of term, its fit, and the criterion that chose it."""
        scorer = Scorer(design, self.penalties, weights, self.folds, self.fresh_folds, self.seed)
        criterion, same = self.criterion, np.ones(len(TYPES))

        def score(amounts: np.ndarray) -> float:
            return scorer.score(criterion, amounts)

        if self.grid is not None:
            amounts = max(self.grid, key=score)
            return amounts, scorer.fit(amounts)[0], criterion
        best, lightest = _best_rung(score, scorer.rows), 0.0
        if best <= LIGHTEST * _RUNG:
            plain = design.maximum_likelihood if weights is None else design.fit(weights)
            lightest = LIGHTEST * plain.ridged
            if criterion != "cv" and design.is_separated(plain, weights):
                criterion = "cv"
                best = _best_rung(score, scorer.rows)
        amounts = same * _refine(score, best, lightest, precision)
        if self.by_type:
            amounts = _refine_by_type(score, amounts, np.unique(self.penalties.types), scorer.rows)
        return amounts, scorer.fit(amounts)[0], criterion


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
