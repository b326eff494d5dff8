"""What the units of sequencing share."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.assays.base import AssayType
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort

# A usual reference gene is a hundredth to a thousandth of a library, so the 1 that is added before
# the log weighs about as much as it does beside counts per million, or less.
_PER_REFERENCE = 10_000


class Sequencing(AssayType):
    relative_scale = f"log2({_PER_REFERENCE:,} x ratio to the geometric mean of {{}} + 1)"
    sequenced = True
    signed = False

    def relative(self, values: Floats, reference: Floats) -> Floats:
        """The sample's total cancels in the ratio, so a file of the panel alone scores the same."""
        amounts = np.exp2(reference, dtype=float) - 1
        mean = np.exp(np.log(np.where(amounts > 0, amounts, np.nan)).mean(axis=0))
        return np.asarray(np.log2((np.exp2(values) - 1) * (_PER_REFERENCE / mean) + 1))


class Normalized(Sequencing):
    """Already scaled by each sample's depth."""

    min_mean = 1.0
    evident = True

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        return np.log2(values + 1)

    def resembles(self, evidence: Evidence) -> bool:
        return super().resembles(evidence) and not (evidence.whole and evidence.high > 0)
