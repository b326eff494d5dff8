"""The default model's two fits, for a batch of outcomes in step.

Each outcome stops moving once it has converged, so its fit does not depend on the others. Unlike
``kernels.solver``, which follows a path of penalties through many features, these compile quickly.
"""

from collections.abc import Callable, Sequence

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.selection import descend, project
from panelsmith.learners.families import Baseline
from panelsmith.learners.losses import Losses, Point

TOLERANCE = 1e-3  # of the penalty's pull
SCORE_TOLERANCE = 1e-2  # of a ridge score, which a panel reproduces far less closely than that
_FLOOR = 1e-7  # no tolerance is tighter than this
_MAX_ROUNDS = 500
_MAX_HALVINGS = 40


def elastic_net(
    terms: Floats, baselines: Sequence[Baseline], l1: Floats, l2: Floats
) -> tuple[Floats, Point]:
    """Minimise ``loss + l1 |b|_1 + l2 |b|^2 / 2`` by proximal Newton steps.

    ``terms`` (outcomes, terms, rows) is float32, and each outcome has its own penalties. Returns
    the coefficients (outcomes, free + terms), and the losses there.
    """
    losses, free, start, point = _start(baselines)
    rows = np.concatenate([free, terms], axis=1)
    beta = np.hstack([start, np.zeros(terms.shape[:2])])
    penalised = np.arange(beta.shape[1]) >= start.shape[1]
    l1 = l1[:, None] * penalised
    l2 = l2[:, None] * penalised

    def penalty(length: Floats) -> Floats:
        moved = beta + length[:, None] * step
        return np.asarray((l1 * np.abs(moved) + 0.5 * l2 * moved**2).sum(axis=1))

    moving = np.ones(len(beta), bool)
    for _ in range(_MAX_ROUNDS):
        slope = _along(rows, point.gradient)
        ridge = l2 * beta
        breach = np.abs(slope + ridge + l1 * np.sign(beta)) - l1 * (beta == 0)
        worst = breach.max(axis=1)
        goal = np.maximum(TOLERANCE * np.maximum(l1, np.abs(ridge)).max(axis=1), _FLOOR)
        moving &= worst > goal
        if not moving.any():
            break
        hessian = losses.curved(point, rows) @ rows.transpose(0, 2, 1)
        aim = beta.copy()
        descend(hessian, slope, l1, l2, np.maximum(0.003 * worst, 0.1 * goal), aim)
        step = aim - beta
        length, point = _search(losses, point, _combined(step, rows), 1.0 * moving, penalty)
        beta += length[:, None] * step
        moving &= length > 0
    return beta, point


def ridge_scores(z: Floats, places: Ints, baselines: Sequence[Baseline], l2: float) -> Floats:
    """The markers' part (outcomes, rows) of ridge models of the features ``z[places[b]]``.

    The weights are ``z @ dual`` for some number a row, so conjugate gradients can work on those
    numbers, with one pass over the features a step.
    """
    losses, free, _, point = _start(baselines)
    dual, score, dual_step, score_step, step, last = np.zeros((6, *point.gradient.shape))
    last_gradient = last
    last_size = np.full(len(places), np.inf)
    free_scale = 1 / np.maximum(point.curvature.sum(axis=1, keepdims=True), _FLOOR)

    def penalty(length: Floats) -> Floats:
        length = length[:, None]
        return 0.5 * l2 * _dots(dual + length * dual_step, score + length * score_step)

    moving = np.ones(len(places), bool)
    for _ in range(_MAX_ROUNDS):
        # The steepest ascent, as a change in the dual, in the score and in the free part.
        pull = point.gradient / l2 + dual
        image = np.zeros(pull.shape)
        image[moving] = _similar(z, places[moving], pull[moving])
        free_image = _combined(free_scale * _along(free, point.gradient), free)
        size = l2 * _dots(pull, image) + _dots(point.gradient, free_image)
        moving &= size > np.maximum(SCORE_TOLERANCE**2 * l2 * _dots(dual, score), _FLOOR**2)
        if not moving.any():
            break

        overlap = l2 * _dots(last, image) + _dots(last_gradient, free_image)
        kept = np.maximum(moving * (size - overlap) / last_size, 0)[:, None]  # Polak and Ribiere
        dual_step = kept * dual_step - pull
        score_step = kept * score_step - image
        step = kept * step - image - free_image
        last, last_gradient, last_size = pull, point.gradient, np.where(moving, size, np.inf)

        fall = -_dots(point.gradient, step) - l2 * _dots(dual, score_step)
        curved = losses.curved(point, step[:, None].astype(np.float32))[:, 0]
        bend = _dots(curved, step) + l2 * _dots(dual_step, score_step)
        length = np.divide(fall, bend, out=np.zeros(len(fall)), where=moving & (bend > 0))
        length, point = _search(losses, point, step, length, penalty)
        dual += length[:, None] * dual_step
        score += length[:, None] * score_step
        moving &= length != 0
    return np.asarray(score, np.float32)


def covariances(z: Floats, places: Ints, targets: Floats) -> Floats:
    """Of the features ``z[places[b]]`` with each of ``targets`` (outcomes, rows)."""
    products = np.empty(places.shape)
    project(z, places, targets.astype(np.float32), products, np.empty((0, 0), np.float32))
    return products / z.shape[1]


def _similar(z: Floats, places: Ints, vectors: Floats) -> Floats:
    """Each outcome's ``z.T @ z @ vector``, over its own features."""
    images = np.zeros(vectors.shape, np.float32)
    project(z, places, vectors.astype(np.float32), np.empty(places.shape), images)
    return images


def _start(baselines: Sequence[Baseline]) -> tuple[Losses, Floats, Floats, Point]:
    """The losses, the free variables, their coefficients without any feature, and that point."""
    losses = Losses([baseline.target for baseline in baselines])
    free = np.array([baseline.free for baseline in baselines])
    coefficients = np.array([baseline.coefficients for baseline in baselines])
    return losses, free, coefficients, losses.at((coefficients[:, None] @ free)[:, 0])


def _search(
    losses: Losses, point: Point, step: Floats, length: Floats, penalty: Callable[[Floats], Floats]
) -> tuple[Floats, Point]:
    """Halve each ``length`` of the predictor's ``step`` until the objective does not rise."""
    before = point.loss + penalty(0 * length) + 1e-13
    for halvings in range(_MAX_HALVINGS + 2):
        trial = losses.at(point.predictor + length[:, None] * step)
        worse: Bools = ~(trial.loss + penalty(length) <= before)
        if not worse.any():
            break
        length = np.where(worse, length / 2 if halvings < _MAX_HALVINGS else 0.0, length)
    return length, trial


def _along(rows: Floats, vectors: Floats) -> Floats:
    return (rows @ vectors[:, :, None].astype(np.float32))[:, :, 0].astype(float)


def _combined(weights: Floats, rows: Floats) -> Floats:
    return (weights[:, None].astype(np.float32) @ rows)[:, 0]


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray((first * second).sum(axis=1))
