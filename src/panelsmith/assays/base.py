"""What every assay says about its numbers. The defaults are those of plain measurements."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats, Ints, spans
from panelsmith.assays.detection import Censoring, has_limits
from panelsmith.assays.duplicates import duplicate_pairs
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Assay, Cohort
from panelsmith.errors import InputError

LARGEST_LOG = 50
"""No instrument spans 50 doublings, and no PCR runs for more cycles."""


class AssayType:
    """One kind of measurement. Code outside this package reads these, and never tests ``name``.

    Attributes
    ----------
    name, aliases
        As ``--assay`` takes it; cohorts, models and results store the first.
    words
        A pattern for what a file's name, headers or description call it, in lower case.
    described, unit, scale
        In words: the values as measured, the unit of a difference in means, and what ``on_scale``
        makes of the values (None if it leaves them alone).
    relative_scale
        What ``relative`` makes of them, with a place for the reference genes; None if they are no
        amounts.
    min_mean, min_sd
        A feature is unusable if, in a training set and on the model's scale, its mean is not above
        the first or its SD is below the second.
    limited, past_limit
        Whether values often lie at a detection limit; and how far past the measured ones, on the
        model's scale, a value such as ``<LOD`` is put.
    signed
        Values may be below 0.
    evident
        A file that was read as this without doubt is nothing else, whatever a model expects.
    pcr
        Values are cycles or copies, of which no amplification is a result.
    cycles
        Values rise as the amount falls, so that what was not detected is above the limit.
    methylation
        Features are CpG sites, with a place in the genome and probes that may be masked.
    fractions
        Values are shares from 0 to 1 on the model's scale.
    sequenced
        Features are genes or regions whose reads were counted.
    by_totals
        Values are scaled by each sample's total, which must be kept when features are dropped.
    binary
        Values are calls, 0 or 1.
    omits_zeros
        A file lists only what was found, so a feature that it lacks is 0, and not missing.
    tabular
        Features are the columns of a sheet: each has its own unit, and may be a category or the
        outcome in another form.
    pictured
        Samples are images, and features are made from them later.
    """

    name: Assay
    aliases: tuple[str, ...] = ()
    words: str
    described: str
    unit = "value"
    scale: str | None = None
    relative_scale: str | None = None
    directions = ("lower", "higher")
    elsewhere = "wherever these features are measured in another way"

    min_mean: float | None = None
    min_sd = 0.0
    limited = False
    past_limit = 0.0

    signed = True
    evident = False
    pcr = False
    cycles = False
    methylation = False
    fractions = False
    sequenced = False
    by_totals = False
    binary = False
    omits_zeros = False
    tabular = False
    pictured = False

    @property
    def shared_unit(self) -> bool:
        """Whether all features are amounts in one unit, whose scale a laboratory may change."""
        return not (self.tabular or self.pictured or self.binary)

    @property
    def amounts(self) -> bool:
        """Whether the model's scale is the logarithm of an amount, and rises with it."""
        return self.shared_unit and not (self.pcr or self.methylation)

    @property
    def noun(self) -> str:
        """What messages call the values, such as ``beta values``."""
        return f"{self.name} values"

    def on_scale(self, cohort: Cohort) -> Cohort:
        """The cohort on the scale that models work on. Each sample is treated alone."""
        if self.scale is None:
            return cohort
        return replace(cohort, values=self.scaled(in_memory(cohort), cohort))

    def scaled(self, values: Floats, cohort: Cohort) -> Floats:
        """Put the ``values`` (features, samples) of a cohort's samples on the model's scale."""
        return values

    def library_sizes(self, cohort: Cohort) -> Floats | None:
        """Each sample's total over all of its features, if values are scaled by that."""
        return None

    def one_read(self, depth: float) -> float | None:
        """One read among so many on the model's scale, if features that rare are analysed."""
        return None

    def censored_features(self, cohort: Cohort) -> Ints:
        """Find the features that may have a value at a detection limit."""
        return np.flatnonzero(has_limits(cohort))

    def censoring(self, cohort: Cohort, features: Ints) -> Censoring:
        """Which cells of these features lie at a detection limit."""
        return Censoring.listed(cohort, features)

    def relative(self, values: Floats, reference: Floats) -> Floats:
        """Values on the model's scale, relative to each sample's ``reference`` genes."""
        return np.asarray(values - reference.mean(axis=0))

    def fault(self, evidence: Evidence) -> str | None:
        """Why these values cannot be of this assay, with the remedy."""
        if self.signed or evidence.low >= 0:
            return None
        cohort = evidence.cohort
        span = next(span for span in spans(cohort.values) if (cohort.values[span] < 0).any())
        values = cohort.values[span]
        row, column = np.argwhere(values < 0)[0]
        return (
            f"{evidence.name} has {values[row, column]:g} for "
            f"{cohort.features.index[span][row]!r} in sample {cohort.samples.index[column]!r}, but "
            f"{self.name} cannot be negative. Correct the file or, if these are logged or adjusted "
            "values, give --assay table or --assay log."
        )

    def resembles(self, evidence: Evidence) -> bool:
        """Whether values that were read as something else might be of this assay after all."""
        return self.fault(evidence) is None

    def duplicates(self, profile: Floats, values: Callable[[], Floats]) -> list[tuple[int, int]]:
        """Pairs of samples that are one specimen, from their ``profile`` or all their values."""
        return duplicate_pairs(profile)


def in_memory(cohort: Cohort) -> Floats:
    if not isinstance(cohort.values, np.ndarray):
        raise InputError(f"{cohort.assay} data is analysed in memory; give a larger --memory.")
    return cohort.values
