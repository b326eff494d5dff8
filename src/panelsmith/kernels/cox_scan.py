"""One Cox model for each of many features.

`scan_lanes` is the fast path. It fits one feature in each SIMD lane, by plain steps with no
safeguard. `scan_unconverged` then fits the features that did not converge, and finds out why.
Samples are in the order that `kernels.newton` describes.
"""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.newton import (
    NewtonState,
    diverges,
    log_likelihood,
    maximise,
    new_newton_state,
    newton_step,
)
from panelsmith.kernels.risk_sets import Amendments, restrict
from panelsmith.kernels.simd import EXP_LIMIT, exp
from panelsmith.kernels.status import CONSTANT, OK, REDUNDANT, SEPARATION, TOO_MISSING

TOLERANCE = 1e-8  # of Newton's decrement, in the careful fits

_LANES = 32  # features at once: several SIMD vectors, whose sums then overlap in time
_PASSES = 7  # Newton steps, before a feature is left to the careful path
# Last steps, in standard deviations, too small to move the standard error. Without covariates the
# third derivative corrects for the step, so that only its square matters.
_CONVERGED_ALONE = 1e-4
_CONVERGED_ADJUSTED = 2e-7

# The moments of a risk set, by row: 1, z, z^2 and z^3 for the feature z; each covariate times z;
# each covariate; each product of two covariates.
_OWN_MOMENTS = 4


