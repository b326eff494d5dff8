"""Features on a robust scale: normal scores, learned on the training rows and without the labels.

The map is straight between a few quantiles, so it is also a short table that scores a new patient.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr, ndtri

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.columns import standardize
from panelsmith.kernels.knots import interpolate, place_knots
from panelsmith.learners.base import Shortlist, Train
from panelsmith.learners.matrix import BLOCK_CELLS, Matrix

N_KNOTS = 9  # the least and the greatest value, the median, and three quantiles on either side
_WIDEST = 2.7  # puts the inner knots at the quartiles and at 2%, 9%, 91% and 98%
_BYTES_PER_FEATURE = 12 * N_KNOTS  # beside its scores


@dataclass(frozen=True, eq=False)
class NormalScores:
    """Some features' normal scores, and the map from raw values to them.

    ``z`` (features, rows) is standardised; it has ``heights`` at the raw values ``knots``.
    """

    features: Ints
    z: Floats
    knots: Floats
    heights: Floats

    @classmethod
    def of(cls, x: Matrix, features: Ints) -> Self:
        """Learn the map of these features from the rows of ``x``, and apply it to them."""
        z = np.empty((len(features), x.n_rows), np.float32)
        knots = np.empty((len(features), N_KNOTS), np.float32)
        heights = np.empty(knots.shape)
        size = max(BLOCK_CELLS // 2 // x.n_rows, 1)
        for first in range(0, len(features), size):
            part = slice(first, first + size)
            z[part], knots[part], heights[part] = _learn_scores(x.raw(features[part]))
        return cls(features, z, knots, heights)

    def take(self, places: Ints | slice) -> "NormalScores":
        return NormalScores(
            self.features[places], self.z[places], self.knots[places], self.heights[places]
        )


class NormalScale:
    """The map of ``NormalScores`` without their rows, for scoring others."""

    def __init__(self, features: Ints, knots: Floats, heights: Floats) -> None:
        self.features = features
        self.knots = knots
        self.heights = heights
        self._scored: WeakKeyDictionary[Matrix, Floats] = WeakKeyDictionary()

    def at(self, x: Matrix) -> Floats:
        """Return the normal scores of ``x``, which are remembered for as long as it is in use."""
        if x not in self._scored:
            heights = self.heights.astype(np.float32)
            self._scored[x] = interpolate(x.raw(self.features), self.knots, heights).astype(float)
        return self._scored[x]

    def __reduce__(self) -> tuple[type, tuple[Ints, Floats, Floats]]:
        return NormalScale, (self.features, self.knots, self.heights)


@dataclass(frozen=True, eq=False)
class Shortlists:
    """The shortlists ``kept`` of a run of ``outcomes``. A feature on several is scored once."""

    train: Train
    outcomes: slice
    kept: Shortlist

    @classmethod
    def in_runs(cls, train: Train, kept: Shortlist) -> Iterator[Self]:
        """Divide the outcomes into runs whose scores fit into half of the spare memory."""
        x = train.x
        most = train.spare_memory // 2 // (4 * x.n_rows + _BYTES_PER_FEATURE)
        first = 0
        if len(x.features) > most:
            run_of = np.full(len(x.rank), -1, np.int32)  # the last run to want each feature
            size = 0
            for b, features in enumerate(kept):
                new = int(np.count_nonzero(run_of[features] != first))
                if size and new and size + new > most:
                    yield cls(train, slice(first, b), kept[first:b])
                    first = b
                    size = 0
                    new = len(features)
                run_of[features] = first
                size += new
        yield cls(train, slice(first, len(kept)), kept[first:])

    @cached_property
    def scores(self) -> NormalScores:
        """The normal scores of every feature on any of the shortlists."""
        if all(features is self.kept[0] for features in self.kept):
            work = partial(NormalScores.of, self.train.x, self.kept[0])
            return self.train.once(NormalScores, self.kept[0], 0, work)
        wanted = np.zeros(len(self.train.x.rank), bool)
        for features in self.kept:
            wanted[features] = True
        return NormalScores.of(self.train.x, np.flatnonzero(wanted).astype(np.uint32))

    def places(self, outcomes: Ints) -> Ints:
        """Return where these outcomes' shortlists, which are equally long, lie in ``scores``."""
        return self._places.take([self.kept[b] for b in outcomes])

    def __iter__(self) -> Iterator[NormalScores]:
        """Yield each outcome's own scores; neighbours with one shortlist get the same object."""
        for b, features in enumerate(self.kept):
            if features is self.scores.features:
                own = self.scores
            elif not b or features is not self.kept[b - 1]:
                own = self.scores.take(self._places[features])
            yield own

    @cached_property
    def _places(self) -> Ints:
        places = np.zeros(len(self.train.x.rank), np.uint32)
        places[self.scores.features] = np.arange(len(self.scores.features))
        return places


def _learn_scores(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the ``z``, ``knots`` and ``heights`` of raw values."""
    every_feature, every_row = (np.arange(size, dtype=np.uint32) for size in values.shape)
    knots, heights = place_knots(np.sort(values, axis=1), *_knot_ranks(len(every_row)))
    scores = interpolate(values, knots, heights)
    z, means, sds = standardize(scores, every_feature, every_row, 0.0, 0.0)
    sds[sds == 0] = np.inf
    return z, knots, (heights - means[:, None]) / sds[:, None]


@lru_cache(8)
def _knot_ranks(n_rows: int) -> tuple[Floats, Floats]:
    """Return the knots as shares of the rows, and the running sum of all ranks' normal scores."""
    scores = ndtri((np.arange(n_rows) + 0.5) / n_rows)
    edge = min(scores[-1], _WIDEST)
    inner = ndtr(np.linspace(-edge, edge, N_KNOTS)[1:-1])
    return np.r_[0, inner, 1], np.r_[0, scores.cumsum()]
