"""The parts of a classification that differ between two classes and several."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.outcomes.classes.multiclass import Multiclass
from panelsmith.resampling import ranking
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.classification import Confusion
from panelsmith.results.common import Curve
from panelsmith.results.multiclass import ClassResult


def confusion(held: pd.DataFrame, y: Floats, classes: list[str]) -> list[list[float]]:
    """Observed by called, averaged over repeats."""
    called = [(held["call"] == name).to_numpy() for name in classes]
    repeats = held["repeat"].nunique()
    return [[float(call[y == k].sum() / repeats) for call in called] for k in range(len(classes))]


def two_class_curves(held: pd.DataFrame, y: Floats, classes: list[str]) -> dict[str, Any]:
    """The ``confusion``, ``roc`` and ``pr`` of held-out predictions, given their outcomes."""
    (cleared, alarms), (missed, found) = confusion(held, y, classes)
    curves = ranking.mean_curves(ranking.fold_rows(held), held["score"].to_numpy(), y, 1 - y)
    assert curves is not None
    counts = Confusion(found, missed, alarms, cleared)
    return {"confusion": counts, "roc": Curve.roc(curves[0]), "pr": Curve.even(curves[1])}


def class_results(
    problem: Problem, held: pd.DataFrame, estimates: Callable[[Problem, pd.DataFrame], Metrics]
) -> list[ClassResult]:
    """Each of several classes against the rest."""
    task, folds, each = problem.task, ranking.fold_rows(held), []
    assert isinstance(task, Multiclass)
    for k, name in enumerate(task.classes):
        binary, own, table = task.against_rest(k, problem.y, held)
        metrics, y = estimates(replace(problem, task=binary, y=own), table), own[held["row"]]
        curves = ranking.mean_curves(folds, table["score"].to_numpy(), y, 1 - y)
        roc = None if curves is None else Curve.roc(curves[0])
        each.append(ClassResult(name=name, n=int(own.sum()), metrics=metrics, roc=roc))
    return each
