"""Fit a batch of models on rounds of splits, and tally their validation rows.

A model's arithmetic never depends on the rest of its batch, which only shares the chores.
"""

import numpy as np
from numba import intp

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.folds import derive_by_split, gather, sort_by_fold
from frugalfit.kernels.logistic.algebra import copy
from frugalfit.kernels.logistic.bfgs import (
    BETA,
    FAILED,
    FITTED,
    GOING,
    SCALE,
    Fits,
    fit_splits,
    new_fits,
)
from frugalfit.kernels.logistic.determinacy import check_model, check_union, new_checks
from frugalfit.kernels.logistic.likelihood import aligned_zeros, padded
from frugalfit.kernels.logistic.newton_fallback import rescue
from frugalfit.kernels.subsets import renumber
from frugalfit.kernels.tallies import LANES, STRIDE, add_round, count_observed
from frugalfit.kernels.tiles import PADDING

_STEPS = 14
"""By then a separated level is about where the safe path's ridge will hold it."""


@helper
def _scale_by_share(starts: np.ndarray, stops: np.ndarray, cases: int, fits: Fits) -> None:
    """A split has less information than all rows do, in proportion to its modelling rows."""
    listed = 0
    for fold in range(stops.size):
        listed += stops[fold] - starts[fold]
    for split in range(fits.status.size):
        fits.numbers[split, SCALE] = cases / (listed - (stops[split] - starts[split]))


@kernel
def tally_splits(
    data: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    warm: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    shift: float,
    tolerance: float,
    labels: np.ndarray,
    folds: int,
    splits: int,
    earlier: int,
    tallies: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Add the rounds in `labels` to `tallies`, which hold `earlier` rounds already.

    Each round has `folds` folds, of which all or only the first are validated. `warm` holds the
    `betas`, `gradients`, `inverses` and `inverted` of `derive_models`. Returns, for each model, how
    many fits took the safe path. Once `stop[0]` is set, the tallies are void.
    """
    (count, widest) = models.shape
    cases = labels.shape[1]
    betas, gradients, inverses, inverted = warm
    used, models = renumber(models, sizes, len(data))
    fits = new_fits(splits, widest, intp(_STEPS), data)
    checks = new_checks(sizes, used.size, splits, data)
    starts, stops = np.empty(folds + 1, np.intp), np.empty(folds, np.intp)
    order = np.empty(2 * cases + (folds + 1) * PADDING, np.uint32)
    cells = np.empty((1, data.shape[1]), np.uint32)
    histogram = np.zeros(LANES * 2 * STRIDE, np.int32)
    flagged = np.empty((2, STRIDE), np.float32)
    rescued = np.zeros(count, np.int64)
    folded = aligned_zeros(used.size, padded(cases) + folds * PADDING, data)
    for r in range(len(labels)):
        sort_by_fold(labels[r], starts, stops, order)
        end = starts[folds]
        if end > folded.shape[1]:  # a user's split has rows in both of its folds
            folded = aligned_zeros(used.size, end, data)
        gather(data, used, order[:end], folded)
        check_union(folded, starts, checks)
        _scale_by_share(starts, stops, cases, fits)
        for m in range(count):
            model = models[m, : sizes[m]]
            if inverted[m]:
                check_model(folded, model, starts, checks)
                derive_by_split(
                    folded, model, betas[m], starts, gradients[m], fits.scratch, fits.slopes
                )
            for split in range(splits):
                copy(betas, m, fits.vectors[split], BETA, model.size)
                fits.status[split] = GOING if inverted[m] else FAILED
            fit_splits(folded, model, starts, inverses[m], fits, tolerance, stop)
            for split in range(splits):
                if stop[0]:
                    return rescued
                beta = fits.vectors[split, BETA]
                if fits.status[split] != FITTED or not checks.passed[split]:
                    rescue(folded, model, (starts[split], starts[split + 1], end), beta)
                    rescued[m] += 1
                beta[0] += shift
                count_observed(folded, model, beta, starts[split], stops[split], cells, histogram)
            add_round(histogram, earlier + r, flagged, tallies[m])
    return rescued
