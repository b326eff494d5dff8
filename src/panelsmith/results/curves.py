"""The curves that results store."""

from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.resampling.estimate import Estimate


@dataclass(frozen=True)
class Curve:
    """Points of a line."""

    x: list[float]
    y: list[float]

    @classmethod
    def even(cls, y: Floats) -> "Curve":
        """Make a curve from heights at evenly spaced x from 0 to 1."""
        return cls(np.linspace(0, 1, len(y)).round(4).tolist(), y.round(4).tolist())

    @classmethod
    def roc(cls, sensitivity: Floats) -> "Curve":
        """Make an ROC curve from sensitivities at evenly spaced rates of false alarms."""
        even = cls.even(sensitivity)
        return cls([0.0, *even.x], [0.0, *even.y])


@dataclass(frozen=True, kw_only=True)
class RiskGroup:
    """The Kaplan-Meier curve of one held-out risk group, from time 0, with a 95% band.

    With competing events, ``survival`` is 1 less the Aalen-Johansen cumulative incidence of the
    event, and ``competing`` is that of the competing event at the same times.
    """

    name: str  # "low" and "high", unless more groups were asked for
    n: int
    n_events: int
    time: list[float]
    survival: list[float]
    low: list[float]
    high: list[float]
    censored: list[float]  # times
    at_risk: list[int]  # at each of Survival.ticks
    competing: list[float] | None = None
    predicted: float | None = None  # the mean risk by the horizon
    observed: Estimate | None = None  # None if nobody is followed so long
