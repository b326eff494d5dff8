"""Levelling detection limits, as they are in one training set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.assays.base import in_memory
from panelsmith.assays.detection import Censoring
from panelsmith.errors import Notice, listing
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned, TransformContext
from panelsmith.model.leveling import Bounds, Level
from panelsmith.options.model import Modelling

_MUCH_LOST = 0.5  # of a feature's measured values


@dataclass(frozen=True, eq=False)
class Leveling:
    """Clips each feature to the detection limits that all its training samples share.

    ``censoring`` has a row for each of the ``features`` that have a value at a limit. Where none
    has, the model still keeps its markers' range, for new samples that read ``<LOD``. A model
    of pairs is levelled ``in_order``, as in ``Bounds.for_pairs``.
    """

    features: Ints
    censoring: Censoring
    margin: float
    in_order: bool = False

    @classmethod
    def choose(cls, context: TransformContext) -> Self | None:
        """Return the transform if the assay has detection limits, or some value is at one."""
        cohort = context.cohort
        assay = assays.of(cohort)
        if assay.cycles:  # ``Unamplifying`` does it, after any reference genes
            return None
        features = assay.censored_features(cohort)
        in_order = context.options.part(Modelling).counts_pairs
        if len(features):
            in_memory(cohort)
            features = np.arange(len(cohort.features)) if in_order else features
        elif not assay.limited:
            return None
        rows = cohort.samples.index.get_indexer(context.samples.index)
        censoring = assay.censoring(cohort, features).of_samples(rows)
        return cls(features, censoring, assay.past_limit, in_order)

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        if not len(self.features):
            return Leveled(x, self, x, training)
        values = x.raw(self.features)
        bounds = self.bounds(values[:, training], self.censoring.of_samples(training))
        leveled = x.replacing(self.features, bounds.apply(values, self.censoring))
        return Leveled(leveled, self, x, training)

    def bounds(self, values: Floats, censoring: Censoring) -> Bounds:
        """Learn the limits of some features from their training rows."""
        if self.in_order:
            return Bounds.for_pairs(values, censoring)
        return Bounds.learn(values, censoring, self.margin)

    def censoring_of(self, features: Ints) -> Censoring:
        """Return which values of any features are at a limit, whether or not they have limits."""
        at = pd.Index(self.features).get_indexer(features)  # -1 takes the empty row that is added
        cells = (self.censoring.below, self.censoring.above, self.censoring.unstated)
        return Censoring(*(np.pad(each, ((0, 1), (0, 0)))[at] for each in cells))


@dataclass(frozen=True, eq=False)
class Leveled(Learned):
    """Values clipped to the limits of the ``training`` rows; ``before`` has them as measured."""

    leveling: Leveling
    before: Matrix
    training: Ints

    @property
    def features(self) -> Ints:
        """The candidate features that have a value at a limit."""
        censoring = self.leveling.censoring
        limited = self.leveling.features[(censoring.below | censoring.above).any(axis=1)]
        return limited[np.isin(limited, self.x.features)]

    def freeze(self, ids: pd.Index, wanted: list[str]) -> Level | None:
        if not wanted:
            return None
        features = ids.get_indexer(wanted)
        values = self.before.rows(self.training).raw(features)
        censoring = self.leveling.censoring_of(features).of_samples(self.training)
        return Level.of(wanted, self.leveling.bounds(values, censoring))

    def notices(self, ids: pd.Index) -> list[Notice]:
        features = self.features
        if not len(features):
            return []
        censoring = self.leveling.censoring_of(features)
        before = self.before.raw(features)
        measured = ~(np.isnan(before) | censoring.below | censoring.above)
        clipped = measured & (self.x.raw(features) != before)
        flattened = features[clipped.sum(axis=1) > _MUCH_LOST * measured.sum(axis=1)]
        message = (
            f"Most measured values of {listing(ids[flattened])} lie past another sample's "
            "detection limit, and were levelled to it, so little is left of them. If a few samples "
            "have unusual limits, such as diluted ones, make those cells NA."
        )
        return [Notice("levelled", message)] if len(flattened) else []
