"""Finding a panel afresh in a validation cohort, and comparing it with the model's."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import NotEstimableError
from panelsmith.learners.base import Learner
from panelsmith.learners.screen import TopScreen, usable_features
from panelsmith.model.panel_model import PanelModel
from panelsmith.parallel import Pool
from panelsmith.results.external import Rediscovery, Transfer
from panelsmith.validation.binary import Binary
from panelsmith.validation.multiclass import Multiclass
from panelsmith.validation.nesting import ship
from panelsmith.validation.time_to_event import TimeToEvent
from panelsmith.workflows import classify, models, survival
from panelsmith.workflows.markers import Survey
from panelsmith.workflows.options import Scope
from panelsmith.workflows.outcomes import Outcome
from panelsmith.workflows.planning import plan_splits
from panelsmith.workflows.preparation import prepare


def rediscover(
    model: PanelModel,
    panel: list[Transfer],
    cohort: Cohort,
    outcome: Outcome,
    scope: Scope,
    pool: Pool,
) -> tuple[Rediscovery, list[Transfer]]:
    """The comparison, and ``panel`` with each marker's rank here. Nothing of it is validated."""
    from scipy.stats import hypergeom

    ids, size = cohort.features.index, len(model.features)
    ranked = model.harmonizer and model.harmonizer.method == "rank"
    settings: dict[str, Any] = {field.name: getattr(scope, field.name) for field in fields(Scope)}
    settings |= {
        "covariates": [covariate.name for covariate in model.covariates],
        "harmonize": "rank" if ranked else None,
    }
    options = survival.SurvivalOptions(**settings, max_panel=size, split="cv", repeats=1)
    # Only a harmonising model's file lists the features that it had to choose from.
    offered = find_features(ids, model.harmonized) if model.harmonized else np.arange(len(ids))
    unwanted = {"unknown to the model": ~np.isin(np.arange(len(ids)), offered)}
    prepared = prepare(cohort, _present_classes(outcome), options, unwanted)
    problem, survey = prepared.problem, Survey(prepared, np.empty(0, np.uint32))
    strata = [1] if isinstance(problem.task, TimeToEvent) else np.unique(prepared.strata).tolist()
    try:
        plan = plan_splits(prepared, options, {k: f"samples of class {k}" for k in strata})
    except NotEstimableError:
        name, found = None, survey.strongest(size)
    else:
        learner = _learner_like(model, options, problem.outputs, len(strata) == 1)
        name, found = learner.name, ship(problem, plan.splits[0], [learner], pool).freeze().features
    candidates = usable_features(prepared.x)
    rank = _ranks(candidates, survey)
    old, new = find_features(ids, model.features).tolist(), set(found.tolist())
    panel = [
        replace(marker, rank=rank[j], rediscovered=j in new) if j in rank else marker
        for marker, j in zip(panel, old, strict=True)
    ]
    shared = [marker.rank for marker in panel if marker.rank]
    overlap = [marker.feature for marker in panel if marker.rediscovered]
    draw = len(candidates), len(shared), len(new)
    comparison = Rediscovery(
        model=name,
        features=list(ids[found]),
        n_candidates=len(candidates),
        n_shared=len(shared),
        overlap=overlap,
        expected=len(shared) * len(new) / max(len(candidates), 1),
        p=float(hypergeom.sf(len(overlap) - 1, *draw)) if overlap else 1.0,
        median_rank=float(np.median(shared)) if shared else None,
    )
    return comparison, panel


def _present_classes(outcome: Outcome) -> Outcome:
    """Without the model's classes that the cohort lacks, which nothing could be fitted to."""
    if not isinstance(outcome.task, Multiclass):
        return outcome
    present, y = np.unique(outcome.y.astype(int), return_inverse=True)
    names = tuple(outcome.task.classes[k] for k in present)
    if len(names) == 2:
        return replace(outcome, y=1.0 * y, task=Binary(names[1], names[0]), outputs=1)
    return replace(outcome, y=1.0 * y, task=Multiclass(names), outputs=len(names))


def _learner_like(
    model: PanelModel, options: survival.SurvivalOptions, outputs: int, timed: bool
) -> Learner:
    """The model's own learner, or the default where that needs more than its name, as priors do."""
    if timed:
        return survival.survival_learners(replace(options, model=model.learner))[0]
    name = model.learner if model.learner in models.CLASSIFIERS else "lasso"
    recipe = models.Recipe(TopScreen(classify.TOP), len(model.features), outputs=outputs)
    return models.learners_for(name, recipe, models.CLASSIFIERS)[0]


def _ranks(candidates: Ints, survey: Survey) -> dict[int, int]:
    order = np.argsort(-np.abs(survey.association[candidates]), stable=True)
    return {j: place for place, j in enumerate(candidates[order].tolist(), 1)}
