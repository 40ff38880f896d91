"""Fit a batch of models on rounds of splits, and tally their validation rows.

Each split's fit starts from the fit to all rows, which has seen the validation rows. That is
harmless only if the split's modelling rows determine every coefficient, so their rank is checked,
and a split that fails is refitted by Newton's method with the weak ridge. The usual causes need no
such refit: thin levels (see `levels`), and columns that repeat others on all rows.

A batch shares the sorting and copying of rows, but a model's result never depends on the others.
"""

from typing import NamedTuple

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.folds import gather, sort_by_fold, split_gradients
from frugalfit.kernels.levels import (
    ThinLevels,
    average_absent,
    cover_absent,
    find_states,
    locate,
    move_separated,
)
from frugalfit.kernels.logistic.bfgs import (
    BETA,
    CONVERGED,
    FAILED,
    MOST_GROWTH,
    MOST_INFLATION,
    RIDGES,
    RUNNING,
    SCALE,
    BfgsState,
    add_fold,
    copy,
    fit_splits,
    invert_reliably,
    new_bfgs_state,
)
from frugalfit.kernels.logistic.likelihood import (
    INTERCEPT,
    add_derivatives,
    aligned_zeros,
    clear,
    padded,
    scratch_for,
)
from frugalfit.kernels.logistic.newton import RIDGE, refit_by_newton
from frugalfit.kernels.subsets import renumber
from frugalfit.kernels.tallies import LANES, STRIDE, add_round, count_observed
from frugalfit.kernels.tiles import PADDING

_STEPS = 48
_MOST_GROWTH = 300.0
"""A split whose curvature falls this far below that on all rows is taken to be separated."""


class _Thin(NamedTuple):
    """The thin levels, their states in this round, and their places in the columns at hand."""

    levels: ThinLevels
    states: np.ndarray
    places: np.ndarray


class _RankChecks(NamedTuple):
    """Whether each split's modelling rows have full rank, and the working memory to find out."""

    passed: np.ndarray
    """For the model last checked."""
    proved: np.ndarray
    """For every model of the batch."""
    union: np.ndarray
    """All the batch's columns, if their cross products cost less than each model's own."""
    places: np.ndarray
    none_spare: np.ndarray
    products: np.ndarray
    inverse: np.ndarray
    zeros: np.ndarray
    scratch: tuple[np.ndarray, np.ndarray]


@kernel
def _new_rank_checks(sizes: np.ndarray, height: int, splits: int, data: np.ndarray) -> _RankChecks:
    squares = widest = 0
    for size in sizes:
        squares = squares + size * size
        widest = max(widest, size)
    union = np.arange(INTERCEPT, height if height**2 < squares else INTERCEPT)
    widest = max(widest, union.size)
    return _RankChecks(
        np.zeros(splits, np.bool_),
        np.zeros(splits, np.bool_),
        union,
        np.empty(widest, np.intp),
        np.zeros(widest, np.bool_),
        np.empty((splits + 1, widest + 1, widest)),
        aligned_zeros(widest, padded(widest), data),
        np.zeros(widest, np.float32),
        scratch_for(widest, data),
    )


@helper
def _cross_products(
    folded: np.ndarray, model: np.ndarray, starts: np.ndarray, thin: _Thin, checks: _RankChecks
) -> None:
    """Sum each split's cross products, as the information matrix where all log odds are zero."""
    size = model.size
    curved = True
    products = checks.products
    splits = len(products) - 1
    part = products[splits]
    for split in range(splits):
        clear(products[split], size, curved)
    for fold in range(1 if splits == 1 else 0, starts.size - 1):
        clear(part, size, curved)
        start, stop = starts[fold], starts[fold + 1]
        add_derivatives(
            folded, model, None, checks.zeros, start, stop, checks.scratch, part, curved
        )
        for split in range(splits):
            for a in range(size if split != fold else 0):
                for b in range(a + 1):
                    products[split, a, b] += part[a, b]
    for split in range(splits):
        cover_absent(thin.levels, thin.places, thin.states[split], products[split])


@helper
def _check_union(folded: np.ndarray, starts: np.ndarray, thin: _Thin, checks: _RankChecks) -> None:
    """Check all of the batch's columns together: full rank there proves it for every model."""
    size = checks.union.size
    if size:
        _cross_products(folded, checks.union, starts, thin, checks)
        for j in range(size):
            checks.places[j] = j
        for split in range(checks.proved.size):
            products = checks.products[split]
            places = checks.places[:size]
            checks.proved[split] = invert_reliably(
                products, places, checks.none_spare, MOST_INFLATION / 2, checks.inverse
            )


@helper
def _check_model(
    folded: np.ndarray,
    model: np.ndarray,
    spare: np.ndarray,
    starts: np.ndarray,
    thin: _Thin,
    checks: _RankChecks,
) -> None:
    """Set `checks.passed` for one model, after `_check_union` has run on this round."""
    places = checks.places[: model.size]
    if not checks.union.size:
        _cross_products(folded, model, starts, thin, checks)
    for j in range(model.size):
        places[j] = model[j] - INTERCEPT if checks.union.size else j
    for split in range(checks.passed.size):
        products = checks.products[split]
        checks.passed[split] = checks.proved[split] or invert_reliably(
            products, places, spare, MOST_INFLATION, checks.inverse
        )


