"""The losses of a batch of outcomes, each as a function of its own predictor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.losses import LOGISTIC, SQUARED, Loss, evaluate, hessian_product, new_state


@dataclass(frozen=True, eq=False)
class Point:
    """``value`` has the shape (outcomes,), and the next three have (outcomes, rows).

    ``curvature`` is the Hessian's diagonal part; ``states`` hold the rest, if there is any.
    """

    value: Floats
    predictor: Floats
    gradient: Floats
    curvature: Floats
    states: list[Floats] | None = None


class Losses:
    """Where the loss is a plain sum over the rows, NumPy does all outcomes at once.

    That is quicker than a kernel called for each, and a first run need not compile it.
    """

    def __init__(self, losses: Sequence[Loss]) -> None:
        self._losses = losses
        self._y = np.array([loss.y for loss in losses])
        self._weight = np.array([loss.weight for loss in losses])

    def at(self, predictor: Floats) -> Point:
        kind = self._losses[0].kind
        if kind == LOGISTIC:
            return self._logistic(predictor)
        if kind == SQUARED:
            gradient = self._weight * (predictor - self._y)
            value = 0.5 * (gradient * (predictor - self._y)).sum(axis=1)
            return Point(value, predictor, gradient, self._weight)
        gradient = np.empty(predictor.shape)
        states = [new_state(predictor.shape[1]) for _ in self._losses]
        value = np.array(list(map(evaluate, self._losses, predictor, gradient, states)))
        return Point(value, predictor, gradient, np.array([s[0, :-1] for s in states]), states)

    def curved(self, point: Point, vectors: Floats) -> Floats:
        """Each outcome's Hessian times its float32 ``vectors`` (outcomes, vectors, rows)."""
        if point.states is None:
            return vectors * point.curvature[:, None].astype(np.float32)
        out = np.empty_like(vectors)
        for arguments in zip(self._losses, point.states, vectors, out, strict=True):
            hessian_product(*arguments)
        return out

    def _logistic(self, predictor: Floats) -> Point:
        small = np.exp(-np.abs(predictor))
        likely = 1 / (1 + small)
        unlikely = small * likely
        sign = 2 * self._y - 1
        margin = sign * predictor
        value = -(self._weight * (np.minimum(margin, 0) + np.log(likely))).sum(axis=1)
        gradient = -sign * self._weight * np.where(margin > 0, unlikely, likely)
        return Point(value, predictor, gradient, self._weight * likely * unlikely)
