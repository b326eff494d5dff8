"""Dropping the genes that a training set covers too weakly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned, TransformContext


@dataclass(frozen=True)
class Coverage:
    """Features need a training mean above ``min_mean``. The panel's ids are all that is frozen."""

    min_mean: float

    @classmethod
    def choose(cls, context: TransformContext) -> Self | None:
        """Return the transform if the assay has a least mean, and no features were listed."""
        min_mean = assays.of(context.cohort).min_mean
        return None if min_mean is None or context.options.features else cls(min_mean)

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        seen = x.rows(training)
        covered = [block[seen.standardized(block)[1] > self.min_mean] for block in x.blocks()]
        return Learned(x.only(np.concatenate([x.features[:0], *covered])))
