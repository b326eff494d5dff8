"""What a two-class model's held-out calls would do to patients."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.resampling.estimate import Estimate

PEOPLE = 100_000  # in the hypothetical screening table


@dataclass(frozen=True)
class CalibrationBin:
    """Samples with like probabilities: the mean of those, and the share that were positive."""

    predicted: float
    observed: Estimate
    n: float  # averaged over repeats


@dataclass(frozen=True, kw_only=True)
class SmoothCurve:
    """What was observed at each prediction, by a spline, with its pointwise 95% band."""

    predicted: list[float]
    observed: list[float]
    low: list[float]
    high: list[float]


@dataclass(frozen=True, kw_only=True)
class Consequences:
    """Calling positive at each threshold, where ``prevalence`` of the people are positive.

    All are for one person. ``cost`` counts false alarms, and a missed case as ``Utility.miss_cost``
    of them; net benefit counts cases found, less false alarms at the threshold's odds.
    """

    prevalence: float
    threshold: float  # the shipped model's, on this population's probability scale
    thresholds: list[float]
    cost: list[float]
    net_benefit: list[float]
    net_benefit_all: list[float]
    net_benefit_clinical: list[float] | None = None  # of the covariates alone


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """Who gets a biopsy among ``PEOPLE``, and what it finds.

    A ``filter`` is the comparator ``name``, then the panel on those whom it calls positive. A
    predictive value is None where nobody gets that call.
    """

    kind: Literal["panel", "comparator", "filter", "everyone"]
    name: str | None
    sensitivity: float
    specificity: float
    found: float
    missed: float
    false_alarms: float
    biopsies: float
    ppv: Estimate | None
    npv: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Utility:
    """What the calls would mean in the clinic.

    ``population`` and ``screening`` need a prevalence, and are hypothetical.
    """

    calibration: list[CalibrationBin]
    smooth_calibration: SmoothCurve | None = None
    miss_cost: float
    cohort: Consequences
    population: Consequences | None
    screening: list[Strategy]
