"""Values relative to a sample's own reference genes, as a qPCR laboratory reports them."""

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.scorers import Stored


class Relate(Stored, frozen=True, tag="reference"):
    """The step that relates each sample's values to its ``genes``."""

    genes: list[str]

    def __post_init__(self) -> None:
        if not self.genes:
            raise ValueError("no reference gene is named")

    def inputs(self, wanted: list[str]) -> list[str]:
        return list(dict.fromkeys([*wanted, *self.genes]))

    def apply(
        self, values: Floats, wanted: list[str], cohort: Cohort
    ) -> tuple[Floats, list[Notice]]:
        at = find_features(cohort.features.index, self.genes)
        if (at < 0).any():
            raise InputError(
                f"The model takes values relative to {listing(self.genes, 20)}, and the data lacks "
                f"{listing(np.array(self.genes)[at < 0].tolist())}; add those genes."
            )
        assay = assays.of(cohort)
        reference = values[pd.Index(self.inputs(wanted)).get_indexer(self.genes)]
        reference = np.where(assay.censoring(cohort, at).unstated, np.nan, reference)
        failed = np.isnan(assay.relative(reference, reference)).any(axis=0)
        message = f"A reference gene was not detected in {listing(cohort.samples.index[failed])}."
        notices = [Notice("no-reference", message)] if failed.any() else []
        return assay.relative(values[: len(wanted)], reference), notices
