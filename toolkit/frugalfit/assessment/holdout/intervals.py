"""What decisions earned on held-out cases, and how far that may be from what they will earn."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from frugalfit.assessment.holdout.cases import Cases
from frugalfit.studies.payoffs import Payoffs

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """An amount of money per case, with its 95% interval."""

    value: float
    interval: tuple[float, float]


def earnings(payoffs: Payoffs, y: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """The payoff of each decision."""
    cells = np.array([payoffs.tn, payoffs.fp, payoffs.fn, payoffs.tp], float)
    return cells.take(np.uint8(2) * (y == 1) + flagged)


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
