"""The solver's paths on a design, as the penalised learners need them."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import spstrf

from panelsmith.arrays import Floats
from panelsmith.kernels.losses import Loss, squared_loss
from panelsmith.kernels.solver import solve_path
from panelsmith.learners.families import Baseline

TOLERANCE = 1e-3
PANEL_SHARES = (0.7, 0.5, 0.35, 0.22, 0.13, 0.07, 0.03)
_FEW_ROWS = 250
_ROUNDING = 1e-4  # of a row's mean square
_LEAD_IN = 2.0 ** np.arange(40, 0, -1)  # multiples of a penalty, from far above any that --c allows


def fit_path(
    z: Floats, baseline: Baseline, l1: Floats, l2: Floats, cap: int | None
) -> tuple[Floats, Floats]:
    """Coefficients (penalties, free + features) and training predictors (penalties, rows).

    Past the last penalty that converges, both repeat that one's.
    """
    return counted_path(z, baseline, l1, l2, cap)[:2]


def counted_path(
    z: Floats, baseline: Baseline, l1: Floats, l2: Floats, cap: int | None
) -> tuple[Floats, Floats, int]:
    """As ``fit_path``, and how many of the penalties converged."""
    return _solve(z, baseline.free, baseline.loss, l1, l2, cap, baseline.coefficients)


def largest_penalty(z: Floats, residual: Floats) -> float:
    """The least L1 penalty that keeps every feature out."""
    return float(np.abs(z @ residual.astype(np.float32)).max(initial=1e-6))


def distil(z: Floats, score: Floats, cap: int | None) -> Floats:
    """The weights of at most ``cap`` features that reproduce a centred score, by lasso."""
    scale = score.std() or 1.0
    loss = squared_loss(score / scale)
    l1 = np.array(PANEL_SHARES) * largest_penalty(z, loss.weight * loss.y)
    return np.asarray(_solve(z, z[:0], loss, l1, 0 * l1, cap, np.empty(0))[0][-1] * scale)


class RidgePath:
    """With more features than rows, ridge needs only as many variables as rows: Z'Z = L L'.

    Pivoting drops the directions in which float32 sees no variance. The rotation costs the square
    of the rows, so one penalty alone repays it only on few rows.
    """

    def __init__(self, z: Floats, penalties: int) -> None:
        self._z = self._variables = z
        if self._rotates(z.shape[1], len(z), penalties):
            factor, pivots, rank, _ = spstrf(z.T @ z, tol=_ROUNDING * len(z))
            self._factor, self._rows = np.triu(factor[:rank]), pivots - 1
            self._variables = self._factor.take(np.argsort(pivots), axis=1)

    def fit(self, baseline: Baseline, l2: Floats) -> tuple[Floats, Floats]:
        """As ``fit_path`` without an L1 term."""
        return self.with_counts(baseline, l2)[:2]

    def with_counts(self, baseline: Baseline, l2: Floats) -> tuple[Floats, Floats, int]:
        """As ``counted_path`` without an L1 term."""
        path, predictors, converged = counted_path(self._variables, baseline, 0 * l2, l2, None)
        if self._variables is not self._z:
            (free, rotated), rank = np.hsplit(path, [len(baseline.free)]), len(self._factor)
            dual = np.zeros((len(self._rows), len(l2)), np.float32)
            triangle = self._factor[:, :rank]
            dual[self._rows[:rank]] = solve_triangular(triangle, rotated.T, check_finite=False)
            path = np.hstack([free, (self._z @ dual).T])
        return path, predictors, converged

    @classmethod
    def cost(cls, n_rows: int, n_features: int, penalties: int) -> float:
        if not cls._rotates(n_rows, n_features, penalties):
            return 2e-4 + (2e-9 + 3e-9 * penalties) * n_rows * n_features
        return 2e-4 + (1e-9 + 1.5e-11 * n_rows) * n_rows * n_features + 3e-9 * n_rows**2 * penalties

    @staticmethod
    def _rotates(n_rows: int, n_features: int, penalties: int) -> bool:
        return n_features > n_rows and (penalties > 1 or n_rows < _FEW_ROWS)


def _solve(
    z: Floats, free: Floats, loss: Loss, l1: Floats, l2: Floats, cap: int | None, start: Floats
) -> tuple[Floats, Floats, int]:
    def solve(l1: Floats, l2: Floats) -> tuple[Floats, Floats]:
        return solve_path(z, free, loss, l1, l2, cap or len(z), TOLERANCE, start)[:2]

    path, predictors = solve(l1, l2)
    if len(path) == len(l1):
        return path, predictors, len(l1)
    lead = 0
    if not len(path):  # Too far from the start to reach at once: come down to it in steps.
        lead = len(_LEAD_IN)
        path, predictors = solve(np.r_[l1[0] * _LEAD_IN, l1], np.r_[l2[0] * _LEAD_IN, l2])
    converged = max(len(path) - lead, 0)
    if not len(path):  # The last good point is then the start; a result counts such empty folds.
        path, predictors = np.r_[start, np.zeros(len(z))][None], (start @ free)[None]
    last = np.minimum(lead + np.arange(len(l1)), len(path) - 1)
    return path[last], predictors[last], converged
