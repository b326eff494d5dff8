"""One Cox model for each feature. Samples are in the order that `kernels.newton` describes."""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.exponential import exp
from panelsmith.kernels.jit import kernel
from panelsmith.kernels.newton import Problem, evaluate, maximise, new_problem, runs_away, solve
from panelsmith.kernels.status import CONSTANT, OK, REDUNDANT, SEPARATION, TOO_MISSING

TOLERANCE = 1e-8
_LANES = 32
_PASSES = 6
_SETTLED = 2e-4  # a step, in standard deviations, whose square is lost in the answer
_LARGEST_ETA = 100.0

# Rows of the lanes' state, each _LANES wide. Offsets into one flat array, unlike separate arrays,
# need no run-time checks for overlap before a loop can use SIMD.
_BETA, _OWN, _SLOPE, _CURVE, _SKEW, _SCALE, _SUMS = (_LANES * k for k in range(7))
_BEFORE = _SUMS + 4 * _LANES
_STATE = _BEFORE + 4 * _LANES


@kernel
def scan_lanes(problem: Problem, values: Floats, order: Ints, effect: Floats, se: Floats) -> None:
    """Fit the ordinary features side by side; ``effect`` stays NaN for the rest.

    Halley's method, which uses the third derivative too, settles most in two steps. Missing
    values, constants and separation never settle, and are left to `scan_jointly`.
    """
    n = len(order)
    x, state = np.empty(n * _LANES), np.empty(_STATE)
    for first in range(0, len(values), _LANES):
        for lane in range(_LANES):
            row = np.uint64(min(first + lane, len(values) - 1))
            mean = square = own = 0.0
            for i in range(n):
                mean += values[row, i]
            mean /= n
            for i in range(n):
                square += (values[row, i] - mean) ** 2
            scale = math.sqrt(n / square)
            usable = 0.0 < scale < math.inf
            for i in range(n):
                z = (values[row, order[i]] - mean) * scale if usable else 0.0
                x[i * _LANES + lane] = z
                own += problem.y[i] * z
            state[_BETA + lane], state[_OWN + lane] = 0.0, own
            state[_SCALE + lane] = scale if usable and first + lane < len(values) else 0.0

        for count in range(_PASSES):
            _derivatives(problem, x, state, count == 0)
            active = 0
            for lane in range(_LANES):
                scale, curve, skew = state[_SCALE + lane], state[_CURVE + lane], state[_SKEW + lane]
                if scale == 0.0:
                    continue
                step = state[_SLOPE + lane] / curve
                step /= min(max(1.0 + 0.5 * step * skew / curve, 0.5), 2.0)
                beta = state[_BETA + lane] + step
                # No standardised value exceeds sqrt(n), which bounds the linear predictor.
                if not (abs(beta) * math.sqrt(n) < _LARGEST_ETA and curve > 1e-6):
                    state[_SCALE + lane] = state[_BETA + lane] = 0.0
                elif abs(step) < _SETTLED:
                    effect[first + lane] = beta * scale
                    se[first + lane] = scale / math.sqrt(curve + step * skew)
                    state[_SCALE + lane] = 0.0
                else:
                    state[_BETA + lane] = beta
                    active += 1
            if active == 0:
                break


@kernel
def _derivatives(problem: Problem, x: Floats, state: Floats, at_zero: bool) -> None:
    """The first three derivatives of each lane's log-likelihood, the last two negated."""
    for j in range(_LANES):
        state[_SLOPE + j], state[_CURVE + j], state[_SKEW + j] = state[_OWN + j], 0.0, 0.0
    for j in range(4 * _LANES):
        state[_SUMS + j] = 0.0
    i = 0
    for k in range(len(problem.share)):
        while i < problem.stop[k]:
            if i == problem.start[k]:
                for j in range(4 * _LANES):
                    state[_BEFORE + j] = state[_SUMS + j]
            for j in range(_LANES):
                z = x[np.uint64(i * _LANES + j)]
                hazard = 1.0 if at_zero else exp(state[_BETA + j] * z)
                state[_SUMS + j] += hazard
                state[_SUMS + _LANES + j] += hazard * z
                state[_SUMS + 2 * _LANES + j] += hazard * z * z
                state[_SUMS + 3 * _LANES + j] += hazard * z * z * z
            i += 1
        after, before = problem.share[k], 1.0 - problem.share[k]
        for j in range(_LANES):
            b, s = _BEFORE + j, _SUMS + j
            inverse = 1.0 / (before * state[b] + after * state[s])
            m1 = inverse * (before * state[b + _LANES] + after * state[s + _LANES])
            m2 = inverse * (before * state[b + 2 * _LANES] + after * state[s + 2 * _LANES])
            m3 = inverse * (before * state[b + 3 * _LANES] + after * state[s + 3 * _LANES])
            state[_SLOPE + j] -= m1
            state[_CURVE + j] += m2 - m1 * m1
            state[_SKEW + j] += m3 - m1 * (3.0 * m2 - 2.0 * m1 * m1)


@kernel
def scan_jointly(
    values: Floats,
    order: Ints,
    time: Floats,
    event: Floats,
    covariates: Floats,
    initial: Floats,
    fewest: int,
    effect: Floats,
    se: Floats,
    status: Ints,
) -> None:
    """Fit each feature whose ``effect`` is NaN beside the covariates, on the samples that have it.

    ``covariates`` (terms, samples) are standardised, and start from the coefficients ``initial``.
    """
    n, last = len(order), len(covariates)
    x, kept_time, kept_event = np.empty((last + 1, n)), np.empty(n), np.empty(n)
    terms, beta = np.empty(last + 1, np.int64), np.empty(last + 1)
    cox = n > 0  # a literal True would compile `new_problem` a second time
    whole = new_problem(time, event, last + 1, cox)
    for f in range(len(values)):
        if not math.isnan(effect[f]):
            continue
        m = 0
        mean = square = events = 0.0
        for i in range(n):
            value = values[f, order[i]]
            if not math.isnan(value):
                x[last, m], kept_time[m], kept_event[m] = value, time[i], event[i]
                for a in range(last):
                    x[a, m] = covariates[a, i]
                mean += value
                events += event[i]
                m += 1
        if m < fewest or events == 0:
            status[f] = TOO_MISSING
            continue
        mean /= m
        for i in range(m):
            square += (x[last, i] - mean) ** 2
        if square == 0:  # exact: sums of one float32 value do not round in float64
            status[f] = CONSTANT
            continue
        scale = math.sqrt(m / square)
        for i in range(m):
            x[last, i] = (x[last, i] - mean) * scale
        for a in range(last + 1):
            terms[a], beta[a] = a, initial[a] if a < last else 0.0

        problem = whole if m == n else new_problem(kept_time[:m], kept_event[:m], last + 1, cox)
        maximise(problem, x, terms, beta, TOLERANCE)
        evaluate(problem, x, terms, beta)
        solve(problem, last + 1)
        if runs_away(problem, last):
            status[f] = REDUNDANT if beta[last] == 0 else SEPARATION
        else:
            status[f] = OK
            effect[f], se[f] = beta[last] * scale, math.sqrt(problem.factor[last, last]) * scale
