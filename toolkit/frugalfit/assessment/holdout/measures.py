"""Discrimination, calibration and error rates of held-out decisions, with their uncertainty.

Each measure is linearised: its error is nearly a sum of one term for each case. Adding those terms
up within groups, and centring them within outcomes, respects the way that the cases were sampled.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri, stdtrit

from frugalfit.assessment.holdout.cases import LEVEL, Cases
from frugalfit.decisions.policy import Decisions
from frugalfit.models.logistic import Logistic

_LEAST_RISK = 1e-9
"""Risks stay this far from 0 and 1, so that their log odds are finite."""
_LEAST_SPAN = 0.1
"""Log odds within this range of each other are one constant risk, as the folds estimated it."""


@dataclass(frozen=True, eq=False)
class Measured:
    """An estimate, which is NaN where the cases do not define it."""

    value: float = math.nan
    variance: float = math.nan
    errors: np.ndarray | None = None
    """What each independent unit adds to the estimate's error."""
    df: float = math.inf
    scale: Literal["plain", "logit", "share"] = "plain"
    size: float = math.nan
    """The number of independent cases behind a value of 0 or 1, which shows no variance."""

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        """Wilson's interval at the effective size for a share, and otherwise a t interval."""
        value = self.value
        if math.isnan(value) or self.df < 1:
            return math.nan, math.nan
        tail = (1 + level) / 2
        t = float(ndtri(tail) if math.isinf(self.df) else stdtrit(self.df, tail))
        half = t * math.sqrt(self.variance)
        if self.scale == "plain":
            return value - half, value + half
        spread = value * (1 - value)
        varies = spread > 1e-12 and self.variance > 1e-24
        if self.scale == "logit" and varies:
            low, high = expit(logit(value) + np.array([-half, half]) / spread)
            return float(low), float(high)
        pull = t * t * (self.variance / spread if varies else 1 / self.size)
        centre = (value + pull / 2) / (1 + pull)
        half = math.sqrt(pull * max(spread, 0) + pull * pull / 4) / (1 + pull)
        return min(max(centre - half, 0.0), value), max(min(centre + half, 1.0), value)


def differ(first: Measured, second: Measured, level: float) -> bool:
    """Whether an interval for the difference excludes zero. It is recovered from the two
    estimates' own intervals (Zou and Donner 2008), which keeps it sound for small counts."""
    if first.errors is None or second.errors is None:
        return False
    lower, higher = sorted([first, second], key=lambda x: x.value)
    up = lower.interval(level)[1] - lower.value
    down = higher.value - higher.interval(level)[0]
    both = math.sqrt(first.variance * second.variance)
    correlation = float(first.errors @ second.errors) / both if both else 0.0
    gap = higher.value - lower.value
    return gap > 1e-9 and gap**2 > up**2 + down**2 - 2 * correlation * up * down


