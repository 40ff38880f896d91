"""A numba type for 256 bytes of consecutive rows, held in vector registers.

Arithmetic on a tile reads like arithmetic on a number, in float32 or float64. LLVM cuts it into
whatever vectors the processor has, so no loop depends on the auto-vectoriser and every sum has a
fixed order. Nothing here checks bounds: arrays are padded to whole tiles.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

TILE_BYTES = 256
LINE_BYTES = 64
PADDING = TILE_BYTES // 4
"""Row counts are padded to a multiple of this, which is whole tiles in either precision."""

_FUSE = ("contract",)


class Tile(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Tile({dtype})")


def _vector(dtype: Any, size: int = TILE_BYTES) -> Any:
    element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
    return ir.VectorType(element, size * 8 // dtype.bitwidth)


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, _vector(tile.dtype))


def _lanes(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _pieces(builder: Any, vector: Any, count: int) -> list[Any]:
    size = vector.type.count // count
    return [_lanes(builder, vector, list(range(i * size, (i + 1) * size))) for i in range(count)]


def _as_tile(context: Any, builder: Any, value: Any, kind: Any, tile: Tile) -> Any:
    if isinstance(kind, Tile):
        return value
    vector = _vector(tile.dtype)
    number = context.cast(builder, value, kind, tile.dtype)
    first = builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0))
    return _lanes(builder, first, [0] * vector.count)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: list[Any], vector: Any) -> Any:
    """The vector at [row, start] of a C-ordered matrix."""
    matrix = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(matrix.shape, 1)
    offset = builder.add(builder.mul(at[0], width), at[1])
    return builder.bitcast(builder.gep(matrix.data, [offset]), vector.as_pointer())


def _lanewise(build: Callable[..., Any]) -> Any:
    """An operation on tiles, in which a number stands for a tile full of it."""

    @intrinsic
    def operation(typing_context: Any, operands: Any) -> Any:
        tile = next(kind for kind in operands if isinstance(kind, Tile))

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = zip(cgutils.unpack_tuple(builder, args[0]), operands, strict=True)
            return build(builder, *(_as_tile(context, builder, *pair, tile) for pair in values))

        return tile(operands), generate

    return operation


def _bits(vector: Any) -> int:
    return 32 if isinstance(vector.element, ir.FloatType) else 64


def _llvm(name: str, builder: Any, value: Any) -> Any:
    vector = value.type
    full_name = f"llvm.{name}.v{vector.count}f{_bits(vector)}"
    kind = ir.FunctionType(vector, [vector])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [value])


def _halve(builder: Any, value: Any, exponent: Any) -> Any:
    vector = value.type
    bits = _bits(vector)
    whole = ir.VectorType(ir.IntType(bits), vector.count)
    mantissa = 23 if bits == 32 else 52
    # Adding 1.5 * 2**mantissa leaves a small integer in the low bits, with no conversion.
    low = builder.fadd(exponent, vector([1.5 * 2.0**mantissa] * vector.count))
    shifted = builder.shl(builder.bitcast(low, whole), whole([mantissa] * vector.count))
    return builder.bitcast(builder.sub(builder.bitcast(value, whole), shifted), vector)


def _extend(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    operation = _lanewise(build)

    @overload(function, inline="always")
    def on_tiles(a, b):  # type: ignore[no-untyped-def]  # numba matches this to the lambda's
        if isinstance(a, Tile) or isinstance(b, Tile):
            return lambda a, b: operation((a, b))
        return None


_extend(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_extend(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_extend(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_extend(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

# Each of these takes its operands as one tuple.
least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greatest = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
magnitude = _lanewise(lambda builder, a: _llvm("fabs", builder, a))
floored = _lanewise(lambda builder, a: _llvm("floor", builder, a))
rounded = _lanewise(lambda builder, a: _llvm("rint", builder, a))
halved = _lanewise(_halve)
if_positive = _lanewise(
    lambda builder, test, a, b: builder.select(
        builder.fcmp_ordered(">", test, test.type(None)), a, b
    )
)


@intrinsic
def tile_rows(typing_context: Any, like: Any) -> Any:
    """How many rows a tile holds in the precision of this array or tile."""
    count = _vector(like.dtype).count
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(typing_context: Any, matrix: Any, row: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = _address(context, builder, matrix, args[0], args[1:], _vector(matrix.dtype))
        return builder.load(source, align=4)

    return Tile(matrix.dtype)(matrix, types.intp, types.intp), generate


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
        total = builder.load(target, align=4)
        left, right = (_pieces(builder, tile, TILE_BYTES // LINE_BYTES) for tile in args[2:])
        for pair in zip(left, right, strict=True):
            total = builder.fadd(total, builder.fmul(*pair, flags=_FUSE), flags=_FUSE)
        builder.store(total, target, align=4)

    return types.void(sums, types.intp, a, b), generate


@intrinsic
def take_sum(typing_context: Any, sums: Any, row: Any) -> Any:
    """The value of a running sum, which starts again from zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = _vector(sums.dtype, LINE_BYTES)
        source = _address(context, builder, sums, args[0], [args[1], args[1].type(0)], line)
        total = builder.load(source, align=4)
        builder.store(line(None), source, align=4)
        while total.type.count > 1:
            total = builder.fadd(*_pieces(builder, total, 2))
        return builder.extract_element(total, ir.IntType(32)(0))

    return sums.dtype(sums, types.intp), generate
