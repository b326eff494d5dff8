"""The studies that training leaves out in turn, reported as the cohorts of a validation are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.describe import pooling
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import Validated
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.cohorts import across_cohorts, describe_cohort, with_analytic_headline
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate, Metrics


def by_study(outcome: Outcome, validated: Validated) -> Findings:
    """Measure each study that was left out. Of several, the meta-analysis becomes the headline."""
    if validated.plan.kind != "study":
        return Findings()
    problem = validated.problem
    key = problem.task.headline
    parts = {}
    if validated.held_clinical is not None:
        parts[f"{key}_panel"] = validated.validation.predictions(
            validated.learners, markers_only=True
        )
        parts[f"{key}_clinical"] = validated.held_clinical

    study = validated.studies

    def of_study(held: pd.DataFrame, name: str) -> pd.DataFrame:
        return held[study[held["row"]] == name].reset_index(drop=True)

    def measured(held: pd.DataFrame, name: str) -> Metrics:
        own = of_study(held, name)
        return with_analytic_headline(outcome, problem, own, intervals.estimates(problem, own))

    studies = []
    headlines = []
    for name in np.unique(study[validated.held["row"]]).tolist():
        metrics = measured(validated.held, name)
        if key in metrics:
            metrics |= {part: measured(held, name)[key] for part, held in parts.items()}
            headlines.append({part: metrics[part] for part in (key, *parts)})
        held = of_study(validated.held, name)
        studies.append(describe_cohort(name, outcome, problem, held, metrics))
    found = across_cohorts(studies, key)
    if len(headlines) < 2:
        return found
    pooled = pooling.pooled_metrics(headlines)
    widened = {name: _spanning(each, validated.metrics.get(name)) for name, each in pooled.items()}
    return replace(found, metrics=outcome.named_metrics(widened))


def _spanning(pooled: Estimate, nested: Estimate | None) -> Estimate:
    """Widen a pooled interval to span the nested one.

    Only that allows for the shipped model having learned from one study more than any tested one.
    """
    if nested is None:
        return pooled
    return Estimate(pooled.value, min(pooled.low, nested.low), max(pooled.high, nested.high))
