"""Every operation on tiles against numpy, in both precisions. Run these after upgrading numba."""

import numpy as np
import pytest
from numba import njit

from frugalfit.kernels.tiles import (
    LINE_BYTES,
    PADDING,
    SHORT,
    TILE_BYTES,
    absolute,
    add_product,
    biased,
    filled,
    filled_part,
    filled_short,
    floor,
    halved,
    load,
    load_part,
    load_short,
    maximum,
    minimum,
    part_rows,
    store,
    take_sum,
    tile_rows,
    tile_sum,
    unbiased,
    where_positive,
)

LANEWISE = {
    "add": (lambda a, b: a + b,) * 2,
    "subtract": (lambda a, b: a - b,) * 2,
    "multiply": (lambda a, b: a * b,) * 2,
    "divide": (lambda a, b: a / b,) * 2,
    "number second": (lambda a, b: (a - 0.1) / 3,) * 2,
    "number first": (lambda a, b: 3 / (0.1 - a),) * 2,
    "minimum": (lambda a, b: minimum(a, b), lambda a, b: np.where(a < b, a, b)),
    "maximum": (lambda a, b: maximum(a, b), lambda a, b: np.where(a > b, a, b)),
    "absolute": (lambda a, b: absolute(a), lambda a, b: np.abs(a)),
    "floor": (lambda a, b: floor(a), lambda a, b: np.floor(a)),
    "round": (lambda a, b: unbiased(biased(a)), lambda a, b: np.rint(a)),
    "where": (lambda a, b: where_positive(a, b, 7.0), lambda a, b: np.where(a > 0, b, 7.0)),
}
"""Each operation on tiles, and on numpy arrays."""


@pytest.fixture(params=[np.float32, np.float64])
def matrix(request):
    """Two rows of random numbers, several tiles long."""
    return np.random.default_rng(0).normal(0, 10, (2, 3 * PADDING)).astype(request.param)


def apply_by_tile(operation, matrix, dtype=None):
    compiled = njit(operation)

    @njit
    def apply(matrix, result):
        for i in range(0, matrix.shape[1], tile_rows(matrix)):
            store(result, 0, i, compiled(load(matrix, 0, i), load(matrix, 1, i)))

    result = np.empty((1, matrix.shape[1]), dtype or matrix.dtype)
    apply(matrix, result)
    return result[0]


@pytest.mark.parametrize("name", LANEWISE)
def test_a_lanewise_operation_equals_numpys_exactly(name, matrix):
    on_tiles, on_arrays = LANEWISE[name]
    matrix[0, :8] = 0.0, -0.0, 0.5, 1.5, -2.5, np.inf, -np.inf, np.nan
    matrix[1, 8:11] = 0.0, np.inf, np.nan
    with np.errstate(all="ignore"):
        expected = on_arrays(*matrix)
    np.testing.assert_array_equal(apply_by_tile(on_tiles, matrix), expected, strict=True)


def test_halving_is_exact_over_the_exponents_that_the_likelihood_uses(matrix):
    matrix[1] = np.linspace(-101, 101, matrix.shape[1])
    expected = np.ldexp(matrix[0], -np.rint(matrix[1]).astype(int))
    np.testing.assert_array_equal(
        apply_by_tile(lambda a, b: halved(a, biased(b)), matrix), expected
    )


def test_storing_into_integers_truncates(matrix):
    stored = apply_by_tile(lambda a, b: absolute(a), matrix, np.uint32)
    np.testing.assert_array_equal(stored, np.abs(matrix[0]).astype(np.uint32))


@njit
def lane_counts(matrix):
    return tile_rows(matrix), part_rows(matrix)


def test_padding_is_whole_tiles_and_a_tile_is_whole_parts(matrix):
    whole, part = lane_counts(matrix)
    assert whole * matrix.itemsize == TILE_BYTES
    assert PADDING % whole == 0
    assert part in (whole, whole // 2)


@pytest.mark.parametrize("size", ["whole", "part", "short"])
def test_a_tile_is_read_filled_and_written_at_any_offset_and_nowhere_else(size, matrix):
    whole, part = lane_counts(matrix)
    read, fill, lanes = {
        "whole": (load, filled, whole),
        "part": (load_part, filled_part, part),
        "short": (load_short, filled_short, SHORT * 4 // matrix.itemsize),
    }[size]

    @njit
    def write(matrix, result):
        store(result, 0, 5, fill(matrix, 0.1))
        store(result, 1, 7, read(matrix, 1, 3))

    result, expected = np.zeros((2, 3, 100), matrix.dtype)
    expected[0, 5 : 5 + lanes] = 0.1
    expected[1, 7 : 7 + lanes] = matrix[1, 3 : 3 + lanes]
    write(matrix, result)
    np.testing.assert_array_equal(result, expected)


def test_a_tile_is_summed_half_against_half(matrix):
    lanes = matrix[0, : TILE_BYTES // matrix.itemsize]
    while lanes.size > 1:
        lanes = np.add(*np.split(lanes, 2))
    assert njit(lambda matrix: tile_sum(load(matrix, 0, 0)))(matrix) == lanes[0]


@njit
def dot_products(matrix, sums):
    """By whole tiles in the first running sum, and by short ones in the last."""
    for i in range(0, matrix.shape[1], tile_rows(matrix)):
        add_product(sums, 0, load(matrix, 0, i), load(matrix, 1, i))
    for i in range(0, matrix.shape[1], SHORT * 4 // matrix.itemsize):
        add_product(sums, 2, load_short(matrix, 0, i), load_short(matrix, 1, i))
    return take_sum(sums, 0), take_sum(sums, 2)


def test_a_running_sum_is_a_dot_product_whatever_the_tiles_size(matrix):
    sums = np.zeros((3, LINE_BYTES // matrix.itemsize), matrix.dtype)
    sums[1] = 1
    by_whole, by_short = dot_products(matrix, sums)
    products = np.prod(matrix, axis=0, dtype=float)
    rounding = np.finfo(matrix.dtype).eps * np.abs(products).sum()
    assert by_whole == by_short == pytest.approx(products.sum(), abs=rounding)
    assert (sums.T == [0, 1, 0]).all()
