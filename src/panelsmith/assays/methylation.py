"""What the units of methylation share."""

from panelsmith.assays.base import AssayType


class Methylation(AssayType):
    directions = ("hypomethylated", "hypermethylated")
    elsewhere = "on PCR or any other assay"
    evident = True
    methylation = True
