"""Counting concordant pairs: the ROC AUC and Harrell's and Uno's C are all this one count."""

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.jit import inner, kernel


def count_pairs(scores: Floats, level: Ints, lead: Floats, trail: Floats) -> Floats:
    """Weigh the pairs (i, j) with ``level[i] < level[j]`` by ``lead[i] * trail[j]``.

    Parameters
    ----------
    scores : array of shape (batch, settings, n)
    level, lead, trail : arrays of shape (batch, n)
        Any batch axis may have length 1. Levels are small whole numbers from 0.

    Returns
    -------
    array of shape (batch, settings, 2)
        The weight of pairs in which i scores higher (ties count half), and of all pairs.
    """
    floats = (np.ascontiguousarray(v, float) for v in (scores, lead, trail))
    order = np.ascontiguousarray(np.argsort(scores, axis=-1))
    return _count(order, np.ascontiguousarray(level, np.int64), *floats)


@kernel
def _count(order: Ints, level: Ints, scores: Floats, lead: Floats, trail: Floats) -> Floats:
    batch, (_, settings, n) = max(len(scores), len(level), len(lead)), scores.shape
    out = np.zeros((batch, settings, 2))
    for b in range(batch):
        levels, leads, trails = level[b % len(level)], lead[b % len(lead)], trail[b % len(trail)]
        top = 0
        for i in range(n):
            top = max(top, levels[i] + 1)
        for s in range(settings):
            score, rising = scores[b % len(scores), s], order[b % len(scores), s]
            tree = np.zeros(top + 1)  # Fenwick tree of the lower scores' weights, top level first
            start = 0
            while start < n:
                stop = start + 1
                while stop < n and score[rising[stop]] == score[rising[start]]:
                    stop += 1
                for i in rising[start:stop]:
                    out[b, s, 0] += 0.5 * leads[i] * _sum(tree, top - levels[i] - 1)
                for i in rising[start:stop]:
                    at = top - levels[i]
                    while at <= top:
                        tree[at] += trails[i]
                        at += at & -at
                for i in rising[start:stop]:
                    out[b, s, 0] += 0.5 * leads[i] * _sum(tree, top - levels[i] - 1)
                start = stop
            for i in range(n):
                out[b, s, 1] += leads[i] * _sum(tree, top - levels[i] - 1)
    return out


@inner
def _sum(tree: Floats, at: int) -> float:
    total = 0.0
    while at > 0:
        total += tree[at]
        at -= at & -at
    return total
