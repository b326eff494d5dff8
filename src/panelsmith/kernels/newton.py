"""Unpenalised Cox and logistic fits of a few standardised terms, to be run by the million.

For Cox models the samples run from the longest time to the shortest, and tied events follow the
censored samples of their time, so that every risk set is a prefix. With ``C[i]`` the sum of the
first i values, Efron's risk sum for the l-th of d events tied at ``start:stop`` is
``(1 - l/d) C[start] + (l/d) C[stop]``, for l from 1 to d. `kernels.risk_sets` amends that.

`kernels.losses` has the same likelihoods for samples in any order. Sorted samples and an inlined
exponential let these loops use SIMD. Indices are cast to unsigned, which spares numba's test for
negative ones.
"""

import math
from typing import NamedTuple

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.risk_sets import Amendments, amend, amend_transposed
from panelsmith.kernels.simd import EXP_LIMIT, exp

_MAX_STEPS = 40  # a limit, which only a fit without a maximum should reach
_LEAST_INFORMATION = 1e-12  # for each sample; below it a term is rounding error
_DIVERGING_STEP = 1e-3  # in SDs: far above a converged fit's next step, and below a separated one's
_LEAST_LEFT = 1e-10  # of a risk sum, once those yet to enter are taken out; less is rounding error
_SUBSET_TOLERANCE = 1e-6  # of Newton's decrement; a subset's scores are only ranked
_ORDINARY_STEPS = 8  # a fit that takes more is suspected of separation

# The rows of `NewtonState.work`. The predictor's row is used again once it has been read, and the
# four from _RUNNING on also hold the running sums of four terms.
_PREDICTOR, _RESIDUAL, _WEIGHT, _HAZARD, _RUNNING, _STEPS = range(6)
_RISK = _PREDICTOR


class NewtonState(NamedTuple):
    """An outcome, with the arrays that fitting it needs.

    ``gradient`` and ``information`` are those of the last point evaluated; `newton_step` writes
    ``factor`` and ``step``.
    """

    cox: bool
    y: Floats
    start: Ints
    stop: Ints
    fraction: Floats
    amended: Amendments
    gradient: Floats
    information: Floats
    factor: Floats
    step: Floats
    work: Floats
    means: Floats


@kernel
def new_newton_state(
    time: Floats, y: Floats, amended: Amendments, n_terms: int, cox: bool
) -> NewtonState:
    """Lay out 0/1 outcomes ``y`` for models of up to ``n_terms``; logistic ones ignore ``time``."""
    n = len(y)
    start, stop, fraction = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n)
    first = events = 0
    while cox and first < n:
        past = first + 1
        if y[first] > 0:
            while past < n and time[past] == time[first]:
                past += 1
            for i in range(first, past):
                start[events], stop[events] = first, past
                fraction[events] = (i + 1 - first) / (past - first)
                events += 1
        first = past
    return NewtonState(
        cox,
        y,
        start[:events],
        stop[:events],
        fraction[:events],
        amended,
        np.empty(n_terms),
        np.empty((n_terms, n_terms)),
        np.empty((n_terms, n_terms)),
        np.empty(n_terms),
        np.empty((8, n + 1)),
        np.empty((n_terms + 3, events)),
    )


@kernel
def maximise(state: NewtonState, x: Floats, terms: Ints, beta: Floats, tolerance: float) -> int:
    """Improve ``beta``, the coefficients of the rows ``terms`` of ``x``, and count the steps.

    Newton's method with step halving. It ends after a step whose decrement ``g' I^-1 g`` is below
    ``tolerance``, which leaves an error in ``beta`` of about that size.
    """
    p = len(terms)
    step = state.step
    best = -math.inf
    for a in range(p):
        step[a] = beta[a]  # so that a start that overflows is halved towards zero
    for count in range(1, _MAX_STEPS):
        value = log_likelihood(state, x, terms, beta)
        if value > best - 1e-9:
            best = value
            decrement = newton_step(state, p)
            for a in range(p):
                beta[a] += step[a]
            if decrement < tolerance:
                return count
        else:
            for a in range(p):
                step[a] /= 2
                beta[a] -= step[a]
    for a in range(p):
        beta[a] -= step[a]
    return _MAX_STEPS


