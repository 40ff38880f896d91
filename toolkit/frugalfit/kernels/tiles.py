"""A numba type for a run of consecutive numbers, held in vector registers.

Arithmetic on a tile reads like arithmetic on a number, in float32 or float64. LLVM cuts it into
whatever vectors the processor has, so no loop depends on the auto-vectoriser and every sum has a
fixed order. Nothing here checks bounds: arrays are padded to whole tiles.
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
PADDING = TILE_BYTES // 4
"""Row counts are padded to a multiple of this, which is whole tiles in either precision."""
SHORT = 32
"""The float32 numbers in a short tile, which suits a model's coefficients."""
_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2]
_PART_BYTES = TILE_BYTES if "+avx512f" in _FEATURES else TILE_BYTES // 2
"""For loops that hold several tiles, and would run out of registers. No result depends on it."""

_FUSE = ("contract",)
_MANTISSA = {32: 23, 64: 52}


class Tile(types.Type):
    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype = dtype
        self.size = size
        super().__init__(name=f"Tile({dtype}, {size})")


def _vector(dtype: Any, size: int) -> Any:
    element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
    return ir.VectorType(element, size * 8 // dtype.bitwidth)


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, _vector(tile.dtype, tile.size))


def _lanes(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _pieces(builder: Any, vector: Any, count: int) -> list[Any]:
    size = vector.type.count // count
    return [_lanes(builder, vector, list(range(i * size, (i + 1) * size))) for i in range(count)]


def _as_tile(context: Any, builder: Any, value: Any, kind: Any, tile: Tile) -> Any:
    if isinstance(kind, Tile):
        return value
    vector = _vector(tile.dtype, tile.size)
    number = context.cast(builder, value, kind, tile.dtype)
    first = builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0))
    return _lanes(builder, first, [0] * vector.count)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: list[Any], vector: Any) -> Any:
    """The vector at [row, start] of a C-ordered matrix."""
    matrix = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(matrix.shape, 1)
    offset = builder.add(builder.mul(at[0], width), at[1])
    return builder.bitcast(builder.gep(matrix.data, [offset]), vector.as_pointer())


def _lower(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    """Extend a function to tiles, with a number standing for a tile full of it."""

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
    vector = value.type
    full_name = f"llvm.{name}.v{vector.count}f{_bits(vector)}"
    kind = ir.FunctionType(vector, [vector])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [value])


def _bias(vector: Any) -> Any:
    """Adding this rounds a number, and leaves the integer in its low bits with no conversion."""
    return vector([1.5 * 2.0 ** _MANTISSA[_bits(vector)]] * vector.count)


def _halve(builder: Any, value: Any, exponent: Any) -> Any:
    bits = _bits(value.type)
    count = value.type.count
    whole = ir.VectorType(ir.IntType(bits), count)
    shifted = builder.shl(builder.bitcast(exponent, whole), whole([_MANTISSA[bits]] * count))
    return builder.bitcast(builder.sub(builder.bitcast(value, whole), shifted), value.type)


def _total(builder: Any, vector: Any) -> Any:
    while vector.type.count > 1:
        vector = builder.fadd(*_pieces(builder, vector, 2))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _choose(comparison: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _lanewise(build: Callable[..., Any]) -> Any:
    """A new function on tiles, for kernels alone. The first operand is a tile."""

    def operation(*operands: Any) -> Any:
        raise NotImplementedError

    _lower(operation, build)
    return operation


_lower(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_lower(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_lower(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_lower(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

least, greatest = _lanewise(partial(_choose, "<")), _lanewise(partial(_choose, ">"))
magnitude = _lanewise(partial(_llvm, "fabs"))
floored = _lanewise(partial(_llvm, "floor"))
biased = _lanewise(lambda builder, a: builder.fadd(a, _bias(a.type), flags=_FUSE))
unbiased = _lanewise(lambda builder, a: builder.fsub(a, _bias(a.type)))
halved = _lanewise(_halve)
"""A value halved as many times as a `biased` exponent says."""
if_positive = _lanewise(
    lambda builder, test, a, b: builder.select(
        builder.fcmp_ordered(">", test, test.type(None)), a, b
    )
)


def _sources(size: int) -> tuple[Any, Any, Any]:
    """For tiles of so many bytes: the two ways to come by one, and how many rows it holds."""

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
def total(typing_context: Any, tile: Any) -> Any:
    return tile.dtype(tile), lambda context, builder, _, args: _total(builder, args[0])


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, start: Any, tile: Any) -> Any:
    """Write a tile, truncating it if the matrix holds integers."""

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
    """Add the dot product of two tiles to a running sum, kept as one cache line of lanes."""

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
    """The value of a running sum, which starts again from zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = _vector(sums.dtype, LINE_BYTES)
        source = _address(context, builder, sums, args[0], [args[1], args[1].type(0)], line)
        lanes = builder.load(source, align=4)
        builder.store(line(None), source, align=4)
        return _total(builder, lanes)

    return sums.dtype(sums, types.intp), generate
