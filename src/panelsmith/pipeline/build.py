"""Building a panel, for any outcome and any kind of feature.

A result has two parts: the model that ships, and the evaluation of the procedure behind it. Each
has its own fields, tables and notices, and they meet only in the flat record of ``results.json``.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from panelsmith import assays
from panelsmith.cohort import Cohort
from panelsmith.describe import posterior
from panelsmith.describe.findings import Findings
from panelsmith.describe.points import points_findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import NotEstimableError
from panelsmith.learners import registry
from panelsmith.learners.base import Learner
from panelsmith.learners.screen import usable_features
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline import fixed_list, regions
from panelsmith.pipeline.clinical import clinical_model
from panelsmith.pipeline.evaluation import evaluate
from panelsmith.pipeline.fused_panel import FusedSource
from panelsmith.pipeline.images import ImageSource
from panelsmith.pipeline.markers import MarkerSource
from panelsmith.pipeline.outputs import Output, predictions_table
from panelsmith.pipeline.source import PanelSource
from panelsmith.prepare.fusion import unusable_by_type
from panelsmith.prepare.scopes import scopes_by_type
from panelsmith.report.extras.studies import require_umap
from panelsmith.resampling.nesting import Tuned, has_choice
from panelsmith.resampling.validator import Validation
from panelsmith.results.common import ModelScale, Run


@dataclass(frozen=True, eq=False)
class SecondStep:
    """The model that names the origin of what the first detects, with what was found of it.

    ``predictions`` holds further columns of ``predictions.tsv``, row for row.
    """

    model: PanelModel
    findings: Findings
    predictions: pd.DataFrame


def prepare_source(cohort: Cohort, outcome: Outcome, options: PanelOptions) -> PanelSource:
    """Prepare the analysis as the kind of source that the cohort holds."""
    if cohort.fused:
        return FusedSource.prepare(cohort, outcome, options)
    if cohort.images:
        return ImageSource.prepare(cohort, outcome, options)
    return MarkerSource.prepare(cohort, outcome, options)


def build_panel(
    cohort: Cohort,
    outcome: Outcome,
    options: PanelOptions,
    run: Run,
    pool: Pool,
    *,
    n_analyses: int = 1,
    prepare: Callable[[Cohort, Outcome, PanelOptions], PanelSource] = prepare_source,
    second_step: Callable[[PanelSource, Validated, FinalFit], SecondStep] | None = None,
) -> Output:
    """Prepare, validate and fit a panel; return its record, tables and model.

    The ``n_analyses`` of one command share the time of the default permutations.
    """
    cohort, options = _checked_input(cohort, options)
    source = prepare(cohort, outcome, options)
    validated = _validate(source, pool)
    final = _fit_final(source, validated, pool)

    if options.chosen_on == "these":
        # These samples picked the list, so only a search that is repeated in each fold is held out.
        search = prepare(cohort, outcome, fixed_list.search_options(source))
        optimistic = fixed_list.optimistic_findings(source, validated, final, search)
        validated = _validate(search, pool)
    else:
        search = source
        optimistic = Findings({"optimistic": outcome.named_metrics(source.optimistic(validated))})
    evaluation = optimistic + evaluate(search, validated, final, n_analyses, pool)
    model, description = _ship(source, final, validated.frequencies)
    predictions = predictions_table(validated, outcome.observed_columns(validated.problem.y))

    if second_step:
        step = second_step(source, validated, final)
        model = replace(model, origin=step.model)
        evaluation += step.findings
        predictions = predictions.join(step.predictions)

    whole = evaluation + description
    record = outcome.record_type(
        **whole.fields,
        metrics=whole.metrics,
        warnings=list(dict.fromkeys(whole.notices)),
        run=run,
    )
    return Output(record, description.tables | {"predictions": predictions} | whole.tables, model)


def _checked_input(cohort: Cohort, options: PanelOptions) -> tuple[Cohort, PanelOptions]:
    """Refuse options that cannot be met, and pool the sites if ``--regions`` asks for it."""
    if options.umap:
        require_umap()
    if assays.of(cohort).pictured:
        return cohort, options
    if options.regions:
        cohort, options = regions.in_regions(cohort, options)
    for name, scope in scopes_by_type(cohort, options).items():
        fixed_list.require_chosen_on(cohort.types[name], scope)
    return cohort, options


def _validate(source: PanelSource, pool: Pool) -> Validated:
    """Fit the learners in the nested folds, with those that the report compares them with."""
    prepared = source.prepared
    problem = prepared.problem
    learners = source.learners(problem)
    usable = usable_features(prepared.x)
    if not (len(usable) or prepared.clinical):
        raise NotEstimableError(
            f"No feature is usable: each is constant, or missing in over "
            f"{prepared.x.max_missing:.0%} of the samples. Check --features and --max-missing."
        )
    sized: dict[int, list[Learner]] = {}
    unlimited: list[Learner] = []
    if not prepared.clinical:
        sized = registry.by_size(learners, len(usable), problem.outputs)
        unlimited = registry.without_limit(
            problem.task.family, source.options, learners, adjusted=prepared.adjusted
        )
    of_size_curve = [one for capped in sized.values() for one in capped]
    nested = list(learners)
    only_ranked: list[Learner] = []
    if problem.task.by_rank and not any(map(has_choice, sized.values())):
        only_ranked = of_size_curve  # with nothing to tune or calibrate, they need no inner folds
    else:
        nested += of_size_curve
    if prepared.adjusted:
        nested.append(registry.COVARIATES_ALONE)
    nested += unlimited

    validation = Validation(problem, source.plan.splits, nested, pool, ranked=only_ranked)
    fold_models = validation.fold_models(learners)
    validated = Validated(
        prepared=prepared,
        options=source.options,
        plan=source.plan,
        learners=learners,
        sized=sized,
        unlimited=unlimited,
        usable=usable,
        validation=validation,
        fold_models=fold_models,
        held=posterior.with_bounds(validation.predictions(learners), validation, fold_models),
    )
    if problem.task.headline not in validated.metrics:
        raise NotEstimableError(
            "No test fold holds outcomes that can be compared with each other. Use --split cv "
            "or a larger --test-size; if each study or group has one outcome, nothing can "
            "tell the outcome from the study."
        )
    return validated


def _fit_final(source: PanelSource, validated: Validated, pool: Pool) -> FinalFit:
    """Apply the procedure to all samples."""

    def fit_best(among: Sequence[Learner]) -> Tuned:
        return posterior.in_full(validated.validation.shipped(among), pool)

    return FinalFit(
        prepared=source.prepared,
        options=source.options,
        learners=validated.learners,
        tuned=fit_best(validated.learners),
        fit_best=fit_best,
        usable=validated.usable,
        loci=source.loci,
    )


def _ship(
    source: PanelSource, final: FinalFit, frequencies: dict[int, float]
) -> tuple[PanelModel, Findings]:
    """Freeze the final fit, and describe it. ``frequencies`` are from the evaluation's folds."""
    prepared = final.prepared
    model = source.freeze(final)
    if prepared.adjusted:
        model = replace(model, clinical=clinical_model(final))
    harmonize = prepared.harmonizer.method if prepared.harmonizer else None
    unusable = unusable_by_type(prepared, final.usable, bool(final.options.features))
    description = Findings(
        {"model_scale": ModelScale(harmonize, prepared.data.n_levelled)},
        notices=[*prepared.notices, *unusable.notices],
    )
    description += source.describe(final, frequencies)
    description += source.outcome.describe_model(final)
    description += points_findings(model)
    description += source.describe_saved(model, final)
    return model, description
