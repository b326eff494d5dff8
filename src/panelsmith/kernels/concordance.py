"""Counting concordant pairs: the ROC AUC and Harrell's and Uno's C are all this one count."""

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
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
    """Do the work of `count_pairs`, given the ``order`` of rising scores."""
    batch = max(len(scores), len(level), len(lead))
    _, settings, n = scores.shape
    out = np.zeros((batch, settings, 2))
    for b in range(batch):
        levels = level[b % len(level)]
        leads = lead[b % len(lead)]
        trails = trail[b % len(trail)]
        top = 0
        for i in range(n):
            top = max(top, levels[i] + 1)
        for s in range(settings):
            score = scores[b % len(scores), s]
            rising = order[b % len(scores), s]
            tree = np.zeros(top + 1)  # Fenwick tree of the lower scores' weights, top level first
            start = 0
            while start < n:
                stop = start + 1
                while stop < n and score[rising[stop]] == score[rising[start]]:
                    stop += 1
                for i in rising[start:stop]:
                    out[b, s, 0] += 0.5 * leads[i] * _prefix_sum(tree, top - levels[i] - 1)
                for i in rising[start:stop]:
                    at = top - levels[i]
                    while at <= top:
                        tree[at] += trails[i]
                        at += at & -at
                for i in rising[start:stop]:
                    out[b, s, 0] += 0.5 * leads[i] * _prefix_sum(tree, top - levels[i] - 1)
                start = stop
            for i in range(n):
                out[b, s, 1] += leads[i] * _prefix_sum(tree, top - levels[i] - 1)
    return out


@kernel
def sweep(order: Ints, edges: Ints, falling: Floats, is_case: Bools, weights: Floats) -> Floats:
    """Lower a threshold through each fold, under all the draws of a bootstrap at once.

    ``order`` has the rows fold by fold, as ``edges`` parts them, by their ``falling`` scores.
    ``weights`` is (rows, draws). Returns, for each draw, the weight of the concordant pairs and of
    all pairs, the cases' weighted sum of precisions, and their weight.
    """
    draws = weights.shape[1]
    out = np.empty((4, draws))
    called = np.empty((4, draws))  # cases and controls above the threshold, and then those at it
    for d in range(draws):
        out[0, d] = out[1, d] = out[2, d] = out[3, d] = 0.0
    for fold in range(len(edges) - 1):
        for d in range(draws):
            called[0, d] = called[1, d] = called[2, d] = called[3, d] = 0.0
        mixed = False
        for at in range(edges[fold], edges[fold + 1]):
            row = np.uint64(order[at])
            tied = at + 1 < edges[fold + 1] and falling[at + 1] == falling[at]
            if not (mixed or tied or is_case[row]):  # a control alone: by far the commonest step
                for d in range(draws):
                    called[1, d] += weights[row, d]
                continue
            side = np.uint64(2 if is_case[row] else 3)
            for d in range(draws):
                called[side, d] += weights[row, d]
            mixed = tied
            if tied:
                continue
            for d in range(draws):
                cases = called[2, d]
                out[0, d] -= cases * (called[1, d] + 0.5 * called[3, d])
                hits = called[0, d] + cases
                alarms = called[1, d] + called[3, d]
                out[2, d] += cases * hits / (hits + alarms + 1e-300)
                called[0, d] = hits
                called[1, d] = alarms
                called[2, d] = called[3, d] = 0.0
        for d in range(draws):
            out[0, d] += called[0, d] * called[1, d]
            out[1, d] += called[0, d] * called[1, d]
            out[3, d] += called[0, d]
    return out


@inner
def _prefix_sum(tree: Floats, at: int) -> float:
    """Sum the first ``at`` entries of a Fenwick tree."""
    total = 0.0
    while at > 0:
        total += tree[at]
        at -= at & -at
    return total
