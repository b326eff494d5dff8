"""Read counts, whole or estimated. They rise with a sample's depth, so they are scaled by it."""

import numpy as np

from panelsmith.arrays import Bools, Floats
from panelsmith.assays.base import at_least_recorded, in_memory
from panelsmith.assays.evidence import Evidence
from panelsmith.assays.sequencing import Sequencing
from panelsmith.cohort import Cohort

FAILED_LIBRARY = "failed library: far fewer reads than the other samples"
LEAST_WHOLE_SHARE = 0.25
"""Of positive estimated counts. Rounding other values to one decimal makes only a tenth whole."""
MOST_BELOW_ONE = 0.1
"""Of positive estimated counts. Of a transcriptome's RPKM or TPM, a third or more are below 1."""

_LEAST_SHARE = 0.02  # of the usual library
_ENOUGH_READS = 100_000  # however deep the others are


class Counts(Sequencing):
    name = "counts"
    words = r"counts?|num ?reads"
    described = "read counts"
    unit = "log2 CPM"
    scale = "log2(CPM + 1)"
    min_mean = 3.0
    by_totals = True

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        per_million = (1e6 / np.maximum(self.library_sizes(cohort), 1)).astype(np.float32)
        return np.asarray(np.log2(values * per_million + 1))

    def resembles(self, evidence: Evidence) -> bool:
        estimated = evidence.whole_share > LEAST_WHOLE_SHARE
        few_below_one = evidence.share_below_one < MOST_BELOW_ONE
        return super().resembles(evidence) and (estimated or few_below_one)

    def library_sizes(self, cohort: Cohort) -> Floats:
        return at_least_recorded(np.nansum(in_memory(cohort), axis=0, dtype=float), cohort)


def failed_libraries(sizes: Floats, usual: float) -> Bools:
    """Which samples have far fewer reads than the ``usual`` library."""
    return sizes < max(min(_LEAST_SHARE * usual, _ENOUGH_READS), 1)
