"""A score that counts which of two markers is higher within the sample."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.model.scorers import Stored


def votes(higher: Floats, lower: Floats) -> Floats:
    """Give 1 where ``higher`` is the higher value, 0 where it is not, a half for a tie, or NaN."""
    return np.asarray((np.sign(higher - lower) + 1) / 2)


class PairScorer(Stored, frozen=True, tag="pairs"):
    """Scores ``intercept + weight * count + covariate_weights . covariates``.

    The count is of the pairs whose marker at the place ``higher`` is above that at ``lower``.
    ``fill`` is what a pair counts if one of its markers is missing: its mean in training.
    """

    higher: list[int]
    lower: list[int]
    fill: list[float]
    weight: float
    covariate_weights: list[float]
    intercept: float

    def __post_init__(self) -> None:
        if not len(self.higher) == len(self.lower) == len(self.fill):
            raise ValueError("higher, lower and fill differ in length")
        if {*self.higher, *self.lower} != set(range(self.shape[0])):
            raise ValueError("the pairs' markers are not the panel")

    @property
    def shape(self) -> tuple[int, int]:
        """How many features and covariate terms it takes."""
        return len({*self.higher, *self.lower}), len(self.covariate_weights)

    def count(self, values: Floats) -> Floats:
        """Count each sample's pairs that are in order."""
        found = votes(values[self.higher], values[self.lower])
        return np.asarray(np.where(np.isnan(found), np.array(self.fill)[:, None], found).sum(0))

    def score(self, values: Floats, covariates: Floats) -> Floats:
        of_covariates = covariates @ np.array(self.covariate_weights)
        return np.asarray(self.weight * self.count(values) + of_covariates + self.intercept)

    def importance(self) -> Floats:
        return np.bincount(np.array([*self.higher, *self.lower], int)).astype(float)


def counts_pairs(scorer: object) -> bool:
    """Tell whether a scorer, or those of its classes, compare values as they were measured."""
    return all(isinstance(each, PairScorer) for each in getattr(scorer, "scorers", [scorer]))
