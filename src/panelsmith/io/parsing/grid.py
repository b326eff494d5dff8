"""A table of any format, seen as a header and a stream of row blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from panelsmith import progress
from panelsmith.arrays import Floats
from panelsmith.clinical import cells
from panelsmith.clinical.cells import Texts
from panelsmith.errors import InputError
from panelsmith.io import limits

_BYTES_A_TEXT_CELL = 40
_HEADROOM = 1.3


@dataclass(frozen=True)
class Block:
    """Consecutive rows; ``fraction`` of the table has been read when they arrive."""

    text: Texts
    values: Floats
    fraction: float


class Grid(Protocol):
    """``preview`` holds the first rows; ``decimal`` is the mark used in text cells."""

    name: str
    header: list[str]
    preview: Texts
    decimal: str

    def blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[Block]:
        """Every row, once: the columns ``text`` as text and ``numeric`` as float32."""


def gather(blocks: Iterator[Block], name: str) -> tuple[Texts, Floats]:
    """Stack blocks, foreseeing from the first whether they will fit in memory."""
    values, texts, n_rows, done = np.empty((0, 0), np.float32), [], 0, 0.0
    with progress.step(f"Reading {name}", 1.0) as advance:
        for block in blocks:
            start, n_rows = n_rows, n_rows + len(block.text)
            expected, width, n_text = (
                n_rows / block.fraction,
                block.values.shape[1],
                block.text.shape[1],
            )
            row_bytes = 4 * width + _BYTES_A_TEXT_CELL * n_text
            limits.require_memory(expected * row_bytes, name, n_rows * row_bytes)
            if expected * n_text > limits.MAX_TEXT_CELLS:
                raise InputError(
                    f"{name} has more than {limits.MAX_TEXT_CELLS:,} text cells, which is the "
                    "limit for a sheet; remove the columns that are not needed."
                )
            if n_rows >= len(values):
                # Rows that are never written take no memory; stacking at the end would take double.
                earlier, values = (
                    values,
                    np.empty((int(_HEADROOM * expected) + 1, width), np.float32),
                )
                values.ravel()[: start * width] = earlier[:start].ravel()
                del earlier
            values[start:n_rows] = block.values
            texts.append(block.text)
            advance(block.fraction - done)
            done = block.fraction
    if not n_rows:
        raise InputError(f"{name} has a header but no rows; download or export it again.")
    return np.concatenate(texts), values[:n_rows]


def not_a_number(place: str, column: str, cell: object) -> InputError:
    """The refusal of one cell among measurements."""
    return InputError(
        f"{place}: column {column!r} holds {str(cell).strip()[:60]!r}, which is not plainly a "
        "number. Write numbers without units or thousands separators, and missing ones as NA; "
        "keep one header row, and put labels in a sample sheet."
    )


class FrameGrid:
    """A DataFrame. An index that says anything becomes the first column."""

    decimal = "."

    def __init__(self, frame: pd.DataFrame, name: str) -> None:
        index = frame.index
        if any(index.names) or not pd.api.types.is_integer_dtype(index):
            names = [label or "" for label in index.names]
            frame = frame.reset_index(names=names, allow_duplicates=True)
        if frame.empty:
            raise InputError(f"{name} is empty; give a table with rows and columns.")
        self.name, self._frame = name, frame
        self.header = [(cells.text_of(column) or "").strip() for column in frame.columns]
        first = frame.head(max(8, min(200, 100_000 // frame.shape[1]))).to_numpy(object)
        flat = cells.strings([cells.text_of(cell) for cell in first.ravel()])
        self.preview = cells.tidy(flat).reshape(first.shape)

    def blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[Block]:
        """See :class:`Grid`."""
        frame = self._frame
        typed = np.array([pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes])[numeric]
        wanted = np.asarray(numeric, int)
        step = max(64, 4_000_000 // frame.shape[1])
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            values = np.empty((len(part), len(numeric)), np.float32)
            with np.errstate(over="ignore"):
                values[:, typed] = part.iloc[:, wanted[typed]].to_numpy(np.float32, na_value=np.nan)
            for position in np.flatnonzero(~typed):
                column = cells.texts_of(part.iloc[:, [wanted[position]]])[:, 0]
                values[:, position], bad = cells.parse_numbers(cells.strings(column))
                if bad.any():
                    raise not_a_number(self.name, self.header[wanted[position]], column[bad][0])
            done = (start + len(part)) / len(frame)
            yield Block(cells.texts_of(part.iloc[:, list(text)]), values, done)
