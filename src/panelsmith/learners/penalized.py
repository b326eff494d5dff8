"""Lasso, elastic net and ridge for any family, on the one solver."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from panelsmith.arrays import Floats
from panelsmith.errors import NotEstimableError
from panelsmith.kernels.losses import Target, squared_target
from panelsmith.kernels.solver import solve_path
from panelsmith.learners.base import Candidates, Design, Screen, Shortlist, Train, designs
from panelsmith.learners.families import Baseline
from panelsmith.learners.linear import LinearCandidates

TOLERANCE = 1e-3
_SHARES = (0.9, 0.7, 0.5, 0.35, 0.22, 0.13, 0.07, 0.03)
_RIDGES = (0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4)
PANEL_SHARES = (0.7, 0.5, 0.35, 0.22, 0.13, 0.07, 0.03)


@dataclass(frozen=True)
class Sparse:
    """Lasso (``l1_ratio`` 1) and elastic net.

    Penalties are shares of the least one that keeps every feature out, or, where ``c`` is given,
    scikit-learn's inverse strengths C.
    """

    name: str
    screen: Screen
    l1_ratio: float = 1.0
    max_panel: int | None = None
    c: tuple[float, ...] | None = None

    @property
    def settings(self) -> list[str]:
        return _c_settings(self.c) or [f"penalty {share:g} of the largest" for share in _SHARES]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        for design, baseline in zip(designs(train.x, kept), train.baselines, strict=True):
            if self.c:
                strength = _c_strengths(self.c, train.x.n_rows)
            else:
                strength = (
                    np.array(_SHARES) * largest_penalty(design.z, baseline.residual) / self.l1_ratio
                )
            l1, l2 = self.l1_ratio * strength, (1 - self.l1_ratio) * strength
            path = fit_path(design.z, baseline, l1, l2, self.max_panel)
            yield LinearCandidates.of(train, design, baseline, *path)

    def cost(self, n_rows: int, n_features: int) -> float:
        active = min(n_rows / self.l1_ratio, n_features, self.max_panel or n_features)
        return 1.5e-4 + 1e-8 * n_rows * n_features + 2e-9 * active**2 * n_rows


@dataclass(frozen=True)
class Ridge:
    """Ridge on every screened feature; under ``max_panel``, a lasso panel fitted to its score.

    The ridge score averages over many features, so it is a far less noisy thing to choose a few
    markers by than the outcome is. Penalties are multiples of the number of features.
    """

    name: str
    screen: Screen
    max_panel: int | None = None
    c: tuple[float, ...] | None = None
    multiples: tuple[float, ...] = _RIDGES

    @property
    def settings(self) -> list[str]:
        return _c_settings(self.c) or [f"penalty {each:g} a feature" for each in self.multiples]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        rotation = None
        for design, baseline in zip(designs(train.x, kept), train.baselines, strict=True):
            if rotation is None or rotation.design is not design:
                rotation = _Rotation(design)
            if self.c:
                l2 = _c_strengths(self.c, train.x.n_rows)
            else:
                l2 = np.array(self.multiples) * max(len(design.z), 1)
            path, predictors = fit_path(rotation.variables, baseline, 0 * l2, l2, None)
            free = path[:, : len(baseline.free)]
            if self.max_panel is None or self.max_panel >= len(design.z):
                weights = rotation.weights(path[:, len(baseline.free) :])
            else:
                clinical = free @ baseline.free
                weights = np.array([self._panel(design.z, s) for s in predictors - clinical])
                predictors = clinical + weights.astype(np.float32) @ design.z
            yield LinearCandidates.of(
                train, design, baseline, np.hstack([free, weights]), predictors
            )

    def _panel(self, z: Floats, score: Floats) -> Floats:
        scale = score.std() or 1.0
        target = squared_target(score / scale)
        l1 = np.array(PANEL_SHARES) * largest_penalty(z, target.weight * target.y)
        path, _ = _solve(z, z[:0], target, l1, 0 * l1, self.max_panel, np.empty(0))
        return np.asarray(path[-1] * scale)

    def cost(self, n_rows: int, n_features: int) -> float:
        side = min(n_rows, n_features)
        panels = len(self.settings) * (self.max_panel or 0) * 2e-10 * n_rows * n_features
        return 2e-4 + (5e-9 + 4e-11 * side) * n_rows * n_features + 2e-8 * side * n_rows + panels


class _Rotation:
    """With more features than rows, ridge needs only as many variables as rows: Z'Z = L L'."""

    def __init__(self, design: Design) -> None:
        self.design, self.factor, self.variables = design, None, design.z
        n_features, n_rows = design.z.shape
        if n_features > n_rows:
            z = design.z.astype(float)
            self.factor = np.linalg.cholesky(z.T @ z + 1e-9 * n_features * np.eye(n_rows))
            self.variables = np.ascontiguousarray(self.factor.T, np.float32)

    def weights(self, coefficients: Floats) -> Floats:
        if self.factor is None:
            return coefficients
        dual = solve_triangular(self.factor.T, coefficients.T, check_finite=False)
        return np.asarray((self.design.z @ dual).T)


def fit_path(
    z: Floats, baseline: Baseline, l1: Floats, l2: Floats, cap: int | None
) -> tuple[Floats, Floats]:
    return _solve(z, baseline.free, baseline.target, l1, l2, cap, baseline.coefficients)


def _solve(
    z: Floats, free: Floats, target: Target, l1: Floats, l2: Floats, cap: int | None, start: Floats
) -> tuple[Floats, Floats]:
    """Coefficients and predictors for every penalty; past the last good one, that one's."""
    path, predictors, _ = solve_path(z, free, target, l1, l2, cap or len(z), TOLERANCE, start)
    if len(path) == len(l1):
        return path, predictors
    if not len(path):
        raise NotEstimableError("The model did not converge in one fold; use a stronger penalty.")
    last = np.minimum(np.arange(len(l1)), len(path) - 1)
    return path[last], predictors[last]


def largest_penalty(z: Floats, residual: Floats) -> float:
    return float(np.abs(z @ residual.astype(np.float32)).max(initial=1e-6))


def _c_settings(c: tuple[float, ...] | None) -> list[str]:
    return [f"C = {each:g}" for each in sorted(c or ())]


def _c_strengths(c: tuple[float, ...], n_rows: int) -> Floats:
    return 1 / (n_rows * np.sort(c))
