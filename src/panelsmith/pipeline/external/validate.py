"""The validation of a model in one cohort: its markers, its cautions, its record and its tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith.cohort import as_list
from panelsmith.cohort.blocks import prefixes
from panelsmith.describe.findings import Findings
from panelsmith.describe.loci import Loci, StackedLoci
from panelsmith.describe.sex import flag_sex_linked
from panelsmith.errors import InputError, Notice
from panelsmith.io import masks
from panelsmith.io.images.outlines import OUTLINED
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import NO_CALL
from panelsmith.model.signatures import ScoreDecision
from panelsmith.options.commands import ValidateOptions
from panelsmith.outcomes.base import Outcome, Scored
from panelsmith.parallel import Pool
from panelsmith.pipeline.external import origin, transfer
from panelsmith.pipeline.external.baseline import CovariateComparison, against_covariates
from panelsmith.pipeline.external.judged import Judged
from panelsmith.pipeline.external.rediscovery import rediscover
from panelsmith.pipeline.external.scored_cohort import (
    Performance,
    ScoredCohort,
    measure_untouched,
)
from panelsmith.pipeline.outputs import Output
from panelsmith.report.extras.base import Predicted
from panelsmith.report.extras.registry import extras_of_validation
from panelsmith.resampling import intervals
from panelsmith.resampling.splits import MIN_CASES
from panelsmith.results.common import Run
from panelsmith.results.data import Data
from panelsmith.results.external import External, Rediscovery, SignatureUse, Transfer


@dataclass(frozen=True, eq=False)
class _MarkerFindings:
    """Each marker in the new cohort, and the cautions about those that go with sex."""

    panel: list[Transfer]
    rediscovery: Rediscovery | None
    sex_notices: list[Notice]


def describe_validation(judged: Judged, run: Run, pool: Pool) -> Output:
    """Describe a frozen model in one independent cohort; return the record and its tables."""
    options = judged.options
    scored = judged.scored
    model = scored.model
    performance = judged.performance
    problem = performance.problem
    held = performance.held
    markers = _describe_markers(scored, performance, options, pool)
    baseline = against_covariates(model, problem, scored.samples, held)

    extras = extras_of_validation(_for_extras(scored, performance, options))
    record = _record(scored, performance, markers, baseline, extras, run)
    untouched = scored.called.named_metrics(measure_untouched(scored, problem, options))
    record = replace(record, adapted=scored.adapted.scales(), untouched=untouched)
    record = _with_calls(
        record, scored.called, Scored(model.decision, problem, held, baseline.held)
    )
    tables = {"predictions": _predictions_table(scored, performance)}
    if not model.encoder:
        tables["panel"] = transfer.panel_table(markers.panel)
    output = Output(record, tables | extras.tables)
    if model.origin:
        batches = performance.independence.batches
        return origin.add_origin(output, model, problem, held, scored.samples, batches)
    return output


def check_options(model: PanelModel, options: ValidateOptions) -> None:
    """Refuse the options of a rediscovery that cannot be had, or was not asked for."""
    if model.encoder and options.rediscover:
        raise InputError("--rediscover looks for markers, and a model of images has none.")
    if model.fused and options.rediscover:
        raise InputError("--rediscover takes a model of one data type, and this one is fused.")
    if not options.rediscover and (options.keep_masked or options.features_in is not None):
        given = "--keep-masked" if options.keep_masked else "--features-in"
        raise InputError(f"{given} needs --rediscover: a saved model's markers are fixed.")


def _describe_markers(
    scored: ScoredCohort, performance: Performance, options: ValidateOptions, pool: Pool
) -> _MarkerFindings:
    """Compare each marker with training, and with ``--rediscover`` search for a panel afresh."""
    model = scored.model
    cohort = scored.cohort
    if not model.features:
        return _MarkerFindings([], None, [])
    loci: Loci
    if model.fused:
        loci = StackedLoci(model.data_of(cohort), prefixes(model.data_types), options.annotation)
    else:
        loci = Loci(cohort, options.annotation, masks.platform_of(cohort.features.index))
    problem = performance.problem
    panel = list(transfer.compare(model, problem, scored.samples, loci, scored.called.classes))
    panel, sex_notices = flag_sex_linked(panel, cohort, scored.samples, scored.called, problem)
    rediscovery = None
    if options.rediscover:
        rediscovery, panel = rediscover(model, panel, cohort, scored.unseen, options, pool)
    return _MarkerFindings(panel, rediscovery, sex_notices)


def _for_extras(
    scored: ScoredCohort, performance: Performance, options: ValidateOptions
) -> Predicted:
    """Gather what the report's extras are computed from."""
    return Predicted(
        cohort=scored.cohort,
        samples=scored.samples,
        outcome=scored.called,
        problem=performance.problem,
        held=performance.held,
        estimates=intervals.of_frozen,
        headline=performance.headline,
        batches=performance.independence.batches,
        covariates=[covariate.name for covariate in scored.model.covariates],
        markers=performance.problem.x.raw(performance.problem.x.features)
        if scored.model.features
        else None,
        subgroups=as_list(options.subgroup),
        decisions={(0, 0): scored.model.decision},
    )


