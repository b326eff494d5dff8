"""Methylation as the methylated share of a site."""

from panelsmith.arrays import Floats
from panelsmith.assays.base import AssayType
from panelsmith.assays.methylation import Methylation


class Beta(Methylation):
    name = "beta"
    described = "methylation beta values"
    unit = "beta"
    min_sd = 0.01  # no laboratory test could follow a smaller change
    fractions = True

    def takes(self, other: AssayType, values: Floats) -> bool:
        # A small file of plain numbers may not show what they are.
        return other is self or (other.tabular and not ((values < 0) | (values > 1)).any())
