"""Finding a panel afresh in a validation cohort, and comparing it with the model's."""

from dataclasses import replace

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort, find_features
from panelsmith.describe.markers import Correlations
from panelsmith.errors import NotEstimableError
from panelsmith.learners import registry
from panelsmith.learners.base import Learner
from panelsmith.learners.screen import usable_features
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.commands import PanelOptions, ValidateOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.prepare.planning import plan_splits
from panelsmith.prepare.stages import Prepared, prepare
from panelsmith.resampling.nesting import shipped_panel
from panelsmith.results.external import Rediscovery, Transfer


def rediscover(
    model: PanelModel,
    panel: list[Transfer],
    cohort: Cohort,
    outcome: Outcome,
    asked: ValidateOptions,
    pool: Pool,
) -> tuple[Rediscovery, list[Transfer]]:
    """Find a panel afresh; compare it with the model's, and rank each marker of ``panel`` here."""
    from scipy.stats import hypergeom

    ids = cohort.features.index
    size = len(model.features)
    options = _options_like(model, asked)
    # Only a harmonising model's file lists the features that it had to choose from.
    offered = find_features(ids, model.needs) if model.harmonizer else np.arange(len(ids))
    unwanted = {"unknown to the model": ~np.isin(np.arange(len(ids)), offered)}
    outcome = outcome.learnable()
    prepared = prepare(cohort, outcome, options, unwanted)
    problem = prepared.problem
    correlations = Correlations(prepared, np.empty(0, np.uint32))
    try:
        plan = plan_splits(prepared, options)
    except NotEstimableError:
        name = None
        found = correlations.strongest(size)
    else:
        learner = _learner_like(model, prepared, options)
        name = learner.name
        found = shipped_panel(problem, plan.splits[0], [learner], pool)
    candidates = usable_features(prepared.x)
    rank = _ranks(candidates, correlations)
    old = find_features(ids, model.features).tolist()
    new = set(found.tolist())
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


def _options_like(model: PanelModel, asked: ValidateOptions) -> PanelOptions:
    """Set up a search like the one that made the model, for a panel of at most its size."""
    ranked = model.harmonizer and model.harmonizer.method == "rank"
    return replace(
        asked.part(PanelOptions),
        covariates=[covariate.name for covariate in model.covariates],
        harmonize="rank" if ranked else None,
        reference=model.reference or None,
        max_panel=len(model.features),
        split="cv",
        repeats=1,
    )


def _learner_like(model: PanelModel, prepared: Prepared, options: PanelOptions) -> Learner:
    """The model's own learner, or the default where that needs more than its name, as priors do."""
    problem = prepared.problem
    own = registry.menu_of(problem.task.family).models.get(model.learner)
    if own and "prior" not in own.uses:
        options = replace(options, model=model.learner)
    return registry.build_learners(
        problem.task.family,
        options,
        prepared.ids,
        outputs=problem.outputs,
        adjusted=bool(prepared.covariates),
    )[0]


def _ranks(candidates: Ints, correlations: Correlations) -> dict[int, int]:
    order = np.argsort(-np.abs(correlations.association[candidates]), stable=True)
    return {j: place for place, j in enumerate(candidates[order].tolist(), 1)}
