"""What decisions are worth in money. `kernels.pricing` is the fast path of this arithmetic.

Where a function takes `Payoffs` they must be flat. `CasePayoffs` may differ from case to case.
"""

from typing import Any

import numpy as np

from frugalfit.studies.payoffs import CasePayoffs, Payoffs

EVEN = 0.5
"""The weighted risk at which a case breaks even."""


def _numbers(payoffs: Payoffs | CasePayoffs) -> CasePayoffs:
    return payoffs.flat if isinstance(payoffs, Payoffs) else payoffs


def payoff_of_cells(payoffs: Payoffs, cells: np.ndarray) -> np.ndarray:
    """The payoff of 2×2 tables, given as four rows of shares: tp, fn, fp and tn."""
    return np.asarray(np.array(payoffs.flat) @ cells)


def case_payoffs(payoffs: Payoffs | CasePayoffs, events: np.ndarray, acted: Any) -> np.ndarray:
    """The payoff of each decision. `events` holds outcomes, or risks for the expected payoff."""
    tp, fn, fp, tn = _numbers(payoffs)
    return np.asarray(events * np.where(acted, tp, fn) + (1 - events) * np.where(acted, fp, tn))


def mean_payoff(
    payoffs: Payoffs | CasePayoffs,
    events: np.ndarray,
    acted: np.ndarray,
    prevalence: float | None = None,
) -> float:
    """The payoff per case, in a population with this prevalence or else the cases' own."""
    weights, risks = in_population(events, prevalence)
    return float(weights @ case_payoffs(payoffs, risks, acted))


def outcome_weights(events: np.ndarray, prevalence: float | None) -> tuple[float, float]:
    """The share of the population that one non-event, and one event, stands for."""
    count = float(events.sum())
    if prevalence is None or count in (0, events.size):
        return 1 / events.size, 1 / events.size
    return (1 - prevalence) / (events.size - count), prevalence / count


def in_population(events: np.ndarray, prevalence: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The share of the population that each case stands for, and its outcome or risk there."""
    negative, positive = outcome_weights(events, prevalence)
    weights = positive * events + negative * (1 - events)
    return weights, positive * events / weights


def error_losses(payoffs: Payoffs | CasePayoffs) -> np.ndarray:
    """What a false alarm, and a miss, lose against the right decision: two numbers, or two rows."""
    tp, fn, fp, tn = _numbers(payoffs)
    return np.array(np.broadcast_arrays(tn - fp, tp - fn))


def expected_gain(payoffs: Payoffs | CasePayoffs, risk: np.ndarray) -> np.ndarray:
    """What acting on each case is expected to earn over not acting."""
    alarm, miss = error_losses(payoffs)
    return np.asarray(risk * miss - (1 - risk) * alarm)


def stakes_beyond(payoffs: CasePayoffs, min_gain: float) -> tuple[np.ndarray, np.ndarray]:
    """The losses from a false alarm and a miss, were each action charged `min_gain`. None is
    below zero."""
    alarm, miss = error_losses(payoffs)
    return np.maximum(alarm + min_gain, 0), np.maximum(miss - min_gain, 0)


def weighted_risk(payoffs: CasePayoffs, risk: np.ndarray, min_gain: float) -> np.ndarray:
    """Each case's risk, weighted by its stakes: above `EVEN` if its gain is above `min_gain`.

    It is the expected loss from not acting, as a share of that and the expected loss from acting.
    """
    alarm, miss = stakes_beyond(payoffs, min_gain)
    both = risk * miss + (1 - risk) * alarm
    return np.asarray(risk * miss / np.where(both == 0, 1, both))


def capacity_threshold(scores: np.ndarray, weights: np.ndarray, share: float | None) -> float:
    """A score that as many cases exceed as fit within this share. It is -inf if all fit.

    It lies midway between two cases, so that rounding cannot move either across it.
    """
    if share is None:
        return -np.inf
    order = np.argsort(-scores, kind="stable")
    taken = np.searchsorted(weights[order].cumsum(), share * weights.sum() * (1 + 1e-9), "right")
    if taken == scores.size:
        return -np.inf
    refused = scores[order[taken]]
    above = scores[scores > refused]
    # With no case above, a step up keeps out those that tie, however their scores are rounded.
    return float((refused + above.min()) / 2 if above.size else refused + 1e-9 * abs(refused))


def gain_within(gains: np.ndarray, weights: np.ndarray, share: float) -> float:
    """What is earned per case by acting on the largest positive gains, up to this share."""
    order = np.argsort(-gains)
    earned = np.append(0, (weights * np.maximum(gains, 0))[order].cumsum())
    return float(np.interp(share, np.append(0, weights[order].cumsum()), earned))


def acted_on(
    payoffs: CasePayoffs, risk: np.ndarray, weights: np.ndarray, share: float | None
) -> np.ndarray:
    """The cases that are worth acting on, or as many with the largest gains as fit the share."""
    gains = expected_gain(payoffs, risk)
    return gains > max(capacity_threshold(gains, weights, share), 0)
