"""One least-squares fit for each feature, on the samples that have it."""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import inner, kernel

ALIASED = 1e-7  # of a term's length: the least that must be its own, as in R's lm
_NO_VARIATION = 1e-18  # a sum of squares of shares that is only rounding
_NEARLY_NORMAL = 2.0  # a chi-squared this small is no discovery, whatever the shape of its tail
_NEWTON_STEPS = 20  # a limit only: each step's result is already a safe lower bound
_LONGEST_STEP = 2.0  # in any sample's log odds; a longer one can overshoot for good
_CONVERGED = 1e-4  # what the next step would add to the deviance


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
    k, n = design.shape
    y = np.empty((1, n))
    present = np.empty(n)
    counts = np.empty(n_blocks)
    sums = np.empty(n_blocks)
    basis, triangle = np.empty((k, n)), np.empty((k, k))
    projection, inverse = np.empty(k), np.empty(k)
    rank = 0
    complete = False
    for f in range(len(values)):
        anchor = math.nan
        n_present = 0
        different = 0
        for i in range(n):
            anchor = values[f, i]
            if not math.isnan(anchor):
                break
        for i in range(n):
            seen = not math.isnan(values[f, i])
            present[i] = seen
            y[0, i] = np.float64(values[f, i]) - anchor if seen else 0.0
            n_present += seen
            different += y[0, i] != 0
        # A run of complete features shares one factorisation.
        if n_present < n or not complete:
            rank = _factorise(design, present, block, counts, sums, basis, triangle)
        complete = n_present == n

        _centre(y, present, block, counts, sums)
        summary[0, f] = _project(y[0], basis, projection)
        summary[1, f] = n_present - rank
        summary[2, f] = _solve(triangle, projection, inverse, tested, f)
        summary[3, f] = different


@kernel
def fit_shares(
    shares: Floats,
    reads: Floats,
    dispersion: float,
    design: Floats,
    block: Ints,
    n_blocks: int,
    tested: Floats,
    summary: Floats,
) -> None:
    """Regress shares of ``reads`` as `fit_features` does, with beta-binomial weights.

    Sums of squares are in units of the site's binomial variance, and unscaled variances are times
    that. ``summary`` has two more rows: the tested terms' sum of squares held to their deviance,
    and the part of the effect's variance that the draw of reads alone causes.
    """
    (k, n) = design.shape
    q = tested.shape[2]
    y = np.empty((1, n))
    root_weights = np.empty(n)
    direction = np.empty(n)
    counts, sums = np.empty(n_blocks), np.empty(n_blocks)
    basis, triangle = np.empty((k, n)), np.empty((k, k))
    projection, inverse = np.empty(k), np.empty(k)
    for f in range(len(shares)):
        total = mean = 0.0
        n_present = 0
        for i in range(n):
            seen = reads[f, i] > 0 and not math.isnan(shares[f, i])
            weight = reads[f, i] / (1 + dispersion * (reads[f, i] - 1)) if seen else 0.0
            root_weights[i] = math.sqrt(weight)
            y[0, i] = shares[f, i] if seen else 0.0
            total += weight
            mean += weight * y[0, i]
            n_present += seen
        mean /= total
        variance = mean * (1 - mean) * total / (total - 1)
        for i in range(n):
            y[0, i] *= root_weights[i]
        rank = _factorise(design, root_weights, block, counts, sums, basis, triangle)
        _centre(y, root_weights, block, counts, sums)
        residual = _project(y[0], basis, projection)
        explained = _solve(triangle, projection, inverse, tested, f)
        for a in range(q):
            tested[1, f, a] *= variance

        length = math.sqrt(explained)
        of_reads = 0.0
        for i in range(n):
            direction[i] = 0.0
            if root_weights[i] > 0 and length > 0:
                for a in range(k - q, k):
                    direction[i] += projection[a] * basis[a, i] / (length * root_weights[i])
                of_reads += (direction[i] * root_weights[i] ** 2) ** 2 / reads[f, i]
        score = explained / variance
        summary[0, f] = residual / variance
        summary[1, f] = n_present - rank
        summary[2, f] = score
        summary[3, f] = residual + explained > _NO_VARIATION
        summary[4, f] = score
        summary[5, f] = of_reads
        if score > _NEARLY_NORMAL:
            summary[4, f] = _deviance(direction, root_weights, mean, length, score)