@helper
def _scale_by_share(starts: np.ndarray, stops: np.ndarray, cases: int, fits: BfgsState) -> None:
    """Scale each split's inverse information by all rows over its modelling rows."""
    listed = 0
    for fold in range(stops.size):
        listed += stops[fold] - starts[fold]
    for split in range(fits.status.size):
        fits.numbers[split, SCALE] = cases / (listed - (stops[split] - starts[split]))
        fits.numbers[split, MOST_GROWTH] = _MOST_GROWTH


@helper
def _set_ridges(size: int, thin: _Thin, fits: BfgsState) -> None:
    """Give slopes the safe fit's weak ridge, so that one which a few rows separate stays finite.

    Variables with thin levels get none, since counting puts those levels in place.
    """
    for split in range(fits.status.size):
        ridges = fits.vectors[split, RIDGES]
        for j in range(1, size):
            ridges[j] = RIDGE
        for level in range(thin.places.size):
            width = thin.levels.columns[level, 1] - thin.levels.columns[level, 0]
            for j in range(width if thin.places[level] else 0):
                ridges[thin.places[level] + j] = 0.0


@helper
def _start_splits(
    folded: np.ndarray,
    model: np.ndarray,
    starts: np.ndarray,
    gradient: np.ndarray,
    thin: _Thin,
    fits: BfgsState,
) -> None:
    """Move each split's separated levels from the fit to all rows, and take its first gradient."""
    moved = False
    for split in range(fits.status.size):
        beta = fits.vectors[split, BETA]
        moved |= move_separated(thin.levels, thin.places, thin.states[split], beta)
    if not moved:
        beta = fits.vectors[0, BETA]
        split_gradients(folded, model, beta, starts, gradient, fits.scratch, fits.slopes)
        return
    for split in range(fits.status.size):
        clear(fits.slopes[split], model.size, False)
    for fold in range(starts.size - 1):
        add_fold(folded, model, starts, fold, fits)


@kernel
def tally_splits(
    data: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    warm: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    levels: ThinLevels,
    shift: float,
    tolerance: float,
    labels: np.ndarray,
    folds: int,
    splits: int,
    earlier: int,
    tallies: np.ndarray,
    kept: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Add the rounds in `labels` to `tallies`, which hold `earlier` rounds already.

    Each round has `folds` folds, of which all or only the first are validated. `warm` holds the
    `betas`, `spare`, `gradients`, `inverses` and `inverted` of `derive_models`. Returns, for each
    model, how many fits took the safe path. Once `stop[0]` is set, the tallies are void.

    Unless it is empty, `kept[model, round, split]` gets 1 for a safe fit, then the coefficients.
    """
    count, widest = models.shape
    cases = labels.shape[1]
    betas, spare, gradients, inverses, inverted = warm
    states = np.empty((splits, len(levels.columns)), np.intp)
    thin = _Thin(levels, states, np.empty(len(levels.columns), np.intp))
    used, renumbered = renumber(models, sizes, len(data))
    fits = new_bfgs_state(splits, widest, _STEPS, data)
    checks = _new_rank_checks(sizes, used.size, splits, data)
    starts = np.empty(folds + 1, np.intp)
    stops = np.empty(folds, np.intp)
    order = np.empty(2 * cases + (folds + 1) * PADDING, np.uint32)
    cells = np.empty((1, data.shape[1]), np.uint32)
    histogram = np.zeros(LANES * 2 * STRIDE, np.int32)
    flagged = np.empty((2, STRIDE), np.float32)
    fallbacks = np.zeros(count, np.int64)
    folded = aligned_zeros(used.size, padded(cases) + folds * PADDING, data)
    for r in range(len(labels)):
        sort_by_fold(labels[r], starts, stops, order)
        end = starts[folds]
        if end > folded.shape[1]:  # a user's split has rows in both of its folds
            folded = aligned_zeros(used.size, end, data)
        gather(data, used, order[:end], folded)
        find_states(levels, labels[r], states)
        locate(levels, used[INTERCEPT:], thin.places)
        _check_union(folded, starts, thin, checks)
        _scale_by_share(starts, stops, cases, fits)
        for m in range(count):
            model = renumbered[m, : sizes[m]]
            locate(levels, models[m, : sizes[m]], thin.places)
            for split in range(splits):
                copy(betas, m, fits.vectors[split], BETA, model.size)
                fits.status[split] = RUNNING if inverted[m] else FAILED
            if inverted[m]:
                _check_model(folded, model, spare[m], starts, thin, checks)
                _set_ridges(model.size, thin, fits)
                _start_splits(folded, model, starts, gradients[m], thin, fits)
            fit_splits(folded, model, starts, inverses[m], fits, tolerance, stop)
            for split in range(splits):
                if stop[0]:
                    return fallbacks
                beta = fits.vectors[split, BETA]
                is_safe = fits.status[split] != CONVERGED or not checks.passed[split]
                if is_safe:
                    refit_by_newton(folded, model, (starts[split], starts[split + 1], end), beta)
                    fallbacks[m] += 1
                else:
                    average_absent(levels, thin.places, states[split], beta)
                beta[0] += shift
                if kept.size:
                    kept[m, r, split, 0] = is_safe
                    for j in range(model.size):
                        kept[m, r, split, 1 + j] = beta[j]
                count_observed(folded, model, beta, starts[split], stops[split], cells, histogram)
            add_round(histogram, earlier + r, flagged, tallies[m])
    return fallbacks
