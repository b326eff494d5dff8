"""Methylation from 0 to 100, as pyrosequencing and some exports give it. Models take betas."""

from panelsmith.arrays import Floats
from panelsmith.assays.beta import Beta
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort


class Percent(Beta):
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
