"""PCR: threshold cycles and copies. A target that did not amplify is a result, of zero."""

import re

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.assays.base import LARGEST_LOG, AssayType
from panelsmith.assays.counts import per_reference
from panelsmith.assays.detection import look_like_cycles
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort

CONTROL_GENE = re.compile(
    r"(?i)(ACTB|(beta|b|\u03b2)[ _-]?actin|GAPDH|B2M|RPP30|RNase[ _-]?P|RPPH1|COL2A1|ALU[ _-]?C4"
    r"|C[ _-]?LESS(-C1)?|(internal|input|endogenous)[ _-]?control|ref(erence)?([ _-]?gene)?)"
    r"([ _.-](C[tq]|copies|droplets))?"
)
"""The names of targets that show whether a sample held enough DNA or RNA."""

MANY_NEGATIVES = 0.25
"""A share of wells without a signal that a blood test passes, and gene expression does not."""

PER_REFERENCE = 1_000  # copies: about 3 ng of DNA, so that the 1 added before the log is one copy


class Pcr(AssayType):
    """What cycles and copies share.

    Attributes
    ----------
    wells
        In words, how a target's replicate wells become one value.
    beyond
        In words, less than an amount that has a place here.
    """

    pcr = True
    wells: str
    beyond: str

    def negatives(self, cohort: Cohort, features: Ints) -> Bools:
        """Mark the cells (features, samples) in which nothing amplified."""
        raise NotImplementedError

    def doublings(self, measured: Floats) -> Floats:
        """Put measured values on a log2 scale that rises with the amount."""
        raise NotImplementedError

    def measured(self, doublings: float) -> float:
        """Undo ``doublings``."""
        raise NotImplementedError


class Ct(Pcr):
    """Threshold cycles of a qPCR: a log scale that runs backwards, since less takes longer."""

    name = "ct"
    aliases = ("cq", "qpcr")
    words = r"c[tq]s?|(rt ?)?q ?(rt ?)?pcr|qmsp|taq ?man"
    described = "qPCR threshold cycles (Ct)"
    unit = "Ct"
    relative_scale = "delta Ct, the difference from the mean of {}"
    directions = ("lower Ct", "higher Ct")
    wells = "the mean Ct of the wells that amplified; if none did, it did not amplify"
    beyond = "a Ct above {:g}"
    cycles = True

    def resembles(self, evidence: Evidence) -> bool:
        return evidence.high <= LARGEST_LOG

    def negatives(self, cohort: Cohort, features: Ints) -> Bools:
        return self.censoring(cohort, features).above

    def doublings(self, measured: Floats) -> Floats:
        return -measured

    def measured(self, doublings: float) -> float:
        return -doublings


class Copies(Pcr):
    """Copies or positive droplets of a digital PCR. They are counted, and have no total."""

    name = "copies"
    aliases = ("droplets", "dpcr", "ddpcr")
    words = r"copies|droplets?|dd? ?pcr|digital pcr"
    described = "digital PCR copies"
    unit = "log2 copies"
    scale = "log2(copies + 1)"
    relative_scale = f"log2(copies per {PER_REFERENCE:,} of the geometric mean of {{}} + 1)"
    wells = "the mean of its wells, those without a copy included"
    beyond = "under {:g} copies"
    signed = False
    evident = True

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        return np.log2(values + 1)

    def relative(self, values: Floats, reference: Floats) -> Floats:
        return per_reference(values, reference, PER_REFERENCE)

    def resembles(self, evidence: Evidence) -> bool:
        shares = evidence.low > 0 and evidence.high < 1
        return super().resembles(evidence) and not (shares or look_like_cycles(evidence.cells))

    def negatives(self, cohort: Cohort, features: Ints) -> Bools:
        return np.asarray(cohort.values[features] == 0)

    def doublings(self, measured: Floats) -> Floats:
        return np.log2(np.where(measured > 0, measured, np.nan))

    def measured(self, doublings: float) -> float:
        return float(2**doublings)
