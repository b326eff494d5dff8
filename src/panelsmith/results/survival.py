"""What ``survival`` finds."""

from dataclasses import dataclass, field
from typing import Literal

from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.curves import Curve, RiskGroup
from panelsmith.results.data import Data
from panelsmith.results.utility import SmoothCurve

YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}


@dataclass(frozen=True)
class LogRank:
    """The risk groups compared; the hazard ratio is of the highest against the lowest.

    Of held-out groups only a permuted p is valid, and the interval is descriptive. That p compares
    the patients above and below the training median, however many groups there are.
    """

    statistic: float
    p: float | None
    hazard_ratio: Estimate | None


@dataclass(frozen=True)
class CoxTerm:
    """One row of a multivariable Cox model, with the p of its proportional-hazards check."""

    term: str
    hazard_ratio: Estimate | None  # None where the term separates or is redundant
    p: float | None
    proportional_hazards_p: float | None


@dataclass(frozen=True)
class TimeRoc:
    """Held-out ROC for an event by ``time``, weighted for censoring and averaged over folds."""

    time: float
    auc: float
    curve: Curve


@dataclass(frozen=True)
class CalibrationPoint:
    """Predicted against Kaplan-Meier survival at the horizon, for one band of held-out risk."""

    n: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True, kw_only=True)
class AtHorizon:
    """Predicted risks of the event by the horizon, beside what happened.

    Net benefit is for one patient, and None where nobody above the threshold is followed so long.
    """

    observed: Estimate  # by Kaplan-Meier, or with competing events by Aalen-Johansen
    expected: float  # the mean prediction
    observed_to_expected: Estimate | None
    null_brier: float  # of predicting the observed risk for everybody
    smooth_calibration: SmoothCurve | None
    thresholds: list[float]
    net_benefit: list[float | None]
    net_benefit_all: list[float]
    net_benefit_clinical: list[float | None] | None  # of the covariates alone


@dataclass(frozen=True, kw_only=True)
class Recording:
    """What the follow-up holds beyond a time and an event, and how its patients are grouped."""

    competing: str | None = None  # the status that names the competing event
    n_competing: int = 0
    n_late: int = 0  # samples that entered after time 0
    cause_specific: bool = False  # with both, hazards take a competing event for censoring
    cut_offs: list[float] = field(default_factory=list)  # risks by the horizon; none: the median


@dataclass(frozen=True, kw_only=True)
class Combination:
    """One of the subset search's best, scored on the samples that chose it: optimistic."""

    features: list[str]
    genes: list[str]
    c_index: float
    auc: float
    sensitivity: float
    specificity: float
    accuracy: float
    independence_p: float | None  # of its score in a Cox model with the covariates


@dataclass(frozen=True, kw_only=True)
class SubsetSearch:
    """The subset search on all samples."""

    method: str  # "exhaustive" or "beam"
    rank_by: str  # "c-index" or "auc"
    n_tried: int
    stability: dict[str, float]  # share of the ten lasso fits that chose each feature
    best: list[Combination]
    roc: Curve | None  # of the best, averaged over the search's folds


@dataclass(frozen=True, kw_only=True)
class Prognosis:
    """Risk groups and curves over time, held out or in a new cohort, in the model's unit."""

    time_unit: str | None  # a key of YEAR, where the sheet tells
    horizon: float
    ticks: list[float]
    risk_groups: list[RiskGroup]
    log_rank: LogRank
    time_roc: list[TimeRoc]  # the horizon is among them, where it is estimable
    at_horizon: AtHorizon | None = None
    recording: Recording = field(default_factory=Recording)


@dataclass(frozen=True, kw_only=True)
class Survival(Prognosis, PanelAnalysis):
    """A prognostic signature.

    ``metrics["c_index"]`` is of the panel alone; with covariates, ``c_index_clinical`` is of those
    and ``c_index_combined`` of the whole model. All else describes the whole model, also
    ``c_index_uno`` and ``auc`` (at the horizon). Risk groups, the forest plot, calibration and the
    permutation tests use the first repeat, as do ``at_horizon`` and ``calibration_slope``.
    """

    kind: Literal["survival"] = "survival"
    endpoint: str
    stratum: str | None
    forest: list[CoxTerm]  # the held-out panel score, per SD, beside the covariates
    status_roc: Curve | None  # event status whatever the time, averaged over folds
    calibration: list[CalibrationPoint]
    subsets: SubsetSearch | None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One endpoint in one stratum. If it is not estimable, it has a ``reason``, not a folder."""

    endpoint: str
    stratum: str | None
    data: Data
    folder: str | None = None
    reason: str | None = None
    metrics: Metrics = field(default_factory=dict)
    optimistic: Metrics = field(default_factory=dict)
    gain: Estimate | None = None
    p: float | None = None
    log_rank_p: float | None = None
    features: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Overview(Analysis):
    """Several survival analyses side by side."""

    kind: Literal["overview"] = "overview"
    by: str | None
    analyses: list[Entry]
