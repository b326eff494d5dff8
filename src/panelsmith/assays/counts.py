"""Read counts, whole or estimated. They rise with a sample's depth, so they are scaled by it."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.assays.base import AssayType, in_memory
from panelsmith.cohort import LIBRARY_SIZE, Cohort

FAILED_LIBRARY = "failed library: far fewer reads than the other samples"
_LEAST_SHARE = 0.02  # of the usual library
_ENOUGH_READS = 100_000  # however deep the others are


class Counts(AssayType):
    name = "counts"
    described = "read counts"
    unit = "log2 CPM"
    scale = "log2(CPM + 1)"
    min_mean = 3.0
    sequenced = True

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        per_million = (1e6 / np.maximum(self.library_sizes(cohort), 1)).astype(np.float32)
        return np.asarray(np.log2(values * per_million + 1))

    def library_sizes(self, cohort: Cohort) -> Floats:
        totals = np.nansum(in_memory(cohort), axis=0, dtype=float)
        if LIBRARY_SIZE not in cohort.samples:
            return np.asarray(totals)
        recorded = pd.to_numeric(cohort.samples[LIBRARY_SIZE], errors="coerce").to_numpy(float)
        return np.asarray(np.fmax(totals, recorded))


def failed_libraries(sizes: Floats, usual: float) -> Bools:
    return sizes < max(min(_LEAST_SHARE * usual, _ENOUGH_READS), 1)
