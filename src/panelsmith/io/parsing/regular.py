"""The quick way through lines that all have the expected cells.

pyarrow's CSV reader copies every byte and spends kilobytes on each column, which rules out
matrices with probes as columns. Here one compiled pass splits the cells and converts the plain
numbers. It judges nothing else: other cells go to `cells`, and odd lines back to the caller.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from panelsmith.arrays import Floats, Ints
from panelsmith.assays.marks import parse_measurements
from panelsmith.clinical import cells
from panelsmith.io.parsing.files import count_byte
from panelsmith.kernels.jit import ordered_kernel

_NEWLINE, _RETURN, _QUOTE, _HASH, _PLUS, _MINUS, _ZERO, _NINE, _E = b'\n\r"#+-09e'
_TEXT = -1
_UNUSED = -2
_EMPTY = -3
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
_MOST_DIGITS = 18  # that a 64-bit whole number always holds


class RegularLines:
    """Parses blocks of ``n_cells`` cells a line, of which those after ``width`` are empty."""

    def __init__(
        self, separator: str, decimal: str, width: int, n_cells: int, text: Ints, numeric: Ints
    ) -> None:
        self._separator = ord(separator)
        self._decimal = decimal
        self._n_numeric = len(numeric)
        distinct, self._text_order = np.unique(text, return_inverse=True)
        self._n_text = len(distinct)
        self._roles = np.where(np.arange(n_cells) < width, _UNUSED, _EMPTY).astype(np.int64)
        self._roles[text] = _TEXT
        self._roles[numeric] = np.arange(len(numeric))

    def parse(self, data: bytes) -> tuple[cells.Texts, Floats] | None:
        """The text and the numbers, or None if any line needs a closer look."""
        n_lines = count_byte(data, b"\n")
        if not data.endswith(b"\n") or n_lines * len(self._roles) > len(data):
            return None
        values = np.empty((n_lines, self._n_numeric), np.float32)
        room = n_lines * (self._n_text + self._n_numeric)
        edges = np.empty(2 * room + 1, np.int64)
        places = np.empty(room, np.int64)
        raw = np.frombuffer(data, np.uint8)
        marks = (self._separator, ord(self._decimal))
        if (n_left := _scan(raw, *marks, self._roles, values, edges, places)) < 0:
            return None
        # The cells that are left and what lies between them, alternately, without a copy.
        edges[2 * n_left] = len(data)
        places = places[:n_left]
        pieces = pa.LargeStringArray.from_buffers(2 * n_left, *map(pa.py_buffer, (edges, data)))
        text = np.flatnonzero(places == _TEXT)
        others = np.flatnonzero(places != _TEXT)
        numbers, bad = parse_measurements(pieces.take(2 * others), self._decimal)
        if bad.any():
            return None
        values.ravel()[places[others]] = numbers
        words = cells.tidy_table(pieces, 2 * text.reshape(n_lines, self._n_text))
        return words[:, self._text_order], values


@ordered_kernel
def _scan(
    raw: NDArray[np.uint8],
    separator: int,
    mark: int,
    roles: Ints,
    values: Floats,
    edges: Ints,
    places: Ints,
) -> int:
    """Fill ``values``, and count the cells that are left; -1 if a line is not regular.

    Each cell that is left gets two ``edges``, and its place in ``values`` or ``_TEXT``. The last
    byte is a newline, which stops every loop. Positions are unsigned to spare a test of their sign.
    """
    at = np.uint64(0)
    one = np.uint64(1)
    n_left = 0
    last = len(roles) - 1
    for line in range(len(values)):
        if raw[at] == _HASH:
            return -1
        for cell in range(last + 1):
            quoted = raw[at] == _QUOTE
            start = at = at + np.uint64(quoted)
            role = roles[cell]
            number = np.nan
            if role >= 0:
                number, at = _number(raw, at, mark)
            read = at
            closing = _QUOTE if quoted else separator
            while raw[at] != closing and raw[at] != _NEWLINE and raw[at] != _RETURN:
                if raw[at] == _QUOTE:
                    return -1
                at += one
            if role >= 0 and read == at and number == number:
                values[line, role] = number
            elif role >= _TEXT:
                edges[2 * n_left] = start
                edges[2 * n_left + 1] = at
                places[n_left] = line * values.shape[1] + role if role >= 0 else _TEXT
                n_left += 1
            elif role == _EMPTY and at > start:
                return -1
            if quoted:
                if raw[at] != _QUOTE:
                    return -1
                at += one
            if cell == last and raw[at] == _RETURN:
                at += one
            if raw[at] != (_NEWLINE if cell == last else separator):
                return -1
            at += one
    return n_left


@ordered_kernel
def _number(raw: NDArray[np.uint8], at: np.uint64, mark: int) -> tuple[float, np.uint64]:
    """The number that starts here and its end; NaN unless one exact operation gives it."""
    one = np.uint64(1)
    negative = raw[at] == _MINUS
    start = at + np.uint64(negative)
    digits, at = _digits(raw, start, np.int64(0))
    n_digits = np.int64(at - start)
    power = np.int64(0)
    if raw[at] == mark:
        start = at + one
        digits, at = _digits(raw, start, digits)
        power = -np.int64(at - start)
        n_digits -= power
    if raw[at] | 32 == _E:
        sign = raw[at + one]
        start = at + one + np.uint64(sign in (_MINUS, _PLUS))
        exponent, at = _digits(raw, start, np.int64(0))
        if not 0 < at - start < 4:
            return np.nan, at
        power += -exponent if sign == _MINUS else exponent
    if not 0 < n_digits <= _MOST_DIGITS or abs(power) >= len(_EXACT_POWERS):
        return np.nan, at
    size = digits / _EXACT_POWERS[-power] if power <= 0 else digits * _EXACT_POWERS[power]
    return -size if negative else size, at


@ordered_kernel
def _digits(raw: NDArray[np.uint8], at: np.uint64, value: np.int64) -> tuple[np.int64, np.uint64]:
    while raw[at] >= _ZERO and raw[at] <= _NINE:
        value = 10 * value + np.int64(raw[at]) - _ZERO
        at = at + np.uint64(1)
    return value, at
