"""What ``survival`` finds."""

from dataclasses import dataclass, field
from typing import Literal

from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.common import Analysis, Curve, PanelAnalysis
from panelsmith.results.data import Data
from panelsmith.results.scan import ScanSummary

YEAR = {"days": 365.25, "months": 12.0, "years": 1.0}


@dataclass(frozen=True, kw_only=True)
class RiskGroup:
    """The Kaplan-Meier curve of one held-out risk group, from time 0, with a 95% band."""

    name: str  # "low" or "high"
    n: int
    n_events: int
    time: list[float]
    survival: list[float]
    low: list[float]
    high: list[float]
    censored: list[float]  # times
    at_risk: list[int]  # at each of Survival.ticks


@dataclass(frozen=True)
class LogRank:
    """High against low held-out risk. Only a permuted p is valid; the interval is descriptive."""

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
class Survival(PanelAnalysis):
    """A prognostic signature.

    ``metrics["c_index"]`` is of the panel alone; with covariates, ``c_index_clinical`` is of those
    and ``c_index_combined`` of the whole model. All else describes the whole model, also
    ``c_index_uno`` and ``auc`` (at the horizon). Risk groups, the forest plot, calibration and the
    permutation tests use the first repeat. Risk above 0, the training median, is high.
    """

    kind: Literal["survival"] = "survival"
    endpoint: str
    stratum: str | None
    time_unit: str | None  # "days", "months" or "years", where the sheet tells
    horizon: float
    ticks: list[float]
    risk_groups: list[RiskGroup]
    log_rank: LogRank
    forest: list[CoxTerm]  # the held-out panel score, per SD, beside the covariates
    time_roc: list[TimeRoc]  # the horizon is among them, where it is estimable
    status_roc: Curve | None  # event status whatever the time, averaged over folds
    calibration: list[CalibrationPoint]
    subsets: SubsetSearch | None
    scan: ScanSummary | None  # one Cox model a feature, on all samples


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
    p: float | None = None
    log_rank_p: float | None = None
    features: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Overview(Analysis):
    """Several survival analyses side by side."""

    kind: Literal["overview"] = "overview"
    by: str | None
    analyses: list[Entry]
