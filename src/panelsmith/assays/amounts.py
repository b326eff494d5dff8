"""Amounts that are not sequenced: intensities, logs, and the columns of a sheet."""

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.assays.base import LARGEST_LOG, AssayType, in_memory
from panelsmith.assays.detection import Censoring, has_limits
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort


class Intensity(AssayType):
    """Positive intensities and concentrations. They vary by factors, so they are logged.

    A zero is how mass spectrometry says that a protein lay below the detection limit.
    """

    name = "intensity"
    aliases = ("concentration",)
    words = r"intensit(y|ies)|concentrations?|lfq|i ?baq|mas ?[45]|gcos|[pnu]g ml"
    described = "intensities or concentrations"
    unit = "log2 value"
    scale = "log2(value)"
    relative_scale = "log2 of the ratio to the geometric mean of {}"
    limited = True
    past_limit = 1.0  # half the least that was measured, as is usual
    signed = False

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        """Take logs. A zero only needs to stay finite: levelling gives it its value."""
        least = values.min(where=values > 0, initial=np.finfo(np.float32).max)
        return np.asarray(np.log2(np.maximum(values, least / 2)))

    def censored_features(self, cohort: Cohort) -> Ints:
        return np.flatnonzero(has_limits(cohort) | (in_memory(cohort) == 0).any(axis=1))

    def censoring(self, cohort: Cohort, features: Ints) -> Censoring:
        listed = super().censoring(cohort, features)
        zero = cohort.values[features] == 0
        return Censoring(listed.below | zero, listed.above, listed.unstated | zero)


class Logged(AssayType):
    """Values that are on a log scale already: microarrays, Olink's NPX, log1p, log ratios."""

    name = "log"
    aliases = ("log2", "logged", "npx")
    words = r"log ?(2|10|1p|cpm|tpm|ratios?)?|logged|(gc|f)?rma|vs[tn]|rlog|voom|npx"
    described = "log-scale values"
    unit = "log value"
    relative_scale = "the difference from the mean of {}"
    limited = True

    def resembles(self, evidence: Evidence) -> bool:
        return evidence.high < LARGEST_LOG


class Tabulated(AssayType):
    """Columns of a sheet, each in its own unit, which are taken as they stand."""

    name = "table"
    described = "tabulated measurements"
    limited = True
    tabular = True
