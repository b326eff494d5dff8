"""``validate`` of a multi-cancer test, whose cases are of several types."""

from dataclasses import replace

import pandas as pd

from panelsmith.cohort import value_key
from panelsmith.errors import Notice, listing
from panelsmith.model.origin import FIRST, SECOND
from panelsmith.model.panel_model import PanelModel
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.classes import origin
from panelsmith.outcomes.classes.outcome import TwoClasses
from panelsmith.pipeline.outputs import Output
from panelsmith.prepare.batches import Batches
from panelsmith.resampling import intervals
from panelsmith.resampling.task import Problem
from panelsmith.results.external import External


def with_origins(model: PanelModel, outcome: Outcome) -> Outcome:
    """Have the guards look at the cancers' types too, if the model names those."""
    if model.origin and isinstance(outcome, TwoClasses):
        return replace(outcome, names_origin=True)
    return outcome


def add_origin(
    output: Output,
    model: PanelModel,
    problem: Problem,
    held: pd.DataFrame,
    samples: pd.DataFrame,
    batches: Batches,
) -> Output:
    """Add how well the origins were named to a validation's record and predictions.

    ``held`` follows ``samples``, which are those of ``output`` that have a call.
    """
    record = output.record
    assert isinstance(record, External)
    assert model.origin is not None
    origins = model.origin.decision.class_names()
    spelling = {value_key(name): name for name in origins}
    labels = samples[record.outcome].where(problem.y == 1)
    types = labels.map(lambda value: spelling.get(value_key(value)), na_action="ignore")
    warnings = list(record.warnings)
    if unknown := sorted(labels[types.isna()].dropna().unique()):
        message = (
            f"The model names none of its origins {listing(unknown)}, so those cases count for "
            "detection only. If only the spelling differs, align it with --merge."
        )
        warnings.append(Notice("unseen-origin", message))
    if types.isna().all():
        return replace(output, record=replace(record, warnings=warnings))

    predictions = output.tables["predictions"]
    said = predictions.set_index("sample").loc[samples.index, [FIRST, SECOND]]
    held = held.join(said.assign(**{origin.OBSERVED: types}).reset_index(drop=True))
    found = origin.summarise(
        problem, held, samples, origins, intervals.of_frozen, batches.second_step
    )
    found = replace(found, n_markers=len({*model.features, *model.origin.features}))
    metrics = record.metrics | origin.headline_metrics(found)
    record = replace(record, metrics=metrics, warnings=warnings, origin=found)
    predictions = predictions.assign(**{origin.OBSERVED: predictions["sample"].map(types)})
    return replace(output, record=record, tables=output.tables | {"predictions": predictions})
