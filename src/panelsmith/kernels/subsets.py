"""Fitting many subsets of a few features, each from where the last one ended."""

import numpy as np

from panelsmith.arrays import Bools, Floats
from panelsmith.kernels.jit import kernel
from panelsmith.kernels.newton import Problem, maximise

_TOLERANCE = 1e-6
_ORDINARY_STEPS = 8


@kernel
def fit_subsets(problem: Problem, x: Floats, members: Bools, coefficients: Floats) -> None:
    """Write ``coefficients`` (subsets, terms) for the rows of ``x`` that ``members`` marks.

    They must come in as zeros. The closer each subset is to the one before, the fewer the steps.
    """
    terms, beta = np.empty(len(x), np.int64), np.empty(len(x))
    warm = False
    for s in range(len(members)):
        p = 0
        for j in range(len(x)):
            if members[s, j]:
                terms[p], beta[p] = j, coefficients[s - 1, j] if warm else 0.0
                p += 1
        steps = maximise(problem, x, terms[:p], beta, _TOLERANCE)
        if warm and steps > _ORDINARY_STEPS:
            # Under separation the answer depends on the start: make that the same for everyone.
            for a in range(p):
                beta[a] = 0.0
            steps = maximise(problem, x, terms[:p], beta, _TOLERANCE)
        for a in range(p):
            coefficients[s, terms[a]] = beta[a]
        # A redundant term keeps its starting value, which must not leak into other subsets.
        warm = steps <= _ORDINARY_STEPS
        for a in range(p):
            warm &= problem.factor[a, a] > 0
