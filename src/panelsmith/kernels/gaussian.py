"""Normal coefficients under a Gaussian likelihood, at a cost set by the matrix's shorter side.

The likelihood is ``exp(pull . eta - weight . eta^2 / 2)`` in ``eta = beta @ x``, and the prior is
``Normal(0, sd)``. With ``B = diag(sd) x diag(sqrt(weight))``, everything follows from the Cholesky
factor of ``I + B B'``, or of ``I + B' B`` where there are more coefficients than rows
(Bhattacharya, Chakraborty and Mallick 2016).
"""

import math

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.jit import inner, kernel

_FEW = 20


@kernel
def condition(
    x: Floats, weight: Floats, pull: Floats, sd: Floats, rng: np.random.Generator, out: Floats
) -> float:
    """Write the posterior's mean to ``out[0]``, and a draw's departure from it to ``out[1]``.

    Returns the log marginal likelihood, but for a term that does not depend on ``sd``.
    """
    p, n = x.shape
    wide, m = p > n, min(p, n)
    b, root, sides = np.empty((p, n)), np.empty(n), np.empty((2, m))
    for i in range(n):
        root[i] = math.sqrt(weight[i])
        if wide:
            sides[0, i], sides[1, i] = pull[i] / root[i], rng.standard_normal()
    for j in range(p):
        noise, total = rng.standard_normal(), 0.0
        for i in range(n):
            b[j, i] = sd[j] * x[j, i] * root[i]
            total += x[j, i] * pull[i]
        if wide:
            out[0, j], out[1, j] = 0.0, noise
            for i in range(n):
                sides[1, i] -= noise * b[j, i]
        else:
            sides[0, j], out[1, j] = sd[j] * total, noise

    factor, evidence = np.dot(b.T, b) if wide else _gram(b), 0.0
    for j in range(m):
        for k in range(j + 1):
            total = factor[j, k]
            for i in range(k):
                total -= factor[j, i] * factor[k, i]
            # A pivot is at least 1, whatever rounding says.
            factor[j, k] = total / factor[k, k] if k < j else math.sqrt(1 + max(total, 0.0))
        for side in range(1 + wide):
            total = sides[side, j]
            for i in range(j):
                total -= factor[j, i] * sides[side, i]
            sides[side, j] = total / factor[j, j]
        evidence += (0.5 - wide) * sides[0, j] ** 2 - math.log(factor[j, j])
        if not wide:
            sides[1, j] = out[1, j]

    for side in range(2):
        for j in range(m - 1, -1, -1):
            total = sides[side, j] = sides[side, j] / factor[j, j]
            for i in range(j):
                sides[side, i] -= factor[j, i] * total
        for j in range(p):
            if wide:
                total = out[side, j]
                for i in range(n):
                    total += b[j, i] * sides[side, i]
            else:
                total = sides[side, j]
            out[side, j] = sd[j] * total
    return evidence


@inner
def _gram(b: Floats) -> Floats:
    """At least the lower half of ``b @ b.T``. On few rows, BLAS spends its time copying."""
    if len(b) > _FEW:
        return np.dot(b, b.T)
    gram = np.empty((len(b), len(b)))
    for j in range(len(b)):
        for k in range(j + 1):
            total = 0.0
            for i in range(b.shape[1]):
                total += b[j, i] * b[k, i]
            gram[j, k] = total
    return gram
