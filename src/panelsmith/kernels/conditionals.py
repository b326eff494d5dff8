"""The conditional draws of the Gibbs sampler: Normal coefficients, and Polya-Gamma weights."""

import math

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.jit import inner, kernel, ordered_kernel
from panelsmith.kernels.simd import EXP_LIMIT, exp

_TALL = 2  # rows for each coefficient, beyond which condensing them saves time
_BLOCK = 400  # rows whose Gram matrix is summed at once, while they are in the cache
_COLLINEAR = 1e-12  # the share of a variable's sum of squares that is only rounding
_JOIN = 0.64  # where the density's two series meet
# The mass of the exponential bound on both normal tails beyond 1 / sqrt(_JOIN).
_NORMAL_TAIL = math.sqrt(2 * _JOIN / math.pi) * math.exp(-0.5 / _JOIN)
_SURE = 0.994  # the series' second term is under 0.6% of its first, on either side


@kernel
def draw_coefficients(
    x: Floats, weight: Floats, linear: Floats, sd: Floats, rng: np.random.Generator, out: Floats
) -> float:
    """Write the posterior's mean to ``out[0]``, and a draw's departure from it to ``out[1]``.

    Returns the log marginal likelihood, but for a term that does not depend on ``sd``.

    The likelihood is ``exp(linear . eta - weight . eta^2 / 2)`` in ``eta = beta @ x``, and the
    prior is ``Normal(0, sd)``. With ``B = diag(sd) x diag(sqrt(weight))``, everything follows from
    the Cholesky factor of ``I + B B'``, or of ``I + B' B`` where there are more coefficients than
    rows (Bhattacharya, Chakraborty and Mallick 2016).
    """
    p, n = x.shape
    wide = p > n
    m = min(p, n)
    b = np.empty((p, n))
    root = np.empty(n)
    sides = np.empty((2, m))  # the right-hand sides that give the mean and the draw
    for i in range(n):
        root[i] = math.sqrt(weight[i])
        if wide:
            sides[0, i] = linear[i] / root[i]
            sides[1, i] = rng.standard_normal()
    for j in range(p):
        noise = rng.standard_normal()
        total = 0.0
        for i in range(n):
            b[j, i] = sd[j] * x[j, i] * root[i]
            total += x[j, i] * linear[i]
        if wide:
            out[0, j] = 0.0
            out[1, j] = noise
            for i in range(n):
                sides[1, i] -= noise * b[j, i]
        else:
            sides[0, j] = sd[j] * total
            out[1, j] = noise

    if wide:
        factor = np.dot(b.T, b)
    else:
        factor = _zero_gram(p)
        _add_gram(b, n, factor)
    _cholesky(factor, m, m, 1.0)
    log_marginal = 0.0
    for j in range(m):
        for side in range(1 + wide):
            total = sides[side, j]
            for i in range(j):
                total -= factor[j, i] * sides[side, i]
            sides[side, j] = total / factor[j, j]
        log_marginal += (0.5 - wide) * sides[0, j] ** 2 - math.log(factor[j, j])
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
    return log_marginal


