"""The quick fit: BFGS in float32, from a good start and a good guess at the curvature.

A step costs one pass over the rows and no new matrix. The splits of a round step together, so that
each fold is read once for two of them. A fit gives up rather than struggle; see `rescue`.
"""

from typing import NamedTuple

import numpy as np
from numba import boolean

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.logistic.algebra import add_multiple, add_multiples, dot, fill, transform
from frugalfit.kernels.logistic.likelihood import (
    add_derivatives,
    add_two_gradients,
    aligned_zeros,
    padded,
    scratch_for,
)
from frugalfit.kernels.logistic.newton import CONVERGING

PIVOT = 1e-3
"""A column with less than this share of its information left is too collinear for float32."""

GOING, FITTED, FAILED = range(3)
BETA, GRADIENT, _STEP = range(3)
"""A fit's vectors. Step t is 2t rows further on, and its partner in the update comes next."""
SCALE, _FIRST, _LATEST = range(3)
"""A fit's numbers: what to multiply the inverse information by, and two decrements."""


class Fits(NamedTuple):
    """Working memory for one model's fits to the splits of a round."""

    status: np.ndarray
    vectors: np.ndarray
    numbers: np.ndarray
    slopes: np.ndarray
    """Each fit's gradient at its `BETA`, as `add_derivatives` gives it."""
    scratch: tuple[np.ndarray, np.ndarray]


@kernel
def new_fits(splits: int, size: int, steps: int, data: np.ndarray) -> Fits:
    """With room for so many steps, after which a fit has failed."""
    height = _STEP + 2 * steps
    width = padded(size)
    return Fits(
        np.empty(splits, np.intp),
        aligned_zeros(splits * height, width, data).reshape(splits, height, width),
        np.empty((splits, _LATEST + 1)),
        np.empty((splits, 1, size)),
        scratch_for(size, data),
    )


@inline
def _learn(vectors: np.ndarray, step: int, previous: float, decrement: float, size: int) -> float:
    """Update the inverse from the last step, and correct the next step and its decrement to match.

    The update of Broyden, Fletcher, Goldfarb and Shanno adds sv' + vs' for the last step s. The
    fall in gradient over s is never formed: all its products follow from the two decrements.
    """
    last, partner = step - 2, step - 1
    left = dot(vectors, last, GRADIENT, size)
    bend = 1 / (previous - left)
    along = bend * bend * (decrement - left) / 2
    fill(vectors, partner, 0.0, size)
    add_multiples(vectors, partner, along, last, bend, step, size)
    pull = along * left + bend * decrement
    add_multiples(vectors, step, pull, last, left, partner, size)
    return decrement + 2 * left * pull


@helper
def _take_step(
    inverse: np.ndarray,
    size: int,
    vectors: np.ndarray,
    numbers: np.ndarray,
    slopes: np.ndarray,
    taken: int,
    tolerance: float,
) -> int:
    """Use up the gradient in `slopes`, and return the fit's status."""
    step = _STEP + 2 * taken
    previous = numbers[_LATEST] if taken else 0.0
    if not taken:
        fill(vectors, GRADIENT, 0.0, size)
    for j in range(size):
        vectors[GRADIENT, j] = slopes[0, j]
        slopes[0, j] = 0.0
    transform(inverse, numbers[SCALE], vectors, GRADIENT, step, size)
    for t in range(_STEP, step - 2, 2):
        pull, left = dot(vectors, t + 1, GRADIENT, size), dot(vectors, t, GRADIENT, size)
        add_multiples(vectors, step, pull, t, left, t + 1, size)
    decrement = float(dot(vectors, step, GRADIENT, size))
    if taken:
        decrement = _learn(vectors, step, previous, decrement, size)
    else:
        numbers[_FIRST] = decrement
    if not 0 <= decrement <= 4 * numbers[_FIRST]:
        return FAILED
    add_multiple(vectors, BETA, 1.0, step, size)
    numbers[_LATEST] = decrement
    fast = decrement < CONVERGING * previous
    if decrement < tolerance or (fast and decrement * decrement < tolerance * previous):
        return FITTED
    return GOING if step + 2 < len(vectors) else FAILED


@helper
def add_fold(
    data: np.ndarray, model: np.ndarray, starts: np.ndarray, fold: int, fits: Fits
) -> None:
    """Add a fold's rows to the gradient of every unfinished split that models on them."""
    status, vectors, _, slopes, scratch = fits
    start = starts[fold]
    stop = starts[fold + 1]
    waiting = -1
    for split in range(status.size):
        if split != fold and status[split] == GOING:
            if waiting >= 0:
                betas = vectors[waiting, BETA], vectors[split, BETA]
                gradients = slopes[waiting, 0], slopes[split, 0]
                add_two_gradients(data, model, betas, start, stop, scratch[0], gradients)
            waiting = split if waiting < 0 else -1
    if waiting >= 0:
        beta = vectors[waiting, BETA]
        flat = boolean(False)
        add_derivatives(data, model, None, beta, start, stop, scratch, slopes[waiting], flat)


@helper
def fit_splits(
    data: np.ndarray,
    model: np.ndarray,
    starts: np.ndarray,
    inverse: np.ndarray,
    fits: Fits,
    tolerance: float,
    stop: np.ndarray,
) -> None:
    """Step until no fit is `GOING`. Split f leaves out rows [starts[f], starts[f + 1]).

    A fit ends once the decrement that remains is expected to be under `tolerance`.
    """
    status, vectors, numbers, slopes, _ = fits
    last = starts.size - 2
    for taken in range(vectors.shape[1]):
        going = False
        for s in range(status.size):
            if status[s] == GOING:
                status[s] = _take_step(
                    inverse, model.size, vectors[s], numbers[s], slopes[s], taken, tolerance
                )
                going |= status[s] == GOING
        for fold in range(last + 1):
            if stop[0] or not going:
                return
            # To and fro, so that each pass begins with the rows still in cache.
            add_fold(data, model, starts, fold if taken % 2 else last - fold, fits)
