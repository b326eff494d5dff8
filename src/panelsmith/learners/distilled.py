"""A small panel for survival: a lasso fitted to the scores of steadier models.

Few events say little about any one feature. A ridge score over many features is steady where the
signal is diffuse, and a lasso score is sharp where a few features carry it. The settings are a
panel fitted to each.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.learners.base import Candidates, MethodContext, Screen, Shortlist, Train, designs
from panelsmith.learners.families import NullModel
from panelsmith.learners.linear import LinearCandidates
from panelsmith.learners.paths import LASSO_SHARES, PenaltyPath, RidgePath, distil, lasso_path

_SOURCE_SCORES = ("the ridge score", "the lasso score")
_RIDGE = 1e-3  # the ridge score's penalty, per feature
_LASSO_SHARES = LASSO_SHARES[:4]  # the lasso score stops early, at 35% of the largest penalty
_LASSO_PANEL = 12  # and at the size of the largest published signature
_MARGIN = 0.02  # of inner C, by which the lasso score must beat the ridge score
_WEIGHTS = (0.15, 0.4, 0.8)  # of the markers beside covariates, to choose from


@dataclass(frozen=True)
class Distilled:
    """A lasso panel that reproduces a ridge or a lasso score.

    With covariates (``adjusted``), the weight of the markers beside them is tuned too.
    """

    name: str
    screen: Screen
    max_panel: int | None
    adjusted: bool

    @property
    def settings(self) -> list[str]:
        weights = [f", at weight {weight:g}" for weight in _WEIGHTS] if self.adjusted else [""]
        return [f"fitted to {source}{weight}" for weight in weights for source in _SOURCE_SCORES]

    @property
    def handicaps(self) -> list[float]:
        """What each setting must win by: inner folds are noisy, and the lasso less steady."""
        return [0.0, _MARGIN] * (len(self.settings) // 2)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        weights = np.array(_WEIGHTS if self.adjusted else [1.0])
        for b, design in enumerate(designs(train.x, kept)):
            null_model = train.null_models[b]
            work = partial(_source_scores, design.z, null_model)
            scores = train.once(Distilled, design.features, b, work)
            panels = np.array([distil(design.z, score, self.max_panel) for score in scores])
            markers = np.vstack([weight * panels for weight in weights])
            path = np.hstack([np.tile(null_model.coefficients, (len(markers), 1)), markers])
            yield LinearCandidates.of(train, design, null_model, path)

    def method(self, context: MethodContext) -> str:
        size = f" of at most {self.max_panel} features" if self.max_panel else ""
        text = (
            f"We fitted {context.penalised('a ridge and under a lasso penalty')}, then a lasso "
            f"panel{size} to the ridge score or, where it did clearly better, the lasso score"
        )
        if self.adjusted:
            text += ", and added it to the covariates-only model at a tuned weight"
        return f"{text}."

    def cost(self, n_rows: int, n_features: int) -> float:
        return RidgePath.cost(n_rows, n_features, 1) + 6e-4 + 6e-9 * n_rows * n_features


def _source_scores(z: Floats, null_model: NullModel) -> list[Floats]:
    """Return the ridge and the lasso score, both on the lasso's scale, which overfits less."""

    def markers_part(path: PenaltyPath) -> Floats:
        unpenalized = path.coefficients[-1, : len(null_model.unpenalized)]
        return np.asarray(path.predictors[-1] - unpenalized @ null_model.unpenalized)

    l2 = np.array([_RIDGE * max(len(z), 1)])
    ridge = markers_part(RidgePath(z, 1).fit(null_model, l2))
    lasso = markers_part(lasso_path(z, null_model, _LASSO_SHARES, _LASSO_PANEL))
    return [ridge * lasso.std() / (ridge.std() or 1.0), lasso]
