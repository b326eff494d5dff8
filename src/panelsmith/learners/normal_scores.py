"""Features on a robust scale: normal scores, learned on the training rows and without the labels.

The map is straight between a few quantiles, so it is also a short table that scores a new patient.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.columns import standardize
from panelsmith.kernels.panels import interpolate, place_knots
from panelsmith.learners.base import Shortlist
from panelsmith.learners.matrix import Matrix

N_KNOTS = 9
_WIDEST = 2.7  # puts the inner knots at the quartiles and at 2%, 9%, 91% and 98%
_SHARED_CELLS = 5_000_000  # 20 MB of scores


@dataclass(frozen=True, eq=False)
class NormalScores:
    """``z`` (features, rows) is standardised; it has ``heights`` at the raw values ``knots``."""

    features: Ints
    z: Floats
    knots: Floats
    heights: Floats

    @classmethod
    def of(cls, x: Matrix, features: Ints) -> Self:
        values = x.raw(features)
        knots, heights = place_knots(np.sort(values, axis=1), *_ladder(x.n_rows))
        scores = interpolate(values, knots, heights)
        every_feature = np.arange(len(features), dtype=np.uint32)
        every_row = np.arange(x.n_rows, dtype=np.uint32)
        z, means, sds = standardize(scores, every_feature, every_row, 0.0, 0.0)
        sds[sds == 0] = np.inf
        return cls(features, z, knots, (heights - means[:, None]) / sds[:, None])

    @cached_property
    def gram(self) -> Floats:
        return self.z @ self.z.T

    def take(self, places: Ints | slice) -> "NormalScores":
        return NormalScores(
            self.features[places], self.z[places], self.knots[places], self.heights[places]
        )


class Shortlisted:
    """Each outcome's shortlist as normal scores. Where shortlists overlap, the work is shared."""

    def __init__(self, x: Matrix, kept: Shortlist) -> None:
        self._x = x
        self._kept = kept
        self._last: tuple[Ints, NormalScores] | None = None

    def __getitem__(self, b: int) -> NormalScores:
        """Consecutive outcomes that share a shortlist get the very same object."""
        features = self._kept[b]
        if self._last is None or self._last[0] is not features:
            self._last = features, self._scores(features)
        return self._last[1]

    def _scores(self, features: Ints) -> NormalScores:
        if self._union is None:
            return NormalScores.of(self._x, features)
        if len(features) == len(self._union.features):
            return self._union
        return self._union.take(self._places[features])

    @cached_property
    def _union(self) -> NormalScores | None:
        if all(features is self._kept[0] for features in self._kept):
            return None
        wanted = np.zeros(len(self._x.rank), bool)
        for features in self._kept:
            wanted[features] = True
        union = np.flatnonzero(wanted).astype(np.uint32)
        if len(union) * self._x.n_rows > _SHARED_CELLS:
            return None
        return NormalScores.of(self._x, self._x.in_id_order(union))

    @cached_property
    def _places(self) -> Ints:
        assert self._union is not None
        places = np.zeros(len(self._x.rank), np.int32)
        places[self._union.features] = np.arange(len(self._union.features))
        return places


@lru_cache(8)
def _ladder(n_rows: int) -> tuple[Floats, Floats]:
    """The knots as shares of the rows, and the running sum of the normal scores of all ranks."""
    scores = ndtri((np.arange(n_rows) + 0.5) / n_rows)
    edge = min(scores[-1], _WIDEST)
    inner = ndtr(np.linspace(-edge, edge, N_KNOTS)[1:-1])
    return np.r_[0, inner, 1], np.r_[0, scores.cumsum()]
