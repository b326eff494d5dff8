"""Losses as functions of the linear predictor: value, gradient and Hessian-times-vector.

Efron's partial likelihood is written through one linear map. With samples in time order and
``C`` the sum of ``v`` from a position to the end, the l-th of d tied events has the risk sum
``(1 - l/d) C[start] + (l/d) C[stop]``, where the tied events occupy ``start:stop``.
"""

import math
from collections.abc import Sequence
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


class Loss(NamedTuple):
    """The loss of one outcome, laid out for the kernels. Every loss is a mean over samples.

    Only a Cox loss has the fields from ``order`` on: the samples in time order, and for each event
    the ``start`` and ``stop`` of its ties and Efron's ``fraction`` l/d.
    """

    kind: int
    y: Floats
    weight: Floats
    order: Ints = _NO_INTS
    start: Ints = _NO_INTS
    stop: Ints = _NO_INTS
    fraction: Floats = _NO_FLOATS
    amended: Amendments = PLAIN


def logistic_loss(label: Floats, strata: Ints | None = None) -> Loss:
    """Return the log loss of 0/1 labels, in which the two classes weigh the same.

    They do so within each of the ``strata``, which count by their information: one of a single
    class counts for nothing.
    """
    if strata is None:
        cases = label.sum()
        return Loss(LOGISTIC, label, 0.5 / np.where(label > 0, cases, len(label) - cases))
    distance = np.abs(label - (np.bincount(strata, label) / np.bincount(strata))[strata])
    return Loss(LOGISTIC, label, distance / max(distance.sum(), 1e-300))


def squared_loss(y: Floats) -> Loss:
    """Return half the mean squared error as a loss."""
    return Loss(SQUARED, y, np.full(len(y), 1 / len(y)))


def cox_loss(time: Floats, status: Floats, entry: Floats | None = None) -> Loss:
    """Return the negative partial log-likelihood, with Efron's ties; see `kernels.risk_sets`."""
    event = 1.0 * (status == EVENT)
    order = np.lexsort((-event, time))
    positions = np.flatnonzero(event[order])
    event_times = time[order[positions]]
    first = np.searchsorted(event_times, event_times, "left")
    past = np.searchsorted(event_times, event_times, "right")
    return Loss(
        kind=COX,
        y=event,
        weight=np.full(len(time), 1 / len(time)),
        order=order.astype(np.uint32),
        start=positions[first].astype(np.uint32),
        stop=(positions[past - 1] + 1).astype(np.uint32),
        fraction=(np.arange(len(positions)) - first) / (past - first),
        amended=amendments(time, status, entry),
    )


def stratified(parts: list[Loss], members: Sequence[Ints]) -> Loss:
    """Join the Cox losses of some strata, whose rows are ``members``, each with its own hazard.

    The strata are laid end to end in time, and a sample enters only when its own begins.
    """
    n = sum(map(len, members))
    n_events = sum(len(part.start) for part in parts)
    kinds = 1 + max(len(part.amended.factor) for part in parts)
    first, past = np.zeros((2, kinds, n), np.uint32)
    weight = np.zeros((kinds, n))
    factor = np.ones((kinds, n_events))
    weight[0] = -1.0
    event = np.empty(n)
    pieces = []
    samples_before = events_before = 0
    for part, rows in zip(parts, members, strict=True):
        event[rows] = part.y
        past[0, rows] = events_before
        events = slice(events_before, events_before + len(part.start))
        for kind, own in enumerate(zip(*part.amended, strict=True), 1):
            first[kind, rows] = own[0] + events_before
            past[kind, rows] = own[1] + events_before
            weight[kind, rows], factor[kind, events] = own[2:]
        pieces.append((rows[part.order], part.start + samples_before, part.stop + samples_before))
        samples_before += len(rows)
        events_before = events.stop
    order, start, stop = (
        np.concatenate(each).astype(np.uint32) for each in zip(*pieces, strict=True)
    )
    fraction = np.concatenate([part.fraction for part in parts])
    amended = Amendments(first, past, weight, factor)
    return Loss(COX, event, np.full(n, 1 / n), order, start, stop, fraction, amended)


@kernel
def new_state(n: int) -> Floats:
    """Allocate what ``evaluate`` leaves for ``hessian_product``, for ``n`` samples.

    The first row is the Hessian's diagonal part. The second is each sample's own loss, or for Cox
    its hazard. Then come the inverse of each event's risk sum, and two rows of scratch values.
    """
    return np.zeros((5, n + 1))


