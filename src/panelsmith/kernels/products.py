"""The screen's product for two classes, which needs only the smaller class's values added up."""

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel
from panelsmith.kernels.simd import LANES, store_sum

_LEAST_OUTCOMES = 32  # fewer do not repay transposing the features
_MOST_ROWS = 400  # beyond, a tile falls out of the fastest caches


class Product:
    """Computes ``weights @ z.T`` in float32, for weights (batch, rows) and centred z.

    A constant added to the weights changes nothing, since z is centred. So where each row of
    weights has just two values, the product is a sum over the samples with the rarer one.
    """

    def __init__(self, weights: Floats) -> None:
        self._weights = weights.astype(np.float32)
        self._sparse = None
        if len(weights) < _LEAST_OUTCOMES or weights.shape[1] > _MOST_ROWS:
            return
        low, high = weights.min(axis=1, keepdims=True), weights.max(axis=1, keepdims=True)
        upper = weights > (low + high) / 2
        if np.allclose(weights, np.where(upper, high, low), rtol=1e-9, atol=0):
            flip = upper.mean(axis=1, keepdims=True) > 0.5
            rare = upper != flip
            starts = LANES * np.nonzero(rare)[1].astype(np.int32)
            scales = np.where(flip, low - high, high - low).astype(np.float32).ravel()
            self._sparse = starts, np.r_[0, np.cumsum(rare.sum(axis=1))], scales

    def __call__(self, z: Floats) -> Floats:
        if self._sparse is None or len(z) % LANES:
            return self._weights @ z.T
        return _sparse_product(z, *self._sparse)


@kernel
def _sparse_product(z: Floats, starts: Ints, ends: Ints, scales: Floats) -> Floats:
    """Sum, for each outcome b, the samples at ``starts[ends[b]:ends[b + 1]]``, times its scale."""
    width, n = z.shape
    out = np.empty((len(scales), width), np.float32)
    buffer = np.empty(n * LANES + 16, np.float32)
    tile = buffer[(-np.int64(buffer.ctypes.data) % 64) // 4 :]  # on a cache line
    for first in range(0, width, LANES):
        for i in range(n):
            for k in range(LANES):
                tile[np.uint32(i * LANES + k)] = z[np.uint32(first + k), i]
        for b in range(len(scales)):
            store_sum(out, b * width + first, tile, starts, ends[b], ends[b + 1], scales[b])
    return out
