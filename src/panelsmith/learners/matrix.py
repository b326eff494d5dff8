"""A window on a cohort's values: some features, some samples, nothing copied."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels import columns

MAX_MISSING = 0.2


@dataclass(frozen=True, eq=False)
class Matrix:
    """Features are numbered as in the cohort, rows as in this window.

    Attributes
    ----------
    features
        Those on offer, in storage order.
    rank
        Every feature's place in the order of ids, which breaks ties.
    min_sd
        A feature that varies less than this in the window is unusable, like one that is missing
        in more than ``MAX_MISSING`` of it.
    """

    _values: Floats
    _rows: Ints
    features: Ints
    rank: Ints
    min_sd: float = 0.0

    @classmethod
    def of(cls, values: Floats, rank: Ints | None = None, min_sd: float = 0.0) -> Self:
        """The whole of an array of shape (features, samples)."""
        features, rows = (np.arange(size, dtype=np.uint32) for size in values.shape)
        values = np.require(values, np.float32, ["C", "W"])
        return cls(values, rows, features, features if rank is None else rank, min_sd)

    @property
    def n_rows(self) -> int:
        return len(self._rows)

    def rows(self, rows: Ints) -> Self:
        """Narrow the window to some of its rows."""
        return replace(self, _rows=self._rows[rows])

    def only(self, features: Ints) -> Self:
        """Offer only these features."""
        return replace(self, features=np.sort(features).astype(np.uint32))

    def in_id_order(self, features: Ints) -> Ints:
        ranks = self.rank.take(features)
        return features if (ranks[1:] > ranks[:-1]).all() else features.take(np.argsort(ranks))

    def blocks(self, size: int) -> Iterator[Ints]:
        """The features on offer, ``size`` at a time."""
        return (self.features[at : at + size] for at in range(0, len(self.features), size))

    def standardized(self, features: Ints) -> tuple[Floats, Floats, Floats]:
        """Filled and scaled values (features, rows), their means, and SDs (0 where unusable)."""
        return columns.standardize(self._values, features, self._rows, MAX_MISSING, self.min_sd)

    def medians(self, features: Ints) -> Floats:
        return columns.medians(self._values, features, self._rows)

    def raw(self, features: Ints) -> Floats:
        """The values as measured, NaN where missing."""
        return self._values.take(features, axis=0).take(self._rows, axis=1)

    def filled(self, features: Ints, learned_on: "Matrix") -> Floats:
        """Values in float64, with the medians of ``learned_on`` where they are missing."""
        return columns.gather(self._values, features, self._rows, learned_on._rows)
