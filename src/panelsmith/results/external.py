"""What ``validate`` finds: a frozen model on an independent cohort."""

from dataclasses import dataclass, field
from typing import Literal

from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.adaptation import AdaptedScale
from panelsmith.results.classification import ClassResult, Confusion
from panelsmith.results.cohorts import CohortResult, MetaAnalysis
from panelsmith.results.common import Analysis, Subgroup
from panelsmith.results.comparators import Adjusted, RandomSignatures, Rival
from panelsmith.results.curves import Curve
from panelsmith.results.dilution import Dilution
from panelsmith.results.extras import CellComposition, ColumnAlone, Confounding, Gap, SampleSize
from panelsmith.results.images import CaseFindings, MarkFindings
from panelsmith.results.markers import Located
from panelsmith.results.origin import Origin
from panelsmith.results.regression import Agreement
from panelsmith.results.survival import (
    CalibrationPoint,
    Prognosis,
)
from panelsmith.results.utility import CalibrationBin, Consequences, SmoothCurve, Strategy


@dataclass(frozen=True, kw_only=True)
class Transfer(Located):
    """One marker in both cohorts, on the model's scale. What was not measured here is None.

    An effect is the marker's correlation with the outcome: with ``of_class`` against the rest, or
    with the Cox model's martingale residuals.
    """

    weight: float  # its share of the panel
    coverage: float  # the share of the scored samples that have it
    training_mean: float
    mean: float | None
    shift: float | None  # of the mean, in training SDs
    sd_ratio: float | None
    of_class: str | None
    training_effect: float
    effect: Estimate | None
    same_direction: bool | None
    contribution: Estimate | None = None  # of its part of the score, given the rest; heaviest 50
    rank: int | None = None  # among this cohort's features, after a rediscovery
    rediscovered: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A perfect model has a slope of 1 and an intercept of 0; None where there is no finite fit.

    The slope is that of the outcome on the predicted log-odds or log hazard ratio. The intercept
    is what the log-odds lack at a slope of 1, or the log of observed over expected events.
    """

    name: str  # the class or the endpoint
    slope: Estimate | None
    intercept: Estimate | None
    bins: list[CalibrationBin] = field(default_factory=list)  # of a class
    bands: list[CalibrationPoint] = field(default_factory=list)  # of survival at the horizon
    smooth: SmoothCurve | None = None


@dataclass(frozen=True, kw_only=True)
class TwoClassValidation:
    """A frozen two-class model's calls and curves."""

    positive: str
    negative: str
    threshold: float
    confusion: Confusion
    roc: Curve
    pr: Curve
    cohort: Consequences | None = None
    population: Consequences | None = None  # at the prevalence that the model was built for


@dataclass(frozen=True, kw_only=True)
class SeveralClassValidation:
    """A frozen model's calls among several classes."""

    classes: list[ClassResult]
    confusion: list[list[float]]  # observed by called


@dataclass(frozen=True, kw_only=True)
class Rediscovery:
    """A panel found afresh in the new cohort, beside the model's."""

    model: str | None  # None where cases were too few to tune, and the screen's top stands in
    features: list[str]
    n_candidates: int
    n_shared: int  # the model's markers among the candidates
    overlap: list[str]
    expected: float
    p: float  # hypergeometric, of an overlap at least as large
    median_rank: float | None  # of the shared markers


@dataclass(frozen=True, kw_only=True)
class SignatureUse:
    """How a table of features and weights was applied."""

    standardised_by: Literal["cohort", "table"]
    cut_off: float | None
    missing: list[str]  # the features that the cohort lacks; of several cohorts, that any lacks


@dataclass(frozen=True, kw_only=True)
class External(Analysis):
    """A frozen model's validation in new patients.

    ``metrics`` has the keys of the analysis that made the model, over the samples with a call.

    One of ``two_classes``, ``several_classes``, ``prognosis`` and ``agreement`` is set, unless the
    model is a ``signature``, which has no calibration, or there are several ``cohorts``. Their
    metrics are pooled, and ``by_cohort`` then has each one's whole validation.
    """

    kind: Literal["validation"] = "validation"
    outcome: str  # the label's column, or the endpoint
    metrics: Metrics
    gain: Estimate | None = None  # over the training cohort's model of the covariates alone
    adapted: list[AdaptedScale] = field(default_factory=list)  # scales learned without outcomes
    untouched: Metrics = field(default_factory=dict)  # of the model before it was adapted here
    covariates: list[str]
    harmonize: str | None
    model_simulated: bool
    grouped_by: list[str]
    n_trained_on: int  # samples left out because the model had seen their patients
    no_call: list[str]
    failed_calls: str | None = None  # how the cut-off or the calls failed, as a clause
    coverage: float  # the share of the panel, by weight, that the cohort measures
    panel: list[Transfer]
    calibration: list[Calibration] = field(default_factory=list)
    subgroups: list[Subgroup]
    two_classes: TwoClassValidation | None = None
    several_classes: SeveralClassValidation | None = None
    prognosis: Prognosis | None = None
    agreement: Agreement | None = None
    rediscovery: Rediscovery | None = None
    origin: Origin | None = None
    confounding: Confounding | None = None
    columns_alone: list[ColumnAlone] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)  # one for each column of sex or site
    sample_size: SampleSize | None = None
    cell_composition: CellComposition | None = None
    dilution: Dilution | None = None
    marks: MarkFindings | None = None
    cases: CaseFindings | None = None
    signature: SignatureUse | None = None
    cohorts: list[CohortResult] = field(default_factory=list)
    meta_analysis: MetaAnalysis | None = None
    by_cohort: "dict[str, External]" = field(default_factory=dict)
    random_signatures: RandomSignatures | None = None
    against: list[Rival] = field(default_factory=list)
    adjusted: Adjusted | None = None
    prevalence: float | None = None  # at which ``screening`` holds
    screening: list[Strategy] = field(default_factory=list)