@kernel
def condense(x: Floats, weight: Floats, linear: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the likelihood of `draw_coefficients` on as many rows as there are coefficients.

    The new rows are the Cholesky factor of the weighted Gram matrix, so whatever follows costs
    nothing for each sample. A cohort with too few rows to repay that is returned as it is.
    """
    p, n = x.shape
    if n <= _TALL * p:
        return x, weight, linear
    factor = _zero_gram(p + 1)  # of x, and then of the response whose least squares these are
    root = np.empty(_BLOCK)
    b = np.empty((p + 1, _BLOCK))
    for first in range(0, n, _BLOCK):
        size = min(_BLOCK, n - first)
        for i in range(size):
            root[i] = math.sqrt(weight[np.uint64(first + i)])
            b[p, i] = linear[np.uint64(first + i)] / root[i]
        for j in range(p):
            for i in range(size):
                b[j, i] = x[j, np.uint64(first + i)] * root[i]
        _add_gram(b, size, factor)

    _cholesky(factor, p + 1, p, 0.0)
    rows = np.empty((p, p))
    for j in range(p):
        for k in range(p):
            rows[j, k] = factor[j, k] if k <= j else 0.0
    return rows, np.ones(p), factor[p, :p]


@inner
def _cholesky(gram: Floats, n_rows: int, n_columns: int, ridge: float) -> None:
    """Overwrite the lower half of ``gram`` with the Cholesky factor of ``gram + ridge I``.

    A variable that the earlier ones explain gets the ridge alone as its pivot, whatever rounding
    says. The entries of a column do not wait for each other, as those of a row would.
    """
    for k in range(n_columns):
        inverse = 0.0
        for j in range(k, n_rows):
            total = gram[j, k]
            for i in range(k):
                total -= gram[j, i] * gram[k, i]
            if j > k:
                gram[j, k] = total * inverse
            else:
                gram[k, k] = math.sqrt(ridge + (total if total > _COLLINEAR * gram[k, k] else 0.0))
                inverse = 1 / gram[k, k] if gram[k, k] > 0 else 0.0


@inner
def _zero_gram(size: int) -> Floats:
    """Allocate the Gram matrix of so many rows, with the margin that `_add_gram` overruns into."""
    return np.zeros((size + 3, size + 3))


@inner
def _add_gram(b: Floats, n: int, gram: Floats) -> None:
    """Add to ``gram`` at least the lower half of ``b[:, :n] @ b[:, :n].T``.

    Eight sums at a time fill the processor's registers, so that it need not wait for memory.
    """
    last = len(b) - 1
    for j in range(0, len(b), 4):
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        for k in range(0, j3 + 1, 2):
            k1 = min(k + 1, last)
            s00 = s01 = s10 = s11 = s20 = s21 = s30 = s31 = 0.0
            for i in range(n):
                s00 += b[j, i] * b[k, i]
                s01 += b[j, i] * b[k1, i]
                s10 += b[j1, i] * b[k, i]
                s11 += b[j1, i] * b[k1, i]
                s20 += b[j2, i] * b[k, i]
                s21 += b[j2, i] * b[k1, i]
                s30 += b[j3, i] * b[k, i]
                s31 += b[j3, i] * b[k1, i]
            gram[j, k] += s00
            gram[j, k + 1] += s01
            gram[j + 1, k] += s10
            gram[j + 1, k + 1] += s11
            gram[j + 2, k] += s20
            gram[j + 2, k + 1] += s21
            gram[j + 3, k] += s30
            gram[j + 3, k + 1] += s31


@ordered_kernel
def polya_gamma(tilts: Floats, rng: np.random.Generator, out: Floats) -> None:
    """Draw exactly from each PG(1, tilt), by Devroye's series (Polson, Scott and Windle 2013).

    The tilts must be finite. All draws are proposed at once, so that the arithmetic runs in SIMD
    lanes, and the rejected ones again. Below the join the envelope is an inverse Gaussian, whose
    truncated mass would cost two normal distribution functions. So it is left whole, and its draws
    past the join are rejected; under a small tilt, where most would be, a normal tail bounds it.
    """
    n = len(tilts)
    waiting = np.empty(n, np.uint32)
    half_tilts, proposals = np.empty(n), np.empty(n)
    uniform, normal, exponential = np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        waiting[i] = i
        half_tilts[i] = abs(tilts[i]) / 2
    while n:
        for k in range(n):
            uniform[k] = rng.random()
            normal[k] = rng.standard_normal()
            exponential[k] = rng.standard_exponential()
        for k in range(n):
            z = half_tilts[k]
            rate = math.pi**2 / 8 + z * z / 2
            odds = math.pi / (4 * rate) * exp(max(z - rate * _JOIN, -EXP_LIMIT))  # of the tail
            mass = min(_NORMAL_TAIL * exp(min(z, EXP_LIMIT)), 1.0)  # of the body
            choice = uniform[k] * (mass + odds)  # within the body, it also makes the next choice

            half = normal[k] ** 2 / 2
            root = 1 / (z + half + math.sqrt(half * (2 * z + half)))
            whole = 1 / (z * z * root) if choice * (1 + z * root) > 1 else root
            whole = whole if whole <= _JOIN else 0.0

            bounded = _JOIN / (1 + _JOIN * exponential[k]) ** 2
            excess = (_JOIN * exponential[k] ** 2 + z * z * bounded) / 2
            bounded = bounded if choice < mass * exp(max(-excess, -EXP_LIMIT)) else 0.0

            body = bounded if mass < 1 else whole
            proposals[k] = _JOIN + exponential[k] / rate if choice >= mass else body
        n_rejected = 0
        for k in range(n):
            x = proposals[k]
            height = rng.random()
            if height > _SURE and x > 0:
                decay = 2 / x if x <= _JOIN else math.pi**2 * x / 2
                series = 1.0
                for j in range(1, 4):  # the next term is below 1e-25
                    series += (1 - 2 * (j % 2)) * (2 * j + 1) * math.exp(-j * (j + 1) * decay)
                x = x if height <= series else 0.0
            out[waiting[k]] = x / 4
            waiting[n_rejected] = waiting[k]
            half_tilts[n_rejected] = half_tilts[k]
            n_rejected += x == 0
        n = n_rejected
