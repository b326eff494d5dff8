"""Gathering features for some samples: quality control, median filling and scaling in one pass."""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import kernel


@kernel
def standardize(
    values: Floats, features: Ints, rows: Ints, max_missing: float, min_sd: float
) -> tuple[Floats, Floats, Floats]:
    """Fill with medians, then centre and scale. An unusable feature is all zeros, with SD 0.

    Returns z of shape (features, rows) in float32, and each feature's mean and SD.
    """
    n = len(rows)
    z = np.empty((len(features), n), np.float32)
    means, sds = np.zeros(len(features)), np.zeros(len(features))
    for k in range(len(features)):
        j = features[k]
        for i in range(n):
            z[k, i] = values[j, rows[i]]
        total, missing = 0.0, 0
        for i in range(n):
            absent = np.isnan(z[k, i])
            total += 0.0 if absent else np.float64(z[k, i])
            missing += absent
        if 0 < missing <= max_missing * n:
            fill = _median(z[k], n - missing)
            total += missing * np.float64(fill)
            for i in range(n):
                z[k, i] = fill if np.isnan(z[k, i]) else z[k, i]
        mean, squares = total / n, 0.0
        for i in range(n):
            squares += (z[k, i] - mean) ** 2
        sd = math.sqrt(squares / n)
        if sd > min_sd and sd > 1e-12 * abs(mean):  # NaN, from too many missing values, fails too
            means[k], sds[k], inverse = mean, sd, 1.0 / sd
            for i in range(n):
                z[k, i] = (z[k, i] - mean) * inverse
        else:
            for i in range(n):
                z[k, i] = 0.0
    return z, means, sds


@kernel
def medians(values: Floats, features: Ints, rows: Ints) -> Floats:
    """Each feature's median over the values present in ``rows``."""
    out, column = np.empty(len(features)), np.empty(len(rows), np.float32)
    for k in range(len(features)):
        present = 0
        for i in range(len(rows)):
            column[i] = values[features[k], rows[i]]
            present += not np.isnan(column[i])
        out[k] = _median(column, present)
    return out


@kernel
def gather(values: Floats, features: Ints, rows: Ints, fill_rows: Ints) -> Floats:
    """Raw values in float64, the missing ones replaced by their median over ``fill_rows``."""
    out = np.empty((len(features), len(rows)))
    for k in range(len(features)):
        fill = np.nan
        for i in range(len(rows)):
            out[k, i] = values[features[k], rows[i]]
            if np.isnan(out[k, i]):
                if np.isnan(fill):
                    fill = medians(values, features[k : k + 1], fill_rows)[0]
                out[k, i] = fill
    return out


@kernel
def _median(v: Floats, present: int) -> np.float32:
    """Select by counting, which runs in SIMD lanes where partitioning would branch."""
    low, high = np.float32(-np.inf), np.float32(np.inf)
    rank = (present - 1) // 2
    # A stride coprime to the length visits every value, and not in an order that may be sorted.
    stride = int(0.618 * len(v)) + 1 if len(v) > 256 else 1
    while math.gcd(stride, len(v)) != 1:
        stride += 1
    at = 0
    for _ in range(len(v)):
        pivot = v[at]
        at = at + stride - (len(v) if at + stride >= len(v) else 0)
        if not ((low < pivot) & (pivot < high)):
            continue
        below, through = np.int32(0), np.int32(0)
        for i in range(len(v)):
            below = np.int32(below + (v[i] < pivot))
            through = np.int32(through + (v[i] <= pivot))
        if below > rank:
            high = pivot
        elif through <= rank:
            low = pivot
        elif through > present // 2:
            return pivot
        else:
            for i in range(len(v)):
                high = v[i] if (pivot < v[i]) & (v[i] < high) else high
            return np.float32(0.5 * (np.float64(pivot) + high))
    return np.float32(np.nan)
