"""What pooling the batches would have shown, beside a headline that compares within them."""

from collections.abc import Callable, Iterator

import pandas as pd

from panelsmith.errors import Notice, listing
from panelsmith.prepare.batches import Batches, overlap_weights
from panelsmith.resampling import ranking
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.extras import Confounding

_OF_CALLS = ("sensitivity", "specificity", "accuracy")


def describe_confounding(
    batches: Batches,
    problem: Problem,
    held: pd.DataFrame,
    estimates: Callable[[Problem, pd.DataFrame], Metrics],
) -> Confounding | None:
    """Give the pooled headline and the balanced calls, if batches go with the outcome."""
    if batches.within is None:
        return None
    pooled = held.drop(columns=ranking.WITHIN)
    mixed = len(ranking.fold_rows(pooled)) < len(ranking.fold_rows(held))
    rows = held["row"].to_numpy()
    weights = overlap_weights(batches.within, problem.task.strata(problem.y))[rows]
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
    """Warn against quoting the headline that pools the batches."""
    if found and found.pooled:
        message = (
            f"Pooled across {listing(found.columns)}, the score would read {found.pooled}. That "
            "takes differences between batches for disease: do not quote it. Only the AUC, the "
            "C-index and the ROC curves compare within batches; the other tables and figures "
            "pool them, and may flatter the model likewise."
        )
        yield Notice("pooled", message)
