"""The quick way through lines that all have the expected cells.

pyarrow's CSV reader copies every byte and spends kilobytes on each column, which rules out
matrices with probes as columns. Here NumPy finds the separators, and pyarrow converts the numbers
where they lie, already in row order.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import cells
from panelsmith.io.parsing.files import count_byte

_NEWLINE, _QUOTE, _ZERO = b'\n"0'


class RegularLines:
    """Parses blocks of ``n_cells`` cells a line, of which those after ``width`` are empty."""

    def __init__(
        self, separator: str, decimal: str, width: int, n_cells: int, text: Ints, numeric: Ints
    ) -> None:
        self._separator, self._decimal = ord(separator), decimal
        self._width, self._n_cells, self._text, self._numeric = width, n_cells, text, numeric
        self._is_numeric = np.isin(np.arange(n_cells), numeric)

    def parse(self, data: bytes) -> tuple[cells.Texts, Floats] | None:
        """The text and the numbers, or None if any line needs a closer look."""
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")
        raw = np.frombuffer(data, np.uint8)
        if not data.endswith(b"\n") or b"\r" in data or (edges := self._edges(data)) is None:
            return None
        starts, stops = _bounds(edges, self._n_cells)
        if (starts != stops)[:, self._width :].any() or (raw[starts[:, 0]] == ord("#")).any():
            return None
        ends_in_digit = raw.take(stops - 1) - _ZERO < 10
        values = self._numbers(data, edges, ends_in_digit & self._is_numeric)
        if values is None:
            return None
        positions = np.arange(len(starts))[:, None] * self._n_cells + self._text
        words = cells.tidy(_pieces(data, edges).take(2 * positions.ravel()))
        return words.reshape(positions.shape), values

    def _edges(self, data: bytes) -> Ints | None:
        """Where each cell starts and stops, alternately, within its quotes."""
        raw = np.frombuffer(data, np.uint8)
        n_lines = np.count_nonzero(breaks := raw == _NEWLINE)
        breaks |= raw == self._separator
        found = np.flatnonzero(breaks)
        line_ends = found[self._n_cells - 1 :: self._n_cells]
        if len(found) != n_lines * self._n_cells or (raw[line_ends] != _NEWLINE).any():
            return None
        edges = np.empty(2 * len(found) + 1, np.int64)
        edges[0], edges[1::2], edges[2::2] = 0, found, found + 1
        if n_quotes := count_byte(data, b'"'):
            starts, stops = _bounds(edges, self._n_cells)
            some = self._text if n_quotes <= 2 * n_lines * len(self._text) else slice(None)
            first, last = starts[:, some], stops[:, some] - 1
            quoted = (raw[first] == _QUOTE) & (raw[last] == _QUOTE) & (first < last)
            if 2 * np.count_nonzero(quoted) != n_quotes:
                return None
            starts[:, some] += quoted
            stops[:, some] -= quoted
        return edges

    def _numbers(self, data: bytes, edges: Ints, plain: Bools) -> Floats | None:
        """Cast the ``plain`` cells at once; the others, such as NA, get the full treatment."""
        plain &= self._decimal == "."
        try:
            numbers = pc.cast(_pieces(data, edges, plain), pa.float32()).buffers()[1]
            values = np.frombuffer(numbers, np.float32, 2 * plain.size)[::2].copy()
        except pa.ArrowInvalid:
            values, plain = np.empty(plain.size, np.float32), np.zeros_like(plain)
        others = np.flatnonzero(~plain & self._is_numeric)
        values[others], bad = cells.parse_numbers(
            _pieces(data, edges).take(2 * others), self._decimal
        )
        return None if bad.any() else values.reshape(plain.shape).take(self._numeric, axis=1)


def _bounds(edges: Ints, n_cells: int) -> tuple[Ints, Ints]:
    return edges[:-1:2].reshape(-1, n_cells), edges[1::2].reshape(-1, n_cells)


def _pieces(data: bytes, edges: Ints, wanted: Bools | None = None) -> pa.Array:
    """Cells and what separates them, alternately, without a copy; all but ``wanted`` are null."""
    valid = None
    if wanted is not None:
        alternate = np.zeros(2 * wanted.size, bool)
        alternate[::2] = wanted.ravel()
        valid = pa.py_buffer(np.packbits(alternate, bitorder="little"))
    offsets, text = pa.py_buffer(edges), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(len(edges) - 1, offsets, text, valid)
