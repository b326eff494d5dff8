"""The default model where the panel has no limit: a long panel, ridge on everything, or both."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.learners.auto import Auto, longest
from panelsmith.learners.base import Candidates, MethodContext, Screen, Shortlist, Train
from panelsmith.learners.curves import CurveCandidates, Curves, marker_weights
from panelsmith.learners.families import Baseline
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.normal_scores import NormalScale, NormalScores, Shortlists
from panelsmith.learners.panels import fit_panels
from panelsmith.learners.ridge import least_squares_ridge

_RIDGE = 3e-3  # a feature, against a variance of 1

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
        outcomes = zip(self._long(train, kept), train.baselines, strict=True)
        for scores, sharing in groupby(outcomes, lambda each: each[0][1]):
            fitted = [(panel, baseline) for (panel, _), baseline in sharing]
            residuals = np.array([baseline.residual for _, baseline in fitted])
            every = least_squares_ridge(scores.z, residuals, _RIDGE)
            scale = NormalScale(scores.features, scores.knots, scores.heights)
            spreads = (every @ scores.z).std(axis=1)
            for (panel, baseline), slopes, spread in zip(fitted, every, spreads, strict=True):
                slopes = slopes * (panel.total(train.x).std() or 1.0) / (spread or 1.0)
                shares = (share for share, _ in _BLENDS.values())
                blends = [_blend(panel, scale, slopes, baseline, share) for share in shares]
                models = [blend.shrunk(weight, baseline) for weight in weights for blend in blends]
                yield CurveCandidates.of(train.x, baseline, models)

    def _long(self, train: Train, kept: Shortlist) -> Iterator[tuple[Curves, NormalScores]]:
        """Fit each outcome's long panel, and give it with the scores of its whole shortlist."""
        long = Auto(self.name, self.screen, longest(train.outputs), filled=True)
        for shortlists in Shortlists.in_runs(train, kept):
            rankings = long.rank(shortlists)
            baselines = train.baselines[shortlists.outcomes]
            panels = fit_panels(rankings, baselines, [one.saturated for one in rankings])
            yield from zip(panels, shortlists, strict=True)

    def method(self, context: MethodContext) -> str:
        long = Auto(self.name, self.screen, longest(context.outputs), self.adjusted, filled=True)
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
    panel: Curves, scale: NormalScale, slopes: Floats, baseline: Baseline, share: float
) -> Curves:
    """``share`` of the ``slopes``, whose features include those of ``panel``; the rest of it."""
    if not share:
        return panel
    by_number = np.argsort(scale.features)
    places = by_number[np.searchsorted(scale.features, panel.features, sorter=by_number)]
    rest = panel.times(1 - share)
    points = share * slopes[:, None] * scale.heights
    points[places] += rest.points
    free = share * baseline.coefficients + (1 - share) * panel.free
    return _Blend(
        scale.features, scale.knots, points, free, rest, scale, share * slopes.astype(float)
    )
