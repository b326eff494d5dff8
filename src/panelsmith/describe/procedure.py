"""What was really done, with every default resolved."""

from collections.abc import Iterator

from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import Notice
from panelsmith.learners.base import MethodContext
from panelsmith.learners.classes import ClassCandidates
from panelsmith.learners.linear import LinearCandidates
from panelsmith.learners.screen import TopScreen
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.resampling.nesting import Tuned
from panelsmith.results.common import Procedure


def describe_procedure(validated: Validated, final: FinalFit, max_panel: int | None) -> Procedure:
    """Record the procedure that was evaluated, and the model that was chosen to ship."""
    prepared = validated.prepared
    problem = validated.problem
    plan = validated.plan
    learner = final.tuned.learner
    screen = next(one.screen for one in validated.learners if one.name == learner.name)
    if not isinstance(screen, TopScreen):
        screen = TopScreen(screen.top)
    names = [covariate.name for covariate in prepared.covariates]
    context = MethodContext(
        problem.task.family, prepared.adjusted, validated.n_usable, problem.outputs
    )
    methods = [context.of(one) for one in validated.learners]
    if prepared.clinical:
        regression = problem.task.family.regression
        methods = [f"We fitted {regression} to {', '.join(names)}, without a penalty."]
    return Procedure(
        models=[one.name for one in validated.learners],
        methods=methods,
        chosen_model=learner.name,
        chosen_setting=learner.settings[final.tuned.setting],
        n_settings=sum(len(one.settings) for one in validated.learners),
        screen=problem.task.family.statistic,
        top=screen.top,
        fdr=screen.fdr,
        min_delta=screen.min_delta,
        background=screen.signs is not None,
        max_missing=round(problem.x.max_missing, 6),
        min_sd=problem.x.min_sd,
        harmonize=prepared.harmonizer.method if prepared.harmonizer else None,
        batch=prepared.batch if prepared.harmonizer else None,
        min_mean=next((t.min_mean for t in problem.transforms if isinstance(t, Coverage)), None),
        n_usable=validated.n_usable,
        max_panel=max_panel,
        covariates=names if prepared.adjusted else [],
        predictors=names if prepared.clinical else [],
        knots={each.name: list(each.knots) for each in prepared.covariates if each.knots},
        split=plan.kind,
        folds=plan.splits[0].n_folds,
        repeats=len(plan.splits),
        n_test=int((plan.splits[0].test >= 0).sum()) if plan.kind == "holdout" else None,
        grouped_by=prepared.grouped_by,
        within_studies=problem.studies is not None,
        study_scales=prepared.study_scales,
        adapted=plan.splits[0].by_study,
        studies_in_sets=bool(plan.splits[0].together),
        chosen_on=final.options.chosen_on,
    )


def failed_fits(validated: Validated, final: FinalFit) -> Iterator[Notice]:
    """Warn if a model that was scored or shipped did not converge at its setting."""
    folds = [tuned for tuned in validated.fold_models.values() if _failed(tuned)]
    shipped = [final.tuned] if _failed(final.tuned) else []
    if not (folds or shipped):
        return
    where = [f"in {len(folds)} of {len(validated.fold_models)} folds"] if folds else []
    if shipped:
        where.append("on all samples")
    settings = dict.fromkeys(one.learner.settings[one.setting] for one in [*shipped, *folds])
    message = (
        f"The fit failed to converge at {', '.join(settings)}, {' and '.join(where)}. The last "
        "larger penalty that did converge stands in for it; a smaller --c avoids this."
    )
    yield Notice("failed-fit", message)


def _failed(tuned: Tuned) -> bool:
    """Tell whether the chosen setting lies beyond the last one that converged."""
    candidates = tuned.candidates
    fits = candidates.classes if isinstance(candidates, ClassCandidates) else [candidates]
    return any(
        isinstance(fit, LinearCandidates)
        and fit.converged is not None
        and tuned.setting >= fit.converged
        for fit in fits
    )
