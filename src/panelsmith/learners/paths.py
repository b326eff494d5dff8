"""The solver's paths on a design, as the penalised learners need them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import spstrf

from panelsmith.arrays import Floats
from panelsmith.kernels.losses import Loss, squared_loss
from panelsmith.kernels.solver import solve_path
from panelsmith.learners.families import NullModel

LASSO_SHARES = np.array([0.9, 0.7, 0.5, 0.35, 0.22, 0.13, 0.07, 0.03])
"""The lasso's penalties, as shares of the least one that keeps every feature out."""

PANEL_SHARES = LASSO_SHARES[1:]
"""The way down to a panel, of which only the last fit is wanted."""

_TOLERANCE = 1e-3  # of the optimality conditions, as a share of the penalty
_FEW_ROWS = 250  # below this, rotating for ridge is quicker even for one penalty
_ROUNDING = 1e-4  # of a row's mean square
_LEAD_IN = 2.0 ** np.arange(40, 0, -1)  # multiples of a penalty, from far above any that --c allows


class PenaltyPath(NamedTuple):
    """The fits at each penalty. Past the last one that converged, they repeat that one's.

    ``coefficients`` has the shape (penalties, unpenalised + features), and the training rows'
    ``predictors`` (penalties, rows).
    """

    coefficients: Floats
    predictors: Floats
    n_converged: int


def fit_path(
    z: Floats, null_model: NullModel, l1: Floats, l2: Floats, cap: int | None
) -> PenaltyPath:
    """Fit at most ``cap`` of the features ``z`` at each pair of penalties, falling in turn."""
    return _solve(z, null_model.unpenalized, null_model.loss, l1, l2, cap, null_model.coefficients)


def lasso_path(z: Floats, null_model: NullModel, shares: Floats, cap: int | None) -> PenaltyPath:
    """Fit the lasso at these ``shares`` of the least penalty that keeps every feature out."""
    l1 = shares * largest_penalty(z, null_model.residual)
    return fit_path(z, null_model, l1, 0 * l1, cap)


def largest_penalty(z: Floats, residual: Floats) -> float:
    """Return the least L1 penalty that keeps every feature out."""
    return float(np.abs(z @ residual.astype(np.float32)).max(initial=1e-6))


def distil(z: Floats, score: Floats, cap: int | None) -> Floats:
    """Return the weights of at most ``cap`` features that reproduce a centred score, by lasso."""
    scale = score.std() or 1.0
    loss = squared_loss(score / scale)
    l1 = PANEL_SHARES * largest_penalty(z, loss.weight * loss.y)
    path = _solve(z, z[:0], loss, l1, 0 * l1, cap, np.empty(0))
    return np.asarray(path.coefficients[-1] * scale)


class RidgePath:
    """Ridge paths on the features ``z``, which several outcomes can share.

    With more features than rows, ridge needs only as many variables as rows: Z'Z = L L'. Pivoting
    drops the directions in which float32 sees no variance. The rotation costs the square of the
    rows, so one penalty alone repays it only on few rows.
    """

    def __init__(self, z: Floats, penalties: int) -> None:
        self._z = self._variables = z
        if self._rotates(z.shape[1], len(z), penalties):
            factor, pivots, rank, _ = spstrf(z.T @ z, tol=_ROUNDING * len(z))
            self._factor = np.triu(factor[:rank])
            self._rows = pivots - 1
            self._variables = self._factor.take(np.argsort(pivots), axis=1)

    def fit(self, null_model: NullModel, l2: Floats) -> PenaltyPath:
        """Fit every feature at each of the penalties ``l2``."""
        path = fit_path(self._variables, null_model, 0 * l2, l2, None)
        if self._variables is self._z:
            return path
        unpenalized, rotated = np.hsplit(path.coefficients, [len(null_model.unpenalized)])
        rank = len(self._factor)
        triangle = self._factor[:, :rank]
        dual = np.zeros((len(self._rows), len(l2)), np.float32)
        dual[self._rows[:rank]] = solve_triangular(triangle, rotated.T, check_finite=False)
        return path._replace(coefficients=np.hstack([unpenalized, (self._z @ dual).T]))

    @classmethod
    def cost(cls, n_rows: int, n_features: int, penalties: int) -> float:
        """Estimate the core-seconds of one path, as ``Learner.cost`` does."""
        if not cls._rotates(n_rows, n_features, penalties):
            return 2e-4 + (2e-9 + 3e-9 * penalties) * n_rows * n_features
        return 2e-4 + (1e-9 + 1.5e-11 * n_rows) * n_rows * n_features + 3e-9 * n_rows**2 * penalties

    @staticmethod
    def _rotates(n_rows: int, n_features: int, penalties: int) -> bool:
        """Tell whether solving in the space of the rows repays the rotation."""
        return n_features > n_rows and (penalties > 1 or n_rows < _FEW_ROWS)


def _solve(
    z: Floats,
    unpenalized: Floats,
    loss: Loss,
    l1: Floats,
    l2: Floats,
    cap: int | None,
    start: Floats,
) -> PenaltyPath:
    """Run the solver, and make up for the penalties at which it does not converge."""

    def solve(l1: Floats, l2: Floats) -> tuple[Floats, Floats]:
        return solve_path(z, unpenalized, loss, l1, l2, cap or len(z), _TOLERANCE, start)[:2]

    path, predictors = solve(l1, l2)
    if len(path) == len(l1):
        return PenaltyPath(path, predictors, len(l1))
    lead = 0
    if not len(path):  # Too far from the start to reach at once: come down to it in steps.
        lead = len(_LEAD_IN)
        path, predictors = solve(np.r_[l1[0] * _LEAD_IN, l1], np.r_[l2[0] * _LEAD_IN, l2])
    converged = max(len(path) - lead, 0)
    if not len(path):  # The last good point is then the start; a result counts such empty folds.
        path = np.r_[start, np.zeros(len(z))][None]
        predictors = (start @ unpenalized)[None]
    last = np.minimum(lead + np.arange(len(l1)), len(path) - 1)
    return PenaltyPath(path[last], predictors[last], converged)
