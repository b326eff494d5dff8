"""The default model where the panel has no limit: a long panel, ridge on everything, or both."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.learners.auto import Auto, ranking_depth
from panelsmith.learners.base import Candidates, MethodContext, Screen, Shortlist, Train
from panelsmith.learners.curves import CurveCandidates, Curves, marker_weights
from panelsmith.learners.families import NullModel
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.normal_scores import NormalScale, NormalScores, Shortlists
from panelsmith.learners.panels import fit_panels
from panelsmith.learners.ridge import least_squares_ridge

_RIDGE = 3e-3  # the penalty per feature, against a variance of 1

# The ridge score's share of the model, and what that setting must win the inner folds by.
# Those are noisy, so the average is kept unless one end is clearly better.
_BLENDS = {
    "a long panel of normal scores": (0.0, 0.005),
    "the average of a long panel and ridge on all features": (0.5, 0.0),
    "ridge on all features": (1.0, 0.0),
}


@dataclass(frozen=True)
class Unlimited:
    """Blends of a long panel, filled without a gate, and ridge; ``adjusted`` is as in ``Auto``."""

    name: str
    screen: Screen
    adjusted: bool = False

    @property
    def settings(self) -> list[str]:
        return [blend + words for words in marker_weights(self.adjusted) for blend in _BLENDS]

    @property
    def handicaps(self) -> list[float]:
        return [margin for _ in marker_weights(self.adjusted) for _, margin in _BLENDS.values()]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        weights = marker_weights(self.adjusted).values()
        outcomes = zip(self._long_panels(train, kept), train.null_models, strict=True)
        for scores, sharing in groupby(outcomes, lambda each: each[0][1]):
            fitted = [(panel, null_model) for (panel, _), null_model in sharing]
            residuals = np.array([null_model.residual for _, null_model in fitted])
            every = least_squares_ridge(scores.z, residuals, _RIDGE)
            scale = NormalScale(scores.features, scores.knots, scores.heights)
            spreads = (every @ scores.z).std(axis=1)
            for (panel, null_model), slopes, spread in zip(fitted, every, spreads, strict=True):
                slopes = slopes * (panel.total(train.x).std() or 1.0) / (spread or 1.0)
                shares = (share for share, _ in _BLENDS.values())
                blends = [_blend(panel, scale, slopes, null_model, share) for share in shares]
                models = [
                    blend.shrunk(weight, null_model) for weight in weights for blend in blends
                ]
                yield CurveCandidates.of(train.x, null_model, models)

    def _long_panels(self, train: Train, kept: Shortlist) -> Iterator[tuple[Curves, NormalScores]]:
        """Fit each outcome's long panel, and give it with the scores of its whole shortlist."""
        long = Auto(self.name, self.screen, ranking_depth(train.outputs), filled=True)
        for shortlists in Shortlists.in_runs(train, kept):
            rankings = long.rank(shortlists, gates={})
            null_models = train.null_models[shortlists.outcomes]
            panels = fit_panels(rankings, null_models, [one.n_sufficient for one in rankings])
            yield from zip(panels, shortlists, strict=True)

    def method(self, context: MethodContext) -> str:
        long = Auto(
            self.name, self.screen, ranking_depth(context.outputs), self.adjusted, filled=True
        )
        blends = (
            "The candidates were that model, ridge on all screened features, and their average."
        )
        return f"{long.method(context)} {blends}"

    def cost(self, n_rows: int, n_features: int) -> float:
        return 1e-3 + (8e-9 + 2e-11 * min(n_rows, n_features)) * n_rows * n_features


@dataclass(frozen=True, eq=False)
class _Blend(Curves):
    """Scores as ``panel`` plus ``slopes`` of normal scores, which all classes then share."""

    panel: Curves
    scale: NormalScale
    slopes: Floats

    def total(self, x: Matrix) -> Floats:
        return np.asarray(self.panel.total(x) + self.slopes @ self.scale.at(x))

    def times(self, factor: float) -> Curves:
        if factor == 1:
            return self
        panel = self.panel.times(factor)
        return replace(self, points=factor * self.points, panel=panel, slopes=factor * self.slopes)


def _blend(
    panel: Curves, scale: NormalScale, slopes: Floats, null_model: NullModel, share: float
) -> Curves:
    """Mix the ridge ``slopes``, at this ``share``, with a panel whose features they include."""
    if not share:
        return panel
    by_number = np.argsort(scale.features)
    places = by_number[np.searchsorted(scale.features, panel.features, sorter=by_number)]
    rest = panel.times(1 - share)
    points = share * slopes[:, None] * scale.heights
    points[places] += rest.points
    unpenalized = share * null_model.coefficients + (1 - share) * panel.unpenalized
    return _Blend(
        scale.features, scale.knots, points, unpenalized, rest, scale, share * slopes.astype(float)
    )
