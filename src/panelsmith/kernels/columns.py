"""Gathering features for some samples: quality control, median filling and scaling in one pass."""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import inner, kernel
from panelsmith.kernels.simd import LANES, bit_count, lanes_reaching, prefetch

_TILE = 16  # features that go through each stage of `standardize` together


@kernel
def standardize(
    values: Floats, features: Ints, rows: Ints, max_missing: float, min_sd: float
) -> tuple[Floats, Floats, Floats]:
    """Fill with medians, then centre and scale. An unusable feature is all zeros, with SD 0.

    Returns z of shape (features, rows) in float32, and each feature's mean and SD.
    """
    n, p = len(rows), len(features)
    z = np.empty((p, n), np.float32)
    means, sds = np.empty(p), np.empty(p)
    first = np.int64(values.ctypes.data)
    width = values.strides[0]
    half = min(width, 4096) // 2  # bytes of a feature that each of two stages fetches ahead
    # Each stage runs over a tile of features, so that one's sum need not wait for another's,
    # and the next tile is fetched from memory meanwhile.
    for start in range(0, p, _TILE):
        tile = range(start, min(start + _TILE, p))
        for k in tile:
            j = features[k]
            for i in range(n):
                z[k, i] = values[j, rows[i]]
        for k in tile:
            ahead = first + width * features[min(k + _TILE, p - 1)]
            for offset in range(0, half, 64):
                prefetch(ahead + offset)
            total = np.float32(0)
            for i in range(n):
                total += z[k, i]
            means[k] = np.float32((_fill(z[k], max_missing) if np.isnan(total) else total) / n)
        for k in tile:
            ahead = first + width * features[min(k + _TILE, p - 1)]
            for offset in range(half, min(width, 2 * half) + 63, 64):
                prefetch(ahead + offset)
            mean = np.float32(means[k])
            squares = np.float32(0)
            for i in range(n):
                squares += (z[k, i] - mean) * (z[k, i] - mean)
            sds[k] = math.sqrt(squares / n)
        for k in tile:
            # A spread within the mean's rounding is none; NaN, from too many missing, fails too.
            if max(min_sd, 1e-5 * abs(means[k])) < sds[k] < np.inf:
                mean = np.float32(means[k])
                inverse = np.float32(1 / sds[k])
                for i in range(n):
                    z[k, i] = (z[k, i] - mean) * inverse
            else:
                means[k] = sds[k] = 0.0
                for i in range(n):
                    z[k, i] = 0.0
    return z, means, sds


@inner
def _fill(values: Floats, max_missing: float) -> np.float32:
    """Put the median where values are missing and return the sum, or NaN if too many are."""
    missing = np.int32(0)
    for i in range(len(values)):
        missing = np.int32(missing + np.isnan(values[i]))
    if missing > max_missing * len(values):
        return np.float32(np.nan)
    fill = _median(values, len(values) - int(missing))
    total = np.float32(0)
    for i in range(len(values)):
        values[i] = fill if np.isnan(values[i]) else values[i]
        total += values[i]
    return total


@kernel
def reaching(scores: Floats, cuts: Floats, features: Ints) -> tuple[Ints, Ints, Floats]:
    """Return the row, feature and size of each score whose size reaches its row's cut."""
    width = len(features)
    masks = np.zeros((len(scores), -(-width // LANES)), np.int64)
    count = 0
    for b in range(len(scores)):
        for k in range(width // LANES):
            masks[b, k] = lanes_reaching(scores, b * width + k * LANES, cuts[b])
        for j in range(width - width % LANES, width):
            masks[b, -1] |= np.int64(abs(scores[b, j]) >= cuts[b]) << (j % LANES)
        for k in range(masks.shape[1]):
            count += bit_count(masks[b, k])
    rows = np.empty(count, np.uint16)
    found = np.empty(count, np.uint32)
    sizes = np.empty(count, np.float32)
    count = 0
    for b in range(len(scores)):
        for k in range(masks.shape[1]):
            hits = masks[b, k]
            while hits:
                j = k * LANES + bit_count((hits - 1) & ~hits)  # the lowest bit's place
                rows[count], found[count], sizes[count] = b, features[j], abs(scores[b, j])
                hits = hits & (hits - 1)
                count = count + 1
    return rows, found, sizes


@kernel
def medians(values: Floats, features: Ints, rows: Ints) -> Floats:
    """Return each feature's median over the values present in ``rows``."""
    out = np.empty(len(features))
    column = np.empty(len(rows), np.float32)
    for k in range(len(features)):
        present = len(rows)  # counted down, since a literal 0 would compile `_median` twice
        for i in range(len(rows)):
            column[i] = values[features[k], rows[i]]
            present -= np.isnan(column[i])
        out[k] = _median(column, present)
    return out


@kernel
def gather(values: Floats, features: Ints, rows: Ints) -> Floats:
    """Return ``values[features][:, rows]``, in one pass."""
    out = np.empty((len(features), len(rows)), np.float32)
    for k in range(len(features)):
        j = features[k]
        for i in range(len(rows)):
            out[k, i] = values[j, rows[i]]
    return out


@inner
def _median(values: Floats, present: int) -> np.float32:
    """Return the median of the ``present`` values that are not NaN.

    It selects by counting, which runs in SIMD lanes where partitioning would branch.
    """
    low, high = np.float32(-np.inf), np.float32(np.inf)
    rank = (present - 1) // 2
    # A stride coprime to the length visits every value, and not in an order that may be sorted.
    stride = int(0.618 * len(values)) + 1 if len(values) > 256 else 1
    while math.gcd(stride, len(values)) != 1:
        stride += 1
    at = 0
    for _ in range(len(values)):
        pivot = values[at]
        at = at + stride - (len(values) if at + stride >= len(values) else 0)
        if not ((low < pivot) & (pivot < high)):
            continue
        below, through = np.int32(0), np.int32(0)
        for i in range(len(values)):
            below = np.int32(below + (values[i] < pivot))
            through = np.int32(through + (values[i] <= pivot))
        if below > rank:
            high = pivot
        elif through <= rank:
            low = pivot
        elif through > present // 2:
            return pivot
        else:
            for i in range(len(values)):
                high = values[i] if (pivot < values[i]) & (values[i] < high) else high
            return np.float32(0.5 * (np.float64(pivot) + high))
    return np.float32(np.nan)
