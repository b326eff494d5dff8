"""``--reference``: each sample relative to its own reference genes. There is nothing to learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.assays.base import in_memory
from panelsmith.cohort import Assay, as_list, find_features
from panelsmith.errors import InputError, listing
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned, TransformContext
from panelsmith.model.reference import Relate


@dataclass(frozen=True, eq=False)
class Referencing:
    """Expresses every feature relative to the sample's reference ``genes``."""

    genes: Ints
    assay: Assay

    @classmethod
    def choose(cls, context: TransformContext) -> Self | None:
        """Return the transform if ``--reference`` is given; refuse genes that cannot serve."""
        if not (names := as_list(context.options.reference)):
            return None
        cohort = context.cohort
        assay = assays.of(cohort)
        if assay.relative_scale is None:
            raise InputError(
                f"--reference is for amounts of genes, and the data holds {assay.noun}. "
                "If it was misjudged, say what it holds with --assay, such as counts or ct."
            )
        ids = cohort.features.index
        genes = np.unique(find_features(ids, names))
        genes = genes[np.argsort(ids[genes])]  # so that the order of rows changes no sum
        rows = cohort.samples.index.get_indexer(context.samples.index)
        values = in_memory(cohort)[genes][:, rows]
        undetected = np.isnan(values) | assay.censoring(cohort, genes).unstated[:, rows]
        if not assay.signed:
            undetected |= values == 0
        if undetected.any():
            raise InputError(
                f"--reference: {listing(ids[genes[undetected.any(axis=1)]])} was not detected in "
                f"{listing(context.samples.index[undetected.any(axis=0)])}. Choose genes that are "
                "well expressed in every sample, or leave those samples out."
            )
        return cls(genes, cohort.assay)

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        values = assays.named(self.assay).relative(x.raw(x.features), x.raw(self.genes))
        return Referenced(x.holding(x.features, values), self.genes)


@dataclass(frozen=True, eq=False)
class Referenced(Learned):
    """Values relative to the reference ``genes``, which a saved model then needs too."""

    genes: Ints

    def freeze(self, ids: pd.Index, wanted: list[str]) -> Relate:
        return Relate(list(ids[self.genes]))
