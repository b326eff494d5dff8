"""Performance cohort by cohort, and over all of them."""

from dataclasses import dataclass, field

from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.curves import Curve, RiskGroup

_TOO_NARROW = 0.5  # of the common-effect interval's width; alike cohorts give that in 2 to 6%


@dataclass(frozen=True, kw_only=True)
class CohortResult:
    """One cohort, in which patients were compared only with each other.

    A cohort without a ``score`` has a ``reason``. Its curves are those of its outcome: ``curves``
    has a ROC for each class, or observed against predicted amounts; survival has ``risk_groups``.
    """

    name: str
    n: int
    n_cases: int | None = None  # or events
    score: Estimate | None = None  # the headline metric
    weight: float | None = None  # its share of the meta-analysis
    reason: str | None = None
    metrics: Metrics = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    risk_groups: list[RiskGroup] = field(default_factory=list)
    ticks: list[float] = field(default_factory=list)
    time_unit: str | None = None
    horizon: float | None = None
    hazard_ratio: Estimate | None = None  # of the highest risk group against the lowest


@dataclass(frozen=True, kw_only=True)
class MetaAnalysis:
    """The headline over several cohorts: by REML, with Hartung and Knapp's 95% interval.

    Attributes
    ----------
    i2
        The share of the cohorts' scatter that chance does not explain, from 0 to 1.
    tau2, scale
        The variance of the cohorts' true figures, on the scale on which they were pooled.
    prediction_low, prediction_high
        Where the true figure of a next cohort will lie; from three cohorts.
    common
        The estimate if all had one true figure. It tests whether the model works in these cohorts.
    """

    metric: str
    n_cohorts: int
    value: float
    low: float
    high: float
    i2: float
    tau2: float
    scale: str
    prediction_low: float | None
    prediction_high: float | None
    common: Estimate

    @property
    def too_narrow(self) -> bool:
        """Whether the cohorts agree so closely, by luck, that the interval cannot be believed."""
        return self.high - self.low < _TOO_NARROW * (self.common.high - self.common.low)

    @property
    def estimate(self) -> Estimate:
        """The figure to report. An interval that is ``too_narrow`` is widened to ``common``."""
        if self.too_narrow:
            return Estimate(
                self.value, min(self.low, self.common.low), max(self.high, self.common.high)
            )
        return Estimate(self.value, self.low, self.high)
