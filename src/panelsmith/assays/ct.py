"""Threshold cycles of a qPCR. They are a log scale that runs backwards: less RNA takes longer."""

from panelsmith.assays.base import LARGEST_LOG, AssayType
from panelsmith.assays.evidence import Evidence


class Ct(AssayType):
    name = "ct"
    aliases = ("cq", "qpcr")
    words = r"c[tq]s?|(rt ?)?q ?(rt ?)?pcr|taq ?man"
    described = "qPCR threshold cycles (Ct)"
    unit = "Ct"
    relative_scale = "delta Ct, the difference from the mean of {}"
    directions = ("lower Ct", "higher Ct")
    limited = True
    past_limit = 1.0  # one more cycle
    cycles = True

    def resembles(self, evidence: Evidence) -> bool:
        return evidence.high <= LARGEST_LOG
