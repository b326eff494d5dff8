"""The units of sequencing: counts, which are scaled by depth, and RPKM and TPM."""

from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.assays.base import AssayType, in_memory
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import LIBRARY_SIZE, Cohort

FAILED_LIBRARY = "failed library: far fewer reads than the other samples"
LEAST_WHOLE_SHARE = 0.25
"""Of positive estimated counts. Rounding other values to one decimal makes only a tenth whole."""
MOST_BELOW_ONE = 0.1
"""Of positive estimated counts. Of a transcriptome's RPKM or TPM, a third or more are below 1."""

_LEAST_SHARE = 0.02  # of the usual library
_ENOUGH_READS = 100_000  # however deep the others are
# A usual reference gene is a hundredth to a thousandth of a library, so the 1 that is added before
# the log weighs about as much as it does beside counts per million, or less.
_PER_REFERENCE = 10_000
_MOST_TPM = 1.02e6  # a million, and rounding


class Sequencing(AssayType):
    relative_scale = f"log2({_PER_REFERENCE:,} x ratio to the geometric mean of {{}} + 1)"
    sequenced = True
    signed = False

    def relative(self, values: Floats, reference: Floats) -> Floats:
        """Relate to the reference genes. The total cancels, so the panel alone scores the same."""
        return per_reference(values, reference, _PER_REFERENCE)


def per_reference(values: Floats, reference: Floats, per: float) -> Floats:
    """Give amounts ``per`` so many of the reference's geometric mean. All are log2(amount + 1)."""
    amounts = np.exp2(reference, dtype=float) - 1
    mean = np.exp(np.log(np.where(amounts > 0, amounts, np.nan)).mean(axis=0))
    return np.asarray(np.log2((np.exp2(values) - 1) * (per / mean) + 1))


class Normalized(Sequencing):
    """A unit that is already scaled by each sample's depth."""

    min_mean = 1.0
    evident = True

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        return np.log2(values + 1)

    def resembles(self, evidence: Evidence) -> bool:
        return super().resembles(evidence) and not (evidence.whole and evidence.high > 0)


class Rpkm(Normalized):
    """Reads (or fragments) per kilobase of gene and per million reads."""

    name = "rpkm"
    aliases = ("fpkm",)
    words = r"[rf]pkms?"
    described = "RPKM values"
    unit = "log2 RPKM"
    scale = "log2(RPKM + 1)"


class Tpm(Normalized):
    """Transcripts per million. Each sample sums to a million, as counts per million do too."""

    name = "tpm"
    words = r"tpms?|cpm|rpm"
    described = "TPM values"
    unit = "log2 TPM"
    scale = "log2(TPM + 1)"

    def resembles(self, evidence: Evidence) -> bool:
        return super().resembles(evidence) and evidence.totals.max() < _MOST_TPM


def as_tpm(cohort: Cohort) -> Cohort:
    """Convert the RPKM of all genes, which differ from TPM by one factor a sample."""
    values = in_memory(cohort)
    totals = np.nansum(values, axis=0, dtype=float)
    factors = 1e6 / np.where(totals > 0, totals, 1)
    return replace(cohort, values=values * factors.astype(np.float32), assay=Tpm.name)


class Counts(Sequencing):
    """Read counts, whole or estimated. They rise with a sample's depth, and are scaled by it."""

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


def at_least_recorded(totals: Floats, cohort: Cohort) -> Floats:
    """Each sample's total, or the larger one that was recorded before features were dropped."""
    if LIBRARY_SIZE not in cohort.samples:
        return totals
    recorded = pd.to_numeric(cohort.samples[LIBRARY_SIZE], errors="coerce").to_numpy(float)
    return np.asarray(np.fmax(totals, recorded))
