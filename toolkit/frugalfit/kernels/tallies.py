"""The grid of cutoffs, and the counts that a model keeps for each of them.

A tally is a float32 matrix with a column for each cutoff. Its first two rows count the flagged
non-events and events; the first cutoff flags everyone, so that column holds the totals. The other
rows sum the products of those counts' deviations between rounds, which is all that the standard
error of any payoff needs.
"""

from typing import Any

import numpy as np

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.logistic.likelihood import OUTCOME, aligned_zeros, log_odds_at, risk_of
from frugalfit.kernels.tiles import PADDING, absolute, floor, load, minimum, store, where_positive

_TAIL = [step / 10**digits for digits in (5, 4, 3) for step in range(1, 10)]
CUTOFFS = np.round([0, *_TAIL, *np.arange(1, 100) / 100, *(1 - np.array(_TAIL[::-1])), 1], 5)
"""Flag all, .00001 to .009 by decades, .01 to .99, the mirrored tail, and flag none."""
BINS = CUTOFFS.size - 1

FP, TP, FP_FP, FP_TP, TP_TP = range(5)
FP_NEGATIVES, FP_POSITIVES, TP_NEGATIVES, TP_POSITIVES = range(5, 9)
"""A tally's rows: the two counts, their products, and their products with a round's totals."""
COUNT_ROWS = 2
"""The height of a tally with no splits."""
BALANCED_ROWS = 5
"""The height when every round validates the same cases, so that the totals never vary."""
GENERAL_ROWS = 9
"""The height for any other splits."""

LANES = 4
"""Copies of the histogram. Neighbouring cases count into different ones, so that none waits."""
STRIDE = 160
"""The cells that a histogram has for each outcome: `BINS`, rounded up to whole cache lines."""
_LANE_STARTS = (np.arange(PADDING) % LANES * 2 * STRIDE).astype(np.float32).reshape(1, PADDING)


@inline
def bin_of(log_odds: Any) -> Any:
    """Each case's risk bin: a number whose whole part counts the inner cutoffs that it exceeds."""
    # A group's risk can equal a cutoff exactly; rounding error must not decide whether it is over.
    lowered = log_odds - 5e-6
    return bin_of_tail(lowered, risk_of(0.0 - absolute(lowered)))


@inline
def bin_of_tail(side: Any, tail: Any) -> Any:
    """As `bin_of`, for a risk of `tail`, or of 1 - `tail` where `side` is positive."""
    fine = minimum(tail * 1e5, tail * 1e4 + 9.0)
    steps = minimum(fine, minimum(tail * 1e3 + 18.0, tail * 100.0 + 27.0))
    return where_positive(side, minimum(BINS - steps, BINS - 0.5), steps)


@helper
def count_observed(
    data: np.ndarray,
    model: np.ndarray,
    beta: np.ndarray,
    start: int,
    stop: int,
    cells: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Count rows [start, stop) by outcome and risk bin."""
    for i in range(start, stop, PADDING):
        first_cell = load(data, OUTCOME, i) * STRIDE + load(_LANE_STARTS, 0, 0)
        bins = floor(bin_of(log_odds_at(data, model, beta, i)))
        store(cells, 0, i - start, first_cell + bins)
    for i in range(np.uintp(stop - start)):
        histogram[cells[0, i]] += 1


@helper
def add_round(histogram: np.ndarray, earlier: int, flagged: np.ndarray, tally: np.ndarray) -> None:
    """Move one round's histogram into a tally that holds `earlier` rounds (Welford's update)."""
    for lane in range(1, LANES):
        for c in range(2 * STRIDE):
            histogram[c] += histogram[np.uintp(lane * 2 * STRIDE + c)]
    negatives = positives = 0
    for c in range(BINS):
        place = np.uintp(BINS - 1 - c)
        negatives += histogram[place]
        positives += histogram[place + np.uintp(STRIDE)]
        flagged[FP, place], flagged[TP, place] = negatives, positives
    for c in range(histogram.size):
        histogram[c] = 0

    count = np.float32(max(earlier, 1))
    share = np.float32(earlier / (earlier + 1))
    for row in (FP, TP):
        for c in range(BINS):
            before = tally[row, c]
            tally[row, c] = before + flagged[row, c]
            flagged[row, c] -= before / count
    for row, a, b in ((FP_FP, FP, FP), (FP_TP, FP, TP), (TP_TP, TP, TP)):
        for c in range(BINS):
            tally[row, c] += share * flagged[a, c] * flagged[b, c]
    for row in range(BALANCED_ROWS, tally.shape[0]):
        a, b = divmod(row - BALANCED_ROWS, 2)
        weight = share * flagged[b, 0]
        for c in range(BINS):
            tally[row, c] += weight * flagged[a, c]


@kernel
def tally_observed(
    data: np.ndarray,
    model: np.ndarray,
    beta: np.ndarray,
    rows: int,
    earlier: int,
    tally: np.ndarray,
) -> None:
    """Add one round, in which one model decides all the rows, to a tally of `earlier` rounds."""
    cells = np.empty((1, data.shape[1]), np.uint32)
    histogram = np.zeros(LANES * 2 * STRIDE, np.int32)
    count_observed(data, model, beta, 0, rows, cells, histogram)
    add_round(histogram, earlier, np.zeros((2, STRIDE), np.float32), tally)


CASES, FITTED, EXPECTED, WEIGHT, POOL, SHIFT = range(6)
"""The columns of `bins`: three sums over a risk bin's cases, then working values."""


