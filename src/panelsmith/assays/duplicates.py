"""Finding samples that are one specimen measured twice. No label is looked at."""

import numpy as np

from panelsmith.arrays import Floats, Ints

MIN_FEATURES = 100
_NEAR = 6  # up to six copies of a specimen are found
_LEAST_STEPS = 5
_FALSE_PAIRS = 0.01
_MAX_RATIO = 0.55


def duplicate_pairs(profile: Floats) -> list[tuple[int, int]]:
    """Pairs far closer to each other than either is to its sixth-nearest neighbour.

    How far is enough follows from the data's intrinsic dimension d: by chance, a neighbour lies
    within a share r of that squared distance with a probability of about ``6 r^(d/2)``. Narrow
    tables, where even identical rows arise by chance, give no pairs.
    """
    # Codes and indicators agree by chance far more often than measurements do.
    graded = np.count_nonzero(np.diff(np.sort(profile, axis=0), axis=0), axis=0) >= _LEAST_STEPS
    profile = profile.compress(graded, axis=1)
    n, width = profile.shape
    if width < MIN_FEATURES or n < 8:
        return []
    near = min(_NEAR, (n - 1) // 2)
    neighbours, distances = _nearest(profile, 2 * near)
    reference = distances[:, near - 1]
    growth = np.median(np.log(distances[:, -1] / reference))  # (2 / d) log 2
    ratio = min((_FALSE_PAIRS / (near * n)) ** (growth / np.log(2)), _MAX_RATIO)
    limit = max(ratio, 1e-3) * np.minimum(reference[:, None], reference[neighbours])
    # Two extreme samples of skewed data are far from all others, without being close.
    limit = np.minimum(limit, np.median(reference))
    identical = 1e-4 * np.median(distances[:, -1])
    first, place = np.nonzero(distances < np.maximum(limit, identical))
    pairs = np.sort(np.column_stack([first, neighbours[first, place]]), axis=1)
    return [(int(a), int(b)) for a, b in np.unique(pairs, axis=0)]


def _nearest(profile: Floats, count: int) -> tuple[Ints, Floats]:
    """Each sample's nearest others and their squared distances, nearest first."""
    squares = np.einsum("ij,ij->i", profile, profile)
    neighbours, distances = [], []
    for start in range(0, len(profile), 1000):
        rows = np.arange(start, min(start + 1000, len(profile)))
        block = squares[rows, None] + squares - 2 * profile[rows] @ profile.T
        block[np.arange(len(rows)), rows] = np.inf
        nearest = np.argsort(block, axis=1)[:, :count]
        neighbours.append(nearest)
        distances.append(np.take_along_axis(block, nearest, axis=1))
    return np.vstack(neighbours), np.maximum(np.vstack(distances), 1e-7 * squares.mean())
