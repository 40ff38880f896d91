"""Sources of simulated cases: correlated normal values, and the ways in which they set the risk."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

LOG_ODDS_SD = 1.6
"""The standard deviation of the true log odds, which sets how predictable the outcome is."""
DESIGN_ROWS = 20_000
"""The size of the draw on which the effects and the intercept are calibrated."""


@dataclass(frozen=True, eq=False)
class SimulatedCases(ABC):
    """Predictors x1, x2, ... made from standard normal values that share factors.

    Arrays of values have a row for each variable. Every effect is a multiple of `slopes`, and the
    true log odds depend only on what the table records.
    """

    loadings: np.ndarray
    slopes: np.ndarray
    intercept: float = field(default=0.0, kw_only=True)

    @property
    def names(self) -> list[str]:
        return [f"x{number}" for number in range(1, len(self.slopes) + 1)]

    @property
    def ranked(self) -> np.ndarray:
        """The variables' positions, strongest first."""
        return np.argsort(-np.abs(self.slopes), kind="stable")

    def __call__(
        self, generator: np.random.Generator, rows: int
    ) -> tuple[pd.DataFrame, np.ndarray]:
        values = self._values(generator, rows)
        return pd.DataFrame(values.T, columns=self.names, copy=False), self.log_odds(values)

    def _values(self, generator: np.random.Generator, rows: int) -> np.ndarray:
        variables, factors = self.loadings.shape
        values = generator.standard_normal((variables, rows))
        values *= np.sqrt(1 - (self.loadings**2).sum(axis=1, keepdims=True))
        values += self.loadings @ generator.standard_normal((factors, rows))
        return values

    @abstractmethod
    def log_odds(self, values: np.ndarray) -> np.ndarray:
        """The true log odds of cases with these recorded values."""

    def calibrated(self, generator: np.random.Generator, rate: float) -> Self:
        """The same effects, scaled to `LOG_ODDS_SD` and shifted to this share of events."""
        _, signal = replace(self, intercept=0.0)(generator, DESIGN_ROWS)
        stretch = LOG_ODDS_SD / signal.std()
        intercept = brentq(lambda shift: expit(shift + stretch * signal).mean() - rate, -50, 50)
        return replace(self._scaled(stretch), intercept=intercept)

    def _scaled(self, factor: float) -> Self:
        return replace(self, slopes=factor * self.slopes)


@dataclass(frozen=True, eq=False)
class NormalCases(SimulatedCases):
    """The log odds are `intercept + x @ slopes + |x| @ bends`."""

    bends: np.ndarray

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        bent = self.bends != 0
        return self.intercept + self.slopes @ values + self.bends[bent] @ np.abs(values[bent])

    def _scaled(self, factor: float) -> Self:
        return replace(self, slopes=factor * self.slopes, bends=factor * self.bends)


class SkewedCases(SimulatedCases):
    """Every other variable, from the strongest on, is log-normal and acts through its logarithm."""

    LOG_SD = 1.25

    def _values(self, generator: np.random.Generator, rows: int) -> np.ndarray:
        values = super()._values(generator, rows)
        skewed = self.ranked[::2]
        values[skewed] = np.exp(self.LOG_SD * values[skewed])
        return values

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        normal = values.copy()
        skewed = self.ranked[::2]
        normal[skewed] = np.log(values[skewed]) / self.LOG_SD
        return self.intercept + self.slopes @ normal


class ThresholdCases(SimulatedCases):
    """Each of the three strongest variables adds a fixed amount beyond a limit, and else none."""

    LIMITS = (0.8, 0.0, 1.2)
    """In standard deviations, towards the side of higher risk."""
    STEP = 3.0
    """The height of a step, in slopes."""

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        effective = values.copy()
        for place, limit in zip(self.ranked, self.LIMITS, strict=False):
            side = np.sign(self.slopes[place])
            effective[place] = side * self.STEP * (side * values[place] > limit)
        return self.intercept + self.slopes @ effective


class PairedCases(SimulatedCases):
    """The second and third strongest variables matter only together, by whether their signs agree.

    They share no factor with any variable, so either alone says nothing at all. The strongest
    variable and the fourth have a product beside their slopes.
    """

    def _values(self, generator: np.random.Generator, rows: int) -> np.ndarray:
        values = super()._values(generator, rows)
        values[self.ranked[1:3]] = generator.standard_normal((2, rows))
        return values

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        first, second, third, *others = self.ranked
        slopes = self.slopes.copy()
        slopes[[second, third]] = 0
        agreement = np.sign(values[second] * values[third])
        log_odds = self.intercept + slopes @ values + abs(self.slopes[first]) * agreement
        if others:
            log_odds += self.slopes[second] * values[first] * values[others[0]]
        return log_odds


class BlankCases(SimulatedCases):
    """The three strongest variables are often blank, and a blank counts as an unusual value."""

    SHARES = (0.25, 0.4, 0.15)
    COUNTS_AS = (1.5, -1.5, 2.5)
    """In standard deviations, towards the side of higher risk."""

    def _values(self, generator: np.random.Generator, rows: int) -> np.ndarray:
        values = super()._values(generator, rows)
        for place, share in zip(self.ranked, self.SHARES, strict=False):
            values[place, generator.random(rows) < share] = np.nan
        return values

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        filled = values.copy()
        for place, value in zip(self.ranked, self.COUNTS_AS, strict=False):
            filled[place, np.isnan(values[place])] = np.sign(self.slopes[place]) * value
        return self.intercept + self.slopes @ filled
