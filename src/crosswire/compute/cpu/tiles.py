"""A matrix product that keeps a tile of its result in vector registers.

BLAS copies both operands into a packed layout first, which at a batch of 16 costs as much as the
arithmetic. This product reads them where they lie. Numba does not tile registers by itself, so the
innermost loop is written with its code generator.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from crosswire.compute.cpu.jit import helper, inlined

_HAS_AVX512 = "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features())
LANES = 16 if _HAS_AVX512 else 8
# Rows of a tile two vectors wide: with its operands it fits the 32 or 16 vector registers.
TILE_ROWS = 8 if _HAS_AVX512 else 6
SQUARE = 8  # the side of what is transposed at once

_INDEX, _BYTE = ir.IntType(64), ir.IntType(8)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _splat(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def tile(rows: int, vectors: int, partial: bool = False) -> Any:
    """Make c = keep * c + scale * a @ b for `rows` x `vectors` of c, from (`row`, `column`) on.

    A `partial` tile stops at c's last column. If `picks` is an array and not None, a holds only
    the factors for those rows of b.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        c, a, b = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        scale, keep, row, column, picks = arguments[3:]
        alignment = ir.IntType(32)(4)
        lanes = ir.VectorType(_INDEX, LANES)(list(range(LANES)))
        remaining = builder.sub(builder.extract_value(c.shape, 1), column)
        inside = builder.icmp_signed("<", lanes, _splat(builder, remaining))

        def address(array: Any, i: ir.Value, j: ir.Value, kind: ir.Type) -> ir.Value:
            down, across = cgutils.unpack_tuple(builder, array.strides)
            # Only `a` may be transposed; the rows of the others are contiguous.
            across = across if array is a else _INDEX(4)
            offset = builder.add(builder.mul(i, down), builder.mul(j, across))
            start = builder.bitcast(array.data, _BYTE.as_pointer())
            return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())

        def load(pointer: ir.Value) -> ir.Value:
            if not partial:
                return builder.load(pointer, align=4)
            name = f"llvm.masked.load.v{LANES}f32.p0"
            return call(builder, name, _VECTOR, pointer, alignment, inside, _VECTOR(None))

        def store(value: ir.Value, pointer: ir.Value) -> None:
            if partial:
                name = f"llvm.masked.store.v{LANES}f32.p0"
                call(builder, name, ir.VoidType(), value, pointer, alignment, inside)
            else:
                builder.store(value, pointer, align=4)

        def multiply_add(*operands: ir.Value) -> ir.Value:
            return call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, *operands)

        at_rows = [builder.add(row, _INDEX(i)) for i in range(rows)]
        at_columns = [builder.add(column, _INDEX(j * LANES)) for j in range(vectors)]
        sums = [
            [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in at_columns] for _ in at_rows
        ]
        sparse = signature.args[-1] != types.none
        if sparse:
            picks = context.make_array(signature.args[-1])(context, builder, picks)
        count = picks.nitems if sparse else builder.extract_value(a.shape, 1)
        with cgutils.for_range(builder, count) as loop:
            k = builder.load(builder.gep(picks.data, [loop.index])) if sparse else loop.index
            k = builder.zext(k, _INDEX)
            right = [load(address(b, k, j, _VECTOR)) for j in at_columns]
            for i, row_sums in zip(at_rows, sums, strict=True):
                left = _splat(builder, builder.load(address(a, i, loop.index, ir.FloatType())))
                for vector, total in zip(right, row_sums, strict=True):
                    builder.store(multiply_add(left, vector, builder.load(total)), total)

        def finish(kept: Callable[[ir.Value], ir.Value]) -> None:
            for i, row_sums in zip(at_rows, sums, strict=True):
                for j, total in zip(at_columns, row_sums, strict=True):
                    pointer = address(c, i, j, _VECTOR)
                    scales = _splat(builder, scale)
                    store(multiply_add(scales, builder.load(total), kept(pointer)), pointer)

        with builder.if_else(builder.trunc(keep, ir.IntType(1))) as (adding, overwriting):
            with adding:
                finish(load)
            with overwriting:
                finish(lambda _: _VECTOR(None))

    def typed(
        _: Any, c: Any, a: Any, b: Any, scale: Any, keep: Any, row: Any, column: Any, picks: Any
    ) -> Any:
        numbers = types.float32, types.boolean, types.intp, types.intp
        return types.void(c, a, b, *numbers, picks), generate

    return intrinsic(typed)


