"""Tiles: a numba type for a run of consecutive numbers, held in vector registers.

A tile is 256 bytes of one row of a matrix: 64 float32 or 32 float64 numbers, its *lanes*.
Arithmetic on it reads like arithmetic on a number, and a plain number stands for a tile full of it:

    for i in range(0, matrix.shape[1], tile_rows(matrix)):
        store(matrix, 2, i, maximum(load(matrix, 0, i) * 2.0 - load(matrix, 1, i), 0.0))

Each operation works on one LLVM vector, of a type such as `<64 x float>`, which LLVM cuts into
whatever registers the processor has. So no loop depends on the auto-vectoriser, which gives up on
loops as long as the likelihood's, and every sum has one order on every processor.

Rules for callers
-----------------
- Tiles exist only inside compiled code. They cannot be passed from Python or returned to it.
- Nothing is checked. Matrices must be two-dimensional, C-ordered and padded to whole tiles, and
  the tiles in one operation must have the same precision and size.

How it works
------------
numba compiles in two passes: *typing* finds the type of every value, and *lowering* emits LLVM IR
through an llvmlite `builder`. `Tile` is the type, and `_TileModel` tells numba that a value of it
is an LLVM vector. Operations are added to both passes in one of two ways.

- Lane by lane, from tiles to a tile: `_lower` registers the typing and the lowering of an operator,
  and `_lanewise` of a new function. Each takes `build(builder, *vectors)`, which emits the IR.
- Anything else, such as `load` and `store`, is an `@intrinsic`. Its body runs during typing, so
  its parameters are numba *types*. It returns a signature and `generate`, which runs during
  lowering and gets the LLVM *values* in `args`.

To see the IR of a function that was just compiled, use `function.inspect_llvm()`.

Upgrading numba
---------------
`numba.extending` is public. These are not, which is why pyproject.toml caps numba's version:
`magic_tuple` (the target's features), `cgutils.get_or_insert_function`, and the context's `cast`,
`make_array` and `get_constant`. Before raising the cap, run benchmarks/engine.py and
tests/kernels, which compare every operation with numpy and try the internals that `cache` uses.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

TILE_BYTES = 256
LINE_BYTES = 64
"""A cache line, and the widest vector register."""
PADDING = TILE_BYTES // 4
"""Row counts are padded to a multiple of this, which is whole tiles in either precision."""
SHORT = 32
"""The float32 numbers in a short tile, which suits a model's coefficients."""
_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2]
_PART_BYTES = TILE_BYTES if "+avx512f" in _FEATURES else TILE_BYTES // 2
"""A part tile is for loops that hold several at once. It is half a tile without AVX-512, where
whole ones would not fit in the registers. No result depends on its size."""

_FUSE = ("contract",)
"""Lets LLVM fuse a multiplication with an addition, and reorder nothing else."""
_MANTISSA = {32: 23, 64: 52}


class Tile(types.Type):
    """The numba type of `size` bytes of float32 or float64 numbers."""

    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype = dtype
        self.size = size
        super().__init__(name=f"Tile({dtype}, {size})")


def _vector(dtype: Any, size: int) -> Any:
    """The LLVM type of `size` bytes of numbers."""
    element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
    return ir.VectorType(element, size * 8 // dtype.bitwidth)


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, _vector(tile.dtype, tile.size))


def _lanes(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """A new vector of these lanes, which may repeat."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _pieces(builder: Any, vector: Any, count: int) -> list[Any]:
    """Cut a vector into `count` equal vectors."""
    size = vector.type.count // count
    return [_lanes(builder, vector, list(range(i * size, (i + 1) * size))) for i in range(count)]


def _as_tile(context: Any, builder: Any, value: Any, kind: Any, tile: Tile) -> Any:
    """A tile as it is, or a number cast to the tile's precision and copied to every lane."""
    if isinstance(kind, Tile):
        return value
    vector = _vector(tile.dtype, tile.size)
    number = context.cast(builder, value, kind, tile.dtype)
    first = builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0))
    return _lanes(builder, first, [0] * vector.count)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: list[Any], vector: Any) -> Any:
    """A pointer to the vector that begins at `at`, a row and a column of a C-ordered matrix."""
    matrix = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(matrix.shape, 1)
    offset = builder.add(builder.mul(at[0], width), at[1])
    return builder.bitcast(builder.gep(matrix.data, [offset]), vector.as_pointer())


def _lower(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    """Extend a function of up to three operands to tiles. One of the first two must be a tile."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        tile = signature.return_type
        return build(builder, *(_as_tile(context, builder, *pair, tile) for pair in pairs))

    def result_type(a: Any, b: Any = None, c: Any = None) -> Tile | None:
        return next((kind for kind in (a, b, c) if isinstance(kind, Tile)), None)

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, Tile, types.VarArg(types.Any))(generate)
    lower_builtin(function, types.Number, Tile)(generate)


def _bits(vector: Any) -> int:
    return 32 if isinstance(vector.element, ir.FloatType) else 64


def _llvm(name: str, builder: Any, value: Any) -> Any:
    """Call one of LLVM's own functions of one vector, such as `llvm.fabs.v64f32`."""
    vector = value.type
    full_name = f"llvm.{name}.v{vector.count}f{_bits(vector)}"
    kind = ir.FunctionType(vector, [vector])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [value])


