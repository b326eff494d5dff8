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
        weights, covariate_weights, intercepts = in_own_units(design, null_model, path)
        used = np.flatnonzero(weights.any(axis=0))
        features = design.features[used]
        fill = train.x.medians(features)
        return cls(
            features, fill, design.sds[used], weights[:, used], covariate_weights, intercepts
        )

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


def in_own_units(
    design: DesignMatrix, null_model: NullModel, path: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return each setting's weights of features and of covariates, and its intercept."""
    n_covariates = len(null_model.means)
    unpenalized, slopes = np.hsplit(null_model.scale * path, [len(null_model.unpenalized)])
    used = np.flatnonzero(slopes.any(axis=0))
    weights = np.zeros(slopes.shape)
    weights[:, used] = slopes[:, used] / design.sds[used]
    covariate_weights = unpenalized[:, :n_covariates] / null_model.sds
    if len(null_model.unpenalized) > n_covariates:
        intercepts = unpenalized[:, n_covariates].copy()
    else:  # A model without an intercept may put its zero anywhere: at the training median.
        predictors = unpenalized @ null_model.unpenalized + slopes[:, used] @ design.z[used]
        intercepts = -np.median(predictors, axis=1)
    intercepts -= weights[:, used] @ design.means[used] + covariate_weights @ null_model.means
    return weights, covariate_weights, intercepts
