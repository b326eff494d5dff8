"""What was really done, with every default resolved."""

from panelsmith.describe.validated import Validated
from panelsmith.learners.matrix import MAX_MISSING
from panelsmith.learners.screen import TopScreen
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.results.common import Procedure


def describe_procedure(validated: Validated, max_panel: int | None) -> Procedure:
    prepared = validated.prepared
    problem = validated.problem
    plan = validated.plan
    learner = validated.shipped.learner
    screen = learner.screen
    if not isinstance(screen, TopScreen):
        screen = TopScreen(screen.top)
    return Procedure(
        models=[one.name for one in validated.learners],
        chosen_model=learner.name,
        chosen_setting=learner.settings[validated.shipped.setting],
        n_settings=sum(len(one.settings) for one in validated.learners),
        screen=problem.task.family.statistic,
        top=screen.top,
        fdr=screen.fdr,
        min_delta=screen.min_delta,
        background=screen.signs is not None,
        max_missing=MAX_MISSING,
        min_sd=problem.x.min_sd,
        harmonize=prepared.harmonizer.method if prepared.harmonizer else None,
        batch=prepared.batch if prepared.harmonizer else None,
        min_mean=next((t.min_mean for t in problem.transforms if isinstance(t, Coverage)), None),
        n_usable=validated.n_usable,
        max_panel=max_panel,
        covariates=[covariate.name for covariate in prepared.covariates],
        split=plan.kind,
        folds=plan.splits[0].n_folds,
        repeats=len(plan.splits),
        n_test=int((plan.splits[0].test >= 0).sum()) if plan.kind == "holdout" else None,
        grouped_by=prepared.grouped_by,
    )
