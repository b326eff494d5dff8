"""Sequencing data on the scale that models work on. Each sample is treated alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.cohort import LIBRARY_SIZE, Cohort
from panelsmith.errors import InputError

MIN_MEAN = {"counts": 3.0, "rpkm": 1.0}
"""The mean, on the log scale, below which a gene is too weakly covered to use."""

FAILED_LIBRARY = "failed library: far fewer reads than the other samples"
_LEAST_SHARE, _ENOUGH_READS = 0.02, 100_000


def library_sizes(cohort: Cohort) -> Floats | None:
    """Each sample's total count over all of its genes; None for other assays."""
    if cohort.assay != "counts":
        return None
    totals = np.nansum(_in_memory(cohort), axis=0, dtype=float)
    if LIBRARY_SIZE not in cohort.samples:
        return np.asarray(totals)
    recorded = pd.to_numeric(cohort.samples[LIBRARY_SIZE], errors="coerce").to_numpy(float)
    return np.asarray(np.fmax(totals, recorded))


def failed_libraries(sizes: Floats, usual: float) -> Bools:
    return sizes < max(min(_LEAST_SHARE * usual, _ENOUGH_READS), 1)


def on_log_scale(cohort: Cohort) -> Cohort:
    """Counts become log2(CPM + 1), and RPKM log2(RPKM + 1). Other assays stay as they are."""
    if cohort.assay not in MIN_MEAN:
        return cohort
    sizes = library_sizes(cohort)
    per_million = 1.0 if sizes is None else (1e6 / np.maximum(sizes, 1)).astype(np.float32)
    return replace(cohort, values=np.log2(_in_memory(cohort) * per_million + 1))


def _in_memory(cohort: Cohort) -> Floats:
    if not isinstance(cohort.values, np.ndarray):
        raise InputError(f"{cohort.assay} data is analysed in memory; give a larger --memory.")
    return cohort.values
