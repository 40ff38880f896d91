"""The logistic log-likelihood and its derivatives, in float32 or float64.

Kernels take the study as a *data matrix*, which is stored transposed so that each column of the
design is contiguous. Its rows are the outcome, the intercept, and then the design's columns. The
cases are padded to whole tiles with zeros, even in the intercept, so that the padding adds nothing
to any derivative. A *model* lists the rows of the data matrix that it uses, the intercept first.
"""

import math
from typing import Any

import numpy as np

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.tiles import (
    LINE_BYTES,
    PADDING,
    absolute,
    add_product,
    biased,
    filled,
    filled_part,
    halved,
    load,
    load_part,
    maximum,
    minimum,
    part_rows,
    store,
    take_sum,
    tile_rows,
    unbiased,
    where_positive,
)

OUTCOME, INTERCEPT, FIRST_COLUMN = range(3)
"""Rows of the data matrix."""
BLOCK = 1024
"""Rows summed in the data matrix's precision, while in cache; blocks are then added in float64."""
_STRIP = 32
"""Columns of a block that stay in cache while all the others pass."""

_PADE = (12.030114271, 6.015019525)
"""Minimax (a, b) in exp(-r) = (a - br + r²) / (a + br + r²) for |r| <= log(2)/2: good to 5e-7."""
_EXP = tuple((-1) ** i / math.factorial(i) for i in range(12, -1, -1))
"""The Taylor series of exp(-r), highest power first."""
_ATANH = tuple(2 / (2 * i + 1) for i in range(14, -1, -1))
"""That of 2 atanh(r) / r, in powers of r²."""
_LOG_2 = math.log(2)


