"""The parts of a classification that differ between two classes and several."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.describe.calibration import smooth_calibration
from panelsmith.describe.validated import Validated
from panelsmith.model.decisions import BinaryDecision
from panelsmith.outcomes.classes.calibration import slope_metric
from panelsmith.outcomes.classes.multiclass import Multiclass
from panelsmith.outcomes.classes.screening import MARGIN, pooled_roc
from panelsmith.resampling import ranking
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.classification import ClassResult, Confusion
from panelsmith.results.curves import Curve


def confusion(held: pd.DataFrame, y: Floats, classes: list[str]) -> list[list[float]]:
    """The confusion matrix, observed by called, averaged over repeats."""
    called = [(held["call"] == name).to_numpy() for name in classes]
    repeats = held["repeat"].nunique()
    return [[float(call[y == k].sum() / repeats) for call in called] for k in range(len(classes))]


def with_margins(validated: Validated) -> pd.DataFrame:
    """The held-out predictions, each with its margin over its own fold's threshold."""
    held = validated.held
    scores = held["score"].to_numpy()
    margins = np.empty(len(held))
    places: dict[Any, Any] = held.groupby(["repeat", "fold"]).indices
    for key, tuned in validated.fold_models.items():
        assert isinstance(tuned.decision, BinaryDecision)
        margins[places[key]] = tuned.decision.margin(scores[places[key]])
    return held.assign(**{MARGIN: margins})


def two_class_curves(held: pd.DataFrame, y: Floats, classes: list[str]) -> dict[str, Any]:
    """The ``confusion``, ``roc`` and ``pr`` of predictions with margins, given their outcomes."""
    of_controls, of_cases = confusion(held, y, classes)
    curves = ranking.mean_curves(ranking.fold_rows(held), held["score"].to_numpy(), y, 1 - y)
    assert curves is not None
    counts = Confusion(*of_cases[::-1], *of_controls[::-1])  # the positive calls first
    if ranking.WITHIN in held:  # pooling the batches would bring their confounding back
        roc: Curve | None = Curve.roc(curves[0])
    else:
        roc = pooled_roc(y, held[MARGIN].to_numpy())
    return {"confusion": counts, "roc": roc, "pr": Curve.even(curves[1])}


def roc_within(held: pd.DataFrame, y: Floats, scores: Floats) -> Curve | None:
    """The ROC curve of one fold's scores; where it has batches, the mean of theirs."""
    folds = ranking.fold_rows(held)
    if len(folds) == 1:
        return pooled_roc(y, scores)
    curves = ranking.mean_curves(folds, scores, y, 1 - y)
    return curves and Curve.roc(curves[0])


def class_results(
    problem: Problem, held: pd.DataFrame, estimates: Callable[[Problem, pd.DataFrame], Metrics]
) -> list[ClassResult]:
    """Measure each of several classes against the rest."""
    task = problem.task
    each = []
    assert isinstance(task, Multiclass)
    for k, name in enumerate(task.classes):
        binary, own, table = task.against_rest(k, problem.y, held)
        metrics = estimates(replace(problem, task=binary, y=own), table)
        y = own[held["row"]]
        roc = pooled_roc(y, table["score"].to_numpy())
        probability = held[f"probability_{name}"].to_numpy()
        groups = problem.groups[held["row"]]
        each.append(
            ClassResult(
                name=name,
                n=int(own.sum()),
                metrics=metrics | slope_metric(y, probability, groups),
                roc=roc,
                smooth_calibration=smooth_calibration(probability, y, groups),
            )
        )
    return each
