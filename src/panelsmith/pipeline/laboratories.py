"""What a shipped model keeps of its training studies, so that it can meet other laboratories."""

from dataclasses import replace

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Frozen
from panelsmith.model.leveling import Level
from panelsmith.model.measurement import Measurement
from panelsmith.model.pairs import counts_pairs
from panelsmith.model.panel_model import PanelModel
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.new_laboratory import adaptable_markers, laboratories_of, population_of


def with_laboratories(model: PanelModel, prepared: Prepared, frozen: Frozen) -> PanelModel:
    """Add the panel's population, and the scale and level of each of several studies.

    The origin of a cancer is adapted at the first step's mix, so it is described by those classes.
    """
    if counts_pairs(frozen.scorer) or (model.anchored and not prepared.study_scales):
        return model
    problem = replace(prepared.problem, x=prepared.x)
    rows = np.arange(len(problem.y))
    values = problem.x.raw(frozen.features).astype(float)
    markers = adaptable_markers(problem, frozen)
    shared_unit = bool(len(markers))
    if not shared_unit:
        markers = _graded(values, frozen)
    if not len(markers):
        return model
    population = replace(population_of(problem, rows, frozen, markers), judges=shared_unit)
    if problem.studies is None or not shared_unit:
        return replace(model, population=population)
    scores = frozen.scorer.score(values, problem.covariates)
    laboratories = []
    for study, each in enumerate(
        laboratories_of(problem, rows, frozen.features[markers], prepared.studies)
    ):
        own = problem.studies == study
        laboratories.append(
            replace(each, offset=model.decision.offset_of(problem.y[own], scores[own]))
        )
    return replace(
        model, population=population, laboratories=laboratories, study_column=prepared.study
    )


def needs_order_only(model: PanelModel, measured: Measurement) -> bool:
    """Tell whether one data type of a model may come in any unit and on any scale."""
    free = all(isinstance(step, Level) and not step.clips for step in measured.transforms)
    return counts_pairs(model.scorer) and free and assays.of(measured).shared_unit


def _graded(values: Floats, frozen: Frozen) -> Ints:
    """Return the places of the markers with over two values, the heaviest first."""
    heaviest = np.argsort(-frozen.scorer.importance(), stable=True)
    n_values = np.array([len(np.unique(row[~np.isnan(row)])) for row in values], int)
    return heaviest[n_values[heaviest] > 2]
