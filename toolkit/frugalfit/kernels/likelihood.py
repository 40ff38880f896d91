"""The logistic log-likelihood and its derivatives, in float32 or float64.

A *panel* holds the data with one contiguous row per column: the outcome, the intercept, then the
design. Its padding is zero throughout, intercept included, so it adds nothing to any derivative.
A model is the list of panel rows that it uses, the intercept first.
"""

import math
from typing import Any

import numpy as np

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.tiles import (
    LINE_BYTES,
    PADDING,
    add_product,
    greatest,
    halved,
    if_positive,
    least,
    load,
    magnitude,
    rounded,
    store,
    take_sum,
    tile_rows,
)

OUTCOME, INTERCEPT, FIRST_COLUMN = 0, 1, 2
BLOCK = 1024
"""Rows summed in the panel's precision, while in cache; blocks are then added in float64."""

_PADE = (25.039106681, 8.677838839)
"""Minimax (a, b) in 2**-f = (a - bf + f²) / (a + bf + f²) for |f| <= 1/2: good to 5e-7."""
_HALVING = tuple((-math.log(2)) ** i / math.factorial(i) for i in range(12, -1, -1))
_ATANH = tuple(2 / (2 * i + 1) for i in range(14, -1, -1))
_LOG2_E = 1 / math.log(2)


@kernel
def aligned_zeros(rows: int, width: int, like: np.ndarray) -> np.ndarray:
    """A matrix that starts on a cache line, so that no vector load straddles two."""
    spare = np.zeros(rows * width + LINE_BYTES // like.itemsize, like.dtype)
    skip = (-np.intp(spare.ctypes.data)) % LINE_BYTES // like.itemsize
    return spare[skip : skip + rows * width].reshape(rows, width)


@inline
def padded(rows: int) -> int:
    return (rows + PADDING - 1) // PADDING * PADDING


def new_panel(outcomes: np.ndarray, columns: int, dtype: type) -> np.ndarray:
    """A panel with its outcome and intercept filled in, and at least one spare, all-zero case."""
    rows = outcomes.size
    panel = aligned_zeros(FIRST_COLUMN + columns, padded.py_func(rows + 1), np.empty((1, 1), dtype))
    panel[OUTCOME, :rows], panel[INTERCEPT, :rows] = outcomes, 1
    return panel


@kernel
def scratch_for(size: int, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Running sums and row curvatures for `add_derivatives` on models of up to `size` columns."""
    return aligned_zeros(2 * size + 2, LINE_BYTES // like.itemsize, like), aligned_zeros(
        1, BLOCK, like
    )


@inline
def _polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    value = x * coefficients[0] + coefficients[1]
    for i in range(2, len(coefficients)):
        value = value * x + coefficients[i]
    return value


@inline
def _in_halvings(x: Any) -> tuple[Any, Any]:
    """Whole w and small f with exp(-x) = 2**-w 2**-f. A call to exp would take rows one by one."""
    halvings = least((greatest((x * _LOG2_E, -100.0)), 100.0))
    whole = rounded((halvings,))
    return whole, halvings - whole


@inline
def risk_of(log_odds: Any) -> Any:
    """The logistic function, to float32 accuracy."""
    whole, rest = _in_halvings(log_odds)
    above, below = (rest - _PADE[1]) * rest + _PADE[0], (rest + _PADE[1]) * rest + _PADE[0]
    return below / (below + halved((above, whole)))


@inline
def log_odds_at(panel: np.ndarray, model: np.ndarray, beta: np.ndarray, start: int) -> Any:
    log_odds = load(panel, model[0], start) * beta[0]
    for j in range(1, model.size):
        log_odds = log_odds + load(panel, model[j], start) * beta[j]
    return log_odds


@helper
def _add_information(
    panel: np.ndarray,
    model: np.ndarray,
    start: int,
    stop: int,
    scratch: tuple[np.ndarray, np.ndarray],
    information: np.ndarray,
) -> None:
    sums, curvature = scratch
    # Two columns at a time, so that each load feeds two multiplies. An odd first one goes twice.
    for high in range(model.size - 1, -1, -2):
        low = max(high - 1, 0)
        for i in range(start, stop, tile_rows(panel)):
            weight = load(curvature, 0, i - start)
            upper, lower = weight * load(panel, model[high], i), weight * load(panel, model[low], i)
            for j in range(high + 1):
                column = load(panel, model[j], i)
                add_product(sums, 2 * j, upper, column)
                add_product(sums, 2 * j + 1, lower, column)
        for j in range(high + 1):
            information[high, j] += take_sum(sums, 2 * j)
            below = take_sum(sums, 2 * j + 1)
            if j < high:
                information[low, j] += below


@helper
def add_derivatives(
    panel: np.ndarray,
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
    loss, last = 0.0, slopes.shape[0] - 1
    for block in range(start, stop, BLOCK):
        end = min(block + BLOCK, stop)
        for i in range(block, end, tile_rows(panel)):
            log_odds, outcome = log_odds_at(panel, model, beta, i), load(panel, OUTCOME, i)
            if weights is None:
                risk = risk_of(log_odds)
                residual, spread = outcome - risk, risk - risk * risk
            else:
                weight = load(weights, 0, i)
                whole, small = _in_halvings(magnitude((log_odds,)))
                odds = halved((_polynomial(small, _HALVING), whole))
                likelier = 1.0 / (1.0 + odds)
                risk = if_positive((log_odds, likelier, odds * likelier))
                residual, spread = weight * (outcome - risk), weight * odds * likelier * likelier
                ratio = odds / (2.0 + odds)  # log(1 + odds) = 2 atanh(ratio)
                rest = greatest((log_odds, 0.0)) - outcome * log_odds
                row_loss = rest + ratio * _polynomial(ratio * ratio, _ATANH)
                add_product(sums, model.size, weight, row_loss)
            if curved:
                store(curvature, 0, i - block, spread)
            for j in range(model.size):
                add_product(sums, j, residual, load(panel, model[j], i))
        for j in range(model.size):
            slopes[last, j] += take_sum(sums, j)
        if weights is not None:
            loss += take_sum(sums, model.size)
        if curved:
            _add_information(panel, model, block, end, scratch, slopes)
    return loss


@helper
def clear(slopes: np.ndarray, size: int, curved: bool) -> None:
    for j in range(size):
        slopes[slopes.shape[0] - 1, j] = 0.0
    if curved:
        for a in range(size):
            for b in range(a + 1):
                slopes[a, b] = 0.0
