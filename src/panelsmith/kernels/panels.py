"""Normal scores by interpolation between knots, and the greedy choice of a panel."""

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel, ordered_kernel


@ordered_kernel
def place_knots(ordered: Floats, shares: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Each feature's quantiles at ``shares`` and the heights there, both (features, knots).

    ``ordered`` has each feature's sorted values, missing ones last, and ``scores`` the running
    sum of the normal scores of all ranks. Equal values get the mean score of their ranks.
    """
    p, n = ordered.shape
    knots = np.empty((p, len(shares)), np.float32)
    heights = np.empty((p, len(shares)), np.float32)
    for j in range(p):
        present = n
        while present > 1 and np.isnan(ordered[j, present - 1]):
            present -= 1
        past = 0
        height = 0.0
        for k in range(len(shares)):
            at = int(shares[k] * (present - 1) + 0.5)
            value = ordered[j, at]
            if at >= past:
                first = at
                while first > 0 and ordered[j, first - 1] == value:
                    first -= 1
                past = at + 1
                while past < present and ordered[j, past] == value:
                    past += 1
                low = first * n // present
                high = past * n // present
                height = (scores[high] - scores[low]) / (high - low)
            knots[j, k] = value
            heights[j, k] = height
    return knots, heights


@ordered_kernel
def interpolate(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """``np.interp`` for each row; a missing value counts as the middle knot.

    The curve is a sum of ramps, which runs in SIMD lanes where a search would branch.
    """
    p, n = values.shape
    out = np.empty((p, n), np.float32)
    filled = np.empty(n, np.float32)
    for j in range(p):
        middle = knots[j, knots.shape[1] // 2]
        start = heights[j, 0]
        for i in range(n):
            filled[i] = middle if np.isnan(values[j, i]) else values[j, i]
            out[j, i] = start
        for k in range(knots.shape[1] - 1):
            low = knots[j, k]
            high = knots[j, k + 1]
            slope = (heights[j, k + 1] - heights[j, k]) / (high - low)
            if np.isfinite(slope):
                for i in range(n):
                    out[j, i] += slope * (min(max(filled[i], low), high) - low)
    return out


@kernel
def forward(z: Floats, gram: Floats, pull: Floats, ridge: Floats, size: int) -> tuple[Ints, Floats]:
    """Forward selection for ridge regression, by a Cholesky factor that grows a row a step.

    ``z`` (features, rows) is standardised, ``pull`` holds its covariances with the target, and
    ``ridge`` each feature's penalty. ``gram`` is ``z @ z.T``, or empty if its rows are to be worked
    out as they are needed.
    Returns the features in their order of entry, and the penalised variance that each explained.
    """
    p, n = z.shape
    size = min(size, p)
    chosen = np.empty(size, np.int64)
    gains = np.empty(size)
    factor = np.empty((size, p))
    left = np.empty(p)
    variance = np.empty(p)
    for j in range(p):
        left[j] = pull[j]
        variance[j] = 1.0 + ridge[j]
    for step in range(size):
        best = 0
        gains[step] = -1.0
        for j in range(p):
            gain = left[j] * left[j] / variance[j]
            if gain > gains[step] and variance[j] > 0.0:
                best = j
                gains[step] = gain
        chosen[step] = best
        for j in range(p):
            total = np.float32(0)
            if len(gram):
                total = gram[best, j]
            else:
                for i in range(n):
                    total += z[j, i] * z[best, i]
            factor[step, j] = total / n
        for earlier in range(step):
            shared = factor[earlier, best]
            for j in range(p):
                factor[step, j] -= shared * factor[earlier, j]
        scale = 1.0 / np.sqrt(variance[best])
        explained = left[best] * scale
        for j in range(p):
            factor[step, j] *= scale
            left[j] -= explained * factor[step, j]
            variance[j] -= factor[step, j] ** 2
        variance[best] = -1.0
    return chosen, gains
