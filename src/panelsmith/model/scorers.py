"""Functions from a panel's raw values to a score."""

from typing import Protocol

import msgspec
import numpy as np

from panelsmith.arrays import Floats


class Scorer(Protocol):
    """Anything that turns a panel's values and the covariates into scores."""

    def score(self, values: Floats, covariates: Floats) -> Floats:
        """Score values (features, samples), NaN where missing, and covariates (samples, terms)."""

    def importance(self) -> Floats:
        """How much the score rests on each feature."""


class Stored(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """A part of the model file: plain data, whose types and shapes are checked on load."""


class LinearScorer(Stored, frozen=True, tag="linear"):
    """Scores ``intercept + weights . values + covariate_weights . covariates``, in raw units.

    ``fill`` stands in for a missing value; ``sd`` is each feature's spread in training.
    """

    fill: list[float]
    sd: list[float]
    weights: list[float]
    covariate_weights: list[float]
    intercept: float

    def __post_init__(self) -> None:
        if not len(self.fill) == len(self.sd) == len(self.weights):
            raise ValueError("fill, sd and weights differ in length")
        if min(self.sd, default=1) <= 0:
            raise ValueError("an SD is not positive")

    @property
    def shape(self) -> tuple[int, int]:
        """How many features and covariate terms it takes."""
        return len(self.weights), len(self.covariate_weights)

    def score(self, values: Floats, covariates: Floats) -> Floats:
        filled = np.where(np.isnan(values), np.array(self.fill)[:, None], values)
        return (
            np.array(self.weights) @ filled + covariates @ self.covariate_weights + self.intercept
        )

    def importance(self) -> Floats:
        return np.abs(np.multiply(self.weights, self.sd))


class DenseScorer(Stored, frozen=True, tag="dense"):
    """``intercept + weights . values`` for the thousands of features of an image.

    ``fill`` and ``sd`` are as in ``LinearScorer``.
    """

    fill: np.ndarray
    sd: np.ndarray
    weights: np.ndarray
    intercept: float

    def __post_init__(self) -> None:
        if self.weights.ndim != 1 or not self.fill.shape == self.sd.shape == self.weights.shape:
            raise ValueError("fill, sd and weights differ in length")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.weights), 0

    def filled(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.fill[:, None], values)

    def score(self, values: Floats, covariates: Floats) -> Floats:
        return np.asarray(self.weights @ self.filled(values).astype(float) + self.intercept)

    def importance(self) -> Floats:
        return np.asarray(np.abs(self.weights * self.sd))


class CurveScorer(Stored, frozen=True, tag="curves"):
    """Scores ``intercept + each marker's points + covariate_weights . covariates``.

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
