"""Drawing a round of splits, and laying its folds out side by side.

A round labels every row with a fold. Split f validates on fold f and models on all the others.
"""

import numpy as np

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.logistic.likelihood import add_derivatives, clear, padded

BOTH, UNUSED = 254, 255
"""Labels for a user's own split, which may use a row in both of its two folds or in neither."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def _mix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea & Flood 2014)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def draw_rounds(key: int, start: int, stop: int, units: int, first: int, second: int) -> np.ndarray:
    """Draw rounds [start, stop) of fold labels, a row for each round.

    Exactly `first` units fall in fold 0, `second` in fold 1 and the rest in fold 2. A round depends
    only on the key and its own number, so any worker can draw any round.
    """
    labels = np.empty((stop - start, units), np.uint8)
    draws = np.empty(units, np.int64)
    for r in range(stop - start):
        stream = _mix(np.uint64(key) + _mix(np.uint64(start + r + 1) * _GOLDEN))
        for i in range(units):
            uniform = _mix(stream + np.uint64(i) * _GOLDEN) >> np.uint64(32)
            draws[i] = (uniform * np.uint64(units - i)) >> np.uint64(32)
        low = first
        high = first + second
        for i in range(units):
            in_first = draws[i] < low
            in_first_two = draws[i] < high
            labels[r, i] = 2 - in_first - in_first_two
            low -= in_first
            high -= in_first_two
    return labels


@helper
def sort_by_fold(
    labels: np.ndarray, starts: np.ndarray, stops: np.ndarray, order: np.ndarray
) -> None:
    """List the cases in `order` fold by fold, and each fold's bounds in `starts` and `stops`.

    Each fold is padded to whole tiles with the data matrix's spare, all-zero case.
    """
    position = 0
    for fold in range(stops.size):
        starts[fold] = position
        for i in range(labels.size):
            order[np.uintp(position)] = i
            position += labels[i] == fold or labels[i] == BOTH
        stops[fold] = position
        while position < padded(stops[fold]):
            order[position] = labels.size
            position += 1
    starts[stops.size] = position


@helper
def gather(data: np.ndarray, used: np.ndarray, order: np.ndarray, sorted_data: np.ndarray) -> None:
    """Copy the `used` rows of the data matrix, two at a time, with its cases in this order."""
    for a in range(0, used.size, 2):
        b = min(a + 1, used.size - 1)
        first, second = data[used[a]], data[used[b]]
        to_first, to_second = sorted_data[a], sorted_data[b]
        for i in range(order.size):
            case = order[i]
            to_first[i] = first[case]
            to_second[i] = second[case]


@helper
def split_gradients(
    folded: np.ndarray,
    model: np.ndarray,
    beta: np.ndarray,
    starts: np.ndarray,
    whole: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    by_split: np.ndarray,
) -> None:
    """Write each split's gradient at `beta` into `by_split`.

    `whole` is the gradient on all rows. Subtracting from it saves reading the first fold.
    """
    size = model.size
    for split in range(len(by_split)):
        clear(by_split[split], size, False)
    for fold in range(1, starts.size - 1):
        part = by_split[fold if len(by_split) > 1 else 0]
        add_derivatives(
            folded, model, None, beta, starts[fold], starts[fold + 1], scratch, part, False
        )
    for split in range(1, len(by_split)):
        for j in range(size):
            by_split[0, 0, j] += by_split[split, 0, j]
            by_split[split, 0, j] = whole[j] - by_split[split, 0, j]
