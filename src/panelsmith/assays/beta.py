"""Methylation as the methylated share of a site."""

from panelsmith.assays.evidence import Evidence
from panelsmith.assays.methylation import Methylation
from panelsmith.cohort import Assay


class Beta(Methylation):
    name: Assay = "beta"
    words = r"betas?"
    described = "methylation beta values"
    unit = "beta"
    min_sd = 0.01  # no laboratory test could follow a smaller change
    fractions = True

    def fault(self, evidence: Evidence) -> str | None:
        if evidence.low >= 0 and evidence.high <= 1:
            return None
        return (
            f"{evidence.stated_range}, so they are not betas, which lie in [0, 1]; change --assay."
        )
