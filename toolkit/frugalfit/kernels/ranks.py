"""Statistics of predictions in sorted order: Somers' Dxy and Cleveland's (1979) lowess."""

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.logistic.likelihood import aligned_zeros, padded
from frugalfit.kernels.tiles import absolute, add_product, load, minimum, take_sum, tile_rows

_TIE = 1e-12
"""Identical cases can get log odds that differ by rounding."""
_X, _Y, _WEIGHT = range(3)


@kernel
def somers_dxy(order: np.ndarray, score: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Concordant minus discordant pairs, as a share; NaN with one class. `order` sorts `score`."""
    balance = events = others = events_before = others_before = 0.0
    previous = -np.inf
    for i in order:
        if score[i] - previous > _TIE:
            events_before, others_before = events, others
        previous = score[i]
        event = weights[i] * y[i]
        other = weights[i] - event
        balance += event * others_before - other * events_before
        events += event
        others += other
    return balance / (events * others)


@helper
def _local_line(
    points: np.ndarray, start: int, stop: int, at: float, radius: float, sums: np.ndarray
) -> tuple[float, float, float, float]:
    """Tricube-weighted means of x - at and of y, the variance of x, and the covariance."""
    step = tile_rows(points)
    reach = 1 / max(radius, 1e-100)
    for i in range(start // step * step, stop, step):
        offset = load(points, _X, i) - at
        y = load(points, _Y, i)
        distance = minimum(absolute(offset) * reach, 1.0)
        root = 1.0 - distance * distance * distance
        square = root * root
        rest = root * load(points, _WEIGHT, i)
        weight = square * rest
        moment = weight * offset
        add_product(sums, 0, square, rest)
        add_product(sums, 1, weight, offset)
        add_product(sums, 2, weight, y)
        add_product(sums, 3, moment, offset)
        add_product(sums, 4, moment, y)
    total = take_sum(sums, 0)
    mean_x, mean_y = take_sum(sums, 1) / total, take_sum(sums, 2) / total
    variance = take_sum(sums, 3) / total - mean_x * mean_x
    return mean_x, mean_y, variance, take_sum(sums, 4) / total - mean_x * mean_y


@kernel
def lowess(order: np.ndarray, x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Points to interpolate between. Row i counts `counts[i]` times, and `order` sorts `x`.

    As in R: local lines on the nearest two thirds of the rows, with no robustness passes, at
    points up to 1% of the range apart.
    """
    points = aligned_zeros(3, padded(x.size + 1), np.empty((1, 1)))
    repeated = np.empty(int(counts.sum()))
    size = 0
    rows = 0
    for i in order:
        points[_X, size] = x[i]
        points[_Y, size] = y[i]
        points[_WEIGHT, size] = counts[i]
        size += counts[i] > 0
        for _ in range(int(counts[i])):
            repeated[rows] = x[i]
            rows += 1
    xs = points[_X, :size]
    sums = aligned_zeros(5, 8, points)
    span = xs[-1] - xs[0]
    nearest = min(max(int(2 * rows / 3 + 1e-7), 2), rows)
    knots = np.empty(size)
    fitted = np.empty(size)
    made = left = i = 0
    while i < size:
        at = xs[i]
        while left + nearest < rows and at - repeated[left] > repeated[left + nearest] - at:
            left += 1
        radius = max(at - repeated[left], repeated[left + nearest - 1] - at)
        start, stop = _count_to(xs, at - radius - _TIE), _count_to(xs, at + radius)
        mean_x, mean_y, variance, covariance = _local_line(points, start, stop, at, radius, sums)
        sloped = variance > (0.001 * span) ** 2
        knots[made] = at
        fitted[made] = mean_y - mean_x * covariance / variance if sloped else mean_y
        made += 1
        i = max(_count_to(xs, at), _count_to(xs, at + 0.01 * span) - 1)
    return np.stack((knots[:made], fitted[:made]))  # a tuple would turn Ctrl-C into SystemError


@helper
def _count_to(ascending: np.ndarray, limit: float) -> int:
    """How many values are at most `limit`. numba's searchsorted takes seconds to compile."""
    low = 0
    high = ascending.size
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] <= limit else (low, middle)
    return low