def bin_decay(reach: float) -> np.ndarray:
    """The factor by which a weight falls from each bin to the next: 1/e over `reach` log odds."""
    middles = (CUTOFFS[:-1] + CUTOFFS[1:]) / 2
    return np.exp(-np.diff(np.log(middles / (1 - middles))) / reach)


@helper
def _sum_by_bin(
    data: np.ndarray,
    model: np.ndarray,
    beta: np.ndarray,
    shift: float,
    rows: int,
    cells: np.ndarray,
    risks: np.ndarray,
    bins: np.ndarray,
) -> None:
    """Sum the cases, the model's risks and the reference's risks in each risk bin."""
    for i in range(0, rows, PADDING):
        log_odds = log_odds_at(data, model, beta, i)
        store(cells, 0, i, bin_of(log_odds + shift))
        store(risks, 0, i, risk_of(log_odds))
    for c in range(BINS):
        bins[c, CASES] = bins[c, FITTED] = bins[c, EXPECTED] = 0.0
    for i in range(rows):
        c = cells[0, i]
        bins[c, CASES] += 1.0
        bins[c, FITTED] += risks[0, i]
        bins[c, EXPECTED] += data[OUTCOME, i]


@helper
def smooth(bins: np.ndarray, source: int, target: int, decay: np.ndarray) -> None:
    """Smooth one column of `bins` into another, with weights that decay with distance."""
    below = above = 0.0
    for c in range(BINS):
        bins[c, target] = bins[c, source]
    for c in range(BINS - 1):
        mirror = BINS - 2 - c
        below = (below + bins[c, source]) * decay[c]
        above = (above + bins[mirror + 1, source]) * decay[mirror]
        bins[c + 1, target] += below
        bins[mirror, target] += above


@helper
def _tally_smoothly(bins: np.ndarray, decay: np.ndarray, tally: np.ndarray) -> None:
    """Share out each bin's gap between expected and fitted events among the cases near it.

    Which rows fall just either side of a cutoff is luck, and a search would pick the subset with
    the most. Sharing removes the luck, and keeps the total and any broad miscalibration.
    """
    for c in range(BINS):
        risk = bins[c, FITTED] / max(bins[c, CASES], 1.0)
        bins[c, WEIGHT] = bins[c, CASES] * max(risk * (1 - risk), 1e-9)
    smooth(bins, WEIGHT, POOL, decay)
    for c in range(BINS):
        bins[c, POOL] = (bins[c, EXPECTED] - bins[c, FITTED]) / (bins[c, POOL] + 1e-300)
    smooth(bins, POOL, SHIFT, decay)
    cases = events = expected = 0.0
    for c in range(BINS - 1, -1, -1):
        expected += bins[c, FITTED] + bins[c, WEIGHT] * bins[c, SHIFT]
        cases += bins[c, CASES]
        events = min(max(expected, events), events + bins[c, CASES])
        tally[FP, c] = max(cases - events, 0.0)
        tally[TP, c] = events


@kernel
def tally_expected(
    data: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    betas: np.ndarray,
    shift: float,
    cases: int,
    decay: np.ndarray,
    tallies: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Fill `tallies` with expected counts, from fits to a data matrix of the reference's risks."""
    end = data.shape[1]
    bins = np.empty((BINS, 8))
    cells = np.empty((1, end), np.uint32)
    risks = aligned_zeros(1, end, data)
    for m in range(len(models)):
        if stop[0]:
            break
        _sum_by_bin(data, models[m, : sizes[m]], betas[m], shift, cases, cells, risks, bins)
        _tally_smoothly(bins, decay, tallies[m])
