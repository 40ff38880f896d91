"""Logistic regression with an L1 penalty on each coefficient, by proximal Newton steps.

Each step minimises a quadratic model of the loss around a point called the anchor. Along a path of
penalties the gradient and the information matrix carry over from one fit to the next, so that most
fits take one pass over the rows.
"""

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.logistic.likelihood import (
    INTERCEPT,
    OUTCOME,
    add_derivatives,
    aligned_zeros,
    scratch_for,
)
from frugalfit.kernels.logistic.newton import RIDGE
from frugalfit.kernels.logistic.sparse_rows import SparseRows, sparse_derivatives

Sample = tuple[np.ndarray, SparseRows | None, np.ndarray, np.ndarray, np.ndarray]
"""(data matrix, its sparse form if any, weights, owners, scales). The slope of column j, where the
intercept is column 0, is `scales[j]` times coefficient `owners[j]`."""

STATE_ROWS = 5
SOLUTION, ANCHOR, GRADIENT, INDEX, LOSS = range(STATE_ROWS)
"""Rows of a fit's state. The gradient and the loss are those at the anchor. A coefficient's index
is its row of the information matrix, or -1 if it is held at zero."""

_STEPS = 200
_HALVINGS = 60
_SWEEPS = 20_000
_FAST = 0.02
"""An old information matrix serves for as long as each step is this share of the one before."""
_CLOSE = 0.6
"""A coefficient joins the information matrix once its gradient is this share of its penalty."""


@kernel
def _derivatives(
    sample: Sample,
    rows: SparseRows | None,
    columns: np.ndarray,
    coefficients: np.ndarray,
    slopes: np.ndarray,
) -> float:
    """Fill `slopes` with the derivatives for these columns, and return the loss.

    `rows` repeats the sample's sparse form: as an argument, it lets numba compile one branch only.
    """
    data, _, weights, owners, scales = sample
    curved = len(slopes) > 1
    model = np.empty(columns.size, np.intp)
    beta = np.empty(columns.size, data.dtype)
    for j, column in enumerate(columns):
        model[j] = column + INTERCEPT
        beta[j] = scales[column] * coefficients[owners[column]]
    if rows is None:
        work = scratch_for(columns.size, data)
        end = weights.shape[1]
        return add_derivatives(data, model, weights, beta, 0, end, work, slopes, curved)
    return sparse_derivatives(data[OUTCOME], rows, model, weights, beta, slopes, curved)


@helper
def _penalty(state: np.ndarray, row: int, l1: np.ndarray) -> float:
    """The penalty on one row of the state. Slopes with no L1 penalty get the weak ridge."""
    total = 0.0
    for j in range(1, l1.size):
        size = abs(state[row, j])
        total += l1[j] * size if l1[j] else RIDGE * size * size / 2
    return total


@kernel
def _move_anchor(sample: Sample, state: np.ndarray, l1: np.ndarray, noise: float) -> bool:
    """Move the anchor toward the solution as far as improves it. True if that is all the way."""
    owners, scales = sample[3:]
    before = state[LOSS, 0] + _penalty(state, ANCHOR, l1)
    columns = np.arange(owners.size)
    whole = True
    for _ in range(_HALVINGS):
        slopes = aligned_zeros(1, owners.size, state)
        loss = _derivatives(sample, sample[1], columns, state[SOLUTION], slopes)
        if loss + _penalty(state, SOLUTION, l1) <= before * (1 + noise):
            break
        whole = False
        for j in range(l1.size):
            state[SOLUTION, j] = (state[SOLUTION, j] + state[ANCHOR, j]) / 2
    for j in range(l1.size):
        state[ANCHOR, j] = state[SOLUTION, j]
        state[GRADIENT, j] = 0.0
        state[LOSS, j] = loss
    for j in range(owners.size):
        state[GRADIENT, owners[j]] += scales[j] * slopes[0, j]
    return whole


