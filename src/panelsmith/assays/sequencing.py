"""What the units of sequencing share, and the two that are normalised: RPKM and TPM."""

from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.assays.base import AssayType, in_memory
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort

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
        amounts = np.exp2(reference, dtype=float) - 1
        mean = np.exp(np.log(np.where(amounts > 0, amounts, np.nan)).mean(axis=0))
        return np.asarray(np.log2((np.exp2(values) - 1) * (_PER_REFERENCE / mean) + 1))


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
