"""Cox models of many features at once, one in each SIMD lane.

This is the fast path of the scan. It takes plain steps with no safeguard, and leaves any feature
that does not settle to `kernels.cox_scan`, which also finds out why. Samples are in the order that
`kernels.newton` describes.
"""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.exponential import EXP_LIMIT, exp
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.newton import Problem, solve
from panelsmith.kernels.status import CONSTANT, OK, SEPARATION, TOO_MISSING

_LANES = 32
_PASSES = 7
# Last steps, in standard deviations, too small to move the standard error. Without covariates the
# third derivative corrects for the step, so that only its square matters.
_SETTLED_ALONE, _SETTLED_ADJUSTED = 1e-4, 2e-7

# The moments of a risk set, by row: 1, z, z^2 and z^3 for the feature z; each covariate times z;
# each covariate; each product of two covariates.
_OWN_MOMENTS = 4


@kernel
def scan_lanes(
    problem: Problem,
    values: Floats,
    order: Ints,
    covariates: Floats,
    initial: Floats,
    fewest: int,
    effect: Floats,
    se: Floats,
    status: Ints,
) -> None:
    """Write every ``status``, and ``effect`` and ``se`` for the features that settle.

    ``covariates`` (terms, samples) are standardised, and start from the coefficients ``initial``.
    A feature needs ``fewest`` samples. One that does not settle gets SEPARATION, as a suspicion.
    """
    k, n = covariates.shape
    factors = np.empty((n, 2 * k + k * (k + 1) // 2))
    for i in range(n):
        for a in range(k):
            factors[i, a] = factors[i, k + a] = covariates[a, i]
            for b in range(a + 1):
                factors[i, 2 * k + a * (a + 1) // 2 + b] = covariates[a, i] * covariates[b, i]
    z, present = np.empty((n, _LANES)), np.empty((n, _LANES))
    share = np.empty((len(problem.share), _LANES))
    beta, own, scale = np.empty((k + 1, _LANES)), np.empty((k + 1, _LANES)), np.empty(_LANES)
    moments = np.empty((4, _OWN_MOMENTS + factors.shape[1], _LANES))
    totals = moments[3]
    kinds, events = problem.amended.factor.shape
    changes = np.empty((kinds, events + 1, moments.shape[1], _LANES))

    for first in range(0, len(values), _LANES):
        _load(values, first, order, fewest, z, present, scale, status)
        _events(problem, z, present, covariates, share, own)
        for a in range(k + 1):
            for j in range(_LANES):
                beta[a, j] = initial[a] if a < k else 0.0
        for count in range(_PASSES):
            _changes(problem, z, present, factors, beta, changes)
            _sweep(problem, z, present, share, factors, beta, k + count == 0, changes, moments)
            active = 0
            for j in range(_LANES):
                if scale[j] == 0:
                    continue
                problem.gradient[k] = own[k, j] - totals[1, j]
                problem.information[k, k] = totals[2, j]
                for a in range(k):
                    problem.gradient[a] = own[a, j] - totals[_OWN_MOMENTS + k + a, j]
                    problem.information[k, a] = totals[_OWN_MOMENTS + a, j]
                    for b in range(a + 1):
                        row = _OWN_MOMENTS + 2 * k + a * (a + 1) // 2 + b
                        problem.information[a, b] = totals[row, j]
                solve(problem, k + 1)
                variance = problem.factor[k, k]
                if k == 0:  # Halley's method
                    bend = totals[3, j] * variance
                    problem.step[0] /= min(max(1.0 + 0.5 * problem.step[0] * bend, 0.5), 2.0)
                    variance /= 1.0 + problem.step[0] * bend
                moved = size = 0.0
                for a in range(k + 1):
                    beta[a, j] += problem.step[a]
                    moved, size = moved + abs(problem.step[a]), size + abs(beta[a, j])
                # No standardised value exceeds sqrt(n), which bounds the linear predictor.
                if not (size * math.sqrt(n) < EXP_LIMIT / 2 and 0 < problem.factor[k, k] < 1e6):
                    scale[j] = 0.0
                    for a in range(k + 1):
                        beta[a, j] = 0.0
                elif moved < (_SETTLED_ADJUSTED if k else _SETTLED_ALONE):
                    effect[first + j] = beta[k, j] * scale[j]
                    se[first + j], scale[j] = math.sqrt(variance) * scale[j], 0.0
                    status[first + j] = OK
                else:
                    active += 1
            if active == 0:
                break


@inner
def _load(
    values: Floats,
    first: int,
    order: Ints,
    fewest: int,
    z: Floats,
    present: Floats,
    scale: Floats,
    status: Ints,
) -> None:
    """Standardise features into the lanes of ``z``, with 0 in gaps. A scale of 0 idles a lane."""
    n, lanes = z.shape
    used = min(lanes, len(values) - first)
    count, mean = np.empty(lanes), np.empty(lanes)
    for j in range(lanes):
        count[j] = mean[j] = scale[j] = 0.0
    for i in range(n):
        for j in range(lanes):
            z[i, j] = values[np.uint64(first + min(j, used - 1)), order[i]]
        for j in range(lanes):
            seen = not math.isnan(z[i, j])
            present[i, j], z[i, j] = seen, z[i, j] if seen else 0.0
            count[j] += present[i, j]
            mean[j] += z[i, j]
    for j in range(lanes):
        mean[j] /= max(count[j], 1.0)
    for i in range(n):
        for j in range(lanes):
            z[i, j] -= mean[j] * present[i, j]
            scale[j] += z[i, j] ** 2
    for j in range(lanes):
        # A constant's scale is exactly 0: sums of one float32 value do not round in float64.
        code = TOO_MISSING if count[j] < fewest else CONSTANT if scale[j] == 0 else SEPARATION
        scale[j] = math.sqrt(count[j] / scale[j]) if j < used and code == SEPARATION else 0.0
        if j < used:
            status[first + j] = code
    for i in range(n):
        for j in range(lanes):
            z[i, j] *= scale[j]


@inner
def _events(
    problem: Problem, z: Floats, present: Floats, covariates: Floats, share: Floats, own: Floats
) -> None:
    """Efron's shares among the events that each lane has (else 0), and the terms' sums there."""
    k, lanes = len(covariates), z.shape[1]
    for a in range(k + 1):
        for j in range(lanes):
            own[a, j] = 0.0
    first = 0
    while first < len(share):
        start = int(np.int64(problem.start[first]))
        tied = int(np.int64(problem.stop[first])) - start
        for e in range(tied):
            for j in range(lanes):
                earlier = share[first + e - 1, j] if e else 0.0
                share[first + e, j] = earlier + present[start + e, j]
                own[k, j] += z[start + e, j]
            for a in range(k):
                for j in range(lanes):
                    own[a, j] += covariates[a, start + e] * present[start + e, j]
        for e in range(tied):
            for j in range(lanes):
                share[first + e, j] *= present[start + e, j] / max(share[first + tied - 1, j], 1.0)
        first += tied


@inner
def _changes(
    problem: Problem, z: Floats, present: Floats, factors: Floats, beta: Floats, changes: Floats
) -> None:
    """What each kind of amendment adds to each event's moments, before the event's own factor."""
    amended, k = problem.amended, len(beta) - 1
    kinds, slots, rows, lanes = changes.shape
    terms = np.empty((rows, lanes))
    for kind in range(kinds):
        steps = changes[kind]
        for e in range(slots):
            for r in range(rows):
                for j in range(lanes):
                    steps[e, r, j] = 0.0
        for i in range(len(z)):
            first, past = amended.first[kind, i], amended.past[kind, i]
            if first == past:
                continue
            for j in range(lanes):
                terms[0, j] = beta[k, j] * z[i, j]
            for a in range(k):
                for j in range(lanes):
                    terms[0, j] += beta[a, j] * factors[i, a]
            for j in range(lanes):
                terms[0, j] = amended.weight[kind, i] * present[i, j] * exp(terms[0, j])
            for r in range(1, _OWN_MOMENTS):
                for j in range(lanes):
                    terms[r, j] = terms[r - 1, j] * z[i, j]
            for r in range(rows - _OWN_MOMENTS):
                source, factor = np.uint64(r < k), factors[i, r]
                for j in range(lanes):
                    terms[_OWN_MOMENTS + r, j] = factor * terms[source, j]
            for r in range(rows):
                for j in range(lanes):
                    steps[first, r, j] += terms[r, j]
                for j in range(lanes):
                    steps[past, r, j] -= terms[r, j]
        for e in range(1, slots):
            for r in range(rows):
                for j in range(lanes):
                    steps[e, r, j] += steps[e - 1, r, j]


@inner
def _sweep(
    problem: Problem,
    z: Floats,
    present: Floats,
    share: Floats,
    factors: Floats,
    beta: Floats,
    at_zero: bool,
    changes: Floats,
    moments: Floats,
) -> None:
    """Sum each moment over the events into ``moments[3]``, centred if of second or third order."""
    k, (_, rows, lanes) = len(beta) - 1, moments.shape
    sums, before, mean, totals = moments[0], moments[1], moments[2], moments[3]
    weighted, added = np.empty((3, lanes)), np.zeros((rows, lanes))
    for r in range(rows):
        for j in range(lanes):
            sums[r, j] = totals[r, j] = 0.0
    i = np.uint64(0)
    for e in range(len(share)):
        while i < problem.stop[e]:
            if i == problem.start[e]:
                for r in range(rows):
                    for j in range(lanes):
                        before[r, j] = sums[r, j]
            for j in range(lanes):
                weighted[0, j] = beta[k, j] * z[i, j]
            for a in range(k):
                for j in range(lanes):
                    weighted[0, j] += beta[a, j] * factors[i, a]
            for j in range(lanes):
                hazard = present[i, j] * (1.0 if at_zero else exp(weighted[0, j]))
                weighted[0, j], weighted[1, j] = hazard, hazard * z[i, j]
            for j in range(lanes):
                sums[0, j] += weighted[0, j]
                sums[1, j] += weighted[1, j]
                sums[2, j] += weighted[1, j] * z[i, j]
                sums[3, j] += weighted[1, j] * z[i, j] ** 2
            for r in range(rows - _OWN_MOMENTS):
                source, factor = np.uint64(r < k), factors[i, r]
                for j in range(lanes):
                    sums[_OWN_MOMENTS + r, j] += factor * weighted[source, j]
            i += np.uint64(1)

        for kind in range(len(changes)):
            factor = problem.amended.factor[kind, e]
            for r in range(rows):
                for j in range(lanes):
                    added[r, j] = (added[r, j] if kind else 0.0) + factor * changes[kind, e, r, j]
        for j in range(lanes):
            risk = (1.0 - share[e, j]) * before[0, j] + share[e, j] * sums[0, j] + added[0, j]
            inverse = weighted[2, j] = 1.0 / risk if share[e, j] > 0 else 0.0
            weighted[0, j], weighted[1, j] = (1.0 - share[e, j]) * inverse, share[e, j] * inverse
        for r in range(1, rows):
            for j in range(lanes):
                mean[r, j] = weighted[0, j] * before[r, j] + weighted[1, j] * sums[r, j]
                mean[r, j] += weighted[2, j] * added[r, j]
                totals[r, j] += mean[r, j]
        for j in range(lanes):
            totals[2, j] -= mean[1, j] ** 2
            totals[3, j] -= mean[1, j] * (3.0 * mean[2, j] - 2.0 * mean[1, j] ** 2)
        plain = _OWN_MOMENTS + k
        for a in range(k):
            for j in range(lanes):
                totals[_OWN_MOMENTS + a, j] -= mean[plain + a, j] * mean[1, j]
            for b in range(a + 1):
                row = plain + k + a * (a + 1) // 2 + b
                for j in range(lanes):
                    totals[row, j] -= mean[plain + a, j] * mean[plain + b, j]