def _record(
    scored: ScoredCohort,
    performance: Performance,
    markers: _MarkerFindings,
    baseline: CovariateComparison,
    extras: Findings,
    run: Run,
) -> External:
    """Assemble what a validation records for every kind of outcome."""
    model = scored.model
    outcome = scored.called
    samples = scored.samples
    problem = performance.problem
    independence = performance.independence
    return External(
        data=outcome.with_counts(_data(scored, performance), problem.y),
        warnings=[
            *outcome.sheet.notices,
            *scored.prediction.notices,
            *scored.overlap_notices,
            *_cautions(scored, performance),
            *outcome.external_cautions(problem, performance.metrics),
            *transfer.cautions(markers.panel),
            *independence.notices,
            *extras.notices,
            *markers.sex_notices,
            *baseline.notices,
        ],
        run=run,
        outcome=outcome.name,
        metrics=outcome.named_metrics(performance.metrics | baseline.metrics) | extras.metrics,
        gain=baseline.gain,
        covariates=[covariate.name for covariate in model.covariates],
        harmonize=model.harmonizer.method if model.harmonizer else None,
        model_simulated=model.simulated,
        grouped_by=independence.grouping.reasons,
        n_trained_on=scored.n_trained_on,
        no_call=sorted(scored.unseen.sheet.samples.index.difference(samples.index)),
        coverage=scored.coverage,
        panel=markers.panel,
        rediscovery=markers.rediscovery,
        signature=_signature_use(model, markers.panel),
        **extras.fields,
    )


def _signature_use(model: PanelModel, panel: list[Transfer]) -> SignatureUse | None:
    if not isinstance(decision := model.decision, ScoreDecision):
        return None
    return SignatureUse(
        standardised_by="cohort" if decision.in_cohort else "table",
        cut_off=decision.cut_off,
        missing=[marker.feature for marker in panel if not marker.coverage],
    )


def _with_calls(record: External, outcome: Outcome, scored: Scored) -> External:
    """Add the calibration and the curves of this kind of outcome, and whether the calls failed."""
    if not record.signature:
        record = outcome.report_external(record, scored)
    if (failure := outcome.failed_calls(scored, record.metrics)) is None:
        return record
    message = (
        f"Do not use the model as it is on such data, since {failure}. recalibrate learns the "
        "calls anew; --keep-weights does so with few patients."
    )
    warnings = [Notice("calls-failed", message), *record.warnings]
    return replace(record, failed_calls=failure, warnings=warnings)


def _data(scored: ScoredCohort, performance: Performance) -> Data:
    """The account of the samples and features that were used."""
    model = scored.model
    cohort = scored.cohort
    return Data(
        assay=model.assay if model.fused else cohort.assay,
        n_samples=len(scored.samples),
        n_features=sum(len(each.features) for each in cohort.types.values()),
        n_groups=int(performance.problem.groups.max()) + 1,
        missing_fraction=float(np.isnan(scored.values).mean()) if model.features else 0.0,
        platform=masks.platform_of(cohort.features.index),
        simulated=cohort.simulated,
        excluded=list(scored.called.sheet.excluded),
    )


def _cautions(scored: ScoredCohort, performance: Performance) -> Iterator[Notice]:
    """Warn of training patients, of a result within chance, and of too few cases."""
    problem = performance.problem
    outcome = scored.called
    if any(encoder.outlined for encoder in scored.model.encoders):
        yield OUTLINED
    if n_seen := scored.n_trained_on:
        message = (
            f"{n_seen:,} samples were left out, since the model was trained on their patients."
        )
        yield Notice("trained-on", message)
    if performance.metrics[problem.task.headline].low <= outcome.chance:
        message = "In this cohort the model was not shown to do better than chance."
        yield Notice("no-signal", message)
    strata = problem.task.strata(problem.y)
    cases = {
        what: len(np.unique(problem.groups[strata == k])) for k, what in outcome.scarce.items()
    }
    if few := [f"{n} {what}" for what, n in cases.items() if 0 < n < MIN_CASES]:
        message = f"There are only {' and '.join(few)}: read the intervals, not the estimates."
        yield Notice("few-cases", message)


def _predictions_table(scored: ScoredCohort, performance: Performance) -> pd.DataFrame:
    """Make ``predictions.tsv``: every new patient with an outcome, also those without a call."""
    outcome = scored.unseen
    ids = outcome.sheet.samples.index.sort_values()
    called = scored.samples.index
    groups = performance.problem.groups
    first_of_group = called[np.unique(groups, return_index=True)[1]]
    group = pd.Series(first_of_group[groups], called)
    front = pd.DataFrame({"group": group, **outcome.observed_columns(outcome.of(ids))}, index=ids)
    table = front.join(scored.prediction.table.set_index("sample"))
    if scored.model.is_signature:  # its calls take the outcome's words, and it may make none
        calls = performance.held.filter(["risk_group", "call"]).set_axis(called)
        uncalled = table["call"].where(table["call"] == NO_CALL)
        table = table.drop(columns="call").join(calls)
        if "call" in table:
            table["call"] = table["call"].fillna(uncalled)
    return table.rename_axis("sample").reset_index()
