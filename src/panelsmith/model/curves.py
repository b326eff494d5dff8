"""A score that adds up one curve for each marker: a points table."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.model.scorers import LinearScorer, Stored


class CurveScorer(Stored, frozen=True, tag="curves"):
    """``intercept + each marker's points + covariate_weights . covariates``.

    A marker earns ``points`` at its ``knots``, which are in raw units. Its curve is straight
    between knots and level beyond the outer ones. ``fill`` stands in for a missing value.
    ``weights`` only describe: each is the slope of a straight line that runs the curve's way and
    spreads the training samples, whose values have the spread ``sd``, as widely as the curve does.
    """

    fill: list[float]
    sd: list[float]
    weights: list[float]
    knots: list[list[float]]
    points: list[list[float]]
    covariate_weights: list[float]
    intercept: float

    def __post_init__(self) -> None:
        columns = (self.fill, self.sd, self.weights, self.knots, self.points)
        if len({len(column) for column in columns}) > 1:
            raise ValueError("fill, sd, weights, knots and points differ in length")
        if min(self.sd, default=1) <= 0:
            raise ValueError("an SD is not positive")
        for knots, points in zip(self.knots, self.points, strict=True):
            if not 0 < len(knots) == len(points) or (np.diff(knots) <= 0).any():
                raise ValueError("a curve's knots do not rise, or do not match its points")

    @property
    def shape(self) -> tuple[int, int]:
        """How many features and covariate terms it takes."""
        return len(self.knots), len(self.covariate_weights)

    def score(self, values: Floats, covariates: Floats) -> Floats:
        filled = np.where(np.isnan(values), np.array(self.fill)[:, None], values)
        total = covariates @ np.array(self.covariate_weights) + self.intercept
        for marker, knots, points in zip(filled, self.knots, self.points, strict=True):
            total = total + np.interp(marker, knots, points)
        return np.asarray(total)

    def importance(self) -> Floats:
        return np.abs(np.multiply(self.weights, self.sd))


Additive = LinearScorer | CurveScorer
"""The scorers that have a weight for each marker and for each covariate term."""
