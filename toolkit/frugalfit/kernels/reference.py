"""Tally the cases that a reference model expects either side of each cutoff."""

import numpy as np
from numba import intp

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.logistic.likelihood import OUTCOME, aligned_zeros, log_odds_at, risk_of
from frugalfit.kernels.tallies import BINS, CUTOFFS, FP, TP, bin_of
from frugalfit.kernels.tiles import PADDING, store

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
def _smooth(bins: np.ndarray, source: int, target: int, decay: np.ndarray) -> None:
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
    _smooth(bins, WEIGHT, POOL, decay)
    for c in range(BINS):
        bins[c, POOL] = (bins[c, EXPECTED] - bins[c, FITTED]) / (bins[c, POOL] + 1e-300)
    _smooth(bins, POOL, SHIFT, decay)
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
    risks = aligned_zeros(intp(1), end, data)
    for m in range(len(models)):
        if stop[0]:
            break
        _sum_by_bin(data, models[m, : sizes[m]], betas[m], shift, cases, cells, risks, bins)
        _tally_smoothly(bins, decay, tallies[m])
