"""Linear algebra for the quick fit, on vectors that are rows of float32 matrices.

A vector of `size` numbers is padded with zeros to whole tiles, so that up to 32 take no loop.
"""

import numpy as np

from frugalfit.kernels.compiling import helper, inline
from frugalfit.kernels.tiles import SHORT, filled_short, load_short, store, total


@inline
def dot(vectors: np.ndarray, a: int, b: int, size: int) -> float:
    products = load_short(vectors, a, 0) * load_short(vectors, b, 0)
    for i in range(SHORT, size, SHORT):
        products = products + load_short(vectors, a, i) * load_short(vectors, b, i)
    return total(products)


@inline
def add_multiple(vectors: np.ndarray, target: int, times: float, source: int, size: int) -> None:
    for i in range(0, size, SHORT):
        store(
            vectors,
            target,
            i,
            load_short(vectors, target, i) + load_short(vectors, source, i) * times,
        )


@inline
def add_multiples(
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
def fill(vectors: np.ndarray, target: int, value: float, size: int) -> None:
    for i in range(0, size, SHORT):
        store(vectors, target, i, filled_short(vectors, value))


@inline
def transform(
    matrix: np.ndarray, scale: float, vectors: np.ndarray, source: int, target: int, size: int
) -> None:
    """Multiply a vector by a symmetric matrix and a number."""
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
        fill(inverse, a, 0.0, size)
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
                add_multiple(inverse, b, -share, a, size)
                inverse[b, a] = -share / pivot
    return True
