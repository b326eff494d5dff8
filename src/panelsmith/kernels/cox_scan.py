"""The careful path of the Cox scan, for the features that `kernels.cox_lanes` cannot settle."""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel
from panelsmith.kernels.newton import evaluate, maximise, new_problem, runs_away, solve
from panelsmith.kernels.risk_sets import Amendments, restrict
from panelsmith.kernels.status import OK, REDUNDANT, SEPARATION, TOO_MISSING

TOLERANCE = 1e-8


@kernel
def scan_unsettled(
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
    """Fit each feature suspected of separation, and settle its status; see `scan_lanes`."""
    n, last = len(order), len(covariates)
    x, kept_time, kept_event = np.empty((last + 1, n)), np.empty(n), np.empty(n)
    terms, beta = np.empty(last + 1, np.int64), np.empty(last + 1)
    kept = np.empty(n, np.bool_)
    cox = n > 0  # a literal True would compile `new_problem` a second time
    for f in range(len(values)):
        if status[f] != SEPARATION:
            continue
        m = 0
        mean = square = events = 0.0
        for i in range(n):
            value = values[f, order[i]]
            kept[i] = not math.isnan(value)
            if kept[i]:
                x[last, m], kept_time[m], kept_event[m] = value, time[i], event[i]
                for a in range(last):
                    x[a, m] = covariates[a, i]
                mean += value
                events += event[i]
                m += 1
        if events == 0:
            status[f] = TOO_MISSING
            continue
        mean /= m
        for i in range(m):
            square += (x[last, i] - mean) ** 2
        scale = math.sqrt(m / square)
        for i in range(m):
            x[last, i] = (x[last, i] - mean) * scale
        for a in range(last + 1):
            terms[a], beta[a] = a, initial[a] if a < last else 0.0

        own = restrict(amended, kept, event)
        problem = new_problem(kept_time[:m], kept_event[:m], own, last + 1, cox)
        maximise(problem, x, terms, beta, TOLERANCE)
        evaluate(problem, x, terms, beta)
        solve(problem, last + 1)
        if runs_away(problem, last):
            status[f] = REDUNDANT if beta[last] == 0 else SEPARATION
        else:
            status[f] = OK
            effect[f], se[f] = beta[last] * scale, math.sqrt(problem.factor[last, last]) * scale
