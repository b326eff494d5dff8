"""Normal scores by interpolation between knots."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.kernels.jit import ordered_kernel


@ordered_kernel
def place_knots(ordered: Floats, shares: Floats, score_sums: Floats) -> tuple[Floats, Floats]:
    """Return each feature's quantiles at ``shares``, and the heights there: (features, knots).

    ``ordered`` has each feature's sorted values, missing ones last, and ``score_sums`` the running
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
                height = (score_sums[high] - score_sums[low]) / (high - low)
            knots[j, k] = value
            heights[j, k] = height
    return knots, heights


@ordered_kernel
def interpolate(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """Apply ``np.interp`` to each row; a missing value counts as the middle knot.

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