@kernel
def newton_step(state: NewtonState, p: int) -> float:
    """Write Newton's step and return its decrement, by factoring the information as L D L'.

    ``factor`` gets L, with 1/D on the diagonal: the variance of each term given those before it.
    A term that adds no information to those gets 0 there, and no step.
    """
    factor, step = state.factor, state.step
    decrement = 0.0
    for a in range(p):
        pivot = state.information[a, a]
        slope = state.gradient[a]
        for b in range(a):
            entry = state.information[a, b]
            for c in range(b):
                entry -= factor[c, a] * factor[b, c]
            factor[b, a] = entry  # the upper triangle keeps (L D)'
            factor[a, b] = entry * factor[b, b]
            pivot -= entry * factor[a, b]
            slope -= factor[a, b] * step[b]
        factor[a, a] = 1 / pivot if pivot > _LEAST_INFORMATION * len(state.y) else 0.0
        step[a] = slope
        decrement += slope * slope * factor[a, a]
    for back in range(p):
        a = p - 1 - back
        step[a] *= factor[a, a]
        for b in range(a + 1, p):
            step[a] -= factor[b, a] * step[b]
    return decrement


@kernel
def diverges(state: NewtonState, term: int) -> bool:
    """Tell whether the likelihood still rises with a term, after a fit's last `newton_step`.

    At a maximum the next step vanishes; under separation it keeps its length for ever.
    """
    return not (state.factor[term, term] > 0 and abs(state.step[term]) < _DIVERGING_STEP)


@kernel
def log_likelihood(state: NewtonState, x: Floats, terms: Ints, beta: Floats) -> float:
    """Return the log-likelihood, or -inf on overflow; write its gradient and lower information."""
    n, p = len(state.y), len(terms)
    work, means = state.work, state.means
    for i in range(n):
        work[_PREDICTOR, i] = 0.0
    for a in range(p):
        row = np.uint64(terms[a])
        coefficient = beta[a]
        for i in range(n):
            work[_PREDICTOR, i] += coefficient * x[row, i]
    within = 0
    for i in range(n):
        within += abs(work[_PREDICTOR, i]) < EXP_LIMIT / 2
    if within < n:
        return -math.inf

    value = _cox(state, x, terms) if state.cox else _logistic(state.y, work)
    for a in range(p):
        row = np.uint64(terms[a])
        slope = 0.0
        for i in range(n):
            slope += work[_RESIDUAL, i] * x[row, i]
            work[_PREDICTOR, i] = work[_WEIGHT, i] * x[row, i]
        state.gradient[a] = slope
        for b in range(a + 1):
            other = np.uint64(terms[b])
            total = 0.0
            for i in range(n):
                total += work[_PREDICTOR, i] * x[other, i]
            for k in range(means.shape[1]):
                total -= means[a, k] * means[b, k]
            state.information[a, b] = total
    return value


@inner
def _logistic(y: Floats, work: Floats) -> float:
    """Return the logistic log-likelihood of the predictor; write its residuals and weights."""
    value = 0.0
    for i in range(len(y)):
        eta = work[_PREDICTOR, i]
        odds = exp(-abs(eta))  # of the less likely class
        larger = 1.0 / (1.0 + odds)  # of the two classes' probabilities
        value += y[i] * eta - (eta if eta > 0 else 0.0)
        work[_RESIDUAL, i] = y[i] - (larger if eta > 0 else odds * larger)
        work[_WEIGHT, i] = odds * larger * larger
        work[_RUNNING, i] = larger
    # Each factor is at least 1/2, so a thousand can share one logarithm without underflow.
    for first in range(0, len(y), 1000):
        product = 1.0
        for i in range(min(1000, len(y) - first)):
            product *= work[_RUNNING, np.uint64(first + i)]
        value += math.log(product)
    return value


