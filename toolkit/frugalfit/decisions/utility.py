"""What decisions are worth in money. `kernels.pricing` is the fast path of `payoff_of_cells`."""

import numpy as np

from frugalfit.studies.payoffs import Payoffs

CELLS = ("tp", "fn", "fp", "tn")


def payoff_of_cells(payoffs: Payoffs, cells: np.ndarray) -> np.ndarray:
    """The payoff of 2×2 tables, given as four rows of shares in the order of `CELLS`."""
    return np.asarray(np.array([getattr(payoffs, cell) for cell in CELLS]) @ cells)


def case_payoffs(payoffs: Payoffs, events: np.ndarray, acted: np.ndarray) -> np.ndarray:
    """The payoff of each decision. `events` holds outcomes, or risks for the expected payoff."""
    if_event = np.where(acted, payoffs.tp, payoffs.fn)
    if_no_event = np.where(acted, payoffs.fp, payoffs.tn)
    return np.asarray(events * if_event + (1 - events) * if_no_event)


def mean_payoff(
    payoffs: Payoffs, events: np.ndarray, acted: np.ndarray, prevalence: float | None = None
) -> float:
    """The payoff per case, in a population with this prevalence or else the cases' own."""
    negative, positive = outcome_weights(events, prevalence)
    counts = [events @ acted, events @ ~acted, (1 - events) @ acted, (1 - events) @ ~acted]
    shares = np.array(counts) * [positive, positive, negative, negative]
    return float(payoff_of_cells(payoffs, shares))


def outcome_weights(events: np.ndarray, prevalence: float | None) -> tuple[float, float]:
    """The share of the population that one non-event, and one event, stands for."""
    count = float(events.sum())
    if prevalence is None or count in (0, events.size):
        return 1 / events.size, 1 / events.size
    return (1 - prevalence) / (events.size - count), prevalence / count


def error_losses(payoffs: Payoffs) -> np.ndarray:
    """What a false alarm, and a miss, lose against the right decision."""
    return np.array([payoffs.tn - payoffs.fp, payoffs.tp - payoffs.fn])
