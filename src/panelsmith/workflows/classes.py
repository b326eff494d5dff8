"""The parts of a classification that differ between two classes and several."""

from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.results.classification import Confusion
from panelsmith.results.common import Curve
from panelsmith.validation import ranking
from panelsmith.validation.multiclass import Multiclass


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


def class_roc(task: Multiclass, k: int, held: pd.DataFrame, y: Floats) -> Curve | None:
    _, own, table = task.against_rest(k, y, held)
    curves = ranking.mean_curves(ranking.fold_rows(table), np.asarray(table["score"]), own, 1 - own)
    return None if curves is None else Curve.roc(curves[0])
