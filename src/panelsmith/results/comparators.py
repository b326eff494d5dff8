"""What a validated model is set beside: covariates, other models and random panels.

Scores are compared by how they rank patients: by the AUC, the C-index or, for an amount, the
correlation. A row whose ``cohort`` is None is pooled; with one cohort, it repeats that cohort's.
"""

from dataclasses import dataclass, field
from typing import Literal

from panelsmith.resampling.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class Addition:
    """What a score adds to other terms. Several classes are taken each against the rest.

    Attributes
    ----------
    ratio, p
        The hazard or odds ratio for one SD of the score in its cohort, adjusted for the other
        terms; for an amount, the difference in it. None where the fit has no finite one.
    without, gain
        The figure of the other terms alone, and the paired gain from the score. Both are
        cross-validated, since the terms are weighed in this cohort.
    """

    cohort: str | None
    of_class: str | None = None
    n: int
    ratio: Estimate | None
    p: float | None
    without: Estimate | None
    gain: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Adjusted:
    """The frozen score beside ``--covariates``. ``left_out`` says why a cohort has no row."""

    covariates: list[str]
    cohorts: list[Addition]
    pooled: list[Addition]
    left_out: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PairedScores:
    """The model and another on the ``n`` samples that both scored, and neither was trained on."""

    cohort: str | None
    n: int
    model: Estimate
    other: Estimate
    difference: Estimate  # the model less the other
    model_adds: list[Addition]  # to the other
    other_adds: list[Addition]  # to the model


@dataclass(frozen=True, kw_only=True)
class Rival:
    """One model, signature or sample column of ``--against``."""

    name: str
    cohorts: list[PairedScores]
    pooled: PairedScores
    left_out: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RandomSignatures:
    """The panel among ``n`` random ones of its ``size``, which hold none of its markers."""

    n: int
    size: int
    p: float  # the share of them that do as well
    learned: Literal["other cohorts", "cross-validation"]  # how they got their weights
    observed: float  # the figure of the panel's markers
    median: float
    scores: list[float]
