"""The curves and tables that each kind of frozen model gets in a new cohort."""

from typing import Any

import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.model.decisions import BinaryDecision, SurvivalDecision
from panelsmith.model.panel_model import PanelModel
from panelsmith.results.external import Prognosis, SeveralClasses, TwoClasses
from panelsmith.results.survival import LogRank
from panelsmith.stats.survival import log_rank
from panelsmith.validation import intervals
from panelsmith.validation.task import Problem
from panelsmith.workflows import risk
from panelsmith.workflows.classes import class_results, confusion, two_class_curves
from panelsmith.workflows.external import calibration
from panelsmith.workflows.external.outcomes import class_names


def by_kind(model: PanelModel, problem: Problem, held: pd.DataFrame, name: str) -> dict[str, Any]:
    """The fields of ``External`` that differ between the kinds of model."""
    decision, y, groups = model.decision, problem.y, problem.groups
    if isinstance(decision, SurvivalDecision):
        scores = held["score"].to_numpy()
        fit = calibration.of_survival(name, y, scores, decision, groups)
        return {"prognosis": _prognosis(decision, y, held), "calibration": [fit]}
    classes = class_names(decision)
    fits = [
        calibration.of_class(c, 1.0 * (y == k), held[f"probability_{c}"].to_numpy(), groups)
        for k, c in enumerate(classes)
        if (y == k).any() and (k or len(classes) > 2)
    ]
    if isinstance(decision, BinaryDecision):
        rule = {key: getattr(decision, key) for key in ("positive", "negative", "threshold")}
        two = TwoClasses(**rule, **two_class_curves(held, y, classes))
        return {"two_classes": two, "calibration": fits}
    each = class_results(problem, held, intervals.of_frozen)
    several = SeveralClasses(classes=each, confusion=confusion(held, y, classes))
    return {"several_classes": several, "calibration": fits}


def _prognosis(decision: SurvivalDecision, y: Floats, held: pd.DataFrame) -> Prognosis:
    high, ticks = (held["risk_group"] == "high").to_numpy(), risk.axis_ticks(y, decision.unit)
    test, ratio = log_rank(y[:, 0], y[:, 1] > 0, high), risk.cox_terms({"high": high}, y)[0]
    return Prognosis(
        time_unit=decision.unit,
        horizon=decision.horizon,
        ticks=ticks,
        risk_groups=list(risk.risk_groups(y, high, ticks)),
        log_rank=LogRank(test.statistic, test.p if test.df else None, ratio.hazard_ratio),
        time_roc=list(risk.time_rocs(held, y, decision.horizon, decision.unit)),
    )
