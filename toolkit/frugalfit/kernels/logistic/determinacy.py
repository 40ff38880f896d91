"""Whether a split's modelling rows determine every coefficient.

Where they do not, a quick fit would keep what its start had learnt from the validation rows.
"""

from typing import NamedTuple

import numpy as np
from numba import boolean

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.logistic.algebra import invert
from frugalfit.kernels.logistic.bfgs import PIVOT
from frugalfit.kernels.logistic.likelihood import (
    INTERCEPT,
    add_derivatives,
    aligned_zeros,
    clear,
    padded,
    scratch_for,
)


class Checks(NamedTuple):
    """Verdicts by split, and their working memory."""

    passed: np.ndarray
    """For the model last checked."""
    proved: np.ndarray
    """For every model of the batch."""
    union: np.ndarray
    """All the batch's columns, if their cross products cost less than each model's own."""
    places: np.ndarray
    products: np.ndarray
    inverse: np.ndarray
    zeros: np.ndarray
    scratch: tuple[np.ndarray, np.ndarray]


@kernel
def new_checks(sizes: np.ndarray, height: int, splits: int, data: np.ndarray) -> Checks:
    squares = widest = 0
    for size in sizes:
        squares = squares + size * size
        widest = max(widest, size)
    union = np.arange(INTERCEPT, height if height**2 < squares else INTERCEPT)
    widest = max(widest, union.size)
    return Checks(
        np.zeros(splits, np.bool_),
        np.zeros(splits, np.bool_),
        union,
        np.empty(widest, np.intp),
        np.empty((splits + 1, widest + 1, widest)),
        aligned_zeros(widest, padded(widest), data),
        np.zeros(widest, np.float32),
        scratch_for(widest, data),
    )


@helper
def _cross_products(
    folded: np.ndarray, model: np.ndarray, starts: np.ndarray, checks: Checks
) -> None:
    """Of each split's modelling rows. They are the information where all log odds are zero."""
    size = model.size
    curved = boolean(True)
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


@helper
def check_union(folded: np.ndarray, starts: np.ndarray, checks: Checks) -> None:
    """Begin a round. Full rank for the columns of the whole batch proves it for every model."""
    size = checks.union.size
    if size:
        _cross_products(folded, checks.union, starts, checks)
        for j in range(size):
            checks.places[j] = j
        for split in range(checks.proved.size):
            products = checks.products[split]
            places = checks.places[:size]
            checks.proved[split] = invert(products, places, 2 * PIVOT, checks.inverse)


@helper
def check_model(folded: np.ndarray, model: np.ndarray, starts: np.ndarray, checks: Checks) -> None:
    places = checks.places[: model.size]
    if not checks.union.size:
        _cross_products(folded, model, starts, checks)
    for j in range(model.size):
        places[j] = model[j] - INTERCEPT if checks.union.size else j
    for split in range(checks.passed.size):
        products = checks.products[split]
        checks.passed[split] = checks.proved[split] or invert(
            products, places, PIVOT, checks.inverse
        )
