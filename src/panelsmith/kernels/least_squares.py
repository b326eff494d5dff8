"""One least-squares fit for each feature, on the samples that have it."""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import inner, kernel

ALIASED = 1e-7  # of a term's length: the least that must be its own, as in R's lm


@kernel
def fit_features(
    values: Floats, design: Floats, block: Ints, n_blocks: int, tested: Floats, summary: Floats
) -> None:
    """Regress each row of ``values`` on the rows of ``design``, within blocks.

    Parameters
    ----------
    design : array of shape (terms, samples)
        Rows of unit length, the tested ones last.
    block : array of shape (samples,)
        Each block has its own intercept, absorbed by centring: pairs cost no more than one mean.
    tested : array of shape (2, features, tested terms)
        Gets the coefficients and their unscaled variances; NaN if any is not estimable.
    summary : array of shape (4, features)
        Gets the residual sum of squares, its degrees of freedom, the tested terms' sum of squares,
        and how many values differ from the first one present.
    """
    (k, n), q = design.shape, tested.shape[2]
    y, present, counts, sums = np.empty((1, n)), np.empty(n), np.empty(n_blocks), np.empty(n_blocks)
    basis, triangle = np.empty((k, n)), np.empty((k, k))
    projection, inverse = np.empty(k), np.empty(k)
    rank, complete = 0, False
    for f in range(len(values)):
        anchor, m, different = math.nan, 0, 0
        for i in range(n):
            anchor = values[f, i]
            if not math.isnan(anchor):
                break
        for i in range(n):
            seen = not math.isnan(values[f, i])
            present[i] = seen
            y[0, i] = np.float64(values[f, i]) - anchor if seen else 0.0
            m += seen
            different += y[0, i] != 0
        # A run of complete features shares one factorisation.
        if m < n or not complete:
            rank = _factorise(design, present, block, counts, sums, basis, triangle)
        complete = m == n

        _centre(y, present, block, counts, sums)
        for a in range(k):
            along = 0.0
            for i in range(n):
                along += basis[a, i] * y[0, i]
            for i in range(n):
                y[0, i] -= along * basis[a, i]
            projection[a] = along
        residual = explained = 0.0
        for i in range(n):
            residual += y[0, i] ** 2
        estimable = True
        for a in range(k - q, k):
            explained += projection[a] ** 2
            estimable &= triangle[a, a] > 0
        summary[0, f], summary[1, f] = residual, m - rank
        summary[2, f], summary[3, f] = explained, different

        for a in range(k - q, k):  # row a of the triangle's inverse gives both results
            coefficient = variance = 0.0
            for b in range(a, k):
                entry = 1.0 if a == b else 0.0
                for c in range(a, b):
                    entry -= inverse[c] * triangle[c, b]
                inverse[b] = entry / triangle[b, b]
                coefficient += inverse[b] * projection[b]
                variance += inverse[b] ** 2
            tested[0, f, a - k + q] = coefficient if estimable else math.nan
            tested[1, f, a - k + q] = variance if estimable else math.nan


@inner
def _factorise(
    design: Floats,
    present: Floats,
    block: Ints,
    counts: Floats,
    sums: Floats,
    basis: Floats,
    triangle: Floats,
) -> int:
    """QR of the centred design by Gram-Schmidt, aliased terms zeroed. Returns the whole rank."""
    k, n = design.shape
    rank = 0
    for b in range(len(counts)):
        counts[b] = 0.0
    for i in range(n):
        counts[block[i]] += present[i]
    for b in range(len(counts)):
        rank += counts[b] > 0
    for a in range(k):
        for i in range(n):
            basis[a, i] = design[a, i] * present[i]
    _centre(basis, present, block, counts, sums)
    for a in range(k):
        for b in range(a):
            along = 0.0
            for i in range(n):
                along += basis[b, i] * basis[a, i]
            for i in range(n):
                basis[a, i] -= along * basis[b, i]
            triangle[b, a] = along
        square = 0.0
        for i in range(n):
            square += basis[a, i] ** 2
        own = square > ALIASED**2
        triangle[a, a] = math.sqrt(square) if own else 0.0
        scale = 1.0 / triangle[a, a] if own else 0.0
        for i in range(n):
            basis[a, i] *= scale
        rank += own
    return rank


@inner
def _centre(rows: Floats, present: Floats, block: Ints, counts: Floats, sums: Floats) -> None:
    """Subtract block means from rows that hold 0 where a sample is absent."""
    for a in range(len(rows)):
        for b in range(len(sums)):
            sums[b] = 0.0
        for i in range(len(block)):
            sums[block[i]] += rows[a, i]
        for b in range(len(sums)):
            sums[b] /= max(counts[b], 1.0)
        for i in range(len(block)):
            rows[a, i] -= present[i] * sums[block[i]]