@kernel
def scan_lanes(
    state: NewtonState,
    values: Floats,
    order: Ints,
    covariates: Floats,
    initial: Floats,
    fewest: int,
    effect: Floats,
    se: Floats,
    status: Ints,
) -> None:
    """Write every ``status``, and ``effect`` and ``se`` for the features that converge.

    ``covariates`` (terms, samples) are standardised, and start from the coefficients ``initial``. A
    feature needs ``fewest`` samples. One that does not converge gets SEPARATION, as a suspicion.
    """
    k, n = covariates.shape
    factors = np.empty((n, 2 * k + k * (k + 1) // 2))
    for i in range(n):
        for a in range(k):
            factors[i, a] = factors[i, k + a] = covariates[a, i]
            for b in range(a + 1):
                factors[i, 2 * k + a * (a + 1) // 2 + b] = covariates[a, i] * covariates[b, i]
    z, present = np.empty((n, _LANES)), np.empty((n, _LANES))
    fraction = np.empty((len(state.fraction), _LANES))
    beta, event_sums, scale = np.empty((k + 1, _LANES)), np.empty((k + 1, _LANES)), np.empty(_LANES)
    moments = np.empty((4, _OWN_MOMENTS + factors.shape[1], _LANES))
    totals = moments[3]
    kinds, events = state.amended.factor.shape
    changes = np.empty((kinds, events + 1, moments.shape[1], _LANES))

    for first in range(0, len(values), _LANES):
        _load_lanes(values, first, order, fewest, z, present, scale, status)
        _sum_events(state, z, present, covariates, fraction, event_sums)
        for a in range(k + 1):
            for j in range(_LANES):
                beta[a, j] = initial[a] if a < k else 0.0
        for count in range(_PASSES):
            _amend_moments(state, z, present, factors, beta, changes)
            _sum_moments(
                state, z, present, fraction, factors, beta, k + count == 0, changes, moments
            )
            active = 0
            for j in range(_LANES):
                if scale[j] == 0:
                    continue
                state.gradient[k] = event_sums[k, j] - totals[1, j]
                state.information[k, k] = totals[2, j]
                for a in range(k):
                    state.gradient[a] = event_sums[a, j] - totals[_OWN_MOMENTS + k + a, j]
                    state.information[k, a] = totals[_OWN_MOMENTS + a, j]
                    for b in range(a + 1):
                        row = _OWN_MOMENTS + 2 * k + a * (a + 1) // 2 + b
                        state.information[a, b] = totals[row, j]
                newton_step(state, k + 1)
                variance = state.factor[k, k]
                if k == 0:  # Halley's method
                    skew = totals[3, j] * variance
                    state.step[0] /= min(max(1.0 + 0.5 * state.step[0] * skew, 0.5), 2.0)
                    variance /= 1.0 + state.step[0] * skew
                moved = size = 0.0
                for a in range(k + 1):
                    beta[a, j] += state.step[a]
                    moved = moved + abs(state.step[a])
                    size = size + abs(beta[a, j])
                # No standardised value exceeds sqrt(n), which bounds the linear predictor.
                if not (size * math.sqrt(n) < EXP_LIMIT / 2 and 0 < state.factor[k, k] < 1e6):
                    scale[j] = 0.0
                    for a in range(k + 1):
                        beta[a, j] = 0.0
                elif moved < (_CONVERGED_ADJUSTED if k else _CONVERGED_ALONE):
                    effect[first + j] = beta[k, j] * scale[j]
                    se[first + j] = math.sqrt(variance) * scale[j]
                    scale[j] = 0.0
                    status[first + j] = OK
                else:
                    active += 1
            if active == 0:
                break


@inner
def _load_lanes(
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
    count = np.empty(lanes)
    mean = np.empty(lanes)
    for j in range(lanes):
        count[j] = mean[j] = scale[j] = 0.0
    for i in range(n):
        for j in range(lanes):
            z[i, j] = values[np.uint64(first + min(j, used - 1)), order[i]]
        for j in range(lanes):
            seen = not math.isnan(z[i, j])
            present[i, j] = seen
            z[i, j] = z[i, j] if seen else 0.0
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
def _sum_events(
    state: NewtonState,
    z: Floats,
    present: Floats,
    covariates: Floats,
    fraction: Floats,
    event_sums: Floats,
) -> None:
    """Write Efron's fractions among the events that each lane has, and the terms' sums there."""
    k = len(covariates)
    lanes = z.shape[1]
    for a in range(k + 1):
        for j in range(lanes):
            event_sums[a, j] = 0.0
    first = 0
    while first < len(fraction):
        start = int(np.int64(state.start[first]))
        tied = int(np.int64(state.stop[first])) - start
        for e in range(tied):
            for j in range(lanes):
                earlier = fraction[first + e - 1, j] if e else 0.0
                fraction[first + e, j] = earlier + present[start + e, j]
                event_sums[k, j] += z[start + e, j]
            for a in range(k):
                for j in range(lanes):
                    event_sums[a, j] += covariates[a, start + e] * present[start + e, j]
        for e in range(tied):
            for j in range(lanes):
                fraction[first + e, j] *= present[start + e, j] / max(
                    fraction[first + tied - 1, j], 1.0
                )
        first += tied


@inner
def _amend_moments(
    state: NewtonState, z: Floats, present: Floats, factors: Floats, beta: Floats, changes: Floats
) -> None:
    """Write what each kind of amendment adds to each event's moments, before its own factor."""
    amended = state.amended
    k = len(beta) - 1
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
                source = np.uint64(r < k)
                factor = factors[i, r]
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
def _sum_moments(
    state: NewtonState,
    z: Floats,
    present: Floats,
    fraction: Floats,
    factors: Floats,
    beta: Floats,
    at_zero: bool,
    changes: Floats,
    moments: Floats,
) -> None:
    """Sum each moment over the events into ``moments[3]``, centred if of second or third order."""
    k = len(beta) - 1
    _, rows, lanes = moments.shape
    sums, before, mean, totals = moments[0], moments[1], moments[2], moments[3]
    weighted = np.empty((3, lanes))
    added = np.zeros((rows, lanes))
    for r in range(rows):
        for j in range(lanes):
            sums[r, j] = totals[r, j] = 0.0
    i = np.uint64(0)
    for e in range(len(fraction)):
        while i < state.stop[e]:
            if i == state.start[e]:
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
                source = np.uint64(r < k)
                factor = factors[i, r]
                for j in range(lanes):
                    sums[_OWN_MOMENTS + r, j] += factor * weighted[source, j]
            i += np.uint64(1)

        for kind in range(len(changes)):
            factor = state.amended.factor[kind, e]
            for r in range(rows):
                for j in range(lanes):
                    added[r, j] = (added[r, j] if kind else 0.0) + factor * changes[kind, e, r, j]
        for j in range(lanes):
            risk = (1.0 - fraction[e, j]) * before[0, j] + fraction[e, j] * sums[0, j] + added[0, j]
            inverse = weighted[2, j] = 1.0 / risk if fraction[e, j] > 0 else 0.0
            weighted[0, j], weighted[1, j] = (
                (1.0 - fraction[e, j]) * inverse,
                fraction[e, j] * inverse,
            )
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


@kernel
def scan_unconverged(
    values: Floats,
    order: Ints,
    time: Floats,
    event: Floats,
    amended: Amendments,
    covariates: Floats,
    initial: Floats,
    effect: Floats,
    se: Floats,
    status: Ints,
) -> None:
    """Fit each feature that `scan_lanes` suspects of separation, and write its final status."""
    n = len(order)
    last = len(covariates)
    x = np.empty((last + 1, n))
    kept_time = np.empty(n)
    kept_event = np.empty(n)
    terms = np.empty(last + 1, np.int64)
    beta = np.empty(last + 1)
    kept = np.empty(n, np.bool_)
    cox = n > 0  # a literal True would compile `new_newton_state` a second time
    for f in range(len(values)):
        if status[f] != SEPARATION:
            continue
        n_kept = 0
        mean = square = events = 0.0
        for i in range(n):
            value = values[f, order[i]]
            kept[i] = not math.isnan(value)
            if kept[i]:
                x[last, n_kept] = value
                kept_time[n_kept] = time[i]
                kept_event[n_kept] = event[i]
                for a in range(last):
                    x[a, n_kept] = covariates[a, i]
                mean += value
                events += event[i]
                n_kept += 1
        if events == 0:
            status[f] = TOO_MISSING
            continue
        mean /= n_kept
        for i in range(n_kept):
            square += (x[last, i] - mean) ** 2
        scale = math.sqrt(n_kept / square)
        for i in range(n_kept):
            x[last, i] = (x[last, i] - mean) * scale
        for a in range(last + 1):
            terms[a] = a
            beta[a] = initial[a] if a < last else 0.0

        kept_amendments = restrict(amended, kept, event)
        state = new_newton_state(
            kept_time[:n_kept], kept_event[:n_kept], kept_amendments, last + 1, cox
        )
        maximise(state, x, terms, beta, TOLERANCE)
        log_likelihood(state, x, terms, beta)
        newton_step(state, last + 1)
        if diverges(state, last):
            status[f] = REDUNDANT if beta[last] == 0 else SEPARATION
        else:
            status[f] = OK
            effect[f] = beta[last] * scale
            se[f] = math.sqrt(state.factor[last, last]) * scale
