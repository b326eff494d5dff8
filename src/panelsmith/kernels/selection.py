"""Choosing and weighing markers for a batch of outcomes.

``z`` (features, rows) is standardised and shared. Outcome b sees only its rows ``places[b]``, so
nothing is copied. Callers bring the arrays to be written, since numba compiles an allocator for
every kind of array that a kernel makes.
"""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel

_MAX_SWEEPS = 2_000
_DAMPING = 1e-6  # above float32's error in the Hessian, which under separation is all there is


@kernel
def project(z: Floats, places: Ints, vectors: Floats, products: Floats, images: Floats) -> None:
    """Write each outcome's ``products = z @ vector``, and add ``products @ z`` to any ``images``.

    Four features go at once, so that their sums overlap, and the second product finds them still
    in the fastest cache.
    """
    last = places.shape[1] - 1
    zero = np.float32(0)
    for b in range(len(places)):
        for j in range(0, last + 1, 4):
            k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
            first, second, third, fourth = places[b, j], places[b, k], places[b, m], places[b, n]
            p = q = r = s = zero
            for i in range(z.shape[1]):
                p += z[first, i] * vectors[b, i]
                q += z[second, i] * vectors[b, i]
                r += z[third, i] * vectors[b, i]
                s += z[fourth, i] * vectors[b, i]
            products[b, n], products[b, m], products[b, k], products[b, j] = s, r, q, p
            q, r, s = q if k > j else zero, r if m > k else zero, s if n > m else zero
            for i in range(images.shape[1]):
                images[b, i] += (
                    p * z[first, i] + q * z[second, i] + r * z[third, i] + s * z[fourth, i]
                )


@kernel
def forward(
    z: Floats,
    gram: Floats,
    places: Ints,
    left: Floats,
    variance: Floats,
    factor: Floats,
    chosen: Ints,
    gains: Floats,
) -> None:
    """Forward selection for ridge regression, by a Cholesky factor that grows a row a step.

    Parameters
    ----------
    gram
        ``z @ z.T``, or empty if its rows are to be worked out as they are needed.
    left, variance : arrays of shape (outcomes, shortlist)
        Each feature's covariance with the target, and 1 plus its penalty. Both are used up.
    factor : array of shape (steps, shortlist)
        Room to work in.
    chosen, gains : arrays of shape (outcomes, steps)
        Get the features in their order of entry, and the penalised variance that each explained.
    """
    steps, p = factor.shape
    n = z.shape[1]
    for b in range(len(places)):
        for step in range(steps):
            best = 0
            gain = -1.0
            for j in range(p):
                if left[b, j] * left[b, j] > gain * variance[b, j] and variance[b, j] > 0.0:
                    best = j
                    gain = left[b, j] * left[b, j] / variance[b, j]
            chosen[b, step] = best
            gains[b, step] = gain
            entering = places[b, best]
            for j in range(p):
                row = places[b, j]
                total = np.float32(0)
                if len(gram):
                    total = gram[entering, row]
                else:
                    for i in range(n):
                        total += z[row, i] * z[entering, i]
                factor[step, j] = total / n
            for earlier in range(step):
                shared = factor[earlier, best]
                for j in range(p):
                    factor[step, j] -= shared * factor[earlier, j]
            scale = 1.0 / math.sqrt(variance[b, best])
            explained = left[b, best] * scale
            for j in range(p):
                entry = factor[step, j] * scale
                factor[step, j] = entry
                left[b, j] -= explained * entry
                variance[b, j] -= entry * entry
            variance[b, best] = -1.0


@kernel
def descend(
    hessian: Floats, slope: Floats, l1: Floats, l2: Floats, accuracy: Floats, point: Floats
) -> None:
    """Move each ``point`` to the least of its penalised quadratic, by coordinate descent.

    All but ``hessian`` and ``accuracy`` have the shape (outcomes, terms). ``slope`` is the
    quadratic's at the point, and is used up.
    """
    m = point.shape[1]
    for b in range(len(point)):
        for _ in range(_MAX_SWEEPS):
            settled = True
            for j in range(m):
                bend = hessian[b, j, j] + l2[b, j] + _DAMPING
                aim = bend * point[b, j] - slope[b, j] - l2[b, j] * point[b, j]
                beyond = abs(aim) - l1[b, j]
                new = math.copysign(beyond, aim) / bend if beyond > 0.0 else 0.0
                change = new - point[b, j]
                if change != 0.0:
                    settled &= abs(change) * bend <= accuracy[b]
                    point[b, j] = new
                    for k in range(m):
                        slope[b, k] += change * hessian[b, j, k]
            if settled:
                break


@kernel
def regress_hinges(
    z: Floats, places: Ints, corners: Floats, residuals: Floats, out: Floats
) -> None:
    """Regress each hinge ``max(z, corner)`` on its feature, and test what is left of it.

    ``corners`` has the shape (outcomes, markers, hinges). ``out`` has a further first axis, for
    the intercept, the slope, the variance that is left, and the robust score statistic of that
    part against the outcome's residual.
    """
    n = z.shape[1]
    for b in range(len(places)):
        for j in range(places.shape[1]):
            row = places[b, j]
            for h in range(corners.shape[2]):
                corner = corners[b, j, h]
                total = along = np.float32(0)
                for i in range(n):
                    hinge = z[row, i] if z[row, i] > corner else corner
                    total += hinge
                    along += hinge * z[row, i]
                mean = np.float32(total / n)
                slope = np.float32(along / n)
                squares = score = information = np.float32(0)
                for i in range(n):
                    hinge = z[row, i] if z[row, i] > corner else corner
                    own = hinge - mean - slope * z[row, i]
                    part = own * residuals[b, i]
                    squares += own * own
                    score += part
                    information += part * part
                out[0, b, j, h] = mean
                out[1, b, j, h] = slope
                out[2, b, j, h] = squares / n
                out[3, b, j, h] = score / (math.sqrt(information) + 1e-30)