def _bias(vector: Any) -> Any:
    """A constant so large that adding it rounds a number, and leaves that in the low bits."""
    return vector([1.5 * 2.0 ** _MANTISSA[_bits(vector)]] * vector.count)


def _halve(builder: Any, value: Any, exponent: Any) -> Any:
    """Divide by 2**h, by subtracting the low bits of `biased(h)` from the float's exponent field.

    The value and the result must be normal numbers: neither zero nor out of range.
    """
    bits = _bits(value.type)
    count = value.type.count
    whole = ir.VectorType(ir.IntType(bits), count)
    shifted = builder.shl(builder.bitcast(exponent, whole), whole([_MANTISSA[bits]] * count))
    return builder.bitcast(builder.sub(builder.bitcast(value, whole), shifted), value.type)


def _total(builder: Any, vector: Any) -> Any:
    """Sum the lanes, by adding one half to the other until one lane is left."""
    while vector.type.count > 1:
        vector = builder.fadd(*_pieces(builder, vector, 2))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _choose(comparison: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _lanewise(build: Callable[..., Any]) -> Any:
    """Make a function on tiles. Its Python body is only a name for numba to look up."""

    def operation(*operands: Any) -> Any:
        raise NotImplementedError

    _lower(operation, build)
    return operation


_lower(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_lower(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_lower(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_lower(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

minimum = _lanewise(partial(_choose, "<"))
maximum = _lanewise(partial(_choose, ">"))
"""Like `minimum`, it gives the second operand where either is NaN."""
absolute = _lanewise(partial(_llvm, "fabs"))
floor = _lanewise(partial(_llvm, "floor"))
biased = _lanewise(lambda builder, a: builder.fadd(a, _bias(a.type), flags=_FUSE))
"""The nearest whole number, in the form that `halved` takes."""
unbiased = _lanewise(lambda builder, a: builder.fsub(a, _bias(a.type)))
"""The whole number that a `biased` tile stands for."""
halved = _lanewise(_halve)
"""`halved(x, biased(h))` is x / 2**round(h)."""
where_positive = _lanewise(
    lambda builder, test, a, b: builder.select(
        builder.fcmp_ordered(">", test, test.type(None)), a, b
    )
)
"""`where_positive(test, a, b)` is `np.where(test > 0, a, b)`."""


def _sources(size: int) -> tuple[Any, Any, Any]:
    """Make three intrinsics for tiles of `size` bytes, in the precision of their first argument.

    `load(matrix, row, start)` reads a tile, `filled(like, value)` repeats a number, and
    `rows(like)` is the number of lanes.
    """

    @intrinsic
    def load(typing_context: Any, matrix: Any, row: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = _vector(matrix.dtype, size)
            source = _address(context, builder, matrix, args[0], args[1:], vector)
            return builder.load(source, align=4)

        return Tile(matrix.dtype, size)(matrix, types.intp, types.intp), generate

    @intrinsic
    def filled(typing_context: Any, like: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _as_tile(context, builder, args[1], value, signature.return_type)

        return Tile(like.dtype, size)(like, value), generate

    @intrinsic
    def rows(typing_context: Any, like: Any) -> Any:
        count = _vector(like.dtype, size).count
        return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)

    return load, filled, rows


load, filled, tile_rows = _sources(TILE_BYTES)
load_part, filled_part, part_rows = _sources(_PART_BYTES)
load_short, filled_short, _ = _sources(4 * SHORT)


@intrinsic
def tile_sum(typing_context: Any, tile: Any) -> Any:
    """The sum of a tile's lanes."""
    return tile.dtype(tile), lambda context, builder, _, args: _total(builder, args[0])


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, start: Any, tile: Any) -> Any:
    """Write a tile at `matrix[row, start:]`, truncating it if the matrix holds integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[3]
        if isinstance(matrix.dtype, types.Integer):
            whole = ir.VectorType(ir.IntType(matrix.dtype.bitwidth), value.type.count)
            value = builder.fptosi(value, whole)
        target = _address(context, builder, matrix, args[0], args[1:3], value.type)
        builder.store(value, target, align=4)

    return types.void(matrix, types.intp, types.intp, tile), generate


@intrinsic
def add_product(typing_context: Any, sums: Any, row: Any, a: Any, b: Any) -> Any:
    """Add the dot product of two tiles to the running sum in `sums[row]`.

    That row is one cache line of partial sums. Adding across lanes is slow, so `take_sum` does it
    once, at the end.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        line = _vector(sums.dtype, LINE_BYTES)
        target = _address(context, builder, sums, args[0], [args[1], args[1].type(0)], line)
        lanes = builder.load(target, align=4)
        left, right = (_pieces(builder, tile, a.size // LINE_BYTES) for tile in args[2:])
        for pair in zip(left, right, strict=True):
            lanes = builder.fadd(lanes, builder.fmul(*pair, flags=_FUSE), flags=_FUSE)
        builder.store(lanes, target, align=4)

    return types.void(sums, types.intp, a, b), generate


@intrinsic
def take_sum(typing_context: Any, sums: Any, row: Any) -> Any:
    """Return the running sum in `sums[row]`, and reset it to zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = _vector(sums.dtype, LINE_BYTES)
        source = _address(context, builder, sums, args[0], [args[1], args[1].type(0)], line)
        lanes = builder.load(source, align=4)
        builder.store(line(None), source, align=4)
        return _total(builder, lanes)

    return sums.dtype(sums, types.intp), generate
