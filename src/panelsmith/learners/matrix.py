"""A window on a cohort's values: some features, some samples, nothing copied."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels import columns
from panelsmith.kernels.simd import LANES

MAX_MISSING = 0.2  # the default of --max-missing
BLOCK_CELLS = 250_000  # stays in a core's own cache


@dataclass(frozen=True, eq=False)
class Matrix:
    """Features are numbered as in the cohort, rows as in this window.

    The values are an array, or anything on disk that gives whole features when indexed. Work
    over all features goes by ``blocks``, so it is the same work for both.

    Attributes
    ----------
    features
        The candidates that the window shows, in storage order.
    rank
        Every feature's place in the order of ids, which breaks ties.
    min_sd
        A feature that varies less than this in the window is unusable, like one that is missing
        in more than the share ``max_missing`` of it.
    """

    _values: Any
    _rows: Ints
    features: Ints
    rank: Ints
    min_sd: float = 0.0
    max_missing: float = MAX_MISSING

    @classmethod
    def of(cls, values: Any, rank: Ints | None = None, min_sd: float = 0.0) -> Self:
        """Make a window on the whole of values of shape (features, samples)."""
        features, rows = (np.arange(size, dtype=np.uint32) for size in values.shape)
        if isinstance(values, np.ndarray):
            values = np.require(values, np.float32, ["C", "W"])
        return cls(values, rows, features, features if rank is None else rank, min_sd)

    @property
    def n_rows(self) -> int:
        return len(self._rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.features), self.n_rows

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, part: slice) -> Floats:
        """Return the raw values of a run of the window's features."""
        return self.raw(self.features[part])

    def rows(self, rows: Ints) -> Self:
        """Narrow the window to some of its rows."""
        return replace(self, _rows=self._rows[rows])

    def only(self, features: Ints) -> Self:
        """Narrow the window to these features."""
        return replace(self, features=np.sort(features).astype(np.uint32))

    def holding(self, features: Ints, values: Floats) -> Self:
        """Return the same rows with new ``values`` for ``features``, and no other features."""
        storage = np.zeros((len(self.rank), self.n_rows), np.float32)
        storage[features] = values
        return replace(self.of(storage, self.rank), max_missing=self.max_missing).only(features)

    def replacing(self, features: Ints, values: Floats) -> Self:
        """Return the same window with new ``values`` for ``features``, in a copy of its rows."""
        storage = self.raw(np.arange(len(self.rank)))
        storage[features] = values
        return replace(self, _values=storage, _rows=np.arange(self.n_rows, dtype=np.uint32))

    def in_id_order(self, features: Ints) -> Ints:
        """Sort features by their ids, so that their order in a file changes nothing."""
        ranks = self.rank.take(features)
        return features if (ranks[1:] > ranks[:-1]).all() else features.take(np.argsort(ranks))

    def blocks(self, width: int = 0) -> Iterator[Ints]:
        """Yield the features a few at a time; ``width`` is that of any wider work on them."""
        size = LANES * max(BLOCK_CELLS // max(width, self.n_rows, 1) // LANES, 1)
        return (self.features[at : at + size] for at in range(0, len(self.features), size))

    def standardized(self, features: Ints) -> tuple[Floats, Floats, Floats]:
        """Return filled and scaled values (features, rows), means, and SDs (0 if unusable)."""
        return columns.standardize(
            *self._in_memory(features), self._rows, self.max_missing, self.min_sd
        )

    def scaling(self, features: Ints) -> tuple[Floats, Floats]:
        """Return the shift and the scale (features, rows) that each value's study has given it."""
        shape = len(features), self.n_rows
        return np.zeros(shape), np.ones(shape)

    def measured(self, features: Ints) -> Floats:
        """Return the values as they were before the studies were brought to one scale."""
        return self.raw(features)

    def medians(self, features: Ints) -> Floats:
        return columns.medians(*self._in_memory(features), self._rows)

    def raw(self, features: Ints) -> Floats:
        """Return the values in their own units, NaN where missing."""
        return columns.gather(*self._in_memory(features), self._rows)

    def _in_memory(self, features: Ints) -> tuple[Floats, Ints]:
        """Return an array in memory that holds the features, and where they are in it."""
        features = np.ascontiguousarray(features, np.uint32)
        if isinstance(self._values, np.ndarray):
            return self._values, features
        if len(features):
            first, last = int(features.min()), int(features.max())
            if last - first < 2 * len(features):  # nearly a run, which is read at once
                return self._values[first : last + 1], features - np.uint32(first)
        return self._values[features], np.arange(len(features), dtype=np.uint32)