@kernel
def _information(sample: Sample, state: np.ndarray, l1: np.ndarray, noise: float) -> np.ndarray:
    """The information at the anchor, for coefficients that are or may soon be nonzero.

    Also sets the state's `INDEX` row.
    """
    owners, scales = sample[3:]
    size = count = 0
    for j in range(l1.size):
        left = state[SOLUTION, j] != 0 or state[ANCHOR, j] != 0
        wanted = left or abs(state[GRADIENT, j]) >= _CLOSE * l1[j]
        state[INDEX, j] = size if wanted else -1
        size += wanted
    columns, places = np.empty(owners.size, np.intp), np.empty(owners.size, np.intp)
    for j in range(owners.size):
        columns[count] = j
        places[count] = state[INDEX, owners[j]]
        count += places[count] >= 0
    slopes = aligned_zeros(count + 1, count, state)
    information = aligned_zeros(size, size, state)
    _derivatives(sample, sample[1], columns[:count], state[ANCHOR], slopes)
    for a in range(count):
        for b in range(count):
            scale = scales[columns[a]] * scales[columns[b]]
            information[places[a], places[b]] += scale * slopes[max(a, b), min(a, b)]
    for j in range(size):  # or rounding could leave collinear columns a direction with no minimum
        information[j, j] = information[j, j] * (1 + noise) + 1e-30
    return information


@helper
def _subtract(gradient: np.ndarray, change: float, information: np.ndarray, row: int) -> None:
    if change != 0:
        for b in range(gradient.size):
            gradient[b] -= change * information[row, b]


@kernel
def _descend(
    information: np.ndarray, state: np.ndarray, l1: np.ndarray, lowest: float, tolerance: float
) -> float:
    """Solve the quadratic model around the anchor, one coordinate at a time.

    Returns the squared distance from the anchor, in units of log-likelihood.
    """
    size = len(information)
    moved = 0.0
    used = np.empty(size, np.uintp)
    gradient = np.empty(size)
    for j in range(l1.size):
        if state[INDEX, j] >= 0:
            used[int(state[INDEX, j])] = j
    for a, k in enumerate(used):
        gradient[a] = state[GRADIENT, k]
    for a, k in enumerate(used):
        _subtract(gradient, state[SOLUTION, k] - state[ANCHOR, k], information, a)
    for _ in range(_SWEEPS):
        largest = 0.0
        for a, k in enumerate(used):
            curvature = information[a, a]
            pull = gradient[a] + curvature * state[SOLUTION, k]
            shrunk = max(pull - l1[k], 0.0) + min(pull + l1[k], 0.0)
            best = max(shrunk / (curvature + RIDGE * (l1[k] == 0)), lowest)
            change = (best if k else pull / curvature) - state[SOLUTION, k]
            state[SOLUTION, k] += change
            _subtract(gradient, change, information, a)
            largest = max(largest, curvature * change * change)
        moved += largest
        if largest < max(1e-4 * tolerance, 1e-6 * moved):
            break
    moved = 0.0
    for a, k in enumerate(used):
        moved += (state[GRADIENT, k] - gradient[a]) * (state[SOLUTION, k] - state[ANCHOR, k])
    return moved


@kernel
def fit_sparsely(
    sample: Sample,
    l1: np.ndarray,
    lowest: float,
    state: np.ndarray,
    information: np.ndarray,
    tolerance: float,
    share: float,
) -> np.ndarray:
    """Maximise log-likelihood - sum(l1 * |solution|), with slopes at least `lowest`.

    It ends with a step under `tolerance`, or under this `share` of the one before. It returns the
    information matrix for the next call, or an empty one if the old one still serves. The first
    call takes an empty one, and an infinite loss.
    """
    noise = 1e-6 if sample[0].itemsize == 4 else 1e-12
    stale = information.size == 0
    previous = np.inf
    renewed = np.empty((0, 0))  # numba turns Ctrl-C into SystemError if an argument is returned
    if stale:
        _move_anchor(sample, state, l1, noise)
    for _ in range(_STEPS):
        for j in range(l1.size):
            pull = abs(state[GRADIENT, j]) if lowest < 0 else state[GRADIENT, j]
            stale |= state[INDEX, j] < 0 and pull > l1[j]
        if stale:
            information = renewed = _information(sample, state, l1, noise)
        moved = _descend(information, state, l1, lowest, tolerance)
        if moved < tolerance or moved < share * previous < np.inf:
            break
        whole = _move_anchor(sample, state, l1, noise)
        stale = not whole or moved > _FAST * previous
        previous = moved if whole else np.inf
    return renewed
