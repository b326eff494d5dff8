"""Ridge regression at one penalty: of many features in closed form, or of a few in any loss.

`kernels.solver` can fit ridge too, but it takes over ten seconds to compile, which the default
model's first run is spared.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from panelsmith.arrays import Floats
from panelsmith.kernels.losses import COX, Loss, evaluate, hessian_product, new_state
from panelsmith.learners.families import NullModel

_TOLERANCE = 1e-8  # of the fall in the objective that a further step would give
_DAMPING = 1e-6  # above float32's error in the Hessian, which under separation is all there is
_MAX_STEPS = 100  # a limit only
_MAX_HALVINGS = 40  # by then a step is lost in rounding


@dataclass(frozen=True, eq=False)
class LossValues:
    """A batch of losses, evaluated at one predictor each.

    ``value`` has the shape (outcomes,), and the next three have (outcomes, rows). ``curvature`` is
    the Hessian's diagonal part; ``states`` hold the rest, if there is any.
    """

    value: Floats
    predictor: Floats
    gradient: Floats
    curvature: Floats
    states: list[Floats] | None = None


class BatchLoss:
    """The losses of a batch of outcomes, each as a function of its own predictor.

    Losses that are plain sums over the rows are laid end to end, and evaluated in one call.
    """

    def __init__(self, losses: Sequence[Loss]) -> None:
        self._losses = losses
        y = np.concatenate([loss.y for loss in losses])
        weight = np.concatenate([loss.weight for loss in losses])
        self._joined = Loss(losses[0].kind, y, weight)

    def at(self, predictor: Floats) -> LossValues:
        """Evaluate each outcome's loss at its row of ``predictor``."""
        gradient = np.empty(predictor.shape)
        if self._joined.kind == COX:
            states = [new_state(predictor.shape[1]) for _ in self._losses]
            value = np.array(list(map(evaluate, self._losses, predictor, gradient, states)))
            curvature = np.array([state[0, :-1] for state in states])
            return LossValues(value, predictor, gradient, curvature, states)
        state = new_state(predictor.size)
        evaluate(self._joined, predictor.ravel(), gradient.ravel(), state)
        curvature, row_losses = state[:2, :-1].reshape(2, *predictor.shape)
        return LossValues(row_losses.sum(axis=1), predictor, gradient, curvature)

    def hessian_products(self, point: LossValues, vectors: Floats) -> Floats:
        """Multiply each outcome's float32 ``vectors`` (outcomes, vectors, rows) by its Hessian."""
        if point.states is None:
            return vectors * point.curvature[:, None].astype(np.float32)
        out = np.empty_like(vectors)
        for arguments in zip(self._losses, point.states, vectors, out, strict=True):
            hessian_product(*arguments)
        return out


def least_squares_ridge(z: Floats, targets: Floats, penalty: float) -> Floats:
    """Return the slopes (targets, features) of standardised ``z``; ``penalty`` is per feature."""
    wide = len(z) > z.shape[1]
    gram = z.T @ z if wide else z @ z.T
    gram[np.diag_indices_from(gram)] += penalty * z.size
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    right = targets.T.astype(np.float32)
    if wide:
        return np.asarray((z @ cho_solve(factor, right, check_finite=False)).T)
    return np.asarray(cho_solve(factor, z @ right, check_finite=False).T)


def fit_ridge(
    terms: Floats, null_models: Sequence[NullModel], l2: Floats
) -> tuple[Floats, LossValues]:
    """Minimise each outcome's ``loss + l2 |b|^2 / 2`` by Newton's method.

    ``terms`` (outcomes, terms, rows) is float32, and ``l2`` has a penalty for each outcome. Returns
    the coefficients (outcomes, unpenalised + terms), and the losses there. Each outcome stops
    moving once it has converged, so its fit does not depend on the others.
    """
    losses = BatchLoss([null_model.loss for null_model in null_models])
    unpenalized = np.array([null_model.unpenalized for null_model in null_models])
    start = np.array([null_model.coefficients for null_model in null_models])
    point = losses.at((start[:, None] @ unpenalized)[:, 0])
    rows = np.concatenate([unpenalized, terms], axis=1)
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
        hessian = losses.hessian_products(point, rows) @ rows.transpose(0, 2, 1) + diagonal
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
    losses: BatchLoss,
    point: LossValues,
    direction: Floats,
    length: Floats,
    penalty: Callable[[Floats], Floats],
) -> tuple[Floats, LossValues]:
    """Halve each ``length`` of the predictor's step until the objective does not rise."""
    before = point.value + penalty(0 * length) + 1e-13
    for halvings in range(_MAX_HALVINGS + 2):
        trial = losses.at(point.predictor + length[:, None] * direction)
        worse = ~(trial.value + penalty(length) <= before)
        if not worse.any():
            break
        length = np.where(worse, length / 2 if halvings < _MAX_HALVINGS else 0.0, length)
    return length, trial
