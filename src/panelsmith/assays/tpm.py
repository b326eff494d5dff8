"""Transcripts per million. Each sample sums to a million, as counts per million do too."""

from dataclasses import replace

import numpy as np

from panelsmith.assays.base import in_memory
from panelsmith.assays.evidence import Evidence
from panelsmith.assays.sequencing import Normalized
from panelsmith.cohort import Cohort

_MOST = 1.02e6  # a million, and rounding


class Tpm(Normalized):
    name = "tpm"
    words = r"tpms?|cpm|rpm"
    described = "TPM values"
    unit = "log2 TPM"
    scale = "log2(TPM + 1)"

    def resembles(self, evidence: Evidence) -> bool:
        return super().resembles(evidence) and evidence.totals.max() < _MOST


def as_tpm(cohort: Cohort) -> Cohort:
    """From the RPKM of all genes, which differ from TPM by one factor a sample."""
    values = in_memory(cohort)
    totals = np.nansum(values, axis=0, dtype=float)
    factors = 1e6 / np.where(totals > 0, totals, 1)
    return replace(cohort, values=values * factors.astype(np.float32), assay=Tpm.name)
