"""Linear fits on standardised features, as candidates and as a scorer of raw values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import DesignMatrix, Frozen, Train
from panelsmith.learners.families import NullModel
from panelsmith.learners.matrix import Matrix
from panelsmith.model.scorers import LinearScorer


@dataclass(frozen=True, eq=False)
class LinearCandidates:
    """Linear models: one row of weights, in the features' own units, for each setting.

    ``converged`` counts the settings that did, where the later ones may fail to.
    """

    features: Ints
    fill: Floats
    sds: Floats
    weights: Floats
    covariate_weights: Floats
    intercepts: Floats
    converged: int | None = None

    @classmethod
    def of(cls, train: Train, design: DesignMatrix, null_model: NullModel, path: Floats) -> Self:
        """Convert standardised coefficients (settings, unpenalised + features) to raw units."""
        n_covariates = len(null_model.means)
        unpenalized, slopes = np.hsplit(null_model.scale * path, [len(null_model.unpenalized)])
        used = np.flatnonzero(slopes.any(axis=0))
        sds = design.sds[used]
        weights = slopes[:, used] / sds
        covariate_weights = unpenalized[:, :n_covariates] / null_model.sds
        if len(null_model.unpenalized) > n_covariates:
            intercepts = unpenalized[:, n_covariates].copy()
        else:  # A model without an intercept may put its zero anywhere: at the training median.
            predictors = unpenalized @ null_model.unpenalized + slopes[:, used] @ design.z[used]
            intercepts = -np.median(predictors, axis=1)
        intercepts -= weights @ design.means[used] + covariate_weights @ null_model.means
        features = design.features[used]
        return cls(features, train.x.medians(features), sds, weights, covariate_weights, intercepts)

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        values = x.raw(self.features)
        markers = self.weights @ np.where(np.isnan(values), self.fill[:, None], values)
        return markers + self.covariate_weights @ covariates.T + self.intercepts[:, None]

    def freeze(self, setting: int) -> Frozen:
        used = np.flatnonzero(self.weights[setting])
        used = used[np.argsort(-np.abs(self.weights[setting] * self.sds)[used], stable=True)]
        scorer = LinearScorer(
            fill=self.fill[used].tolist(),
            sd=self.sds[used].tolist(),
            weights=self.weights[setting, used].tolist(),
            covariate_weights=self.covariate_weights[setting].tolist(),
            intercept=float(self.intercepts[setting]),
        )
        return Frozen(self.features[used], scorer)