@inner
def _cox(state: NewtonState, x: Floats, terms: Ints) -> float:
    """Return the partial log-likelihood of the predictor; write its residuals and weights.

    ``means`` gets each term's hazard-weighted mean in each event's risk set. That is done here
    because a kernel of its own would lengthen a first run.
    """
    start, stop, fraction = state.start, state.stop, state.fraction
    y, work, means = state.y, state.work, state.means
    n = len(y)
    value = 0.0
    for i in range(n):
        value += y[i] * work[_PREDICTOR, i]
        work[_HAZARD, i] = exp(work[_PREDICTOR, i])
    total = work[_RUNNING, 0] = work[_STEPS, 0] = 0.0
    for i in range(n):
        total += work[_HAZARD, i]
        work[_RUNNING, i + 1] = total
        work[_STEPS, i + 1] = 0.0
    for k in range(len(fraction)):
        before, after = work[_RUNNING, start[k]], work[_RUNNING, stop[k]]
        work[_RISK, k] = (1.0 - fraction[k]) * before + fraction[k] * after
    amend(state.amended, work[_HAZARD], work[_RISK], work[_RESIDUAL])

    product = 1.0
    for k in range(len(fraction)):
        risk = work[_RISK, k]
        if not risk > _LEAST_LEFT * work[_RUNNING, stop[k]]:
            return -math.inf
        product *= risk
        if not 1e-100 < product < 1e100:
            value -= math.log(product)
            product = 1.0
        work[_RISK, k] = 1.0 / risk  # from here on the row holds the inverses
        work[_STEPS, start[k]] += (1.0 - fraction[k]) * work[_RISK, k]
        work[_STEPS, stop[k]] += fraction[k] * work[_RISK, k]
    total = 0.0
    for back in range(n):
        total += work[_STEPS, np.uint64(n - back)]
        work[_WEIGHT, np.uint64(n - 1 - back)] = total
    amend_transposed(state.amended, work[_RISK], work[_WEIGHT], work[_RESIDUAL])
    for i in range(n):
        work[_WEIGHT, i] *= work[_HAZARD, i]
        work[_RESIDUAL, i] = y[i] - work[_WEIGHT, i]

    # The means. A running sum waits on its last addition, so four terms take no longer than one.
    work[_RUNNING + 1, 0] = work[_RUNNING + 2, 0] = work[_RUNNING + 3, 0] = 0.0
    last = len(terms) - 1
    for a in range(0, len(terms), 4):
        r0, r1 = np.uint64(terms[a]), np.uint64(terms[min(a + 1, last)])
        r2, r3 = np.uint64(terms[min(a + 2, last)]), np.uint64(terms[min(a + 3, last)])
        s0 = s1 = s2 = s3 = 0.0
        for i in range(n):
            hazard = work[_HAZARD, i]
            s0, s1 = s0 + hazard * x[r0, i], s1 + hazard * x[r1, i]
            s2, s3 = s2 + hazard * x[r2, i], s3 + hazard * x[r3, i]
            work[_RUNNING, i + 1], work[_RUNNING + 1, i + 1] = s0, s1
            work[_RUNNING + 2, i + 1], work[_RUNNING + 3, i + 1] = s2, s3
        for k in range(len(fraction)):
            before, after = (1.0 - fraction[k]) * work[_RISK, k], fraction[k] * work[_RISK, k]
            for b in range(4):
                row = _RUNNING + b
                means[a + b, k] = before * work[row, start[k]] + after * work[row, stop[k]]
    if len(state.amended.factor):
        for a in range(len(terms)):
            for i in range(n):
                work[_RUNNING, i] = work[_HAZARD, i] * x[np.uint64(terms[a]), i]
                work[_RUNNING + 1, i] = 0.0
            amend(state.amended, work[_RUNNING], work[_RUNNING + 1], work[_RUNNING + 2])
            for k in range(len(fraction)):
                means[a, k] += work[_RISK, k] * work[_RUNNING + 1, k]
    return value - math.log(product)


@kernel
def fit_subsets(state: NewtonState, x: Floats, members: Bools, coefficients: Floats) -> None:
    """Fit many subsets of the rows of ``x``, each starting from where the last one ended.

    ``members`` marks each subset's rows. ``coefficients`` (subsets, terms) must come in as zeros.
    The closer each subset is to the one before, the fewer the steps.
    """
    terms = np.empty(len(x), np.int64)
    beta = np.empty(len(x))
    warm = False
    for s in range(len(members)):
        p = 0
        for j in range(len(x)):
            if members[s, j]:
                terms[p] = j
                beta[p] = coefficients[s - 1, j] if warm else 0.0
                p += 1
        steps = maximise(state, x, terms[:p], beta, _SUBSET_TOLERANCE)
        if warm and steps > _ORDINARY_STEPS:
            # Under separation the answer depends on the start: make that the same for everyone.
            for a in range(p):
                beta[a] = 0.0
            steps = maximise(state, x, terms[:p], beta, _SUBSET_TOLERANCE)
        for a in range(p):
            coefficients[s, terms[a]] = beta[a]
        # A redundant term keeps its starting value, which must not leak into other subsets.
        warm = steps <= _ORDINARY_STEPS
        for a in range(p):
            warm &= state.factor[a, a] > 0
