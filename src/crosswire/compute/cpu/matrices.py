"""Products of a block of samples with weights, which are read where they lie.

The samples' matrices are `padded`, so that whole vectors may be read and written past their ends.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy import float32

from crosswire.compute.cpu.jit import helper, inlined
from crosswire.compute.cpu.scalars import ONE, ZERO
from crosswire.compute.cpu.tiles import LANES, SQUARE, call, product, transpose_square

LINE = 16  # floats in a cache line
# A product with transposed weights spreads the batch across a vector's lanes, which a tiny batch
# would leave empty.
FEWEST_ACROSS_LANES = 4
# The part of the weights that is in use at one time, and stays in the cache.
_DEEP, _WIDE, TALL = 512, 128, 48
_DEEP_FOR_FEW, _SAMPLES_SUMMED_AT_ONCE = 16, 128
_LARGEST_BLOCK = 256  # samples

# Whatever is compiled on its own compiles `product` again, which takes a second.
pasted_in = register_jitable(inline="always")


@register_jitable
def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def block_for(samples: int, threads: int) -> int:
    """The size of equal blocks that stay in cache, of which each thread gets as many."""
    blocks = threads * max(1, -(-samples // (threads * _LARGEST_BLOCK)))
    return max(LINE, rounded_up(-(-samples // blocks), LINE))


@register_jitable
def stride(columns: int) -> int:
    """Rows that start on cache lines an odd number apart share no set of the cache."""
    return (-(-columns // LINE) | 1) * LINE


@register_jitable
def aligned(rows: int, columns: int) -> Any:
    """A matrix of zeros that starts on a cache line."""
    buffer = np.zeros(rows * columns + LINE, float32)
    start = -(np.intp(buffer.ctypes.data) // 4) % LINE
    return buffer[start : start + rows * columns].reshape(rows, columns)


@register_jitable
def padded(rows: int, columns: int) -> Any:
    return aligned(rows, stride(columns))


@register_jitable
def padded_samples(samples: int, units: int) -> Any:
    return padded(rounded_up(samples, LINE), units)


@register_jitable
def room_to_multiply(samples: int, widest: int) -> tuple[Any, Any, Any]:
    """One thread's `room` for `multiply`, for inputs up to this size."""
    return padded(min(widest, _DEEP), _WIDE), padded_samples(widest, samples), padded(TALL, samples)


@register_jitable
def room_to_sum() -> Any:
    """One thread's `room` for `add_outer`."""
    return padded(_SAMPLES_SUMMED_AT_ONCE, TALL)


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.float32)(types.intp), generate


@inlined
def floats_at(address: int, shape: Any) -> Any:
    """The C-ordered array at an address. Kernels take any number of arrays in this way."""
    return numba.carray(_pointer(address), shape)


@inlined
def borrowed(array: Any) -> Any:
    """A view without a count of references, over which threads would otherwise contend."""
    return floats_at(array.ctypes.data, array.shape)


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        to_read_soon = map(ir.IntType(32), (0, 2, 1))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *to_read_soon)

    return types.void(types.intp), generate


@inlined
def fetch_ahead(values: Any) -> None:
    """Start to bring these into the cache, without waiting for them."""
    for place in range(0, len(values), LINE):
        _prefetch(values.ctypes.data + 4 * place)


@inlined
def copy(target: Any, source: Any) -> None:
    for unit in range(len(source)):
        target[unit] = source[unit]


@helper
def transpose(target: Any, source: Any, rows: int, columns: int, into: int) -> None:
    """target[:columns, into : into + rows] = source[:rows, :columns].T, in whole squares."""
    for row in range(0, rows, SQUARE):
        for column in range(0, columns, SQUARE):
            transpose_square(target, column, into + row, source, row, column)


@helper
def multiply(
    sums: Any, inputs: Any, size: int, weights: Any, transposed: bool, few: bool, room: Any
) -> None:
    """sums = inputs @ weights, or inputs @ weights.T, for the first `size` samples.

    `few` is for batches under FEWEST_ACROSS_LANES. Nothing else changes a sample's rounding.
    """
    rows, columns = weights.shape
    packed, inputs_by_unit, sums_by_unit = room
    if few and transposed:
        for unit in range(rows):
            for sample in range(size):
                own_weights, values, total = weights[unit], inputs[sample], ZERO
                for i in range(columns):
                    total += own_weights[i] * values[i]
                sums[sample, unit] = total
    elif few:
        for top in range(0, rows, _DEEP_FOR_FEW):
            end = min(top + _DEEP_FOR_FEW, rows)
            product(sums[:size, :columns], inputs[:size, top:end], weights[top:end], ONE, top > 0)
    elif transposed:
        transpose(inputs_by_unit, inputs, size, columns, 0)
        for top in range(0, rows, TALL):
            end = min(top + TALL, rows)
            part = sums_by_unit[: end - top, : rounded_up(size, LANES)]
            for left in range(0, columns, _DEEP):
                panel = weights[top:end, left : left + _DEEP]
                product(part, panel, inputs_by_unit[left:], ONE, left > 0)
            transpose(sums, sums_by_unit, end - top, size, top)
    else:
        for top in range(0, rows, _DEEP):
            end = min(top + _DEEP, rows)
            for left in range(0, columns, _WIDE):
                right = min(left + _WIDE, columns)
                part = sums[:size, left : rounded_up(right, LANES)]
                for row in range(top, end):
                    copy(packed[row - top], weights[row, left:right])
                product(part, inputs[:size, top:end], packed, ONE, top > 0)


@helper
def add_outer(
    sums: Any, columns: int, left: Any, first: int, right: Any, scale: Any, keep: bool, room: Any
) -> None:
    """sums[:, :columns] = scale * left[:, first:].T @ right, added to them if `keep`."""
    rows, total = len(sums), sums[:, :columns]
    for top in range(0, len(left), _SAMPLES_SUMMED_AT_ONCE):
        end = min(top + _SAMPLES_SUMMED_AT_ONCE, len(left))
        keep = keep or top > 0
        # Each factor is read once for every strip of `total`, so gather them if those are many.
        if columns > _WIDE and rows <= TALL:
            for sample in range(top, end):
                copy(room[sample - top], left[sample, first : first + rows])
            product(total, room[: end - top, :rows].T, right[top:], scale, keep)
        else:
            product(total, left[top:end, first : first + rows].T, right[top:], scale, keep)


@helper
def add_rows(total: Any, matrix: Any, scale: Any) -> None:
    for row in range(len(matrix)):
        values = matrix[row]
        for unit in range(len(total)):
            total[unit] += scale * values[unit]
