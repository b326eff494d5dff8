"""Levelling a new cohort by its own detection limits, as training levels its samples.

A value such as ``<15`` is scored as 15. Where plates have different limits and go with the
outcome, a model would otherwise be credited for the plates.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from panelsmith import assays
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import Notice, listing
from panelsmith.model.alignment import scaled_rows
from panelsmith.model.leveling import Bounds, Level
from panelsmith.model.measurement import Measurement, Step, step_inputs
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.pcr import Unamplified
from panelsmith.model.prediction import Prediction
from panelsmith.options.declaration import Options
from panelsmith.outcomes.base import Outcome
from panelsmith.pipeline.scoring import replace_in_types, score
from panelsmith.prepare.new_cohort import limits_go_with_outcome


def levelled_if_needed(
    model: PanelModel, cohort: Cohort, prediction: Prediction, outcome: Outcome, options: Options
) -> tuple[PanelModel, Prediction]:
    """Give the model the cohort's narrowest limits and score again, if those go with the outcome.

    Otherwise nothing changes, so that a sample scores as it would alone.
    """
    if not limits_go_with_outcome(model, cohort, outcome):
        return model, prediction
    levelled: list[str] = []

    def narrow(measured: Measurement, data: Cohort) -> dict[str, Any]:
        if any(isinstance(step, Unamplified) for step in measured.transforms):
            steps, changed = _with_shortest_run(measured, data)
            levelled.extend(changed)
            return {"transforms": steps}
        level, changed = _narrowed(measured, data)
        levelled.extend(changed)
        if not changed:
            return {}
        later = [step for step in measured.transforms if not isinstance(step, Level)]
        return {"transforms": [level, *later]}

    model = replace_in_types(model, cohort, narrow)
    if not levelled:
        return model, prediction
    message = (
        f"The detection limits of this cohort go with the outcome, so "
        f"{listing(dict.fromkeys(levelled))} were levelled to its narrowest limits before scoring. "
        "The model as it was saved does not do that, and would take the plates for disease."
    )
    if model.population:  # levelled values are narrower than training's, on the same scale
        model = replace(model, population=replace(model.population, judges=False))
    again = score(model, cohort, options)
    return model, replace(again, notices=[Notice("levelled", message), *again.notices])


def _narrowed(model: Measurement, cohort: Cohort) -> tuple[Level, list[str]]:
    """Make the step that also clips to the cohort's stated limits; name what it changes."""
    needed = step_inputs(model.transforms, model.features)[0]
    at = find_features(cohort.features.index, needed)
    values = scaled_rows(model, cohort, at)
    censoring = assays.of(cohort).censoring(cohort, at.clip(min=0))
    own = Bounds.learn(values, censoring.stated, margin=0.0)
    trained = next((step.bounds for step in model.transforms if isinstance(step, Level)), None)
    if trained is None:  # a model of format 1, or of an assay without limits
        trained = replace(own, floor=own.floor * np.nan, ceiling=own.ceiling * np.nan)
    both = replace(
        trained,
        floor=np.fmax(trained.floor, own.floor),
        ceiling=np.fmin(trained.ceiling, own.ceiling),
    )
    change = np.abs(both.apply(values, censoring) - trained.apply(values, censoring))
    return Level.of(needed, both), [needed[k] for k in np.flatnonzero((change > 0).any(axis=1))]


def _with_shortest_run(model: Measurement, cohort: Cohort) -> tuple[list[Step], list[str]]:
    """End every run of cycles where the cohort's shortest did; name the markers that it changes."""
    steps = list(model.transforms)
    k, step = next((k, each) for k, each in enumerate(steps) if isinstance(each, Unamplified))
    at = find_features(cohort.features.index, step.features)
    censoring = assays.of(cohort).censoring(cohort, at.clip(min=0)).stated
    shortest = Bounds.learn(scaled_rows(model, cohort, at), censoring, margin=0.0).ceiling
    before = np.array(step.last, float)
    last = [None if np.isnan(cycle) else float(cycle) for cycle in np.fmin(before, shortest)]
    steps[k] = Unamplified(step.features, step.values, last)
    changed = zip(step.features, step.last, last, strict=True)
    return steps, [feature for feature, old, new in changed if old != new]
