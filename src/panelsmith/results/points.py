"""The shipped model as a table that scores a patient by hand."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class MarkerPoints:
    """A marker earns ``points`` at ``values``: straight between them, and level beyond."""

    feature: str
    values: list[float]
    points: list[float]
    if_missing: float  # the value to use


@dataclass(frozen=True, kw_only=True)
class PointsTable:
    """``base``, plus each marker's points, plus each covariate term times its weight.

    The total is calibrated: log-odds, a log hazard ratio or, for the class ``name`` among
    several, the input of the softmax.
    """

    name: str | None
    base: float
    markers: list[MarkerPoints]
    covariates: dict[str, float]
