"""Fit a batch of subsets to a reference model's risks, and tally the cases that it expects."""

import numpy as np

from frugalfit.kernels.compiling import kernel
from frugalfit.kernels.likelihood import add_derivatives, clear, scratch_for
from frugalfit.kernels.quick import MAX_STEPS, fit_all_rows, fit_split, rescue
from frugalfit.kernels.subsets import list_models
from frugalfit.kernels.tallies import BINS, count_expected


@kernel
def tally_expected(
    panel: np.ndarray,
    terms: np.ndarray,
    rate: float,
    shift: float,
    tolerance: float,
    subsets: np.ndarray,
    cases: int,
    tallies: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Fill `tallies` from a panel whose outcomes are risks. Returns which fits were rescued."""
    models, sizes, widest = list_models(subsets, terms, len(panel))
    scratch, beta = scratch_for(widest, panel), np.empty(widest, np.float32)
    factor, slopes = np.empty((widest + 1, widest + 1)), np.empty((1, widest))
    history, rescued = np.empty((MAX_STEPS, 2, widest + 1)), np.zeros(len(subsets), np.int64)
    cells, histogram = np.empty((1, panel.shape[1]), np.uint32), np.zeros((BINS, 2))
    end = panel.shape[1]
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
        beta[0] += shift
        count_expected(panel, model, beta, cases, cells, tallies[m], histogram)
    return rescued
