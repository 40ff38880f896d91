"""Logistic regression with a charge on each coefficient's size, by proximal Newton steps.

Along a path of penalties the gradient and the information matrix carry over from one fit to the
next, so that most fits take one pass over the rows.
"""

import numpy as np
from numba import intp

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
SOLUTION, ANCHOR, GRADIENT, PLACE, LOSS = range(STATE_ROWS)
"""Rows of a fit's state. The gradient and the loss are those at the anchor. A coefficient's place
is its row of the information matrix, or -1 if it is held at zero."""

_STEPS, _HALVINGS, _SWEEPS = 200, 60, 20_000
_FAST = 0.02
"""An old information matrix serves for as long as each step is this share of the one before."""
_CLOSE = 0.6
"""A coefficient gets a place once it is pulled by this share of its charge."""


@kernel
def _derivatives(
    sample: Sample,
    rows: SparseRows | None,
    columns: np.ndarray,
    coefficients: np.ndarray,
    slopes: np.ndarray,
) -> float:
    """`rows` is the sample's own: as an argument, it lets numba compile one branch only."""
    data, _, weights, owners, scales = sample
    curved = len(slopes) > 1
    model, beta = np.empty(columns.size, np.intp), np.empty(columns.size, data.dtype)
    for j, column in enumerate(columns):
        model[j] = column + INTERCEPT
        beta[j] = scales[column] * coefficients[owners[column]]
    if rows is None:
        work = scratch_for(columns.size, data)
        end = weights.shape[1]
        return add_derivatives(data, model, weights, beta, intp(0), end, work, slopes, curved)
    return sparse_derivatives(data[OUTCOME], rows, model, weights, beta, slopes, curved)


@helper
def _charged(state: np.ndarray, row: int, charges: np.ndarray) -> float:
    """Slopes with no charge get the weak ridge."""
    total = 0.0
    for j in range(1, charges.size):
        size = abs(state[row, j])
        total += charges[j] * size if charges[j] else RIDGE * size * size / 2
    return total


@kernel
def _move_anchor(sample: Sample, state: np.ndarray, charges: np.ndarray, noise: float) -> bool:
    """To the solution, or as far toward it as is an improvement. True if that is all the way."""
    owners, scales = sample[3:]
    before = state[LOSS, 0] + _charged(state, intp(ANCHOR), charges)
    columns = np.arange(owners.size)
    whole = True
    for _ in range(_HALVINGS):
        slopes = aligned_zeros(1, owners.size, state)
        loss = _derivatives(sample, sample[1], columns, state[SOLUTION], slopes)
        if loss + _charged(state, intp(SOLUTION), charges) <= before * (1 + noise):
            break
        whole = False
        for j in range(charges.size):
            state[SOLUTION, j] = (state[SOLUTION, j] + state[ANCHOR, j]) / 2
    for j in range(charges.size):
        state[ANCHOR, j] = state[SOLUTION, j]
        state[GRADIENT, j] = 0.0
        state[LOSS, j] = loss
    for j in range(owners.size):
        state[GRADIENT, owners[j]] += scales[j] * slopes[0, j]
    return whole


@kernel
def _information(
    sample: Sample, state: np.ndarray, charges: np.ndarray, noise: float
) -> np.ndarray:
    """At the anchor, for the coefficients that have left zero or may soon. Gives them places."""
    owners, scales = sample[3:]
    size = count = 0
    for j in range(charges.size):
        left = state[SOLUTION, j] != 0 or state[ANCHOR, j] != 0
        wanted = left or abs(state[GRADIENT, j]) >= _CLOSE * charges[j]
        state[PLACE, j] = size if wanted else -1
        size += wanted
    columns, places = np.empty(owners.size, np.intp), np.empty(owners.size, np.intp)
    for j in range(owners.size):
        columns[count] = j
        places[count] = state[PLACE, owners[j]]
        count += places[count] >= 0
    slopes, information = aligned_zeros(count + 1, count, state), aligned_zeros(size, size, state)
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
    information: np.ndarray, state: np.ndarray, charges: np.ndarray, lowest: float, tolerance: float
) -> float:
    """Solve the quadratic model around the anchor, one coordinate at a time.

    Returns the squared distance from the anchor, in units of log-likelihood.
    """
    size = len(information)
    moved = 0.0
    used, gradient = np.empty(size, np.uintp), np.empty(size)
    for j in range(charges.size):
        if state[PLACE, j] >= 0:
            used[int(state[PLACE, j])] = j
    for a, k in enumerate(used):
        gradient[a] = state[GRADIENT, k]
    for a, k in enumerate(used):
        _subtract(gradient, state[SOLUTION, k] - state[ANCHOR, k], information, a)
    for _ in range(_SWEEPS):
        largest = 0.0
        for a, k in enumerate(used):
            curvature = information[a, a]
            pull = gradient[a] + curvature * state[SOLUTION, k]
            shrunk = max(pull - charges[k], 0.0) + min(pull + charges[k], 0.0)
            best = max(shrunk / (curvature + RIDGE * (charges[k] == 0)), lowest)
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
    charges: np.ndarray,
    lowest: float,
    state: np.ndarray,
    information: np.ndarray,
    tolerance: float,
    share: float,
) -> np.ndarray:
    """Maximise log-likelihood - sum(charges * |solution|), with slopes at least `lowest`.

    It ends with a step under `tolerance`, or under this `share` of the one before. It returns the
    information matrix for the next call, or an empty one if the old one still serves. The first
    call takes an empty one, and an infinite loss.
    """
    noise = 1e-6 if sample[0].itemsize == 4 else 1e-12
    stale = information.size == 0
    previous = np.inf
    renewed = np.empty((0, 0))  # numba turns Ctrl-C into SystemError if an argument is returned
    if stale:
        _move_anchor(sample, state, charges, noise)
    for _ in range(_STEPS):
        for j in range(charges.size):
            pull = abs(state[GRADIENT, j]) if lowest < 0 else state[GRADIENT, j]
            stale |= state[PLACE, j] < 0 and pull > charges[j]
        if stale:
            information = renewed = _information(sample, state, charges, noise)
        moved = _descend(information, state, charges, lowest, tolerance)
        if moved < tolerance or moved < share * previous < np.inf:
            break
        whole = _move_anchor(sample, state, charges, noise)
        stale = not whole or moved > _FAST * previous
        previous = moved if whole else np.inf
    return renewed
