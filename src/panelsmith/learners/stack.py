"""Several data types as one matrix, in which each keeps its own values and quality control."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.matrix import Matrix


@dataclass(frozen=True, eq=False)
class _Parts:
    """Matrices with the same rows, whose features are numbered end to end. Nothing is copied."""

    matrices: tuple[Matrix, ...]
    starts: Ints

    def __getitem__(self, features: slice | Ints) -> Floats:
        if isinstance(features, slice):
            features = np.arange(features.start, features.stop)
        return self.each(features, lambda x, own: (x.raw(own),))[0]

    def each(
        self, features: Ints, work: Callable[[Matrix, Ints], tuple[Floats, ...]]
    ) -> tuple[Floats, ...]:
        """Do ``work`` on each matrix's own ``features``, and join the rows in the order asked."""
        owners = np.searchsorted(self.starts, features, side="right") - 1
        present = np.unique(owners) if len(features) else [0]
        results = [
            work(self.matrices[k], features[owners == k] - np.uint32(self.starts[k]))
            for k in present
        ]
        if len(results) == 1:
            return results[0]
        places = np.argsort(np.argsort(owners, stable=True))
        return tuple(np.concatenate(parts)[places] for parts in zip(*results, strict=True))


@dataclass(frozen=True, eq=False)
class StackedMatrix(Matrix):
    """A window on several data types, whose features are numbered end to end.

    ``min_sd`` and ``max_missing`` only describe the first type; each type applies its own.
    """

    @classmethod
    def of_types(cls, matrices: Sequence[Matrix], rank: Ints) -> Self:
        starts = np.cumsum([0, *(len(x.rank) for x in matrices[:-1])])
        features = [x.features + start for x, start in zip(matrices, starts, strict=True)]
        first = matrices[0]
        return cls(
            _Parts(tuple(matrices), starts),
            np.arange(first.n_rows, dtype=np.uint32),
            np.concatenate(features).astype(np.uint32),
            rank,
            first.min_sd,
            first.max_missing,
        )

    def types(self) -> Iterator[tuple[int, Matrix]]:
        """Yield where each type's features start, and this window on that type alone."""
        for start, x in zip(self._values.starts.tolist(), self._values.matrices, strict=True):
            ends = np.searchsorted(self.features, [start, start + len(x.rank)])
            yield start, x.rows(self._rows).only(self.features[ends[0] : ends[1]] - start)

    def standardized(self, features: Ints) -> tuple[Floats, Floats, Floats]:
        z, means, sds = self._in_each_part(features, Matrix.standardized)
        return z, means, sds

    def raw(self, features: Ints) -> Floats:
        return self._in_each_part(features, lambda x, own: (x.raw(own),))[0]

    def measured(self, features: Ints) -> Floats:
        return self._in_each_part(features, lambda x, own: (x.measured(own),))[0]

    def scaling(self, features: Ints) -> tuple[Floats, Floats]:
        shift, scale = self._in_each_part(features, lambda x, own: x.scaling(own))
        return shift, scale

    def _in_each_part(
        self, features: Ints, work: Callable[[Matrix, Ints], tuple[Floats, ...]]
    ) -> tuple[Floats, ...]:
        parts: _Parts = self._values
        features = np.asarray(features, np.uint32)
        return parts.each(features, lambda x, own: work(x.rows(self._rows), own))


def type_numbers(x: Matrix, features: Ints) -> Ints:
    """Number the data type of each feature, from 0."""
    starts = [start for start, _ in x.types()] if isinstance(x, StackedMatrix) else [0]
    return np.searchsorted(starts, features, side="right") - 1
