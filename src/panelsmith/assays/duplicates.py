"""Finding samples that are one specimen measured twice. No label is looked at.

Two samples are one specimen if their squared distance is far below each one's distance to its
sixth-nearest neighbour. In a very large cohort, a sample is compared only with those that share a
leaf in some tree of random cuts.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints

MIN_FEATURES = 100  # with fewer, different patients come close by chance
_NEAR = 6  # up to six copies of a specimen are found
_LEAST_STEPS = 5  # between a feature's distinct values; with fewer it is a code
_FALSE_PAIRS = 0.01  # that a cohort without duplicates is expected to give
_MAX_RATIO = 0.55  # of the squared distance to the neighbours; beyond it a pair is only alike

_TYPICAL = 1_000  # samples that show how far apart neighbours usually are
_ALL_PAIRS = 25_000  # samples; comparing them all takes a second or two
_LEAF = 512  # samples that are compared with each other
_TREES = 12  # of 500,000 samples, two that correlate at 0.95 then meet with a chance of 99%
_CELLS = 2_000_000  # distances at once
_BLOCK = 1_024  # samples a side of one product


@dataclass(frozen=True)
class _Rule:
    """Squared distances: a pair lies within ``ratio`` of that to its ``near``-th neighbours."""

    near: int
    ratio: float
    usual: float  # to the near-th neighbour
    identical: float

    def limit(self, reference: Floats) -> Floats:
        # Two extreme samples of skewed data are far from all others, without being close.
        return np.maximum(np.minimum(self.ratio * reference, self.usual), self.identical)


def duplicate_pairs(profile: Floats) -> list[tuple[int, int]]:
    """Pairs far closer to each other than either is to its sixth-nearest neighbour.

    How far is enough follows from the data's intrinsic dimension d: by chance, a neighbour lies
    within a share r of that squared distance with a probability of about ``6 r^(d/2)``. Narrow
    tables, where even identical rows arise by chance, give no pairs. In a very tall cohort, a
    sample is compared only with those that fall on its side of a series of random cuts.
    """
    n = len(profile)
    typical = np.arange(0, n, -(-n // _TYPICAL) or 1)
    # Codes and indicators agree by chance far more often than measurements do.
    steps = np.count_nonzero(np.diff(np.sort(profile[typical], axis=0), axis=0), axis=0)
    graded = steps >= _LEAST_STEPS
    if graded.sum() < MIN_FEATURES or n < 8:
        return []
    if not graded.all():
        profile = profile.compress(graded, axis=1)
    rule = _rule(profile, typical)
    if n <= _ALL_PAIRS:
        pairs = _pairs(profile, rule)
    else:
        profile = np.ascontiguousarray(profile)
        pairs = np.vstack([rows[_pairs(profile[rows], rule)] for rows in _leaves(profile)])
    return [(int(a), int(b)) for a, b in np.unique(np.sort(pairs, axis=1), axis=0)]


def _rule(profile: Floats, typical: Ints) -> _Rule:
    """Set the rule from how fast the ``typical`` samples' distances grow with their rank."""
    n = len(profile)
    near = min(_NEAR, (n - 1) // 2)
    distances = _nearest(profile, typical, 2 * near)[1]
    reference = distances[:, near - 1]
    growth = np.median(np.log(distances[:, -1] / reference))  # (2 / d) log 2
    ratio = min((_FALSE_PAIRS / (near * n)) ** (growth / np.log(2)), _MAX_RATIO)
    identical = 1e-4 * float(np.median(distances[:, -1]))
    return _Rule(near, max(ratio, 1e-3), float(np.median(reference)), identical)


def _pairs(profile: Floats, rule: _Rule) -> Ints:
    """The pairs that meet the rule, among all of these samples."""
    suspects = _suspects(profile, rule)
    if not len(suspects):
        return np.empty((0, 2), np.int64)
    neighbours, distances = _nearest(profile, suspects, 2 * rule.near)
    reference = np.zeros(len(profile))
    reference[suspects] = distances[:, rule.near - 1]
    limit = rule.limit(np.minimum(reference[suspects, None], reference[neighbours]))
    first, place = np.nonzero(distances < limit)
    return np.column_stack([suspects[first], neighbours[first, place]])


def _suspects(profile: Floats, rule: _Rule) -> Ints:
    """The samples whose nearest other is close enough, were the reference as far as it can be."""
    n = len(profile)
    squares = np.einsum("ij,ij->i", profile, profile)
    nearest = np.full(n, np.inf, np.float32)
    for start in range(0, n, _BLOCK):
        own = slice(start, start + _BLOCK)
        doubled = -2 * profile[own]
        for other_start in range(start, n, _BLOCK):
            other = slice(other_start, other_start + _BLOCK)
            block = doubled @ profile[other].T
            block += squares[own, None]
            block += squares[other]
            if other_start == start:
                np.fill_diagonal(block, np.inf)
            nearest[own] = np.minimum(nearest[own], block.min(axis=1))
            nearest[other] = np.minimum(nearest[other], block.min(axis=0))
    mean = squares + squares.mean() - 2 * profile @ profile.mean(axis=0)
    return np.flatnonzero(nearest < rule.limit(mean * n / (n - rule.near)))


def _nearest(profile: Floats, samples: Ints, count: int) -> tuple[Ints, Floats]:
    """The nearest others of some ``samples`` and their squared distances, nearest first."""
    squares = np.einsum("ij,ij->i", profile, profile)
    neighbours = np.empty((len(samples), count), np.int64)
    distances = np.empty(neighbours.shape, np.float32)
    step = max(_CELLS // len(profile), 32)
    for start in range(0, len(samples), step):
        part = slice(start, start + step)
        rows = samples[part]
        block = squares[rows, None] + squares - 2 * profile[rows] @ profile.T
        block[np.arange(len(rows)), rows] = np.inf
        closest = np.argpartition(block, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(block, closest, axis=1), axis=1)
        neighbours[part] = np.take_along_axis(closest, order, axis=1)
        distances[part] = np.take_along_axis(block, neighbours[part], axis=1)
    return neighbours, np.maximum(distances, 1e-7 * squares.mean())


def _leaves(profile: Floats) -> Iterator[Ints]:
    """Small sets of similar samples. Each tree halves them all along random directions."""
    random = np.random.default_rng(0)
    depth = int(np.ceil(np.log2(len(profile) / _LEAF)))
    for _ in range(_TREES):
        directions = random.normal(size=(depth, profile.shape[1])).astype(np.float32)
        leaves = [np.arange(len(profile))]
        for places in directions @ profile.T:
            ordered = (rows[np.argsort(places[rows])] for rows in leaves)
            leaves = [half for rows in ordered for half in np.array_split(rows, 2)]
        yield from leaves
