"""Functions from a panel's raw values to a score."""

from typing import Protocol

import msgspec
import numpy as np

from panelsmith.arrays import Floats


class Scorer(Protocol):
    def score(self, values: Floats, covariates: Floats) -> Floats:
        """From values (features, samples), NaN where missing, and covariates (samples, terms)."""

    def importance(self) -> Floats:
        """How much the score rests on each feature."""


class Stored(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """A part of the model file: plain data, whose types and shapes are checked on load."""


class LinearScorer(Stored, frozen=True, tag="linear"):
    """``intercept + weights . values + covariate_weights . covariates``, in raw units.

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
