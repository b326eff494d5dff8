"""Values that are on a log scale already: microarrays, Olink's NPX, log1p, log ratios."""

from panelsmith.assays.base import LARGEST_LOG, AssayType
from panelsmith.assays.evidence import Evidence


class Logged(AssayType):
    name = "log"
    aliases = ("log2", "logged", "npx")
    words = r"log ?(2|10|1p|cpm|tpm|ratios?)?|logged|(gc|f)?rma|vs[tn]|rlog|voom|npx"
    described = "log-scale values"
    unit = "log value"
    relative_scale = "the difference from the mean of {}"
    limited = True

    def resembles(self, evidence: Evidence) -> bool:
        return evidence.high < LARGEST_LOG
