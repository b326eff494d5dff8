"""No amplification as one value for each target, whatever the sample's reference genes did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.assays.base import in_memory
from panelsmith.assays.detection import Censoring
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned, TransformContext
from panelsmith.model.pcr import Unamplified, no_later


@dataclass(frozen=True, eq=False)
class Unamplifying:
    """Puts a well that never amplified one cycle after the latest that did in training.

    ``cycles`` and ``censoring`` are of every feature as measured. Where plates ran for different
    numbers of cycles, the shortest run holds for all, so that the plate leaves no trace.
    """

    cycles: Floats
    censoring: Censoring

    @classmethod
    def choose(cls, context: TransformContext) -> Self | None:
        """Return the transform if the values are cycles."""
        cohort = context.cohort
        assay = assays.of(cohort)
        if not assay.cycles:
            return None
        rows = cohort.samples.index.get_indexer(context.samples.index)
        censoring = assay.censoring(cohort, np.arange(len(cohort.features)))
        return cls(in_memory(cohort)[:, rows], censoring.of_samples(rows))

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        cycles = self.cycles[x.features]
        above = self.censoring.above[x.features]
        run_lengths = np.where(above & ~self.censoring.unstated[x.features], cycles, np.nan)
        last = np.fmin.reduce(run_lengths[:, training], axis=1)
        negative = above | (cycles >= last[:, None])
        values = x.raw(x.features)
        latest = np.fmax.reduce(np.where(negative, np.nan, values)[:, training], axis=1)
        of_negatives = np.nan_to_num(latest + 1)
        placed = x.holding(x.features, no_later(values, negative, of_negatives))
        return _Negatives(placed, x.features, of_negatives, last)


@dataclass(frozen=True, eq=False)
class _Negatives(Learned):
    """Each of the ``features``' value for no amplification, and its ``last`` cycle or NaN."""

    features: Ints
    of_negatives: Floats
    last: Floats

    def freeze(self, ids: pd.Index, wanted: list[str]) -> Unamplified | None:
        if not wanted:
            return None
        at = ids[self.features].get_indexer(wanted)
        last = [None if np.isnan(cycle) else float(cycle) for cycle in self.last[at]]
        return Unamplified(wanted, self.of_negatives[at].tolist(), last)