def _strip(vectors: int, partial: bool = False) -> Any:
    """Make the product for one strip of columns, in the tallest tiles that fit."""
    tall, four, two, one = (tile(rows, vectors, partial) for rows in (TILE_ROWS, 4, 2, 1))

    def strip(c: Any, a: Any, b: Any, scale: float, keep: bool, column: int) -> None:
        row = 0
        # Two tiles of four rows are faster than one of six and one of two.
        while row + TILE_ROWS <= len(c) and len(c) - row != TILE_ROWS + 2:
            tall(c, a, b, scale, keep, row, column, None)
            row += TILE_ROWS
        while row + 4 <= len(c):
            four(c, a, b, scale, keep, row, column, None)
            row += 4
        if row + 2 <= len(c):
            two(c, a, b, scale, keep, row, column, None)
            row += 2
        if row < len(c):
            one(c, a, b, scale, keep, row, column, None)

    return inlined(strip)


_wide_strip, _narrow_strip, _last_strip = _strip(2), _strip(1), _strip(1, partial=True)
_MATRIX = types.Array(types.float32, 2, "A")
_OPERAND = _MATRIX.copy(readonly=True)


def _product(c: Any, a: Any, b: Any, scale: float, keep: bool) -> None:
    """c = scale * a @ b, added to c if `keep`. The rows of c and b must be contiguous."""
    column = 0
    while column + 2 * LANES <= c.shape[1]:
        _wide_strip(c, a, b, scale, keep, column)
        column += 2 * LANES
    if column + LANES <= c.shape[1]:
        _narrow_strip(c, a, b, scale, keep, column)
        column += LANES
    if column < c.shape[1]:
        _last_strip(c, a, b, scale, keep, column)


_any_layout = helper(_product)


def _with_any_layout(typing: Any, c: Any, a: Any, b: Any, scale: Any, keep: Any) -> Any:
    """`_product`, compiled once for all layouts of its operands."""
    signature = types.void(_MATRIX, _OPERAND, _OPERAND, types.float32, types.boolean)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        dispatcher = types.Dispatcher(_any_layout)
        resolved = dispatcher.get_call_type(typing, signature.args, {})
        context.get_function(dispatcher, resolved)(builder, arguments)

    return signature, generate


product = intrinsic(_with_any_layout)


@intrinsic
def transpose_square(
    _: Any, target: Any, down: Any, across: Any, source: Any, row: Any, column: Any
) -> Any:
    """Write the square of `source` at (`row`, `column`), transposed, at (`down`, `across`)."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        def lines(kind: Any, value: ir.Value, i: ir.Value, j: ir.Value) -> list[ir.Value]:
            array = context.make_array(kind)(context, builder, value)
            line = ir.VectorType(ir.FloatType(), SQUARE).as_pointer()
            places = ([builder.add(i, _INDEX(n)), j] for n in range(SQUARE))
            starts = (cgutils.get_item_pointer(context, builder, kind, array, p) for p in places)
            return [builder.bitcast(start, line) for start in starts]

        def shuffled(upper: ir.Value, lower: ir.Value, picks: list[int]) -> ir.Value:
            mask = ir.VectorType(ir.IntType(32), SQUARE)(picks)
            return builder.shuffle_vector(upper, lower, mask)

        rows = [builder.load(line, align=4) for line in lines(signature.args[3], *arguments[3:])]
        for side in (4, 2, 1):  # swap the blocks of this side that lie off the diagonal
            firsts = [SQUARE + j - side if j & side else j for j in range(SQUARE)]
            for i in (i for i in range(SQUARE) if not i & side):
                pair = rows[i], rows[i + side]
                rows[i] = shuffled(*pair, firsts)
                rows[i + side] = shuffled(*pair, [pick + side for pick in firsts])
        for values, line in zip(rows, lines(signature.args[0], *arguments[:3]), strict=True):
            builder.store(values, line, align=4)

    return types.void(target, types.intp, types.intp, source, types.intp, types.intp), generate
