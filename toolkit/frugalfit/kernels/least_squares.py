"""Least squares on cross products, for choosing which subsets to score without touching a row.

A subset is reached from a nearby base, whose inverse leaves work only for the columns that differ.
"""

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.subsets import list_columns


@helper
def _sweep(matrix: np.ndarray, size: int) -> None:
    """Turn [[M, s], [s', 0]] into [[-A, As], [s'A, -s'As]], where A is the inverse of M."""
    for a in range(size):
        inverse = 1 / matrix[a, a]
        pivot_row = matrix[a]
        for b in range(size + 1):
            if b != a:
                share = matrix[b, a] * inverse
                row = matrix[b]
                for c in range(size + 1):
                    row[c] -= share * pivot_row[c]
                row[a] = share
        for c in range(size + 1):
            pivot_row[c] *= inverse
        pivot_row[a] = -inverse


@helper
def _eliminate(matrix: np.ndarray, size: int) -> float:
    """Return s' M^-1 s, given the lower triangle of M with s as one more row. Overwrites both."""
    total = 0.0
    for a in range(size):
        inverse = 1 / matrix[a, a]
        total += matrix[size, a] ** 2 * inverse
        for b in range(np.uintp(a + 1), np.uintp(size + 1)):
            matrix[a, b] = matrix[b, a]
            share = matrix[b, a] * inverse
            for c in range(np.uintp(a + 1), b + np.uintp(1)):
                matrix[b, c] -= share * matrix[a, c]
    return total


@helper
def _differences(own: np.ndarray, base: np.ndarray, changed: np.ndarray) -> tuple[int, int]:
    """Compare two ascending lists of columns; return the counts of drops and of all changes.

    `changed` gets the positions in `base` that `own` lacks, and then the columns that `own` adds.
    """
    dropped = j = 0
    for place in range(base.size):
        while j < own.size and own[j] < base[place]:
            j += 1
        changed[dropped] = place
        dropped += j == own.size or own[j] != base[place]
    count = dropped
    j = 0
    for column in own:
        while j < base.size and base[j] < column:
            j += 1
        changed[count] = column
        count += j == base.size or base[j] != column
    return dropped, count


@helper
def _gain(
    products: np.ndarray,
    base: np.ndarray,
    swept: np.ndarray,
    changed: np.ndarray,
    dropped: int,
    block: np.ndarray,
) -> float:
    """How much the dropped and added columns change the base's explained sum of squares."""
    size = base.size
    count = changed.size
    last = len(products) - 1
    fitted = swept[size + 1]
    for a in range(count):
        if a < dropped:
            for b in range(a + 1):
                block[a, b] = swept[changed[a], changed[b]]
            block[count, a] = swept[size, changed[a]]
            continue
        row = products[changed[a]]
        for c in range(size + 1):
            fitted[c] = 0.0
        for j in range(size):
            product = row[base[j]]
            for c in range(size + 1):
                fitted[c] += product * swept[j, c]
        for b in range(dropped):
            block[a, b] = -fitted[changed[b]]
        for b in range(dropped, a + 1):
            value = row[changed[b]]
            other = products[changed[b]]
            for j in range(size):
                value += fitted[j] * other[base[j]]
            block[a, b] = value
        block[count, a] = row[last] - fitted[size]
    return _eliminate(block, count)


@kernel
def explained(
    subsets: np.ndarray,
    bases: np.ndarray,
    owners: np.ndarray,
    terms: np.ndarray,
    products: np.ndarray,
) -> np.ndarray:
    """Each subset's explained sum of squares, s' M^-1 s, where `products` is [[M, s], [s', 0]].

    Subset m is reached from `bases[owners[m]]`. It is quickest if equal owners come together.
    """
    height = len(products)
    result = np.empty(len(subsets))
    bought = np.empty(len(terms), np.intp)
    changed = np.empty(height + 1, np.intp)
    own = np.empty(height, np.intp)
    base = np.empty(height, np.intp)
    size = 0
    swept = block = np.empty((0, 0))
    for m in range(len(subsets)):
        if m == 0 or owners[m] != owners[m - 1]:
            size = list_columns(bases[owners[m]], terms, bought, base)
            swept = np.empty((size + 2, size + 1))
            base[size] = height - 1
            for a in range(size + 1):
                for b in range(size + 1):
                    swept[a, b] = products[base[a], base[b]]
            _sweep(swept, size)
        width = list_columns(subsets[m], terms, bought, own)
        dropped, count = _differences(own[:width], base[:size], changed)
        if count >= len(block):
            block = np.empty((2 * count + 1, 2 * count + 1))
        gain = _gain(products, base[:size], swept, changed[:count], dropped, block)
        result[m] = gain - swept[size, size]
    return result
