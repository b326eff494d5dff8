"""Rank metrics and curves of held-out scores, always within folds: folds' scores share no scale."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.concordance import count_pairs, sweep

GRID = np.linspace(0, 1, 201)
WITHIN = "within"
"""The column of predictions that holds ``Problem.batches``."""


def fold_rows(held: pd.DataFrame) -> list[Ints]:
    """List the positions in ``held`` of each fold of each repeat, batch by batch if it has any."""
    keys = ["repeat", "fold", WITHIN] if WITHIN in held else ["repeat", "fold"]
    return list(held.groupby(keys).indices.values())


def comparable(batches: Ints, y: Floats, strata: Ints) -> Bools:
    """Mark the rows whose batch has two outcomes to rank; of times, one must be an event."""
    outcomes = pd.Series(np.unique(y, axis=0, return_inverse=True)[1].ravel())
    varied = outcomes.groupby(batches).transform("nunique") > 1
    if y.ndim == 1:
        return np.asarray(varied)
    return np.asarray(varied & (pd.Series(strata).groupby(batches).transform("max") > 0))


def pooled_concordance(
    folds: Iterable[Ints], scores: Floats, level: Ints, lead: Floats, trail: Floats
) -> Floats | None:
    """Return the share of concordant pairs within folds, for each row of weights; None if none."""
    tally = np.sum(
        [
            count_pairs(scores[None, None, at], level[None, at], lead[:, at], trail[:, at])[:, 0]
            for at in folds
        ],
        axis=0,
    )
    return tally[:, 0] / tally[:, 1] if tally[0, 1] > 0 else None


def called(scores: Floats, *weights: Floats) -> list[Floats]:
    """Sum each weight (..., rows) over the rows called, as a threshold falls past each score."""
    order = np.argsort(-scores)
    last = np.flatnonzero(np.r_[np.diff(scores[order]) != 0, True])
    return [np.cumsum(weight[..., order], axis=-1)[..., last] for weight in weights]


def two_class_areas(
    folds: list[Ints], scores: Floats, y: Floats, weights: Floats
) -> tuple[Floats, Floats] | None:
    """Return the AUC and the average precision for each row of weights; None if no pairs."""
    order = np.concatenate([at[np.argsort(-scores[at])] for at in folds])
    edges = np.cumsum([0, *map(len, folds)])
    by_row = np.ascontiguousarray(weights.T, float)
    wins, pairs, precision, cases = sweep(order, edges, scores[order].astype(float), y > 0, by_row)
    return (wins / pairs, precision / cases) if pairs[0] > 0 else None


def mean_curves(
    folds: Iterable[Ints], scores: Floats, case: Floats, other: Floats
) -> tuple[Floats, Floats] | None:
    """Average the folds' sensitivity at each false positive rate, and precision at each recall.

    Both are given at the points of ``GRID``.
    """
    roc, pr, pairs, cases = [], [], [], []
    for at in folds:
        hits, alarms = called(scores[at], case[at], other[at])
        if hits[-1] > 0 and alarms[-1] > 0:
            recall = hits / hits[-1]
            roc.append(np.interp(GRID, np.r_[0, alarms / alarms[-1]], np.r_[0, recall]))
            reached = np.searchsorted(recall, np.maximum(GRID - 1e-9, 1e-9))
            pr.append(hits[reached] / (hits + alarms)[reached])
            pairs.append(hits[-1] * alarms[-1])
            cases.append(hits[-1])
    return (np.average(roc, 0, pairs), np.average(pr, 0, cases)) if roc else None


def effective_pairs(cases: int, others: int) -> float:
    """Return the trials that an AUC is worth: a quarter over its variance under the null."""
    return 3 * cases * others / (cases + others + 1)


def count_groups(groups: Ints) -> int:
    """Count the different group numbers."""
    return int(np.count_nonzero(np.bincount(groups)))
