"""What a model of cycles or copies adds: a control of each sample, and a value for no signal."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import Notice
from panelsmith.model.scorers import Stored

_LOWEST_USUAL = 0.01  # the quantile of training's input of which a new sample must have half
# A training sample is left out only if its input is this far below the median, in both measures.
_FAR_DOUBLINGS = 4.0
_FAR_SDS = 5.0
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Control:
    """The ``genes`` that show a sample's input. ``limit`` is their last valid Ct, or least copies.

    Several genes count by their mean Ct, or their geometric mean.
    """

    genes: list[str]
    limit: float

    def __post_init__(self) -> None:
        if not self.genes or self.limit <= 0:
            raise ValueError("the control names no gene, or has no limit")

    @classmethod
    def learn(cls, cohort: Cohort, genes: list[str], rows: Ints | slice = slice(None)) -> Self:
        """Set the limit at half the input of the poorest of these samples, but for a few."""
        inputs = input_of(cohort, genes)[rows]
        least = np.quantile(inputs[~far_too_low(inputs)], _LOWEST_USUAL) - 1
        return cls(genes, float(f"{assays.pcr_of(cohort).measured(float(least)):.3g}"))

    def is_too_low(self, cohort: Cohort) -> Bools:
        """Mark the samples whose control amplified, but past the limit."""
        limit = assays.pcr_of(cohort).doublings(np.array(self.limit, np.float32))
        return np.asarray(input_of(cohort, self.genes) < limit)


def input_of(cohort: Cohort, genes: list[str]) -> Floats:
    """Give each sample's amount of the ``genes`` in doublings; NaN if one of them failed."""
    assay = assays.pcr_of(cohort)
    at = find_features(cohort.features.index, genes)
    amounts = np.where(assay.negatives(cohort, at), np.nan, assay.doublings(cohort.values[at]))
    return np.asarray(amounts.mean(axis=0))


def far_too_low(inputs: Floats) -> Bools:
    """Mark the ``inputs`` that failed, or that lie far below the others."""
    measured = inputs[~np.isnan(inputs)]
    if not len(measured):
        return np.ones(len(inputs), bool)
    median = np.median(measured)
    sd = _MAD_TO_SD * np.median(np.abs(measured - median))
    return np.asarray(~(inputs >= median - max(_FAR_DOUBLINGS, _FAR_SDS * sd)))


class Unamplified(Stored, frozen=True, tag="unamplified"):
    """The step that gives each of ``features`` one of ``values`` wherever it did not amplify.

    No sample gets a later value than that. A Ct from ``last`` on counts as no amplification, where
    a plate of training was run for only so many cycles.
    """

    features: list[str]
    values: list[float]
    last: list[float | None]

    def __post_init__(self) -> None:
        if not len(self.features) == len(self.values) == len(self.last):
            raise ValueError("the values for no amplification do not match the features")

    def inputs(self, wanted: list[str]) -> list[str]:
        if wanted != self.features:
            raise ValueError("the values for no amplification do not match the features")
        return wanted

    def apply(
        self, values: Floats, wanted: list[str], cohort: Cohort
    ) -> tuple[Floats, list[Notice]]:
        # A feature that the cohort lacks is NaN, and stays so whatever row stands in for it.
        at = find_features(cohort.features.index, wanted).clip(min=0)
        negative = assays.of(cohort).censoring(cohort, at).above
        negative |= cohort.values[at] >= np.array(self.last, float)[:, None]
        return no_later(values, negative, np.array(self.values)), []


def no_later(values: Floats, negative: Bools, of_negatives: Floats) -> Floats:
    """Give the ``negative`` cells their feature's value, which no other may pass. NaN stays NaN."""
    return np.minimum(np.where(negative, values + np.inf, values), of_negatives[:, None])
