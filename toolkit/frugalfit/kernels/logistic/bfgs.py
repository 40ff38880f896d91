"""The quick fit: BFGS in float32, from a good start and a good guess at the curvature.

A step costs one pass over the rows and no new matrix. The splits of a round step together, so that
each fold is read once for two of them. A step that overshoots, as outliers can make it, is cut
back. A fit that still struggles is marked `FAILED`, and the caller hands it to `refit_by_newton`.

The linear algebra comes first. Its vectors are rows of float32 matrices, named by row number and
padded with zeros to whole short tiles, so that up to 32 coefficients take no loop.
"""

from typing import NamedTuple

import numpy as np

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.logistic.likelihood import (
    add_derivatives,
    add_two_gradients,
    aligned_zeros,
    padded,
    scratch_for,
)
from frugalfit.kernels.logistic.newton import CONVERGING
from frugalfit.kernels.tiles import SHORT, filled_short, load_short, store, tile_sum

PIVOT = 1e-3
"""A guide is not used if a column has less than this share of its information left."""
MOST_INFLATION = 1e5
"""Columns whose variance inflation factors sum to more are too collinear for float32."""

RUNNING, CONVERGED, FAILED = range(3)
"""A fit's `status`."""
BETA, GRADIENT, RIDGES, _STEP = range(4)
"""Rows of a fit's `vectors`. `RIDGES` holds each coefficient's penalty, at first 0. Step t is row
`_STEP + 2t`, and the next holds the v of its update."""
SCALE, MOST_GROWTH, _TAKEN, _LATEST, _LENGTH = range(5)
"""A fit's `numbers`. The caller sets a factor for the inverse information, and how many times
larger the updates may make it: toward a maximum at infinity it grows without end. The rest are the
count of steps, the latest one's decrement, and the share of that step which has been kept."""
_OVERSHOOT = 0.9
"""A step is cut back if the likelihood falls at its end this steeply, against its first rise."""


@inline
def _dot(vectors: np.ndarray, a: int, b: int, size: int) -> float:
    products = load_short(vectors, a, 0) * load_short(vectors, b, 0)
    for i in range(SHORT, size, SHORT):
        products = products + load_short(vectors, a, i) * load_short(vectors, b, i)
    return tile_sum(products)


@inline
def _add_multiple(vectors: np.ndarray, target: int, times: float, source: int, size: int) -> None:
    for i in range(0, size, SHORT):
        addition = load_short(vectors, source, i) * times
        store(vectors, target, i, load_short(vectors, target, i) + addition)


@inline
def _add_multiples(
    vectors: np.ndarray, target: int, a_times: float, a: int, b_times: float, b: int, size: int
) -> None:
    for i in range(0, size, SHORT):
        addition = load_short(vectors, a, i) * a_times + load_short(vectors, b, i) * b_times
        store(vectors, target, i, load_short(vectors, target, i) + addition)


@inline
def copy(source: np.ndarray, row: int, vectors: np.ndarray, target: int, size: int) -> None:
    for i in range(0, size, SHORT):
        store(vectors, target, i, load_short(source, row, i))


@inline
def _fill(vectors: np.ndarray, target: int, value: float, size: int) -> None:
    for i in range(0, size, SHORT):
        store(vectors, target, i, filled_short(vectors, value))


@inline
def transform(
    matrix: np.ndarray, scale: float, vectors: np.ndarray, source: int, target: int, size: int
) -> None:
    """Set vector `target` to a symmetric matrix times vector `source` times `scale`."""
    for i in range(0, size, SHORT):
        product = filled_short(vectors, 0.0)
        for j in range(size):
            product = product + load_short(matrix, j, i) * vectors[source, j]
        store(vectors, target, i, product * scale)


@helper
def invert(source: np.ndarray, places: np.ndarray, least_pivot: float, inverse: np.ndarray) -> bool:
    """Invert the rows and columns `places`, which ascend, of a matrix given by its lower triangle.

    False if a column has less than `least_pivot` of its variance left after those before it.
    """
    size = places.size
    for a in range(size):
        _fill(inverse, a, 0.0, size)
        row = source[np.uintp(places[a])]
        for b in range(a + 1):
            inverse[a, b] = inverse[b, a] = row[np.uintp(places[b])]
    for a in range(size):  # Gauss-Jordan elimination, in place
        pivot = inverse[a, a]
        if not pivot > max(least_pivot * source[places[a], places[a]], 1e-20):
            return False
        inverse[a, a] = 1.0
        for i in range(0, size, SHORT):
            store(inverse, a, i, load_short(inverse, a, i) * (1 / pivot))
        for b in range(size):
            if b != a:
                share = inverse[b, a]
                _add_multiple(inverse, b, -share, a, size)
                inverse[b, a] = -share / pivot
    return True


@helper
def invert_reliably(
    source: np.ndarray, places: np.ndarray, spare: np.ndarray, limit: float, inverse: np.ndarray
) -> bool:
    """As `invert`, but False if the variance inflation factors sum to `limit` or more.

    The diagonal is doubled for `spare` columns, which the others determine. That gives a
    generalised inverse, whose steps leave their coefficients alone.
    """
    for a in range(places.size):
        source[places[a], places[a]] *= 2.0 if spare[a] else 1.0
    regular = invert(source, places, 1 / limit, inverse)
    inflation = 0.0
    for a in range(places.size):
        inflation += inverse[a, a] * source[places[a], places[a]]
        source[places[a], places[a]] *= 0.5 if spare[a] else 1.0
    return regular and inflation < limit


