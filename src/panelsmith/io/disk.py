"""Values that stay on disk, and the few operations that treat them and arrays alike."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from io import FileIO
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from panelsmith.arrays import CELLS_AT_ONCE, Bools, Floats, Ints
from panelsmith.errors import InputError
from panelsmith.io import limits

_STRIP_CELLS = 1 << 22  # turned at once: 16 MB
_HEADROOM = 1.3  # the rows to come are only foreseen from the first
_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)


@dataclass(frozen=True, eq=False)
class DiskValues:
    """A float32 array of shape (features, samples) that lies, feature by feature, in a file.

    Indexing by a slice, a mask or integers gives a new array of whole features. Every read opens
    the file afresh and releases the GIL, so threads and pickled copies share nothing, and no part
    of the file stays resident.

    Attributes
    ----------
    offset, stored
        Where the values begin in the file, and their shape there.
    modified
        The file's time of change; None for a scratch file, which alone may be written to.
    rows, columns
        The stored features and samples that are in view; None for all.
    """

    path: Path
    offset: int
    stored: tuple[int, int]
    modified: int | None = None
    rows: Ints | None = None
    columns: Ints | None = None

    dtype = np.dtype(np.float32)
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.stored[1] if self.columns is None else len(self.columns)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return self.stored[0] if self.rows is None else len(self.rows)

    def __getitem__(self, features: slice | Ints | Bools) -> Floats:
        rows = self._stored_rows(features)
        values = np.empty((len(rows), self.shape[1]), np.float32)
        with self.path.open("rb", buffering=0) as file:
            if self.modified not in (None, os.fstat(file.fileno()).st_mtime_ns):
                raise self._changed_file_error()
            if self.columns is None:
                self._read(file, rows, values)
                return values
            step = max(1, CELLS_AT_ONCE // self.stored[1])
            whole = np.empty((min(step, len(rows)), self.stored[1]), np.float32)
            for at in range(0, len(rows), step):
                part = whole[: len(rows) - at]
                self._read(file, rows[at : at + step], part)
                part.take(self.columns, axis=1, out=values[at : at + step], mode="clip")
        return values

    def __setitem__(self, features: slice | Ints, values: Floats) -> None:
        if self.modified is not None or self.columns is not None:
            raise ValueError("These values are read-only.")
        with self.path.open("r+b") as file:
            for row, numbers in zip(self._stored_rows(features).tolist(), values, strict=True):
                file.seek(self.offset + 4 * row * self.stored[1])
                file.write(numbers.astype(np.float32).tobytes())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        limits.require_memory(4 * self.size, self.path.name)
        return np.asarray(self[:], dtype)

    def compress(self, mask: Bools, axis: int) -> Self:
        """Keep some features or samples as an array's method does, but read nothing."""
        kept = np.flatnonzero(mask)
        if axis == 0:
            return replace(self, rows=self._stored_rows(kept))
        return replace(self, columns=kept if self.columns is None else self.columns[kept])

    def _stored_rows(self, features: slice | Ints | Bools) -> Ints:
        """The rows of the file that hold these features."""
        if isinstance(features, slice):
            rows = np.arange(*features.indices(len(self)))
        elif isinstance(features, tuple) or np.ndim(features) != 1:
            raise TypeError("Values on disk are indexed by a slice or an array of features.")
        elif (given := np.asarray(features)).dtype == bool:
            rows = np.arange(len(self))[given.astype(bool)]
        else:
            rows = given.astype(np.int64)
            if len(rows) and not -len(self) <= rows.min() <= rows.max() < len(self):
                raise IndexError(f"There are only {len(self):,} features.")
            rows %= max(len(self), 1)
        return rows if self.rows is None else self.rows[rows]

    def _read(self, file: FileIO, rows: Ints, out: Floats) -> None:
        """Read ``rows`` into ``out``, with one system call for each run of consecutive ones."""
        size = 4 * self.stored[1]
        buffer = out.reshape(-1).view(np.uint8).data
        firsts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
        edges = (np.append(firsts, len(rows)) * size).tolist()
        places = (self.offset + rows[firsts] * size).tolist()
        for place, start, stop in zip(places, edges, edges[1:], strict=False):
            file.seek(place)
            while start < stop:
                if not (count := file.readinto(buffer[start:stop])):
                    raise self._changed_file_error()
                start += count

    def _changed_file_error(self) -> InputError:
        return InputError(f"{self.path} has changed since it was opened; run the command again.")


@contextmanager
def spilling(folder: Path) -> Iterator[None]:
    """Within this block, matrices too large for the memory budget go to files in ``folder``."""
    token = _scratch.set(folder)
    try:
        yield
    finally:
        _scratch.reset(token)


class RowStack:
    """A matrix that is built from blocks of rows: in memory, or on disk while `spilling`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.n_rows = 0
        self._width = 0
        self._values = np.empty((0, 0), np.float32)
        self._path: Path | None = None

    def add(self, block: Floats, expected: float, beside: int = 0) -> None:
        """Append a block. ``expected`` rows are foreseen, each with ``beside`` bytes elsewhere."""
        start = self.n_rows
        self._width = block.shape[1]
        self.n_rows += len(block)
        folder = _scratch.get()
        earlier = self._values[:start]
        if folder and not self._path and not limits.fits(4 * expected * self._width):
            handle, path = tempfile.mkstemp(".values", dir=folder)
            with open(handle, "wb") as file:  # noqa: PTH123  # a descriptor
                file.write(earlier.data)
            self._path = Path(path)
            self._values = np.empty((0, 0), np.float32)
        row_bytes = beside + (0 if self._path else 4 * self._width)
        advice = limits.CONVERT if self._width and not folder else limits.MAKE_ROOM
        limits.require_memory(expected * row_bytes, self._name, start * row_bytes, advice)
        if self._path:
            with self._path.open("ab") as file:
                file.write(np.ascontiguousarray(block, np.float32).data)
            return
        if self.n_rows > len(self._values) or not start:
            # Rows that are never written take no memory; stacking at the end would take double.
            self._values = np.empty((int(_HEADROOM * expected) + 1, self._width), np.float32)
            self._values.ravel()[: earlier.size] = earlier.ravel()
        self._values[start : self.n_rows] = block

    def values(self) -> Floats:
        if self._path:
            return cast(Floats, DiskValues(self._path, 0, (self.n_rows, self._width)))
        return self._values[: self.n_rows]


def transposed(values: Any, name: str) -> Floats:
    """An array, sparse array, HDF5 dataset or `DiskValues`, turned a strip of columns at a time."""
    n_rows, n_columns = values.shape
    step = max(_STRIP_CELLS // max(n_rows, 1), (getattr(values, "chunks", None) or (1, 1))[1])
    stack = RowStack(name)
    for start in range(0, n_columns, step):
        with np.errstate(over="ignore"):
            stack.add(_read_columns(values, start, min(start + step, n_columns)).T, n_columns)
    return stack.values() if n_columns else np.empty((0, n_rows), np.float32)


def _read_columns(values: Any, start: int, stop: int) -> Any:
    if not isinstance(values, DiskValues):
        strip = values[:, start:stop]
        return strip.toarray() if hasattr(strip, "toarray") else strip
    strip = np.empty((len(values), stop - start), np.float32)
    with values.path.open("rb") as file:
        for row, out in zip(values._stored_rows(slice(None)).tolist(), strip, strict=True):
            file.seek(values.offset + 4 * (row * values.stored[1] + start))
            file.readinto(out.data)
    return strip
