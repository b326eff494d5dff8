"""Scoring the new cohort, which nothing is tuned on, and assembling the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort, as_list
from panelsmith.cohort.blocks import prefixes
from panelsmith.describe.confounding import describe_confounding, pooled_notices
from panelsmith.describe.loci import Loci, StackedLoci
from panelsmith.describe.rivals import columns_alone, rival_notices
from panelsmith.describe.sex import flag_sex_linked
from panelsmith.describe.subgroups import subgroups
from panelsmith.errors import InputError, NotEstimableError, Notice
from panelsmith.io import masks
from panelsmith.learners.matrix import Matrix
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import MIN_COVERAGE, NO_CALL, Prediction
from panelsmith.options.commands import ValidateOptions
from panelsmith.outcomes.base import Outcome, Scored
from panelsmith.outcomes.registry import outcome_for_model
from panelsmith.parallel import Pool
from panelsmith.pipeline.external import origin, transfer
from panelsmith.pipeline.external.baseline import against_covariates, as_held
from panelsmith.pipeline.external.overlap import TRAINED_ON, seen_in_training
from panelsmith.pipeline.external.rediscovery import rediscover
from panelsmith.pipeline.outputs import Output
from panelsmith.pipeline.review import review_validation
from panelsmith.pipeline.scoring import aligned, score
from panelsmith.prepare.doubts import settled_by
from panelsmith.prepare.features import whole_matrix
from panelsmith.prepare.samples import check_independence, design_columns
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.splits import MIN_CASES
from panelsmith.resampling.task import Problem
from panelsmith.results.common import Run
from panelsmith.results.data import Data
from panelsmith.results.external import External


def validate(
    model: PanelModel, cohort: Cohort, options: ValidateOptions, run: Run, pool: Pool
) -> Output:
    if model.encoder and options.rediscover:
        raise InputError("--rediscover looks for markers, and a model of images has none.")
    if model.types and options.rediscover:
        raise InputError("--rediscover takes a model of one data type, and this one is fused.")
    options = origin.with_types_as_cases(model, cohort, options)
    if not options.rediscover and (options.keep_masked or options.features_in is not None):
        given = "--keep-masked" if options.keep_masked else "--features-in"
        raise InputError(f"{given} needs --rediscover: a saved model's markers are fixed.")
    columns = outcome_for_model(model.decision, cohort.sheet_only(), options).columns
    cohort = aligned(model, cohort, options, columns)
    outcome = outcome_for_model(model.decision, cohort.sheet_only(), options)
    design = design_columns(outcome, options)
    scored = score(model, cohort, options)
    coverage = _coverage(model, scored)
    ids = cohort.samples.index
    seen, shared = seen_in_training(model, cohort, scored.values, options.shared_ids)
    new = outcome.without(ids[seen], TRAINED_ON)
    called = new.without(ids[np.isnan(scored.scores).reshape(len(ids), -1).any(axis=1)], NO_CALL)
    samples = called.sheet.samples.sort_index()
    if samples.empty:
        raise _nothing_to_compare(called.sheet, scored)

    rows = ids.get_indexer(samples.index)
    y = called.of(samples.index)
    audited = next((cohort.blocks[each.name] for each in model.types if each.features), cohort)
    whole = whole_matrix(assays.of(audited).on_scale(audited))
    whole = whole.rows(audited.samples.index.get_indexer(samples.index))
    settled = settled_by(options.keep, cohort)
    independence = check_independence(audited, whole, samples, called, design, settled)
    batches = independence.batches
    batches.require_comparable()
    groups = independence.grouping.groups
    problem = Problem.plain(Matrix.of(scored.values[:, rows]), y, outcome.task, options.seed)
    problem = replace(problem, groups=groups, outputs=outcome.outputs, within=batches.within)
    held = as_held(model, problem, scored.scores[rows])
    metrics = intervals.of_frozen(problem, held)
    if outcome.task.headline not in metrics:
        raise _nothing_to_compare(called.sheet, scored)

    platform = masks.platform_of(cohort.features.index)
    if model.types:
        starts = prefixes(each.name for each in model.types)
        loci: Loci = StackedLoci(cohort.blocks, starts, options.annotation)
    else:
        loci = Loci(cohort, options.annotation, platform)
    panel = (
        []
        if model.encoder
        else list(transfer.compare(model, problem, samples, loci, outcome.classes))
    )
    panel, sex_linked = flag_sex_linked(panel, cohort, samples, called, problem)
    again = None
    if options.rediscover and panel:
        again, panel = rediscover(model, panel, cohort, new, options, pool)

    data = Data(
        assay=model.assay if model.types else cohort.assay,
        n_samples=len(y),
        n_features=len(loci.ids),
        n_groups=int(groups.max()) + 1,
        missing_fraction=float(np.isnan(scored.values[:, rows]).mean()) if panel else 0.0,
        platform=platform,
        simulated=cohort.simulated,
        excluded=list(called.sheet.excluded),
    )
    n_seen = len(outcome.y) - len(new.y)
    confounding = describe_confounding(batches, problem, held, intervals.of_frozen)
    covariates = [covariate.name for covariate in model.covariates]
    alone = columns_alone(cohort, samples, called, problem, covariates)
    headline = metrics[outcome.task.headline].value
    baseline = against_covariates(model, problem, samples, held)
    record = External(
        data=outcome.counted(data, y),
        warnings=[
            *called.sheet.notices,
            *scored.notices,
            *shared,
            *_cautions(problem, outcome, metrics, n_seen),
            *outcome.external_cautions(problem, metrics),
            *transfer.cautions(panel),
            *independence.notices,
            *pooled_notices(confounding),
            *rival_notices(alone, headline, [*covariates, *batches.columns], outcome.chance),
            *sex_linked,
            *baseline.notices,
        ],
        run=run,
        outcome=outcome.name,
        metrics=outcome.named_metrics(metrics | baseline.metrics),
        gain=baseline.gain,
        covariates=covariates,
        harmonize=model.harmonizer.method if model.harmonizer else None,
        model_simulated=model.simulated,
        grouped_by=independence.grouping.reasons,
        n_trained_on=n_seen,
        no_call=sorted(new.sheet.samples.index.difference(samples.index)),
        coverage=coverage,
        panel=panel,
        subgroups=list(
            subgroups(problem, held, samples, as_list(options.subgroup), intervals.of_frozen)
        ),
        rediscovery=again,
        confounding=confounding,
        columns_alone=alone,
    )
    tables = {"predictions": _predictions(scored, new, samples.index, groups)}
    if not model.encoder:
        tables["panel"] = transfer.table(panel)
    record = outcome.report_external(record, Scored(model.decision, problem, held, baseline.held))
    output = Output(
        review_validation(record, cohort, samples, called, problem, held, headline), tables
    )
    return origin.add_origin(output, model, problem, held, samples) if model.origin else output


def _coverage(model: PanelModel, scored: Prediction) -> float:
    if not (model.features or model.covariates or model.encoder):
        raise InputError("The model holds no marker, so there is nothing to validate.")
    measured, weight = ~np.isnan(scored.values).all(axis=1), transfer.weights(model)
    share = float(1 - weight[~measured].sum())
    if share < MIN_COVERAGE - 1e-9:
        raise InputError(
            f"The data has {measured.sum():,} of the model's {len(weight):,} features, "
            f"{share:.0%} of the panel by weight, and a call needs {MIN_COVERAGE:.0%}. Train again "
            "on the shared features, by adding --features-in NEW_DATA to the command that made "
            "the model, and validate that model."
        )
    return share


def _nothing_to_compare(sheet: Cohort, scored: Prediction) -> NotEstimableError:
    reasons = pd.Series([each.reason for each in sheet.excluded], dtype=object).value_counts()
    parts = [f"{len(sheet.samples):,} samples remain, with no two outcomes to compare."]
    parts += [f"{n:,} left out: {reason}." for reason, n in reasons.items()]
    parts += [notice.message for notice in scored.notices if notice.code == "no-call"]
    if TRAINED_ON in reasons:
        parts.append("If other patients merely bear the same ids, give --shared-ids different.")
    return NotEstimableError(" ".join(parts))


def _cautions(
    problem: Problem, outcome: Outcome, metrics: Metrics, n_seen: int
) -> Iterator[Notice]:
    if n_seen:
        message = (
            f"{n_seen:,} samples were left out, since the model was trained on their patients."
        )
        yield Notice("trained-on", message)
    if metrics[problem.task.headline].low <= outcome.chance:
        message = "In this cohort the model was not shown to do better than chance."
        yield Notice("no-signal", message)
    strata = problem.task.strata(problem.y)
    cases = {
        what: len(np.unique(problem.groups[strata == k])) for k, what in outcome.scarce.items()
    }
    if few := [f"{n} {what}" for what, n in cases.items() if 0 < n < MIN_CASES]:
        message = f"There are only {' and '.join(few)}: read the intervals, not the estimates."
        yield Notice("few-cases", message)


def _predictions(
    scored: Prediction, outcome: Outcome, called: pd.Index, groups: Ints
) -> pd.DataFrame:
    """Every new patient with an outcome, also those without a call."""
    ids = outcome.sheet.samples.index.sort_values()
    first = called[np.unique(groups, return_index=True)[1]]
    observed = outcome.observed_columns(outcome.of(ids))
    front = pd.DataFrame({"group": pd.Series(first[groups], called), **observed}, index=ids)
    return front.join(scored.table.set_index("sample")).rename_axis("sample").reset_index()