class BfgsState(NamedTuple):
    """Working memory for one model's fits to the splits of a round."""

    status: np.ndarray
    vectors: np.ndarray
    numbers: np.ndarray
    slopes: np.ndarray
    """Each fit's gradient at its `BETA`, as `add_derivatives` gives it."""
    scratch: tuple[np.ndarray, np.ndarray]


@kernel
def new_bfgs_state(splits: int, size: int, steps: int, data: np.ndarray) -> BfgsState:
    """Allocate for models of up to `size` columns. A fit fails after `steps` steps."""
    height = _STEP + 2 * steps
    width = padded(size)
    return BfgsState(
        np.empty(splits, np.intp),
        aligned_zeros(splits * height, width, data).reshape(splits, height, width),
        np.empty((splits, _LENGTH + 1)),
        np.empty((splits, 1, size)),
        scratch_for(size, data),
    )


@inline
def _update_inverse(
    vectors: np.ndarray, step: int, numbers: np.ndarray, left: float, decrement: float, size: int
) -> float:
    """Update the inverse from the last step, and correct the next step and its decrement to match.

    The update of Broyden, Fletcher, Goldfarb and Shanno adds sv' + vs' for the last step s. The
    fall in gradient over s is never formed: all its products follow from the two decrements, and
    from the slope that is `left` along s.
    """
    last, partner = step - 2, step - 1
    bend = 1 / (numbers[_LATEST] - left)
    along = bend * (bend * (decrement - left) + numbers[_LENGTH] - 1) / 2
    _fill(vectors, partner, 0.0, size)
    _add_multiples(vectors, partner, along, last, bend, step, size)
    pull = along * left + bend * decrement
    _add_multiples(vectors, step, pull, last, left, partner, size)
    return decrement + 2 * left * pull


@helper
def _take_step(
    inverse: np.ndarray,
    size: int,
    vectors: np.ndarray,
    numbers: np.ndarray,
    slopes: np.ndarray,
    tolerance: float,
) -> int:
    """Take one step along the gradient in `slopes`, which is cleared. Return the fit's status."""
    taken = int(numbers[_TAKEN])
    step = _STEP + 2 * taken
    previous = numbers[_LATEST] if taken else 0.0
    if not taken:
        _fill(vectors, GRADIENT, 0.0, size)
    for j in range(size):
        vectors[GRADIENT, j] = slopes[0, j] - vectors[RIDGES, j] * vectors[BETA, j]
        slopes[0, j] = 0.0
    left = float(_dot(vectors, step - 2, GRADIENT, size)) if taken else 0.0
    if left < -_OVERSHOOT * previous:
        length = numbers[_LENGTH] * min(max(previous / (previous - left), 0.2), 0.5)
        _add_multiple(vectors, BETA, length - numbers[_LENGTH], step - 2, size)
        numbers[_LENGTH] = length
        return RUNNING
    transform(inverse, numbers[SCALE], vectors, GRADIENT, step, size)
    most = numbers[MOST_GROWTH] * _dot(vectors, step, GRADIENT, size)
    for t in range(_STEP, step - 2, 2):
        pull = _dot(vectors, t + 1, GRADIENT, size)
        _add_multiples(vectors, step, pull, t, _dot(vectors, t, GRADIENT, size), t + 1, size)
    decrement = float(_dot(vectors, step, GRADIENT, size))
    if taken:
        decrement = _update_inverse(vectors, step, numbers, left, decrement, size)
    if not 0 <= decrement <= most:
        return FAILED
    _add_multiple(vectors, BETA, 1.0, step, size)
    numbers[_TAKEN] += 1
    numbers[_LATEST] = decrement
    numbers[_LENGTH] = 1.0
    fast = decrement < CONVERGING * previous
    if decrement < tolerance or (fast and decrement * decrement < tolerance * previous):
        return CONVERGED
    return RUNNING if step + 2 < len(vectors) else FAILED


@helper
def add_fold(
    data: np.ndarray, model: np.ndarray, starts: np.ndarray, fold: int, fits: BfgsState
) -> None:
    """Add a fold's rows to the gradient of every unfinished split that models on them."""
    status, vectors, _, slopes, scratch = fits
    start = starts[fold]
    stop = starts[fold + 1]
    waiting = -1
    for split in range(status.size):
        if split != fold and status[split] == RUNNING:
            if waiting >= 0:
                betas = vectors[waiting, BETA], vectors[split, BETA]
                gradients = slopes[waiting, 0], slopes[split, 0]
                add_two_gradients(data, model, betas, start, stop, scratch[0], gradients)
            waiting = split if waiting < 0 else -1
    if waiting >= 0:
        beta = vectors[waiting, BETA]
        add_derivatives(data, model, None, beta, start, stop, scratch, slopes[waiting], False)


@helper
def fit_splits(
    data: np.ndarray,
    model: np.ndarray,
    starts: np.ndarray,
    inverse: np.ndarray,
    fits: BfgsState,
    tolerance: float,
    stop: np.ndarray,
) -> None:
    """Step until no fit is `RUNNING`. Split f leaves out rows [starts[f], starts[f + 1]).

    A fit ends once its remaining Newton decrement is expected to be under `tolerance`.
    """
    status, vectors, numbers, slopes, _ = fits
    last = starts.size - 2
    for s in range(status.size):
        numbers[s, _TAKEN] = 0
    for passes in range(vectors.shape[1]):
        running = False
        for s in range(status.size):
            if status[s] == RUNNING:
                status[s] = _take_step(
                    inverse, model.size, vectors[s], numbers[s], slopes[s], tolerance
                )
                running |= status[s] == RUNNING
        for fold in range(last + 1):
            if stop[0] or not running:
                return
            # To and fro, so that each pass begins with the rows still in cache.
            add_fold(data, model, starts, fold if passes % 2 else last - fold, fits)
