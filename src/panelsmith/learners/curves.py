"""Fits that give each marker a curve, as candidates and as a scorer of raw values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.knots import interpolate
from panelsmith.learners.base import Frozen
from panelsmith.learners.families import NullModel
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.normal_scores import N_KNOTS, NormalScores
from panelsmith.model.scorers import CurveScorer

_WEIGHTS = (0.15, 0.4, 1.0)  # of the markers beside covariates, to choose from


@dataclass(frozen=True, eq=False)
class Curves:
    """A fitted model: each marker's ``points`` at its ``knots``, both (features, knots).

    ``unpenalized`` are the coefficients of the null model's terms.
    """

    features: Ints
    knots: Floats
    points: Floats
    unpenalized: Floats

    @classmethod
    def straight(cls, scores: NormalScores, weights: Floats, unpenalized: Floats) -> Self:
        """Make a model that is linear in the normal scores."""
        return cls(scores.features, scores.knots, weights[:, None] * scores.heights, unpenalized)

    def total(self, x: Matrix) -> Floats:
        """Return the markers' part of each row's score."""
        return np.asarray(self.points_of(x.raw(self.features)).sum(axis=0, dtype=float))

    def points_of(self, values: Floats) -> Floats:
        """Return the points (features, rows) that raw values earn."""
        return interpolate(values, self.knots, self.points.astype(np.float32))

    def shrunk(self, weight: float, null_model: NullModel) -> "Curves":
        """Return the model that lies this share of the way from the null model to this one."""
        if weight == 1:
            return self
        unpenalized = null_model.coefficients + weight * (
            self.unpenalized - null_model.coefficients
        )
        return replace(self.times(weight), unpenalized=unpenalized)

    def times(self, factor: float) -> "Curves":
        """Return the model with the markers' points multiplied."""
        return self if factor == 1 else replace(self, points=factor * self.points)


def marker_weights(adjusted: bool) -> dict[str, float]:
    """Return the settings for the markers' weight beside covariates, each under its words.

    Markers look better in training than they are. Alone that only stretches the score, but beside
    covariates it would drown them, so there it is tuned.
    """
    if not adjusted:
        return {"": 1.0}
    return {f", at weight {weight:g}": weight for weight in _WEIGHTS}


@dataclass(frozen=True, eq=False)
class CurveCandidates:
    """One model for each setting. Only ``freeze`` needs ``x``, the training rows."""

    x: Matrix | None
    models: list[Curves]
    covariate_weights: Floats
    intercepts: Floats

    @classmethod
    def of(cls, x: Matrix, null_model: NullModel, models: list[Curves]) -> Self:
        """Convert the models' standardised covariates and unitless scores to raw units."""
        n_covariates = len(null_model.means)
        unpenalized = null_model.scale * np.array([model.unpenalized for model in models])
        models = [model.times(null_model.scale) for model in models]
        covariate_weights = unpenalized[:, :n_covariates] / null_model.sds
        if len(null_model.unpenalized) > n_covariates:
            intercepts = unpenalized[:, n_covariates]
        else:  # A model without an intercept may put its zero anywhere: at the training median.
            rows = replace(x)  # a window of its own, so that what is remembered of it goes too
            predictors = unpenalized @ null_model.unpenalized + [
                model.total(rows) for model in models
            ]
            predictors.sort()  # many times quicker than np.median is on a few hundred rows
            intercepts = -(predictors[:, (x.n_rows - 1) // 2] + predictors[:, x.n_rows // 2]) / 2
        return cls(x, models, covariate_weights, intercepts - covariate_weights @ null_model.means)

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        markers = np.array([model.total(x) for model in self.models])
        return np.asarray(
            markers + self.covariate_weights @ covariates.T + self.intercepts[:, None]
        )

    def freeze(self, setting: int) -> Frozen:
        assert self.x is not None
        model = self.models[setting]
        z, _, sds = self.x.standardized(model.features)
        points = model.points_of(self.x.raw(model.features))
        spreads = points.std(axis=1, dtype=float)
        signs = np.where((z * points).sum(axis=1) < 0, -1, 1)
        used = np.argsort(-spreads, stable=True)[: np.count_nonzero(spreads)]
        distinct = np.diff(model.knots, axis=1, prepend=-np.inf) > 0
        scorer = CurveScorer(
            fill=model.knots[used, N_KNOTS // 2].tolist(),
            sd=sds[used].tolist(),
            weights=((signs * spreads)[used] / sds[used]).tolist(),
            knots=[model.knots[j, distinct[j]].tolist() for j in used],
            points=[model.points[j, distinct[j]].tolist() for j in used],
            covariate_weights=self.covariate_weights[setting].tolist(),
            intercept=float(self.intercepts[setting]),
        )
        return Frozen(model.features[used], scorer)
