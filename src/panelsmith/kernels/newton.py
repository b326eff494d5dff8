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

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.exponential import EXP_LIMIT, exp
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.risk_sets import Amendments, amend, amend_transposed

MAX_STEPS = 40
_LEAST_INFORMATION = 1e-12  # for each sample; below it a term is rounding error
_RUNAWAY_STEP = 1e-3
_LEAST_LEFT = 1e-10  # of a risk sum, once those yet to enter are taken out; less is rounding error


class Problem(NamedTuple):
    """An outcome with room to fit it. ``gradient`` and ``information`` are the last point's."""

    cox: bool
    y: Floats
    start: Ints
    stop: Ints
    share: Floats
    amended: Amendments
    gradient: Floats
    information: Floats
    factor: Floats
    step: Floats
    work: Floats
    means: Floats


@kernel
def new_problem(time: Floats, y: Floats, amended: Amendments, n_terms: int, cox: bool) -> Problem:
    """Lay out 0/1 outcomes ``y`` for models of up to ``n_terms``; logistic ones ignore ``time``."""
    n = len(y)
    start, stop, share = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n)
    first = events = 0
    while cox and first < n:
        past = first + 1
        if y[first] > 0:
            while past < n and time[past] == time[first]:
                past += 1
            for i in range(first, past):
                start[events], stop[events] = first, past
                share[events] = (i + 1 - first) / (past - first)
                events += 1
        first = past
    return Problem(
        cox,
        y,
        start[:events],
        stop[:events],
        share[:events],
        amended,
        np.empty(n_terms),
        np.empty((n_terms, n_terms)),
        np.empty((n_terms, n_terms)),
        np.empty(n_terms),
        np.empty((8, n + 1)),
        np.empty((n_terms + 3, events)),
    )


@kernel
def maximise(problem: Problem, x: Floats, terms: Ints, beta: Floats, tolerance: float) -> int:
    """Improve ``beta``, the coefficients of the rows ``terms`` of ``x``, and count the steps.

    Newton's method with step halving. It ends after a step whose decrement ``g' I^-1 g`` is below
    ``tolerance``, which leaves an error in ``beta`` of about that size.
    """
    p, step = len(terms), problem.step
    best = -math.inf
    for a in range(p):
        step[a] = beta[a]  # so that a start that overflows is halved towards zero
    for count in range(1, MAX_STEPS):
        value = evaluate(problem, x, terms, beta)
        if value > best - 1e-9:
            best = value
            decrement = solve(problem, p)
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
    return MAX_STEPS


@kernel
def solve(problem: Problem, p: int) -> float:
    """Write Newton's step and return its decrement, by factoring the information as L D L'.

    ``factor`` gets L, with 1/D on the diagonal: the variance of each term given those before it.
    A term that adds no information to those gets 0 there, and no step.
    """
    factor, step = problem.factor, problem.step
    decrement = 0.0
    for a in range(p):
        pivot, slope = problem.information[a, a], problem.gradient[a]
        for b in range(a):
            entry = problem.information[a, b]
            for c in range(b):
                entry -= factor[c, a] * factor[b, c]
            factor[b, a] = entry  # the upper triangle keeps (L D)'
            factor[a, b] = entry * factor[b, b]
            pivot -= entry * factor[a, b]
            slope -= factor[a, b] * step[b]
        factor[a, a] = 1 / pivot if pivot > _LEAST_INFORMATION * len(problem.y) else 0.0
        step[a] = slope
        decrement += slope * slope * factor[a, a]
    for back in range(p):
        a = p - 1 - back
        step[a] *= factor[a, a]
        for b in range(a + 1, p):
            step[a] -= factor[b, a] * step[b]
    return decrement


@kernel
def runs_away(problem: Problem, term: int) -> bool:
    """After `solve` at the end of a fit: whether the likelihood still rises with this term.

    At a maximum the next step vanishes; under separation it keeps its length for ever.
    """
    return not (problem.factor[term, term] > 0 and abs(problem.step[term]) < _RUNAWAY_STEP)


