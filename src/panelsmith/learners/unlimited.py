"""The default model where the panel has no limit: a long panel, ridge on everything, or both."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from panelsmith.arrays import Floats
from panelsmith.learners.auto import longest, panels
from panelsmith.learners.base import Candidates, Screen, Shortlist, Train
from panelsmith.learners.curves import CurveCandidates, Curves, marker_weights
from panelsmith.learners.normal_scores import NormalScores, Shortlists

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
    """``adjusted`` and ``borrows`` are as in ``Auto``."""

    name: str
    screen: Screen
    adjusted: bool = False
    borrows: bool = False

    @property
    def settings(self) -> list[str]:
        return [blend + words for words in marker_weights(self.adjusted) for blend in _BLENDS]

    @property
    def handicaps(self) -> list[float]:
        return [margin for _ in marker_weights(self.adjusted) for _, margin in _BLENDS.values()]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        factorised = lru_cache(1)(_LeastSquares)
        weights = marker_weights(self.adjusted).values()
        for (panel, scores), baseline in zip(self._long(train, kept), train.baselines, strict=True):
            slopes = factorised(scores).slopes(baseline.residual)
            slopes *= (panel.total(train.x).std() or 1.0) / ((slopes @ scores.z).std() or 1.0)
            dense = Curves.straight(scores, slopes, baseline.coefficients)
            blends = [_blend(panel, dense, share) for share, _ in _BLENDS.values()]
            models = [blend.shrunk(weight, baseline) for weight in weights for blend in blends]
            yield CurveCandidates.of(train.x, baseline, models)

    def _long(self, train: Train, kept: Shortlist) -> Iterator[tuple[Curves, NormalScores]]:
        """Each outcome's long panel, and its whole shortlist."""
        for shortlists in Shortlists.in_runs(train, kept):
            found = panels(train, shortlists, longest(train.outputs), self.borrows)
            yield from zip((panel.curves for panel in found), shortlists, strict=True)

    def cost(self, n_rows: int, n_features: int) -> float:
        return 1e-3 + (8e-9 + 2e-11 * min(n_rows, n_features)) * n_rows * n_features


class _LeastSquares:
    """Ridge on a residual, in closed form: outcomes with one shortlist share the factorisation."""

    def __init__(self, scores: NormalScores) -> None:
        self._z = z = scores.z
        self._wide = len(z) > z.shape[1]
        gram = (z.T @ z if self._wide else scores.gram).astype(float)
        gram[np.diag_indices_from(gram)] += _RIDGE * z.size
        self._factor = cho_factor(gram, overwrite_a=True, check_finite=False)

    def slopes(self, residual: Floats) -> Floats:
        if self._wide:
            return np.asarray(self._z @ self._solve(residual))
        return self._solve(self._z @ residual.astype(np.float32))

    def _solve(self, right: Floats) -> Floats:
        return np.asarray(cho_solve(self._factor, right, check_finite=False), np.float32)


def _blend(panel: Curves, dense: Curves, share: float) -> Curves:
    """``share`` of ``dense``, whose features include those of ``panel``, and the rest of that."""
    if not share:
        return panel
    by_number = np.argsort(dense.features)
    places = by_number[np.searchsorted(dense.features, panel.features, sorter=by_number)]
    points = share * dense.points
    points[places] += (1 - share) * panel.points
    free = share * dense.free + (1 - share) * panel.free
    return Curves(dense.features, dense.knots, points, free)
