"""Building a panel, for any outcome and any kind of feature."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, as_list, find_column
from panelsmith.describe import differences, performance, posterior
from panelsmith.describe.confounding import describe_confounding, pooled_notices
from panelsmith.describe.fusion import types_compared, types_file
from panelsmith.describe.points import points_file, points_tables
from panelsmith.describe.procedure import describe_procedure, failed_fits
from panelsmith.describe.rivals import columns_alone, rival_notices
from panelsmith.describe.studies import describe_studies, require_umap
from panelsmith.describe.subgroups import subgroups
from panelsmith.describe.validated import Validated
from panelsmith.errors import NotEstimableError, Notice
from panelsmith.learners import registry
from panelsmith.learners.base import Learner
from panelsmith.learners.screen import usable_features
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.base import Findings, Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline import fixed_list, regions
from panelsmith.pipeline.clinical import Clinical, clinical_model
from panelsmith.pipeline.fusion import Fused
from panelsmith.pipeline.images import Images
from panelsmith.pipeline.markers import Markers
from panelsmith.pipeline.outputs import Output, predictions_table
from panelsmith.pipeline.review import review_panel
from panelsmith.pipeline.source import Source
from panelsmith.prepare.bends import with_bends
from panelsmith.prepare.fusion import prepare_types, unusable_by_type
from panelsmith.prepare.planning import Plan, plan_splits
from panelsmith.prepare.scopes import scopes_by_type
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling import intervals, permutation, stopping
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.nesting import has_choice
from panelsmith.resampling.validator import Validation
from panelsmith.results.common import PanelAnalysis, Permutation, Run

_MOST_FREQUENCIES = 50  # features whose selection frequency the record keeps


NextStep = Callable[[Output, Validated, Source], Output]


def build_panel(
    cohort: Cohort,
    outcome: Outcome,
    options: PanelOptions,
    run: Run,
    pool: Pool,
    analyses: int = 1,
    then: NextStep | None = None,
    source: Source | None = None,
) -> Output:
    """One of a run's ``analyses``, which share the default permutations' time.

    ``then`` adds a further step on the same folds. ``source`` is by default that of the cohort.
    """
    if not assays.of(cohort).pictured:
        if options.regions:
            cohort, options = regions.in_regions(cohort, options)
        for name, own in scopes_by_type(cohort, options).items():
            fixed_list.require_origin(cohort.types[name], own)

    def build(options: PanelOptions) -> Output:
        own = source or _source(cohort, outcome, options)
        return _build(cohort, outcome, own, run, pool, analyses, then)

    listed = options.features and options.chosen_on == "these"
    return fixed_list.chosen_on_these(options, build) if listed else build(options)


def _build(
    cohort: Cohort,
    outcome: Outcome,
    source: Source,
    run: Run,
    pool: Pool,
    analyses: int,
    then: NextStep | None,
) -> Output:
    options = source.options
    if options.umap:
        require_umap()

    prepared = outcome.settled(prepare_types(cohort, outcome, options, source.unwanted))
    if prepared.clinical:
        source = Clinical.of(options)
    if not options.linear_covariates:
        prepared = with_bends(prepared, outcome.scarce)
    plan = plan_splits(prepared, options, outcome.scarce)
    subgroup_columns = _subgroup_columns(prepared, plan, options)
    prepared, learners = source.learners(prepared)
    unlimited = registry.without_limit(
        prepared.problem.task.family, options, learners, adjusted=prepared.adjusted
    )
    if prepared.clinical:
        unlimited = []
    validated = validate_procedure(prepared, plan, learners, pool, unlimited)
    metrics = performance.metrics(validated)
    if (headline := metrics.get(outcome.task.headline)) is None:
        raise NotEstimableError(
            "No test fold holds outcomes that can be compared with each other. Use --split cv "
            "or a larger --test-size; if each study or group has one outcome, nothing can "
            "tell the outcome from the study."
        )
    test, further_p = permutation_test(validated, outcome, options.permutations, pool, analyses)
    described = source.describe(validated, outcome, pool)
    model = source.freeze(validated)
    if prepared.adjusted:
        model = replace(model, clinical=clinical_model(validated))

    gain = performance.gain(validated)
    frequent = list(described.frequencies.items())[:_MOST_FREQUENCIES]
    within = subgroups(
        prepared.problem,
        validated.held,
        prepared.samples,
        subgroup_columns,
        intervals.estimates,
        prepared.study,
    )
    confounding = describe_confounding(
        prepared.batches, prepared.problem, validated.held, intervals.estimates
    )
    covariates = [covariate.name for covariate in prepared.covariates]
    alone = columns_alone(cohort, prepared.samples, outcome, prepared.problem, covariates)
    unusable = unusable_by_type(prepared, validated.usable, bool(options.features))
    left_out = prepared.data.left_out | unusable.names
    common = PanelAnalysis(
        data=replace(prepared.data, unusable=unusable.counts, left_out=left_out),
        warnings=[
            *prepared.notices,
            *unusable.notices,
            *pooled_notices(confounding),
            *rival_notices(
                alone, headline.value, [*covariates, *prepared.batches.columns], outcome.chance
            ),
            *plan.notices,
            *_cautions(validated, source, _shown_to_work(test, headline, gain, outcome.chance)),
            *described.notices,
        ],
        run=run,
        procedure=describe_procedure(validated, source.max_panel, options.chosen_on),
        metrics=outcome.named_metrics(metrics),
        optimistic=outcome.named_metrics(described.optimistic),
        gain=gain,
        permutation=test,
        folds=list(performance.fold_scores(validated)),
        comparison=performance.comparison(validated),
        size_curve=performance.size_curve(validated),
        subgroups=list(within),
        panel=described.panel,
        selection_frequency={prepared.ids[j]: share for j, share in frequent},
        covariate_coefficients=described.covariate_coefficients,
        formula=None,
        points=points_tables(model),
        without_limit=differences.without_limit(validated),
        paired_differences=differences.between_models(validated),
        landscape=described.landscape,
        images=described.images,
        bench=described.bench,
        studies=describe_studies(prepared, options.umap),
        confounding=confounding,
        columns_alone=alone,
        fusion=types_compared(validated),
    )
    common = review_panel(common, validated, outcome, headline, pool)
    reported = outcome.report(
        Findings(validated, common, described.scan, described.loci, further_p, options)
    )
    predictions = predictions_table(validated, outcome.observed_columns(prepared.problem.y))
    tables = described.tables | {"predictions": predictions} | reported.tables
    tables |= points_file(common.points) | types_file(common.fusion)
    output = Output(reported.record, tables, model)
    return then(output, validated, source) if then else output


def _source(cohort: Cohort, outcome: Outcome, options: PanelOptions) -> Source:
    if cohort.blocks:
        return Fused.of(cohort, outcome, options)
    return Images.of(options) if cohort.images else Markers.of(cohort, outcome, options)


def validate_procedure(
    prepared: Prepared,
    plan: Plan,
    learners: list[Learner],
    pool: Pool,
    unlimited: Sequence[Learner] = (),
) -> Validated:
    """Fit the learners in the nested folds, with what the report sets beside them."""
    problem = prepared.problem
    usable = usable_features(prepared.x)
    n_usable = len(usable)
    if not (n_usable or prepared.clinical):
        raise NotEstimableError(
            f"No feature is usable: each is constant, or missing in over "
            f"{prepared.x.max_missing:.0%} of the samples. Check --features and --max-missing."
        )
    sized = registry.by_size(learners, n_usable, problem.outputs) if n_usable else {}
    beside = [one for capped in sized.values() for one in capped]
    ranked: list[Learner] = []
    if problem.task.by_rank and not any(map(has_choice, sized.values())):
        ranked, beside = beside, []
    if prepared.adjusted:
        beside.append(registry.COVARIATES_ALONE)
    validation = Validation(
        problem, plan.splits, [*learners, *beside, *unlimited], pool, ranked=ranked
    )
    fold_models = validation.fold_models(learners)
    return Validated(
        prepared=prepared,
        plan=plan,
        learners=learners,
        sized=sized,
        unlimited=list(unlimited),
        usable=usable,
        validation=validation,
        shipped=posterior.in_full(validation.shipped(learners), pool),
        fold_models=fold_models,
        held=posterior.with_bounds(validation.predictions(learners), validation, fold_models),
    )


def permutation_test(
    validated: Validated, outcome: Outcome, count: int | None, pool: Pool, analyses: int
) -> tuple[Permutation, list[float | None]]:
    """The test of the headline, and the p of each statistic of ``Outcome.permuted``."""
    setup = validated.problem, validated.plan.splits[0], validated.learners
    if count is None:
        count = permutation.default_count(*setup, analyses)

    def statistics(reruns: permutation.Reruns) -> Floats:
        return np.array([reruns.merit, *outcome.permuted(reruns)])

    observed = statistics(validated.observed)[:, 0]
    tests = stopping.Tests(observed, count)
    for reruns in permutation.permute(*setup, count, pool, tests.expected):
        tests.add(statistics(reruns))
    test = performance.against_null(float(observed[0]), tests.nulls[0], count)
    others = zip(observed[1:], tests.nulls[1:], strict=True)
    return test, [stopping.p_value(*each, count) for each in others]


def _subgroup_columns(prepared: Prepared, plan: Plan, options: PanelOptions) -> list[str]:
    """Those asked for; studies that are left out in turn are also reported one by one."""
    names = [find_column(prepared.samples, c, "--subgroup") for c in as_list(options.subgroup)]
    if plan.kind == "study" and prepared.study not in names:
        names.append(str(prepared.study))
    return names


def _shown_to_work(
    test: Permutation, headline: Estimate, gain: Estimate | None, chance: float
) -> bool:
    if test.p is not None and test.n >= permutation.LEAST_PERMUTATIONS:
        return test.p <= 0.05
    return gain.low > 0 if gain else headline.low > chance


def _cautions(validated: Validated, source: Source, shown_to_work: bool) -> Iterator[Notice]:
    failed = list(failed_fits(validated))
    yield from failed
    if validated.prepared.clinical:
        if not shown_to_work:
            yield Notice("no-signal", source.no_signal.format(than="chance"))
        return
    if not len(validated.frozen.features):
        cause = "The fit failed" if failed else "No feature passed the screen and the penalty"
        message = f"{cause}, so there is no panel."
        yield Notice("no-panel", message)
    elif not shown_to_work:
        than = "the covariates alone" if validated.prepared.covariates else "chance"
        yield Notice("no-signal", source.no_signal.format(than=than))
    panels = validated.fold_panels.values()
    if empty := sum(not len(panel) for panel in panels):
        message = (
            f"{empty} of {len(panels)} folds found no marker; they count in the "
            "estimate as models without markers."
        )
        yield Notice("empty-folds", message)
