"""Bringing every study to the scale of the largest, feature by feature.

A study is shifted and stretched until each feature has the mean and SD that its own mix of classes
should have. So a study of cases alone is not centred on the controls of another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.study_scales import rescale, sum_cells
from panelsmith.learners.evidence import Gate
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned, TransformContext
from panelsmith.options.commands import PanelOptions

_LEAST_ROWS = 3  # that a training set needs of a study, for its scale to serve held-out rows
_ROUNDS = 3  # of estimating the classes' effects and the studies' SDs from each other
_KEPT_CELLS = 4_000_000  # so few scaled values are worked out once, and not on every pass


@dataclass(frozen=True, eq=False)
class StudyScaling:
    """The transform that puts every study on the scale of the largest.

    ``studies`` numbers each row's study, and ``classes`` its class; that is 0 if there are none.

    Only the training rows' classes are read. A held-out study gets the scale of its own rows, as if
    its mix were that of training.
    """

    studies: Ints
    classes: Ints

    @classmethod
    def choose(cls, context: TransformContext) -> Self | None:
        """Scale several studies whose features share a unit, unless ``--harmonize`` says how."""
        options = context.options
        if context.studies is None or options.harmonize or not isinstance(options, PanelOptions):
            return None
        return cls(context.studies, context.classes) if context.adaptable else None

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        """Learn each study's shift and stretch of every feature, and give the scaled matrix."""
        if not len(x.features):
            return Learned(x)
        scale_of_row, learning = self._scales_of_rows(training, held)
        classes = np.zeros(x.n_rows, np.int64)
        classes[training] = self.classes[training]
        cells = _Cells(x, learning, scale_of_row[learning], classes[learning])
        n_trained = int(scale_of_row[training].max()) + 1
        means, sds, z = cells.summary(n_trained)

        gate = Gate.of(z, np.array(float(len(x))), len(z) if len(z) > 2 else 1)
        marked = np.flatnonzero((gate.admitted & gate.established[:, None]).any(axis=0))
        centres = np.zeros(means.shape, np.float32)
        spreads = np.ones(means.shape, np.float32)
        centres[:, marked], spreads[:, marked] = cells.expected(marked, means, sds, n_trained)

        largest = int(cells.sizes[:n_trained].sum(axis=1).argmax())
        unit = sds[largest] / spreads[largest]
        scale = np.ones((len(x.rank), len(means) + 1), np.float32)  # the last is for other rows
        shift = np.zeros(scale.shape, np.float32)
        stretch = spreads / spreads[largest] * (sds[largest] / sds)
        scale[x.features, :-1] = stretch.T
        shift[x.features, :-1] = (
            means[largest] + (centres - centres[largest]) * unit - stretch * means
        ).T
        scale_of_row = (scale_of_row % scale.shape[1]).astype(np.uint32)
        return Learned(ScaledMatrix.over(x, _Scaled(x, scale_of_row, shift, scale)))

    def _scales_of_rows(self, training: Ints, held: Sequence[Ints]) -> tuple[Ints, Ints]:
        """Number each row's scale, or give -1; also list the rows that scales are learned from."""
        trained, numbers, sizes = np.unique(
            self.studies[training], return_inverse=True, return_counts=True
        )
        scale_of_row = np.full(len(self.studies), -1)
        scale_of_row[training] = numbers
        known = {study: k for k, study in enumerate(trained) if sizes[k] >= _LEAST_ROWS}
        learning = [training]
        for rows in held:
            for study in np.unique(self.studies[rows]):
                own = rows[self.studies[rows] == study]
                scale_of_row[own] = known.get(study, scale_of_row.max() + 1)
                if study not in known:
                    learning.append(own)
        return scale_of_row, np.concatenate(learning)