@inner
def _deviance(
    direction: Floats, root_weights: Floats, mean: float, observed: float, most: float
) -> float:
    """Return the binomial likelihood-ratio statistic along ``direction``, capped at ``most``.

    Where one kind of read is rare, the score's tail is far longer than a normal one. This is twice
    the score's large-deviation rate, which Newton's method approaches from below.
    """
    tilt = best = 0.0
    for _ in range(_NEWTON_STEPS):
        rate = tilt * observed
        slope = observed
        curvature = 0.0
        for i in range(len(root_weights)):
            weight = root_weights[i] ** 2
            tilted = mean * math.exp(tilt * direction[i])
            share = tilted / (1 - mean + tilted)
            rate -= weight * math.log(1 - mean + tilted)
            slope -= weight * direction[i] * share
            curvature += weight * direction[i] ** 2 * share * (1 - share)
        best = max(best, 2 * rate)
        if best >= most or slope * slope < _CONVERGED * curvature:
            break
        widest = 0.0
        for i in range(len(root_weights)):
            widest = max(widest, abs(direction[i]))
        tilt += max(min(slope / curvature, _LONGEST_STEP / widest), -_LONGEST_STEP / widest)
    return min(best, most)


@inner
def _project(y: Floats, basis: Floats, projection: Floats) -> float:
    """Take each row of the basis out of ``y``, and return the residual sum of squares."""
    for a in range(len(basis)):
        along = 0.0
        for i in range(len(y)):
            along += basis[a, i] * y[i]
        for i in range(len(y)):
            y[i] -= along * basis[a, i]
        projection[a] = along
    residual = 0.0
    for i in range(len(y)):
        residual += y[i] ** 2
    return residual


@inner
def _solve(triangle: Floats, projection: Floats, inverse: Floats, tested: Floats, f: int) -> float:
    """Fill ``tested`` for feature ``f``, and return the tested terms' sum of squares."""
    k = len(projection)
    q = tested.shape[2]
    explained = 0.0
    estimable = True
    for a in range(k - q, k):
        explained += projection[a] ** 2
        estimable &= triangle[a, a] > 0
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
    return explained


@inner
def _factorise(
    design: Floats,
    root_weights: Floats,
    block: Ints,
    counts: Floats,
    sums: Floats,
    basis: Floats,
    triangle: Floats,
) -> int:
    """Write the centred design's QR factors, by Gram-Schmidt, and return the whole rank.

    Aliased terms become zero. ``root_weights`` is the root of each sample's weight: 0 if it is
    absent, else 1 or more.
    """
    k, n = design.shape
    rank = 0
    for b in range(len(counts)):
        counts[b] = 0.0
    for i in range(n):
        counts[block[i]] += root_weights[i] ** 2
    for b in range(len(counts)):
        rank += counts[b] > 0
    for a in range(k):
        for i in range(n):
            basis[a, i] = design[a, i] * root_weights[i]
    _centre(basis, root_weights, block, counts, sums)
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
        estimable = square > ALIASED**2
        triangle[a, a] = math.sqrt(square) if estimable else 0.0
        scale = 1.0 / triangle[a, a] if estimable else 0.0
        for i in range(n):
            basis[a, i] *= scale
        rank += estimable
    return rank


@inner
def _centre(rows: Floats, root_weights: Floats, block: Ints, counts: Floats, sums: Floats) -> None:
    """Subtract weighted block means from rows that were multiplied by ``root_weights``."""
    for a in range(len(rows)):
        for b in range(len(sums)):
            sums[b] = 0.0
        for i in range(len(block)):
            sums[block[i]] += rows[a, i] * root_weights[i]
        for b in range(len(sums)):
            sums[b] /= max(counts[b], 1.0)
        for i in range(len(block)):
            rows[a, i] -= root_weights[i] * sums[block[i]]
