"""What ``validate --dilution`` finds: how little of the target a frozen test detects."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.resampling.estimate import Estimate
from panelsmith.results.common import Analysis


@dataclass(frozen=True, kw_only=True)
class DilutionLevel:
    """The ``n`` replicates of one level that got a call; without any, there is no ``hit_rate``."""

    level: float
    n: int
    n_detected: int
    n_no_call: int
    hit_rate: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Dilution:
    """Levels are in the ``unit`` that the column's cells state, if any, and blanks have 0.

    Attributes
    ----------
    threshold, limit_of_blank
        The cut-off, and the blanks' 95th percentile: both are probabilities of ``positive``.
    limit_of_detection
        The level with a hit rate of 95% on the probit curve, if a rising one can be fitted.
    intercept, slope
        Of that curve, on log10 of the level.
    lowest_reliable
        The lowest level from which on every tested one had a hit rate of 95% or more.
    """

    column: str
    unit: str
    positive: str
    threshold: float
    levels: list[DilutionLevel]
    limit_of_blank: float | None
    limit_of_detection: Estimate | None
    intercept: float | None
    slope: float | None
    lowest_reliable: float | None


@dataclass(frozen=True, kw_only=True)
class DilutionSeries(Analysis):
    """A validation on a dilution series alone, without two classes to compare."""

    kind: Literal["dilution"] = "dilution"
    dilution: Dilution
