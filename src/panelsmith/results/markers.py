"""Descriptions of single features. They use every sample, so they are no estimate of anything."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Marker:
    """One row of ``panel.tsv``."""

    feature: str
    coefficient: float | None  # per unit of the feature; None for a model without coefficients
    standardized_coefficient: float | None  # per standard deviation
    selection_frequency: float
    direction: str