@kernel
def evaluate(problem: Problem, x: Floats, terms: Ints, beta: Floats) -> float:
    """The log-likelihood, or -inf on overflow; writes its gradient and lower information."""
    n, p, work, means = len(problem.y), len(terms), problem.work, problem.means
    for i in range(n):
        work[0, i] = 0.0
    for a in range(p):
        row, coefficient = np.uint64(terms[a]), beta[a]
        for i in range(n):
            work[0, i] += coefficient * x[row, i]
    within = 0
    for i in range(n):
        within += abs(work[0, i]) < EXP_LIMIT / 2
    if within < n:
        return -math.inf

    value = _cox(problem, x, terms) if problem.cox else _logistic(problem.y, work)
    for a in range(p):
        row, slope = np.uint64(terms[a]), 0.0
        for i in range(n):
            slope += work[1, i] * x[row, i]
            work[0, i] = work[2, i] * x[row, i]
        problem.gradient[a] = slope
        for b in range(a + 1):
            other, total = np.uint64(terms[b]), 0.0
            for i in range(n):
                total += work[0, i] * x[other, i]
            for k in range(means.shape[1]):
                total -= means[a, k] * means[b, k]
            problem.information[a, b] = total
    return value


@inner
def _logistic(y: Floats, work: Floats) -> float:
    """From the linear predictor in ``work[0]``, write residuals to row 1 and weights to row 2."""
    value = 0.0
    for i in range(len(y)):
        eta = work[0, i]
        small = exp(-abs(eta))
        likely = 1.0 / (1.0 + small)
        value += y[i] * eta - (eta if eta > 0 else 0.0)
        work[1, i] = y[i] - (likely if eta > 0 else small * likely)
        work[2, i] = small * likely * likely
        work[3, i] = likely
    # Each factor is at least 1/2, so a thousand can share one logarithm without underflow.
    for first in range(0, len(y), 1000):
        product = 1.0
        for i in range(min(1000, len(y) - first)):
            product *= work[3, np.uint64(first + i)]
        value += math.log(product)
    return value


@inner
def _cox(problem: Problem, x: Floats, terms: Ints) -> float:
    """As `_logistic`; ``means`` gets each term's hazard-weighted mean in each event's risk set."""
    y, start, stop, share = problem.y, problem.start, problem.stop, problem.share
    n, work, means = len(y), problem.work, problem.means
    value = 0.0
    for i in range(n):
        value += y[i] * work[0, i]
        work[3, i] = exp(work[0, i])
    total = work[4, 0] = work[5, 0] = work[6, 0] = work[7, 0] = 0.0
    for i in range(n):
        total += work[3, i]
        work[4, i + 1] = total
        work[5, i + 1] = 0.0
    for k in range(len(share)):
        work[0, k] = (1.0 - share[k]) * work[4, start[k]] + share[k] * work[4, stop[k]]
    amend(problem.amended, work[3], work[0], work[1])
    product = 1.0
    for k in range(len(share)):
        risk = work[0, k]
        if not risk > _LEAST_LEFT * work[4, stop[k]]:
            return -math.inf
        product *= risk
        if not 1e-100 < product < 1e100:
            value -= math.log(product)
            product = 1.0
        work[0, k] = 1.0 / risk
        work[5, start[k]] += (1.0 - share[k]) * work[0, k]
        work[5, stop[k]] += share[k] * work[0, k]
    total = 0.0
    for back in range(n):
        at = np.uint64(n - 1 - back)
        total += work[5, np.uint64(n - back)]
        work[2, at] = total
    amend_transposed(problem.amended, work[0], work[2], work[1])
    for i in range(n):
        work[2, i] *= work[3, i]
        work[1, i] = y[i] - work[2, i]

    # A running sum waits on its last addition, so four terms take no longer than one.
    work[5, 0], last = 0.0, len(terms) - 1
    for a in range(0, len(terms), 4):
        r0, r1 = np.uint64(terms[a]), np.uint64(terms[min(a + 1, last)])
        r2, r3 = np.uint64(terms[min(a + 2, last)]), np.uint64(terms[min(a + 3, last)])
        s0 = s1 = s2 = s3 = 0.0
        for i in range(n):
            hazard = work[3, i]
            s0, s1 = s0 + hazard * x[r0, i], s1 + hazard * x[r1, i]
            s2, s3 = s2 + hazard * x[r2, i], s3 + hazard * x[r3, i]
            work[4, i + 1], work[5, i + 1], work[6, i + 1], work[7, i + 1] = s0, s1, s2, s3
        for k in range(len(share)):
            before, after = (1.0 - share[k]) * work[0, k], share[k] * work[0, k]
            for b in range(4):
                means[a + b, k] = before * work[4 + b, start[k]] + after * work[4 + b, stop[k]]
    for a in range(len(terms) if len(problem.amended.factor) else 0):
        for i in range(n):
            work[4, i] = work[3, i] * x[np.uint64(terms[a]), i]
            work[5, i] = 0.0
        amend(problem.amended, work[4], work[5], work[6])
        for k in range(len(share)):
            means[a, k] += work[0, k] * work[5, k]
    return value - math.log(product)
