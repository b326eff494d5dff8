"""What pooling the batches would have shown, beside a headline that compares within them."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.errors import Notice, listing
from panelsmith.prepare.batches import Batches
from panelsmith.resampling import ranking
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.confounding import Confounding

_OF_CALLS = ("sensitivity", "specificity", "accuracy")


def describe_confounding(
    batches: Batches,
    problem: Problem,
    held: pd.DataFrame,
    estimates: Callable[[Problem, pd.DataFrame], Metrics],
) -> Confounding | None:
    if batches.within is None:
        return None
    pooled = held.drop(columns=ranking.WITHIN)
    mixed = len(ranking.fold_rows(pooled)) < len(ranking.fold_rows(held))
    rows = held["row"].to_numpy()
    weights = _balancing_weights(problem)[rows]
    weighed = weights > 0
    rows = rows[weighed]
    calls = {}
    if len(rows):
        calls = problem.task.measure(
            problem.y[rows], held[weighed], problem.groups[rows], weights[None, weighed]
        )
    return Confounding(
        columns=batches.columns,
        n_comparable=batches.n_comparable,
        pooled=estimates(problem, pooled)[problem.task.headline] if mixed else None,
        balanced={key: float(calls[key].values[0]) for key in _OF_CALLS if key in calls},
    )


def pooled_notices(found: Confounding | None) -> Iterator[Notice]:
    if found and found.pooled:
        message = (
            f"Pooled across {listing(found.columns)}, the score would read {found.pooled}. That "
            "takes differences between batches for disease: do not quote it. Only the AUC, the "
            "C-index and the ROC curves compare within batches; the other tables and figures "
            "pool them, and may flatter the model likewise."
        )
        yield Notice("pooled", message)


def _balancing_weights(problem: Problem) -> Floats:
    """Overlap weights: a batch's outcomes weigh the same, and a batch of one outcome nothing."""
    strata = problem.task.strata(problem.y)
    counts = pd.crosstab(problem.within, strata)
    shares = (1 / counts).where(counts > 0, 0.0)
    weights = shares.div(shares.sum(axis=1), axis=0).mul((counts > 0).sum(axis=1) > 1, axis=0)
    at = counts.index.get_indexer(problem.within), counts.columns.get_indexer(strata)
    return np.asarray(weights.to_numpy()[at])
