"""Fit a batch of subsets to a reference model's risks, and tally the cases that it expects."""

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.likelihood import (
    OUTCOME,
    add_derivatives,
    aligned_zeros,
    clear,
    log_odds_at,
    risk_of,
    scratch_for,
)
from frugalfit.kernels.quick import MAX_STEPS, fit_all_rows, fit_split, rescue
from frugalfit.kernels.subsets import list_models
from frugalfit.kernels.tallies import BINS, CUTOFFS, FP, TP, bin_of
from frugalfit.kernels.tiles import PADDING, store

CASES, FITTED, EXPECTED, WEIGHT, POOL, SHIFT = range(6)
"""What is kept for each risk bin: three sums over its rows, then working values."""


def bin_decay(reach: float) -> np.ndarray:
    """How much of a weight is left from each bin to the next, if 1/e is after `reach` log odds."""
    middles = (CUTOFFS[:-1] + CUTOFFS[1:]) / 2
    return np.exp(-np.diff(np.log(middles / (1 - middles))) / reach)


@helper
def _sum_by_bin(
    panel: np.ndarray,
    model: np.ndarray,
    beta: np.ndarray,
    shift: float,
    rows: int,
    cells: np.ndarray,
    risks: np.ndarray,
    bins: np.ndarray,
) -> None:
    for i in range(0, rows, PADDING):
        log_odds = log_odds_at(panel, model, beta, i)
        store(cells, 0, i, bin_of(log_odds + shift))
        store(risks, 0, i, risk_of(log_odds))
    for c in range(BINS):
        bins[c, CASES] = bins[c, FITTED] = bins[c, EXPECTED] = 0.0
    for i in range(rows):
        c = cells[0, i]
        bins[c, CASES] += 1.0
        bins[c, FITTED] += risks[0, i]
        bins[c, EXPECTED] += panel[OUTCOME, i]


@helper
def _blur(bins: np.ndarray, source: int, target: int, decay: np.ndarray) -> None:
    """Sums over all bins, each weighted by the decay on the way from it."""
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
    _blur(bins, WEIGHT, POOL, decay)
    for c in range(BINS):
        bins[c, POOL] = (bins[c, EXPECTED] - bins[c, FITTED]) / (bins[c, POOL] + 1e-300)
    _blur(bins, POOL, SHIFT, decay)
    cases = events = owed = 0.0
    for c in range(BINS - 1, -1, -1):
        owed += bins[c, FITTED] + bins[c, WEIGHT] * bins[c, SHIFT]
        cases += bins[c, CASES]
        events = min(max(owed, events), events + bins[c, CASES])
        tally[FP, c], tally[TP, c] = max(cases - events, 0.0), events


@kernel
def tally_expected(
    panel: np.ndarray,
    terms: np.ndarray,
    rate: float,
    shift: float,
    tolerance: float,
    subsets: np.ndarray,
    cases: int,
    decay: np.ndarray,
    tallies: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Fill `tallies` from a panel whose outcomes are risks. Returns which fits were rescued."""
    models, sizes, widest = list_models(subsets, terms, len(panel))
    scratch, beta = scratch_for(widest, panel), np.empty(widest, np.float32)
    factor, slopes = np.empty((widest + 1, widest + 1)), np.empty((1, widest))
    history, rescued = np.empty((MAX_STEPS, 2, widest + 1)), np.zeros(len(subsets), np.int64)
    end, bins = panel.shape[1], np.empty((BINS, 8))
    cells, risks = np.empty((1, end), np.uint32), aligned_zeros(1, end, panel)
    for m in range(len(subsets)):
        if stop[0]:
            break
        model, rows, flat = models[m, : sizes[m]], (end, end, end), np.bool_(0 * m)
        fitted = fit_all_rows(panel, model, rate, beta, scratch, factor)
        if fitted:
            clear(slopes, model.size, flat)
            add_derivatives(panel, model, None, beta, np.intp(0), end, scratch, slopes, flat)
            fitted = fit_split(
                panel, model, rows, beta, factor, 1.0, slopes, scratch, history, tolerance
            )
        if not fitted:
            rescue(panel, model, rows, beta)
            rescued[m] = 1
        _sum_by_bin(panel, model, beta, shift, cases, cells, risks, bins)
        _tally_smoothly(bins, decay, tallies[m])
    return rescued
