"""Methylation as the log2 ratio of the methylated to the unmethylated signal."""

from panelsmith.assays.methylation import Methylation


class MValue(Methylation):
    name = "m-value"
    described = "methylation M-values"
    unit = "M-value"
