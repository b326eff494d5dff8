"""Methylation as the log2 ratio of the methylated to the unmethylated signal."""

from panelsmith.assays.base import LARGEST_LOG
from panelsmith.assays.evidence import Evidence
from panelsmith.assays.methylation import Methylation


class MValue(Methylation):
    name = "m-value"
    aliases = ("m", "m-values")
    described = "methylation M-values"
    unit = "M-value"

    def resembles(self, evidence: Evidence) -> bool:
        return evidence.high < LARGEST_LOG
