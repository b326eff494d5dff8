"""Methylation in its three units: betas, percentages and M-values."""

from panelsmith.arrays import Floats
from panelsmith.assays.base import LARGEST_LOG, AssayType
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Assay, Cohort


class Methylation(AssayType):
    directions = ("hypomethylated", "hypermethylated")
    elsewhere = "on PCR or any other assay"
    evident = True
    methylation = True


class Beta(Methylation):
    """The methylated share of a site."""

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


class Percent(Beta):
    """Methylation from 0 to 100, as pyrosequencing gives it. Models take betas."""

    name = "percent"
    aliases = ("percentage", "methylation-percent")
    words = r"(percent(age)?|pct) meth\w*|meth\w* (in )?(percent(age)?|pct)|pyroseq\w*"
    described = "methylation percentages"
    scale = "beta values (percent / 100)"

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        return values / 100

    def fault(self, evidence: Evidence) -> str | None:
        if evidence.low >= 0 and evidence.high <= 100:
            return None
        return f"{evidence.stated_range}, so they are not percentages; change --assay."


class MValue(Methylation):
    """The log2 ratio of the methylated to the unmethylated signal."""

    name = "m-value"
    aliases = ("m", "m-values")
    described = "methylation M-values"
    unit = "M-value"

    def resembles(self, evidence: Evidence) -> bool:
        return evidence.high < LARGEST_LOG
