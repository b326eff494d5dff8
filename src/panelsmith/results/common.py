"""The parts that every kind of result shares. A number that cannot be had is None, never NaN."""

from dataclasses import dataclass, field
from typing import Any

from panelsmith.cohort import Source
from panelsmith.errors import Notice
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.bench import Bench
from panelsmith.results.cohorts import CohortResult, MetaAnalysis
from panelsmith.results.data import Data
from panelsmith.results.extras import (
    CellComposition,
    ColumnAlone,
    Confounding,
    DataTypeComparison,
    Gap,
    LearningPoint,
    Participants,
    SampleSize,
    Studies,
)
from panelsmith.results.images import CaseFindings, ImageFindings, MarkFindings
from panelsmith.results.markers import Landscape, Marker, PointsTable, ScanSummary
from panelsmith.results.plasma import BackgroundAccount, PcrRule, PlasmaProjection

FORMAT = 3
"""Each format only adds to the last, and each addition has a default."""
SIGNIFICANT = 0.05  # the permutation p at which a model counts as shown to work
LEAST_PERMUTATIONS = 19  # with fewer, p cannot reach that


@dataclass(frozen=True, kw_only=True)
class Run:
    """What it takes to repeat the analysis."""

    command: str
    options: dict[str, Any]
    seed: int
    versions: dict[str, str]
    inputs: list[Source]


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """What was really done, defaults resolved: the source of the methods paragraph."""

    models: list[str]
    methods: list[str] = field(default_factory=list)  # each model in its own words; since format 3
    chosen_model: str
    chosen_setting: str
    n_settings: int
    screen: str  # the ranking statistic, as words: "the ANOVA F statistic"
    top: int
    fdr: float | None
    min_delta: float | None
    background: bool
    max_missing: float
    min_sd: float
    harmonize: str | None  # a Method of model.harmonizer; counts and RPKM are logged before it
    batch: str | None  # the column whose batches it evens out
    min_mean: float | None  # of log2(CPM + 1) or log2(RPKM + 1), in training, for a gene to stay
    n_usable: int  # features that pass quality control on all samples
    max_panel: int | None
    covariates: list[str]  # that the markers are measured against
    predictors: list[str] = field(default_factory=list)  # covariates that are the whole model
    knots: dict[str, list[float]] = field(default_factory=dict)  # where covariates bend
    split: str  # "cv", "holdout" or "study"
    folds: int
    repeats: int
    n_test: int | None  # size of the holdout
    grouped_by: list[str]  # as words: "TCGA patient", "the column 'donor'", "duplicate profiles"
    within_studies: bool = False  # each study had its own intercept or baseline hazard
    study_scales: bool = False  # and was brought to the scale of the largest
    adapted: bool = False  # a study that was left out was adapted to, as in ``validate``
    studies_in_sets: bool = False  # many studies were left out in ``folds`` sets, and not singly
    chosen_on: str | None = None  # with "these", ``optimistic`` holds the listed features' figures


@dataclass(frozen=True)
class Permutation:
    """The first repeat's AUC or C against reruns of the whole procedure on shuffled outcomes.

    Covariates are shuffled together with the outcome, so with covariates the test asks whether
    the markers add to them, and the null sits near the covariates' own performance.
    """

    n: int
    p: float | None  # None, like null_mean, when the test is off
    null_mean: float | None
    observed: float
    null: list[float]
    planned: int | None = None  # more than ``n`` if the test ended early, as not significant

    @property
    def ended_early(self) -> bool:
        return self.n < (self.planned or 0)


def shown_to_work(
    test: Permutation, headline: Estimate, gain: Estimate | None, chance: float
) -> bool:
    """Tell whether a model beat chance or, if it has a ``gain``, its covariates alone.

    The permutation test decides. Where too few were run, the interval does.
    """
    if test.p is not None and test.n >= LEAST_PERMUTATIONS:
        return test.p <= SIGNIFICANT
    if gain:
        return gain.low > 0
    return headline.low > chance


@dataclass(frozen=True)
class FoldScore:
    """One outer fold's held-out AUC or C; None where the fold has no comparable pair."""

    repeat: int
    fold: int
    name: str | None  # of the study left out
    n: int
    score: float | None
    model: str
    setting: str
    panel_size: int