@kernel
def aligned_zeros(rows: int, width: int, like: np.ndarray) -> np.ndarray:
    """A matrix that starts on a cache line, so that no vector load straddles two."""
    spare = np.zeros(rows * width + LINE_BYTES // like.itemsize, like.dtype)
    skip = (-np.intp(spare.ctypes.data)) % LINE_BYTES // like.itemsize
    return spare[skip : skip + rows * width].reshape(rows, width)


@inline
def padded(rows: int) -> int:
    """Round a number of cases up to whole tiles."""
    return (rows + PADDING - 1) // PADDING * PADDING


def new_data_matrix(outcomes: np.ndarray, columns: int, dtype: type) -> np.ndarray:
    """Make a data matrix with the outcome and intercept filled in, and a spare, all-zero case."""
    rows = outcomes.size
    width = (rows // PADDING + 1) * PADDING
    data = aligned_zeros(FIRST_COLUMN + columns, width, np.empty((1, 1), dtype))
    data[OUTCOME, :rows] = outcomes
    data[INTERCEPT, :rows] = 1
    return data


@kernel
def scratch_for(size: int, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Running sums and row curvatures for `add_derivatives` on models of up to `size` columns."""
    sums = aligned_zeros(4 * size, LINE_BYTES // like.itemsize, like)
    return sums, aligned_zeros(1, BLOCK, like)


@inline
def _polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    value = x * coefficients[0] + coefficients[1]
    for i in range(2, len(coefficients)):
        value = value * x + coefficients[i]
    return value


@inline
def _reduce_range(x: Any) -> tuple[Any, Any]:
    """Return `biased(h)` and a small r such that exp(-x) = 2**-h exp(-r).

    The exponential is then a short formula on whole tiles, whereas `exp` takes one case at a time.
    """
    bounded = minimum(maximum(x, -70.0), 70.0)
    halvings = biased(bounded * (1 / _LOG_2))
    return halvings, bounded - unbiased(halvings) * _LOG_2


@inline
def risk_of(log_odds: Any) -> Any:
    """The logistic function, to float32 accuracy."""
    halvings, rest = _reduce_range(log_odds)
    even = rest * rest + _PADE[0]
    above, below = rest * -_PADE[1] + even, rest * _PADE[1] + even
    return below / (below + halved(above, halvings))


@inline
def _slope_indices(model: np.ndarray) -> Any:
    """The model's positions after the intercept, unsigned to skip numba's wraparound check."""
    return range(np.uintp(1), np.uintp(model.size))


@inline
def log_odds_at(data: np.ndarray, model: np.ndarray, beta: np.ndarray, start: int) -> Any:
    """The model's log odds for the tile of cases that begins at `start`."""
    log_odds = filled(data, beta[0])
    for j in _slope_indices(model):
        log_odds = log_odds + load(data, model[j], start) * beta[j]
    return log_odds


@helper
def _add_information(
    data: np.ndarray,
    model: np.ndarray,
    start: int,
    stop: int,
    scratch: tuple[np.ndarray, np.ndarray],
    information: np.ndarray,
) -> None:
    """Add one block's X'WX to a lower triangle, where W is the curvatures in `scratch`."""
    sums, curvature = scratch
    for left in range(0, model.size, _STRIP):
        # Four columns at a time, so that each load feeds four multiplies. The first may repeat.
        for high in range(model.size - 1, left - 1, -4):
            a, b, c = model[max(high - 1, 0)], model[max(high - 2, 0)], model[max(high - 3, 0)]
            top = model[high]
            strip = model[left : min(left + _STRIP, high + 1)]
            for i in range(start, stop, part_rows(data)):
                weight = load_part(curvature, 0, i - start)
                first, second = weight * load_part(data, top, i), weight * load_part(data, a, i)
                third, fourth = weight * load_part(data, b, i), weight * load_part(data, c, i)
                for j in range(strip.size):
                    column = load_part(data, strip[j], i)
                    add_product(sums, 4 * j, first, column)
                    add_product(sums, 4 * j + 1, second, column)
                    add_product(sums, 4 * j + 2, third, column)
                    add_product(sums, 4 * j + 3, fourth, column)
            for j in range(strip.size):
                for down in range(4):
                    value = take_sum(sums, 4 * j + down)
                    if left + j <= high - down:
                        information[np.uintp(high - down), np.uintp(left + j)] += value


@helper
def add_derivatives(
    data: np.ndarray,
    model: np.ndarray,
    weights: np.ndarray | None,
    beta: np.ndarray,
    start: int,
    stop: int,
    scratch: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
    curved: bool,
) -> float:
    """Add the derivatives over rows [start, stop) to `slopes`.

    Its last row takes the gradient; if `curved`, the lower triangle of the rows before takes the
    information matrix. With `weights` (one row), the result is the negated log-likelihood.
    """
    sums, curvature = scratch
    loss = 0.0
    last = slopes.shape[0] - 1
    for block in range(start, stop, BLOCK):
        end = min(block + BLOCK, stop)
        for i in range(block, end, tile_rows(data)):
            log_odds = log_odds_at(data, model, beta, i)
            outcome = load(data, OUTCOME, i)
            if weights is None:
                risk = risk_of(log_odds)
                residual = outcome - risk
                spread = risk - risk * risk
            else:
                weight = load(weights, 0, i)
                halvings, small = _reduce_range(absolute(log_odds))
                odds = halved(_polynomial(small, _EXP), halvings)
                likelier = 1.0 / (1.0 + odds)
                risk = where_positive(log_odds, likelier, odds * likelier)
                residual = weight * (outcome - risk)
                spread = weight * odds * likelier * likelier
                ratio = odds / (2.0 + odds)  # log(1 + odds) = 2 atanh(ratio)
                rest = maximum(log_odds, 0.0) - outcome * log_odds
                row_loss = rest + ratio * _polynomial(ratio * ratio, _ATANH)
                add_product(sums, model.size, weight, row_loss)
            if curved:
                store(curvature, 0, i - block, spread)
            for j in range(model.size):
                add_product(sums, j, residual, load(data, model[j], i))
        for j in range(model.size):
            slopes[last, j] += take_sum(sums, j)
        if weights is not None:
            loss += take_sum(sums, model.size)
        if curved:
            _add_information(data, model, block, end, scratch, slopes)
    return loss


@helper
def add_two_gradients(
    data: np.ndarray,
    model: np.ndarray,
    betas: tuple[np.ndarray, np.ndarray],
    start: int,
    stop: int,
    sums: np.ndarray,
    gradients: tuple[np.ndarray, np.ndarray],
) -> None:
    """The gradients of `add_derivatives` at two points, for one reading of the rows."""
    for block in range(start, stop, BLOCK):
        for i in range(block, min(block + BLOCK, stop), part_rows(data)):
            first, second = filled_part(data, betas[0][0]), filled_part(data, betas[1][0])
            for j in _slope_indices(model):
                column = load_part(data, model[j], i)
                first = first + column * betas[0][j]
                second = second + column * betas[1][j]
            outcome = load_part(data, OUTCOME, i)
            first, second = outcome - risk_of(first), outcome - risk_of(second)
            for k in range(model.size):
                column = load_part(data, model[k], i)
                add_product(sums, 2 * k, first, column)
                add_product(sums, 2 * k + 1, second, column)
        for k in range(model.size):
            gradients[0][k] += take_sum(sums, 2 * k)
            gradients[1][k] += take_sum(sums, 2 * k + 1)


@helper
def clear(slopes: np.ndarray, size: int, curved: bool) -> None:
    """Zero the gradient in `slopes` and, if `curved`, the information matrix."""
    for j in range(size):
        slopes[slopes.shape[0] - 1, j] = 0.0
    if curved:
        for a in range(size):
            for b in range(a + 1):
                slopes[a, b] = 0.0
