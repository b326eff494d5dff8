"""Ridge regression at one penalty: of many features in closed form, or of a few in any loss.

Unlike ``kernels.solver``, which follows a path of penalties, these compile nothing.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from panelsmith.arrays import Floats
from panelsmith.learners.families import Baseline
from panelsmith.learners.losses import Losses, Point

_TOLERANCE = 1e-8  # of the fall in the objective that a further step would give
_DAMPING = 1e-6  # above float32's error in the Hessian, which under separation is all there is
_MAX_STEPS = 100
_MAX_HALVINGS = 40


def least_squares_ridge(z: Floats, targets: Floats, penalty: float) -> Floats:
    """Return the slopes (targets, features) of standardised ``z``, at a ``penalty`` a feature."""
    wide = len(z) > z.shape[1]
    gram = z.T @ z if wide else z @ z.T
    gram[np.diag_indices_from(gram)] += penalty * z.size
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    right = targets.T.astype(np.float32)
    if wide:
        return np.asarray((z @ cho_solve(factor, right, check_finite=False)).T)
    return np.asarray(cho_solve(factor, z @ right, check_finite=False).T)


def fit_ridge(terms: Floats, baselines: Sequence[Baseline], l2: Floats) -> tuple[Floats, Point]:
    """Minimise each outcome's ``loss + l2 |b|^2 / 2`` by Newton's method.

    ``terms`` (outcomes, terms, rows) is float32, and ``l2`` has a penalty for each outcome. Returns
    the coefficients (outcomes, free + terms), and the losses there. Each outcome stops moving once
    it has converged, so its fit does not depend on the others.
    """
    losses = Losses([baseline.loss for baseline in baselines])
    free = np.array([baseline.free for baseline in baselines])
    start = np.array([baseline.coefficients for baseline in baselines])
    point = losses.at((start[:, None] @ free)[:, 0])
    rows = np.concatenate([free, terms], axis=1)
    beta = np.hstack([start, np.zeros(terms.shape[:2])])
    penalties = l2[:, None] * (np.arange(beta.shape[1]) >= start.shape[1])
    diagonal = (penalties + _DAMPING)[:, None] * np.eye(beta.shape[1])

    def penalty(length: Floats) -> Floats:
        moved = beta + length[:, None] * step
        return np.asarray(0.5 * (penalties * moved**2).sum(axis=1))

    moving = np.ones(len(beta), bool)
    for _ in range(_MAX_STEPS):
        gradient = (rows @ point.gradient[:, :, None].astype(np.float32))[:, :, 0]
        gradient = gradient + penalties * beta
        hessian = losses.curved(point, rows) @ rows.transpose(0, 2, 1) + diagonal
        step = -np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        moving &= -(step * gradient).sum(axis=1) > _TOLERANCE
        if not moving.any():
            break
        direction = (step[:, None].astype(np.float32) @ rows)[:, 0]
        length, point = _line_search(losses, point, direction, 1.0 * moving, penalty)
        beta += length[:, None] * step
        moving &= length > 0
    return beta, point


def _line_search(
    losses: Losses,
    point: Point,
    direction: Floats,
    length: Floats,
    penalty: Callable[[Floats], Floats],
) -> tuple[Floats, Point]:
    """Halve each ``length`` of the predictor's step until the objective does not rise."""
    before = point.value + penalty(0 * length) + 1e-13
    for halvings in range(_MAX_HALVINGS + 2):
        trial = losses.at(point.predictor + length[:, None] * direction)
        worse = ~(trial.value + penalty(length) <= before)
        if not worse.any():
            break
        length = np.where(worse, length / 2 if halvings < _MAX_HALVINGS else 0.0, length)
    return length, trial
