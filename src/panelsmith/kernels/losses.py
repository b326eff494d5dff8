"""Losses as functions of the linear predictor: value, gradient and Hessian-times-vector.

Efron's partial likelihood is written through one linear map. With samples in time order and
``C`` the sum of ``v`` from a position to the end, the l-th of d tied events has the risk sum
``(1 - l/d) C[start] + (l/d) C[stop]``, where the tied events occupy ``start:stop``.
"""

import math
from typing import NamedTuple

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.risk_sets import (
    EVENT,
    PLAIN,
    Amendments,
    amend,
    amend_transposed,
    amendments,
)

LOGISTIC, COX, SQUARED = range(3)
_NO_INTS, _NO_FLOATS = np.empty(0, np.uint32), np.empty(0)


class Target(NamedTuple):
    """An outcome laid out for the kernels. Every loss is a mean over samples."""

    loss: int
    y: Floats
    weight: Floats
    order: Ints = _NO_INTS
    start: Ints = _NO_INTS
    stop: Ints = _NO_INTS
    share: Floats = _NO_FLOATS
    amended: Amendments = PLAIN


def logistic_target(label: Floats) -> Target:
    """Log loss in which the two classes weigh the same."""
    cases = label.sum()
    return Target(LOGISTIC, label, 0.5 / np.where(label > 0, cases, len(label) - cases))


def squared_target(y: Floats) -> Target:
    """Half the mean squared error."""
    return Target(SQUARED, y, np.full(len(y), 1 / len(y)))


def cox_target(time: Floats, status: Floats, entry: Floats | None = None) -> Target:
    """The negative partial log-likelihood, with Efron's ties; see `kernels.risk_sets`."""
    event = 1.0 * (status == EVENT)
    order = np.lexsort((-event, time))
    at = np.flatnonzero(event[order])
    times = time[order[at]]
    first, past = np.searchsorted(times, times, "left"), np.searchsorted(times, times, "right")
    share = (np.arange(len(at)) - first) / (past - first)
    places = [v.astype(np.uint32) for v in (order, at[first], at[past - 1] + 1)]
    weight = np.full(len(time), 1 / len(time))
    amended = amendments(time, status, entry)
    return Target(COX, event, weight, places[0], places[1], places[2], share, amended)


@kernel
def new_state(n: int) -> Floats:
    """Room for what ``evaluate`` leaves to ``curve``, and for their scratch values."""
    return np.zeros((5, n + 1))


@kernel
def evaluate(target: Target, eta: Floats, gradient: Floats, state: Floats) -> float:
    """Return the loss, and write its gradient. ``state[0]`` gets the Hessian's diagonal part."""
    y, weight, diagonal = target.y, target.weight, state[0]
    loss = 0.0
    if target.loss == LOGISTIC:
        for i in range(len(eta)):
            sign = 2.0 * y[i] - 1.0
            margin = sign * eta[i]
            small = math.exp(-abs(margin))
            likely = 1.0 / (1.0 + small)
            loss += weight[i] * (max(-margin, 0.0) - math.log(likely))
            gradient[i] = -sign * weight[i] * (small * likely if margin > 0 else likely)
            diagonal[i] = weight[i] * small * likely * likely
    elif target.loss == SQUARED:
        for i in range(len(eta)):
            gradient[i] = weight[i] * (eta[i] - y[i])
            loss += 0.5 * gradient[i] * (eta[i] - y[i])
            diagonal[i] = weight[i]
    else:
        hazard, inverse, sums, spread = state[1], state[2], state[3], state[4]
        peak = eta[0]
        for i in range(len(eta)):
            peak = max(peak, eta[i])
        for i in range(len(eta)):
            hazard[i] = math.exp(eta[i] - peak)
            loss -= y[i] * (eta[i] - peak)
        _risk_sums(target, hazard, sums, spread)
        for k in range(len(target.start)):
            loss += math.log(sums[k])
            inverse[k] = 1.0 / sums[k]
        _spread(target, inverse, diagonal, spread)
        for i in range(len(eta)):
            diagonal[i] *= weight[i] * hazard[i]
            gradient[i] = diagonal[i] - weight[i] * y[i]
        loss *= weight[0]
    return loss


@kernel
def curve(target: Target, state: Floats, vectors: Floats, out: Floats) -> None:
    """Multiply each row of ``vectors`` by the Hessian at the point last evaluated."""
    n = vectors.shape[1]
    diagonal, hazard, inverse, sums, spread = state[0], state[1], state[2], state[3], state[4]
    for j in range(len(vectors)):
        for i in range(n):
            out[j, i] = diagonal[i] * vectors[j, i]
    if target.loss == COX:
        work = np.empty(n + 1)
        for j in range(len(vectors)):
            for i in range(n):
                work[i] = hazard[i] * vectors[j, i]
            _risk_sums(target, work, sums, spread)
            for k in range(len(target.start)):
                sums[k] *= inverse[k] ** 2
            _spread(target, sums, work, spread)
            for i in range(n):
                out[j, i] -= target.weight[i] * hazard[i] * work[i]


@inner
def _risk_sums(target: Target, v: Floats, sums: Floats, tail: Floats) -> None:
    order, share = target.order, target.share
    total = tail[len(order)] = 0.0
    for i in range(len(order) - 1, -1, -1):
        total += v[order[i]]
        tail[i] = total
    for k in range(len(share)):
        sums[k] = (1.0 - share[k]) * tail[target.start[k]] + share[k] * tail[target.stop[k]]
    amend(target.amended, v, sums, tail)


@inner
def _spread(target: Target, per_event: Floats, out: Floats, steps: Floats) -> None:
    """The transpose of ``_risk_sums``."""
    order, share = target.order, target.share
    for i in range(len(steps)):
        steps[i] = 0.0
    for k in range(len(share)):
        steps[target.start[k]] += (1.0 - share[k]) * per_event[k]
        steps[target.stop[k]] += share[k] * per_event[k]
    total = 0.0
    for i in range(len(order)):
        total += steps[i]
        out[order[i]] = total
    amend_transposed(target.amended, per_event, out, steps)
