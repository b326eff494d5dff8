"""The loops of a convolutional network. Images are (batch, height, width, channels)."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel
from panelsmith.kernels.simd import broadcast, vector_at

_ROWS, _LANES = 6, 8  # of a tile; its sums, two vectors a row, fill 12 of AVX2's 16 registers
_TERMS_AT_ONCE = 512  # what so many terms read stays in a core's fastest caches


def gathered_product(values: Floats, rows: Ints, terms: Ints, matrix: Floats) -> Floats:
    """Compute ``values.flat[rows[:, None] + terms] @ matrix`` without gathering the left factor.

    With the windows' corners as rows and the places within a window as terms, this is a
    convolution. With the two exchanged, it is the gradient in the convolution's weights.
    """
    width = matrix.shape[1]
    if width % _LANES:
        matrix = np.pad(matrix, ((0, 0), (0, -width % _LANES)))
    values = np.ascontiguousarray(values, np.float32).reshape(-1)
    product = _by_tiles(values, rows, terms, np.ascontiguousarray(matrix, np.float32))
    return product[: len(rows), :width]


def _tile_adder(lanes: int) -> Any:
    """Make the instruction that adds one tile of a product, summed in registers.

    For i below ``_ROWS``, j below ``lanes`` and every k, by flat indices, it does
    ``out[at + i * width + j] += left[rows[i] + terms[k]] * right[start + k * width + j]``.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at, start, width = args[1], args[6], args[7]
        left, rows, terms = (
            context.make_array(signature.args[k])(context, builder, args[k]) for k in (2, 3, 4)
        )

        def line_of(k: int, first: Any, number: Any) -> Any:
            place = builder.add(first, builder.mul(number, width))
            return vector_at(context, builder, signature.args[k], args[k], place, lanes)

        numbers = [width.type(i) for i in range(_ROWS)]
        targets = [line_of(0, at, i) for i in numbers]
        totals = [cgutils.alloca_once_value(builder, builder.load(to, align=4)) for to in targets]
        firsts = [builder.load(builder.gep(rows.data, [i])) for i in numbers]
        sources = [builder.gep(left.data, [first]) for first in firsts]
        with cgutils.for_range(builder, terms.nitems) as loop:
            term = builder.load(builder.gep(terms.data, [loop.index]))
            line = builder.load(line_of(5, start, loop.index), align=4)
            for source, total in zip(sources, totals, strict=True):
                value = broadcast(builder, builder.load(builder.gep(source, [term])), lanes)
                product = builder.fmul(value, line, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for target, total in zip(targets, totals, strict=True):
            builder.store(builder.load(total), target, align=4)

    def add_tile(
        _: Any,
        out: Any,
        at: Any,
        left: Any,
        rows: Any,
        terms: Any,
        right: Any,
        start: Any,
        width: Any,
    ) -> Any:
        return types.void(
            out, types.intp, left, rows, terms, right, types.intp, types.intp
        ), generate

    return intrinsic(add_tile)


_add_narrow_tile = _tile_adder(_LANES)
_add_wide_tile = _tile_adder(2 * _LANES)


@kernel
def _by_tiles(values: Floats, rows: Ints, terms: Ints, matrix: Floats) -> Floats:
    width = matrix.shape[1]
    whole = len(rows) // _ROWS * _ROWS
    product = np.zeros((whole + _ROWS, width), np.float32)
    last = np.zeros(_ROWS, rows.dtype)  # the rows beyond the last whole tile, filled up
    for row in range(whole, len(rows)):
        last[row - whole] = rows[row]
    for first in range(0, len(terms), _TERMS_AT_ONCE):
        some = terms[first : first + _TERMS_AT_ONCE]
        for row in range(0, len(rows), _ROWS):
            corners = rows[row : row + _ROWS] if row < whole else last
            for column in range(0, width, 2 * _LANES):
                at = row * width + column
                start = first * width + column
                if column + _LANES < width:
                    _add_wide_tile(product, at, values, corners, some, matrix, start, width)
                else:
                    _add_narrow_tile(product, at, values, corners, some, matrix, start, width)
    return product


@kernel
def add_to_rows(table: Floats, row: Floats) -> None:
    """NumPy's broadcasting is several times slower on rows this short."""
    for i in range(table.shape[0]):
        for k in range(table.shape[1]):
            table[i, k] += row[k]


@kernel
def pool_maxima(x: Floats, tall: int, wide: int) -> tuple[Floats, Ints]:
    """The largest value of each ``tall`` x ``wide`` block, and its flat place in ``x``."""
    n, height, width, channels = x.shape
    maxima = np.full((n, height // tall, width // wide, channels), -np.inf, x.dtype)
    places = np.zeros(maxima.shape, np.int64)
    for image in range(n):
        for row in range(height // tall * tall):
            for column in range(width // wide * wide):
                best = maxima[image, row // tall, column // wide]
                place = places[image, row // tall, column // wide]
                start = ((image * height + row) * width + column) * channels
                for k in range(channels):
                    if x[image, row, column, k] > best[k]:
                        best[k], place[k] = x[image, row, column, k], start + k
    return maxima, places
