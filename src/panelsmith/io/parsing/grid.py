"""A table of any format, seen as a header and a stream of row blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from panelsmith import progress
from panelsmith.arrays import Floats
from panelsmith.assays import marks
from panelsmith.clinical import cells
from panelsmith.clinical.cells import Texts
from panelsmith.errors import InputError
from panelsmith.io import limits
from panelsmith.io.disk import RowStack

CELLS_AT_ONCE = 2_000_000
_BYTES_A_TEXT_CELL = 40
_SPARSEST_ROW_NUMBERS = 20  # whole numbers spread more thinly are ids, such as Entrez's


@dataclass(frozen=True)
class Block:
    """Consecutive rows; ``fraction`` of the table has been read when they arrive."""

    text: Texts
    values: Floats
    fraction: float


class Grid(Protocol):
    """The cells of a table, whatever its file format.

    ``preview`` holds the first rows; ``decimal`` is the mark used in text cells.

    ``titles`` are the first cells of a text's rows, down to its header. ``n_rows`` is an estimate.
    """

    name: str
    titles: list[str]
    header: list[str]
    preview: Texts
    decimal: str
    n_rows: float

    def blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[Block]:
        """Every row, once: the columns ``text`` as text and ``numeric`` as float32."""


def gather(blocks: Iterator[Block], name: str) -> tuple[Texts, Floats]:
    """Stack blocks, foreseeing from the first whether they will fit in memory."""
    stack = RowStack(name)
    texts = []
    done = 0.0
    with progress.step(f"Reading {name}", 1.0) as advance:
        for block in blocks:
            n_rows, n_text = block.text.shape
            expected = (stack.n_rows + n_rows) / block.fraction
            if expected * n_text > limits.MAX_TEXT_CELLS:
                raise InputError(
                    f"{name} has more than {limits.MAX_TEXT_CELLS:,} text cells, which is the "
                    "limit for a sheet; remove the columns that are not needed."
                )
            identifier = limits.BYTES_A_FEATURE if block.values.shape[1] else 0
            stack.add(block.values, expected, identifier + _BYTES_A_TEXT_CELL * n_text)
            texts.append(block.text)
            advance(block.fraction - done)
            done = block.fraction
    pa.default_memory_pool().release_unused()  # or it stays with the process, beyond --memory
    if not stack.n_rows:
        raise InputError(f"{name} has a header but no rows; download or export it again.")
    return np.concatenate(texts), stack.values()


class NotANumberError(InputError):
    """A cell of ``column`` is no measurement."""

    column = ""


class ShortRowError(InputError):
    """A row of measurements has fewer cells than the header."""


def not_a_number(place: str, column: str, cell: object) -> InputError:
    """The refusal of one cell among measurements."""
    error = NotANumberError(
        f"{place}: column {column!r} holds {str(cell).strip()[:60]!r}, which is not plainly a "
        "number. Write numbers without units or thousands separators, and missing ones as NA; "
        "keep one header row, and put labels in a sample sheet."
    )
    error.column = column
    return error


def parts_of(frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, float]]:
    """Consecutive rows, with the share of the frame that they complete."""
    step = max(200, CELLS_AT_ONCE // max(frame.shape[1], 1))
    for start in range(0, len(frame), step):
        yield frame.iloc[start : start + step], min(1.0, (start + step) / len(frame))


def _numbers_rows(index: pd.Index, n_rows: float) -> bool:
    """Whether an index only counts the rows, some of which may since have been dropped."""
    if any(index.names) or not pd.api.types.is_integer_dtype(index):
        return False
    return isinstance(index, pd.RangeIndex) or not index.max() > _SPARSEST_ROW_NUMBERS * n_rows


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    names = [label or "" for label in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


class FrameGrid:
    """A DataFrame that comes in parts. An index that says anything becomes the first column."""

    decimal = "."

    def __init__(self, parts: Iterator[tuple[pd.DataFrame, float]], name: str) -> None:
        frame, done = next(parts, (pd.DataFrame(), 1.0))
        self.name = name
        self.n_rows = len(frame) / done
        self._parts: Iterator[tuple[pd.DataFrame, float]] = chain([(frame, done)], parts)
        if not _numbers_rows(frame.index, self.n_rows):
            self._parts = ((_with_index(part), share) for part, share in self._parts)
            frame = _with_index(frame)
        if frame.empty:
            raise InputError(f"{name} is empty; give a table with rows and columns.")
        self.titles = [""]
        self.header = [(cells.text_of(column) or "").strip() for column in frame.columns]
        first = frame.head(max(8, min(200, 100_000 // frame.shape[1]))).to_numpy(object)
        flat = cells.strings([cells.text_of(cell) for cell in first.ravel()])
        self.preview = cells.tidy(flat).reshape(first.shape)

    def blocks(self, text: Sequence[int], numeric: Sequence[int]) -> Iterator[Block]:
        """See :class:`Grid`."""
        wanted = np.asarray(numeric, int)
        for part, done in self._parts:
            typed = np.array(list(map(pd.api.types.is_numeric_dtype, part.dtypes)))[wanted]
            values = np.empty((len(part), len(numeric)), np.float32, order="F")
            with np.errstate(over="ignore"):
                values[:, typed] = part.iloc[:, wanted[typed]].to_numpy(np.float32, na_value=np.nan)
            for position in np.flatnonzero(~typed):
                column = cells.texts_of(part.iloc[:, [wanted[position]]])[:, 0]
                values[:, position], bad = marks.parse_measurements(cells.strings(column))
                if bad.any():
                    raise not_a_number(self.name, self.header[wanted[position]], column[bad][0])
            yield Block(cells.texts_of(part.iloc[:, list(text)]), values, done)
