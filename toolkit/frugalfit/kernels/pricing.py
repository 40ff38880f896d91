"""Payoffs and their standard errors from tallies, with no refitting."""

import math

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.tallies import (
    BALANCED_ROWS,
    FP,
    FP_FP,
    FP_NEGATIVES,
    FP_POSITIVES,
    FP_TP,
    TP,
    TP_NEGATIVES,
    TP_POSITIVES,
    TP_TP,
)


@helper
def _case_weights(tally: np.ndarray, prevalence: float) -> tuple[float, float]:
    """The share of the population that one non-event, and one event, stands for."""
    negatives, positives = float(tally[FP, 0]), float(tally[TP, 0])
    if prevalence > 0 and negatives > 0 and positives > 0:
        return (1 - prevalence) / negatives, prevalence / positives
    return 1 / (negatives + positives), 1 / (negatives + positives)


@helper
def _variance(
    tally: np.ndarray, c: int, fp: float, tp: float, negative: float, positive: float
) -> float:
    """The sum of squares, between rounds, of this combination of a cutoff's four counts."""
    total = fp * fp * tally[FP_FP, c] + 2 * fp * tp * tally[FP_TP, c] + tp * tp * tally[TP_TP, c]
    if len(tally) > BALANCED_ROWS:
        total += negative * (negative * tally[FP_FP, 0] + 2 * positive * tally[FP_TP, 0])
        total += positive * positive * tally[TP_TP, 0]
        total += 2 * fp * (negative * tally[FP_NEGATIVES, c] + positive * tally[FP_POSITIVES, c])
        total += 2 * tp * (negative * tally[TP_NEGATIVES, c] + positive * tally[TP_POSITIVES, c])
    return max(total, 0.0)


@kernel
def price(
    tallies: np.ndarray, rounds: int, payoffs: np.ndarray, prevalence: float, cutoffs: np.ndarray
) -> np.ndarray:
    """Price each tally at its best cutoff.

    Returns three rows: the payoff per case, its standard error, and the cutoff's index. `payoffs`
    is (tp, fn, fp, tn). `cutoffs` lists the indices to try; the earlier wins a tie. A prevalence of
    0 takes the tally's own.
    """
    tp, fn, fp, tn = payoffs[0], payoffs[1], payoffs[2], payoffs[3]
    priced = np.empty((3, len(tallies)))
    tie = 1e-13 * (tp - fn + tn - fp)
    for m in range(len(tallies)):
        tally = tallies[m]
        negative, positive = _case_weights(tally, prevalence)
        per_hit = positive * (tp - fn)
        per_alarm = negative * (fp - tn)
        best = -np.inf
        chosen = cutoffs[0]
        for c in cutoffs:
            gain = per_hit * tally[TP, c] + per_alarm * tally[FP, c]
            if gain > best + tie:
                best, chosen = gain, c
        on_negatives = per_alarm * tally[FP, chosen] + negative * tn * tally[FP, 0]
        on_positives = per_hit * tally[TP, chosen] + positive * fn * tally[TP, 0]
        payoff = on_negatives + on_positives
        se = np.nan
        if rounds > 1:
            # The payoff is a ratio of sums over rounds, so this is the delta method.
            usual_negative = on_negatives / (1 - prevalence) if prevalence > 0 else payoff
            usual_positive = on_positives / prevalence if prevalence > 0 else payoff
            totals = negative * (tn - usual_negative), positive * (fn - usual_positive)
            squares = _variance(tally, chosen, per_alarm, per_hit, totals[0], totals[1])
            se = math.sqrt(squares * rounds / (rounds - 1))
        priced[0, m], priced[1, m], priced[2, m] = payoff, se, chosen
    return priced