class Measurer:
    """Measures one policy's decisions on held-out cases, or on any subset of them."""

    def __init__(self, cases: Cases, decisions: Decisions) -> None:
        self.cases = cases
        self.decisions = decisions
        self.weights = cases.weights
        self.events = cases.y == 1
        groups = cases.groups
        self._units = None if groups is None else np.unique(groups, return_inverse=True)[1]

    @cached_property
    def _ranks(self) -> np.ndarray:
        return np.unique(self.decisions.risk, return_inverse=True)[1]

    @cached_property
    def _log_odds(self) -> np.ndarray:
        return np.asarray(logit(self.decisions.risk.clip(_LEAST_RISK, 1 - _LEAST_RISK)))

    def measure(self, rows: np.ndarray) -> dict[str, Measured]:
        """Every measure, among the cases at these positions."""
        risk, acted, spending = self.decisions
        events = self.events
        has_both = 0 < events[rows].sum() < rows.size
        return {
            "auc": self._auc(rows) if has_both else Measured(),
            "brier": self._mean((self.cases.y - risk) ** 2, rows, "logit"),
            "slope": self._slope(rows) if has_both else Measured(),
            "intercept": self._intercept(rows) if has_both else Measured(),
            "sensitivity": self.share(acted, rows[events[rows]]),
            "specificity": self.share(~acted, rows[~events[rows]]),
            "ppv": self.event_rate(rows[acted[rows]]),
            "npv": self.event_rate(rows[~acted[rows]], of_events=False),
            "acted": self.share(acted, rows),
            "event_rate": self.event_rate(rows),
            "spending": self._mean(spending, rows, "plain"),
        }

    def share(self, marked: np.ndarray, rows: np.ndarray) -> Measured:
        """The share of these cases that are marked."""
        return self._mean(marked.astype(float), rows, "share")

    def event_rate(self, rows: np.ndarray, of_events: bool = True) -> Measured:
        """The share of these cases that had the event, or else that did not."""
        outcomes = self.events[rows]
        # Where one outcome is absent, the doubt is about cases with that outcome's weight.
        absent = self.events != outcomes[0] if rows.size else self.events
        unseen = self.weights[absent].max(initial=0)
        return self._mean((self.events == of_events).astype(float), rows, "share", unseen)

    def _mean(
        self,
        values: np.ndarray,
        rows: np.ndarray,
        scale: Literal["plain", "logit", "share"],
        unseen: float = 0.0,
    ) -> Measured:
        if not rows.size:
            return Measured()
        weights = self.weights[rows]
        total = weights.sum()
        values = values[rows]
        mean = float(weights @ values / total) if np.ptp(values) else float(values[0])
        size = total / (unseen or weights.max())
        return self._measured(mean, weights * (values - mean) / total, rows, scale, size)

    def _auc(self, rows: np.ndarray) -> Measured:
        """The chance that an event outranks a non-event, with the terms of DeLong et al. (1988)."""
        ranks = self._ranks[rows]
        events = self.events[rows]
        counts = np.where(events, events.sum(), (~events).sum())
        below = []
        for kind in (events, ~events):
            at = np.bincount(ranks[kind], minlength=ranks.max() + 1) / kind.sum()
            below.append((at.cumsum() - at / 2)[ranks])
        placements = np.where(events, below[1], 1 - below[0])
        auc = float(placements[events].mean().clip(0, 1))
        terms = (placements - auc) / np.sqrt(counts * np.maximum(counts - 1, 1))
        return self._measured(auc, terms, rows, "logit", counts.min())

    def _slope(self, rows: np.ndarray) -> Measured:
        """The slope of a logistic regression of the outcome on the predicted log odds."""
        log_odds = self._log_odds[rows]
        if np.ptp(log_odds) < _LEAST_SPAN:
            return Measured()
        y = self.cases.y[rows]
        weights = self.weights[rows] / self.weights[rows].mean()
        fit = Logistic(log_odds[:, None], y).fit(weights=weights)
        if fit.ridged:  # the risks separate the outcomes, so no line is the best
            return Measured()
        intercept, slope = fit.coefficients
        fitted = expit(intercept + slope * log_odds)
        information = weights * fitted * (1 - fitted)
        centred = log_odds - information @ log_odds / information.sum()
        curvature = information @ centred**2
        leverage = information * (centred**2 / curvature + 1 / information.sum())
        # Dividing by 1 - leverage undoes the fit's pull towards its few telling cases.
        terms = weights * (y - fitted) * centred / curvature / (1 - leverage).clip(0.1)
        return self._measured(float(slope), terms, rows)

    def _intercept(self, rows: np.ndarray) -> Measured:
        """What must be added to the log odds for the mean risk to equal the event rate."""
        log_odds = self._log_odds[rows]
        y = self.cases.y[rows]
        weights = self.weights[rows]
        shift = brentq(lambda x: weights @ (y - expit(log_odds + x)), -60, 60, xtol=1e-10)
        fitted = expit(log_odds + shift)
        terms = weights * (y - fitted) / (weights @ (fitted * (1 - fitted)))
        return self._measured(float(shift), terms, rows)

    def _measured(
        self,
        value: float,
        terms: np.ndarray,
        rows: np.ndarray,
        scale: Literal["plain", "logit", "share"] = "plain",
        size: float = math.nan,
    ) -> Measured:
        """An estimate, given what each of its cases adds to its error."""
        errors = np.zeros(self.events.size)
        errors[rows] = terms
        if self.cases.prevalence is not None and 0 < self.events.sum() < errors.size:
            # The numbers of events and non-events were fixed by design, so they add no variance.
            for kind in (self.events, ~self.events):
                errors[kind] -= errors[kind].mean()
        variance = float(errors @ errors)
        if self._units is None:
            return Measured(value, variance, errors, math.inf, scale, size)
        units = int(np.count_nonzero(np.bincount(self._units[rows])))
        errors = np.bincount(self._units, errors)
        # Groups never narrow an interval: a few of them can agree by luck.
        variance = max(variance, float(errors @ errors) * units / max(units - 1, 1))
        return Measured(value, variance, errors, units - 1, scale, size * units / rows.size)