@kernel
def evaluate(loss: Loss, eta: Floats, gradient: Floats, state: Floats) -> float:
    """Return the loss at the predictor ``eta``, and write its ``gradient`` and ``state``."""
    y, weight = loss.y, loss.weight
    diagonal, row_losses = state[0], state[1]
    value = 0.0
    if loss.kind == LOGISTIC:
        for i in range(len(eta)):
            sign = 2.0 * y[i] - 1.0
            margin = sign * eta[i]
            odds = math.exp(-abs(margin))  # of the less likely class, which cannot overflow
            larger = 1.0 / (1.0 + odds)  # of the two classes' probabilities
            row_losses[i] = weight[i] * (max(-margin, 0.0) - math.log(larger))
            value += row_losses[i]
            gradient[i] = -sign * weight[i] * (odds * larger if margin > 0 else larger)
            diagonal[i] = weight[i] * odds * larger * larger
    elif loss.kind == SQUARED:
        for i in range(len(eta)):
            gradient[i] = weight[i] * (eta[i] - y[i])
            row_losses[i] = 0.5 * gradient[i] * (eta[i] - y[i])
            value += row_losses[i]
            diagonal[i] = weight[i]
    else:
        hazard, inverse, sums, scratch = state[1], state[2], state[3], state[4]
        peak = eta[0]
        for i in range(len(eta)):
            peak = max(peak, eta[i])
        for i in range(len(eta)):
            hazard[i] = math.exp(eta[i] - peak)
            value -= y[i] * (eta[i] - peak)
        risk_sums(loss, hazard, sums, scratch)
        for k in range(len(loss.start)):
            value += math.log(sums[k])
            inverse[k] = 1.0 / sums[k]
        _risk_sums_transposed(loss, inverse, diagonal, scratch)
        for i in range(len(eta)):
            diagonal[i] *= weight[i] * hazard[i]
            gradient[i] = diagonal[i] - weight[i] * y[i]
        value *= weight[0]
    return value


@kernel
def hessian_product(loss: Loss, state: Floats, vectors: Floats, out: Floats) -> None:
    """Multiply each row of ``vectors`` by the Hessian at the point last evaluated."""
    n = vectors.shape[1]
    diagonal, hazard, inverse, sums, scratch = state[0], state[1], state[2], state[3], state[4]
    for j in range(len(vectors)):
        for i in range(n):
            out[j, i] = diagonal[i] * vectors[j, i]
    if loss.kind == COX:
        work = np.empty(n + 1)
        for j in range(len(vectors)):
            for i in range(n):
                work[i] = hazard[i] * vectors[j, i]
            risk_sums(loss, work, sums, scratch)
            for k in range(len(loss.start)):
                sums[k] *= inverse[k] ** 2
            _risk_sums_transposed(loss, sums, work, scratch)
            for i in range(n):
                out[j, i] -= loss.weight[i] * hazard[i] * work[i]


@kernel
def risk_sums(loss: Loss, values: Floats, sums: Floats, tail: Floats) -> None:
    """Write to ``sums`` Efron's sum of the samples' ``values`` over each event's risk set."""
    order, fraction = loss.order, loss.fraction
    total = tail[len(order)] = 0.0
    for i in range(len(order) - 1, -1, -1):
        total += values[order[i]]
        tail[i] = total
    for k in range(len(fraction)):
        sums[k] = (1.0 - fraction[k]) * tail[loss.start[k]] + fraction[k] * tail[loss.stop[k]]
    amend(loss.amended, values, sums, tail)


@inner
def _risk_sums_transposed(loss: Loss, per_event: Floats, out: Floats, steps: Floats) -> None:
    """Write to ``out`` each sample's sum of ``per_event`` over the risk sets that hold it."""
    order, fraction = loss.order, loss.fraction
    for i in range(len(steps)):
        steps[i] = 0.0
    for k in range(len(fraction)):
        steps[loss.start[k]] += (1.0 - fraction[k]) * per_event[k]
        steps[loss.stop[k]] += fraction[k] * per_event[k]
    total = 0.0
    for i in range(len(order)):
        total += steps[i]
        out[order[i]] = total
    amend_transposed(loss.amended, per_event, out, steps)
