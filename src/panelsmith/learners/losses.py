"""The losses of a batch of outcomes, each as a function of its own predictor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.losses import LOGISTIC, SQUARED, Target, curve, evaluate, new_state


@dataclass(frozen=True, eq=False)
class Point:
    """``loss`` has the shape (outcomes,), and the next three have (outcomes, rows).

    ``curvature`` is the Hessian's diagonal part; ``states`` hold the rest, if there is any.
    """

    loss: Floats
    predictor: Floats
    gradient: Floats
    curvature: Floats
    states: list[Floats] | None = None


class Losses:
    """Where the loss is a plain sum over the rows, NumPy does all outcomes at once.

    That is quicker than a kernel called for each, and a first run need not compile it.
    """

    def __init__(self, targets: Sequence[Target]) -> None:
        self._targets = targets
        self._y = np.array([target.y for target in targets])
        self._weight = np.array([target.weight for target in targets])

    def at(self, predictor: Floats) -> Point:
        kind = self._targets[0].loss
        if kind == LOGISTIC:
            return self._logistic(predictor)
        if kind == SQUARED:
            gradient = self._weight * (predictor - self._y)
            loss = 0.5 * (gradient * (predictor - self._y)).sum(axis=1)
            return Point(loss, predictor, gradient, self._weight)
        gradient = np.empty(predictor.shape)
        states = [new_state(predictor.shape[1]) for _ in self._targets]
        loss = np.array(list(map(evaluate, self._targets, predictor, gradient, states)))
        return Point(loss, predictor, gradient, np.array([s[0, :-1] for s in states]), states)

    def curved(self, point: Point, vectors: Floats) -> Floats:
        """Each outcome's Hessian times its float32 ``vectors`` (outcomes, vectors, rows)."""
        if point.states is None:
            return vectors * point.curvature[:, None].astype(np.float32)
        out = np.empty_like(vectors)
        for arguments in zip(self._targets, point.states, vectors, out, strict=True):
            curve(*arguments)
        return out

    def _logistic(self, predictor: Floats) -> Point:
        small = np.exp(-np.abs(predictor))
        likely = 1 / (1 + small)
        unlikely = small * likely
        sign = 2 * self._y - 1
        margin = sign * predictor
        loss = -(self._weight * (np.minimum(margin, 0) + np.log(likely))).sum(axis=1)
        gradient = -sign * self._weight * np.where(margin > 0, unlikely, likely)
        return Point(loss, predictor, gradient, self._weight * likely * unlikely)