@dataclass(frozen=True)
class SizePoint:
    """Nested performance when the panel may hold at most ``size`` features."""

    size: int
    score: Estimate


@dataclass(frozen=True, kw_only=True)
class WithoutLimit:
    """The result of ``--model auto --max-panel 0``, nested on the same folds."""

    score: Estimate
    difference: Estimate  # paired: its AUC or C less the result's
    n_features: int  # in its model of all samples


@dataclass(frozen=True)
class PairedDifference:
    """The AUC or C of ``model`` less that of ``against``, on the same folds."""

    model: str
    against: str
    difference: Estimate


@dataclass(frozen=True)
class Subgroup:
    """Held-out metrics within one value of a column; those that it cannot support are absent."""

    column: str
    value: str
    n: int
    n_cases: int
    metrics: Metrics


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The keys of every ``results.json``."""

    format: int = FORMAT
    data: Data
    warnings: list[Notice]
    run: Run
    participants: Participants | None = None
    model_sha256: str | None = None  # of the model.json that was written, or that was validated


@dataclass(frozen=True)
class ModelScale:
    """What the shipped model does to values first; see ``Procedure`` and ``Data``."""

    harmonize: str | None
    n_levelled: int


@dataclass(frozen=True, kw_only=True)
class ModelDescription:
    """The model that ships. It was fitted to all samples, so nothing here is an estimate."""

    panel: list[Marker] = field(default_factory=list)  # heaviest first if linear; none for images
    covariate_coefficients: dict[str, float] = field(default_factory=dict)
    formula: str | None = None  # None for a model that is not linear, or has over 50 features
    points: list[PointsTable] = field(default_factory=list)  # in place of a formula, for curves
    model_scale: ModelScale | None = None  # None before format 3
    landscape: Landscape | None = None
    bench: Bench | None = None
    background: BackgroundAccount | None = None
    pcr_rule: PcrRule | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How the procedure did on held-out samples.

    Under ``--chosen-on these`` that procedure is a search, and the model is of the given list.
    """

    procedure: Procedure
    metrics: Metrics
    optimistic: Metrics  # had the markers been chosen on all samples
    gain: Estimate | None  # what the markers add to the covariates' AUC or C
    permutation: Permutation
    folds: list[FoldScore]
    comparison: dict[str, Estimate]  # each of several models alone, on the same folds
    paired_differences: list[PairedDifference] = field(default_factory=list)  # of ``comparison``
    size_curve: list[SizePoint]
    without_limit: WithoutLimit | None = None
    selection_frequency: dict[str, float] = field(default_factory=dict)  # among the outer folds
    subgroups: list[Subgroup]
    gaps: list[Gap] = field(default_factory=list)  # one for each column of sex or site
    confounding: Confounding | None = None
    columns_alone: list[ColumnAlone] = field(default_factory=list)
    cell_composition: CellComposition | None = None
    plasma_projection: PlasmaProjection | None = None
    fusion: list[DataTypeComparison] = field(default_factory=list)
    sample_size: SampleSize | None = None
    learning_curve: list[LearningPoint] = field(default_factory=list)
    scan: ScanSummary | None = None  # one test a feature on all samples, for context
    studies: Studies | None = None
    cohorts: list[CohortResult] = field(default_factory=list)  # the studies that were left out
    meta_analysis: MetaAnalysis | None = None  # of those
    images: ImageFindings | None = None
    marks: MarkFindings | None = None
    cases: CaseFindings | None = None


@dataclass(frozen=True, kw_only=True)
class PanelAnalysis(ModelDescription, Evaluation, Analysis):
    """An analysis that ends in a validated panel: both parts side by side, as they are stored."""

    @property
    def is_empty(self) -> bool:
        """Whether markers were sought and none was found."""
        return not (self.panel or self.images or self.procedure.predictors)

    @property
    def final_scale(self) -> ModelScale:
        """The shipped model's scale, which older formats took to be the procedure's."""
        return self.model_scale or ModelScale(self.procedure.harmonize, self.data.n_levelled)