class _Cells:
    """Some rows of a matrix, in a cell for each scale and class. ``sizes`` counts their rows."""

    def __init__(self, x: Matrix, rows: Ints, scales: Ints, classes: Ints) -> None:
        self.sizes = np.zeros((scales.max() + 1, classes.max() + 1), np.int64)
        np.add.at(self.sizes, (scales, classes), 1)
        self._x = x.rows(rows[np.lexsort((classes, scales))])

    def summary(self, n_trained: int) -> tuple[Floats, Floats, Floats]:
        """Return each scale's means and SDs, and each class's z statistics within the studies.

        A feature that is constant in a study takes the SD of that study's typical feature.
        """
        mixes = self._mixes[:n_trained]
        information = self.sizes[:n_trained].sum(axis=1) @ (mixes * (1 - mixes))
        parts = []
        for features in self._x.blocks():
            counts, sums, squares = self._sums(features)
            n = np.maximum(counts.sum(axis=1), 1)
            means = sums.sum(axis=1) / n
            sds = np.sqrt(np.maximum(squares.sum(axis=1) / n - means**2, 0))
            sds[sds <= 1e-5 * np.abs(means)] = np.inf
            excess = ((sums - counts * means[:, None]) / sds[:, None])[:n_trained].sum(axis=0)
            z = excess / np.sqrt(np.maximum(information, 1e-9))[:, None]
            parts.append([each.astype(np.float32) for each in (means, sds, z)])
        means, sds, z = map(np.hstack, zip(*parts, strict=True))
        for own in sds:
            varies = np.isfinite(own)
            own[~varies] = np.median(own[varies]) if varies.any() else 1.0
        return means, sds, z

    def expected(
        self, places: Ints, means: Floats, sds: Floats, n_trained: int
    ) -> tuple[Floats, Floats]:
        """Return the mean and SD that each scale's mix should give the features at ``places``.

        The classes' effects are estimated within the studies that hold several classes.
        """
        counts, sums, squares = (each[:n_trained] for each in self._sums(self._x.features[places]))
        centre, sd = (each[:n_trained, None, places] for each in (means, sds))
        excess = (sums - counts * centre) / sd
        within = np.maximum(squares - sums**2 / np.maximum(counts, 1), 0) / sd**2

        sizes = self.sizes[:n_trained]
        mixes = self._mixes
        mixes[n_trained:] = sizes.sum(axis=0) / sizes.sum()
        contrasts = np.linalg.pinv(np.diag(sizes.sum(axis=0)) - sizes.T @ mixes[:n_trained], 1e-9)
        spreads = np.ones((len(mixes), len(places)))
        for _ in range(_ROUNDS):
            own = spreads[:n_trained, None]
            effects = contrasts @ (own * excess).sum(axis=0)
            variances = (own**2 * within).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
            centres = mixes @ effects
            spreads = np.sqrt(np.maximum(mixes @ (variances + effects**2) - centres**2, 1e-4))
        return centres, spreads

    @property
    def _mixes(self) -> Floats:
        """Each scale's shares of the classes."""
        return np.asarray(self.sizes / self.sizes.sum(axis=1, keepdims=True))

    def _sums(self, features: Ints) -> Floats:
        """Return the counts, sums and sums of squares, each as (scales, classes, features)."""
        found = np.empty((3, self.sizes.size, len(features)))
        sum_cells(self._x.raw(features), np.r_[0, self.sizes.cumsum()], found)
        return found.reshape(3, *self.sizes.shape, len(features))


@dataclass(frozen=True, eq=False)
class _Scaled:
    """The values of ``x`` as ``shift + scale * value``, worked out as they are read.

    Both tables have the shape (features, scales).
    """

    x: Matrix
    scale_of_row: Ints
    shift: Floats
    scale: Floats

    def __getitem__(self, features: slice | Ints) -> Floats:
        if len(self.scale) * self.x.n_rows <= _KEPT_CELLS:
            return self._all[features]
        if isinstance(features, slice):
            features = np.arange(features.start, features.stop)
        return self._scaled(features)

    @cached_property
    def _all(self) -> Floats:
        return self._scaled(np.arange(len(self.scale)))

    def _scaled(self, features: Ints) -> Floats:
        values = self.x.raw(features)
        rescale(values, self.shift[features], self.scale[features], self.scale_of_row)
        return values


@dataclass(frozen=True, eq=False)
class ScaledMatrix(Matrix):
    """A matrix whose studies are on one scale, and which still knows each one's own."""

    @classmethod
    def over(cls, x: Matrix, values: _Scaled) -> Self:
        """Wrap the scaled ``values`` of ``x`` as a matrix with the same rows and features."""
        rows = np.arange(x.n_rows, dtype=np.uint32)
        return cls(values, rows, x.features, x.rank, x.min_sd, x.max_missing)

    def measured(self, features: Ints) -> Floats:
        scaled: _Scaled = self._values
        return scaled.x.rows(self._rows).raw(features)

    def scaling(self, features: Ints) -> tuple[Floats, Floats]:
        scaled: _Scaled = self._values
        scales = scaled.scale_of_row[self._rows]
        return scaled.shift[features][:, scales], scaled.scale[features][:, scales]
