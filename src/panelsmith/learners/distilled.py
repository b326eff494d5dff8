"""The default small panel for survival: a lasso fitted to the scores of steadier models.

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
from panelsmith.learners.families import Baseline
from panelsmith.learners.linear import LinearCandidates
from panelsmith.learners.paths import RidgePath, distil, fit_path, largest_penalty

_TEACHERS = ("the ridge score", "the lasso score")
_RIDGE = 1e-3  # a feature
_LASSO_SHARES = np.array([0.9, 0.7, 0.5, 0.35])
_LASSO_PANEL = 12
_MARGIN = 0.02
_WEIGHTS = (0.15, 0.4, 0.8)


@dataclass(frozen=True)
class Distilled:
    """With covariates (``adjusted``), the weight of the markers beside them is tuned too."""

    name: str
    screen: Screen
    max_panel: int | None
    adjusted: bool

    @property
    def settings(self) -> list[str]:
        weights = [f", at weight {weight:g}" for weight in _WEIGHTS] if self.adjusted else [""]
        return [f"fitted to {teacher}{weight}" for weight in weights for teacher in _TEACHERS]

    @property
    def handicaps(self) -> list[float]:
        """Inner folds with few events are noisy, so the less steady teacher must win clearly."""
        return [0.0, _MARGIN] * (len(self.settings) // 2)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        weights = np.array(_WEIGHTS if self.adjusted else [1.0])
        for b, design in enumerate(designs(train.x, kept)):
            baseline = train.baselines[b]
            scores = train.once(
                Distilled, design.features, b, partial(_teachers, design.z, baseline)
            )
            panels = np.array([distil(design.z, score, self.max_panel) for score in scores])
            markers = np.vstack([weight * panels for weight in weights])
            path = np.hstack([np.tile(baseline.coefficients, (len(markers), 1)), markers])
            yield LinearCandidates.of(train, design, baseline, path)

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


def _teachers(z: Floats, baseline: Baseline) -> list[Floats]:
    """The markers' part of each teacher's score, on the lasso's scale, which overfits less."""
    l1 = _LASSO_SHARES * largest_penalty(z, baseline.residual)
    ridge, lasso = (
        predictors[-1] - path[-1, : len(baseline.free)] @ baseline.free
        for path, predictors in (
            RidgePath(z, 1).fit(baseline, np.array([_RIDGE * max(len(z), 1)])),
            fit_path(z, baseline, l1, 0 * l1, _LASSO_PANEL),
        )
    )
    return [ridge * lasso.std() / (ridge.std() or 1.0), lasso]
