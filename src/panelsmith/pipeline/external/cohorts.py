"""``validate`` as a whole: the model in each cohort, their pooled result, and its comparators."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith.cohort import STUDY, Cohort, as_list, by_key, column_key
from panelsmith.cohort.blocks import about_cohort
from panelsmith.errors import NotEstimableError, Notice, listing
from panelsmith.io.identifiers import SAMPLE
from panelsmith.io.matching.features import matched
from panelsmith.io.tcga import patient_of
from panelsmith.model.fingerprints import hashed
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.value_hashes import ValueHashes
from panelsmith.options.commands import ValidateOptions
from panelsmith.outcomes.cohorts import across_cohorts, describe_cohort, with_analytic_headline
from panelsmith.parallel import Pool
from panelsmith.pipeline.external import prevalence
from panelsmith.pipeline.external.comparators import beside_covariates, beside_rivals
from panelsmith.pipeline.external.judged import Judged
from panelsmith.pipeline.external.overlap import seen_in_training
from panelsmith.pipeline.external.pooled import pooled_output
from panelsmith.pipeline.external.random_panels import beside_random_panels
from panelsmith.pipeline.external.rivals import Contender
from panelsmith.pipeline.external.scored_cohort import measure_performance, score_cohort
from panelsmith.pipeline.external.validate import check_options, describe_validation
from panelsmith.pipeline.outputs import Output
from panelsmith.results.cohorts import CohortResult
from panelsmith.results.common import Run
from panelsmith.results.external import External

_LEAST_MEAN_SIZE = 4  # a column `study` with fewer samples to a value numbers examinations
_FEATURES_HASHED = 64


@dataclass(frozen=True, eq=False)
class NamedCohort:
    """A cohort as it was read, with the options as they hold for it."""

    name: str
    cohort: Cohort
    options: ValidateOptions


def validate(
    model: PanelModel,
    contenders: Sequence[Contender],
    given: Sequence[NamedCohort],
    options: ValidateOptions,
    run: Run,
    pool: Pool,
) -> Output:
    """Test a frozen model within each independent cohort; return the record and its tables."""
    check_options(model, options)
    model = prevalence.for_population(model, options)
    cohorts = [part for each in given for part in _studies(model, each, alone=len(given) == 1)]
    several = len(cohorts) > 1
    unmatched = any(isinstance(each.source, PanelModel) for each in contenders)
    judged: list[Judged] = []
    outputs: dict[str, Output] = {}
    results = []
    for each in _without_repeated_patients(model, cohorts):
        try:
            with about_cohort(each.name) if several else nullcontext():
                one = _judged(model, each, several=several, unmatched=unmatched)
                outputs[each.name] = describe_validation(one, run, pool)
        except NotEstimableError as error:
            if not several:
                raise
            reason = str(error).partition(": ")[2]
            results.append(CohortResult(name=each.name, n=len(each.cohort.samples), reason=reason))
        else:
            judged.append(one)
            results.append(_result(one, outputs[each.name], with_curves=several))
    if not judged:
        first = results[0]
        raise NotEstimableError(
            f"Patients are compared only within a cohort, and none of the {len(results):,} allows "
            f"that. In {listing([first.name])}: {first.reason}"
        )

    found = across_cohorts(results, judged[0].outcome.task.headline)
    if several:
        as_read = {each.name: each.cohort for each in cohorts}
        output = pooled_output(outputs, as_read, **found.fields, outcome=judged[0].outcome)
    else:
        [output] = outputs.values()
    weights = [each.weight or 1.0 for each in found.fields["cohorts"] if each.score]
    found += beside_random_panels(judged, weights, options.random, options.seed)
    found += beside_rivals(judged, contenders)
    found += beside_covariates(judged, as_list(options.covariates))
    record = output.record
    assert isinstance(record, External)
    found += prevalence.screening(model, judged[0].outcome, record.metrics, options)
    record = replace(record, **found.fields, warnings=[*record.warnings, *found.notices])
    tables = output.tables | found.tables
    if several and len(given) == 1:
        tables["predictions"] = _in_order_of(given[0].cohort, tables["predictions"])
    return Output(record, tables)


def _in_order_of(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame:
    """Put a table's samples back in the order of the file that was parted into cohorts."""
    place = {sample: k for k, sample in enumerate(cohort.samples.index)}
    return table.sort_values("sample", key=lambda ids: ids.map(place), ignore_index=True)


def _studies(model: PanelModel, whole: NamedCohort, *, alone: bool) -> Iterator[NamedCohort]:
    """Part one input by its column of studies. Among several inputs, only ``--study`` does that."""
    cohort = whole.cohort
    columns = by_key(cohort.samples)
    column = None
    if asked := whole.options.study:
        column = cohort.column(asked, "--study").name if alone else columns.get(column_key(asked))
    elif alone:
        column = columns.get(column_key(model.study_column or STUDY), columns.get(STUDY))
        if column and _LEAST_MEAN_SIZE * cohort.samples[column].nunique() > len(cohort.samples):
            column = None
    if column is None or cohort.samples[column].nunique() < 2:
        yield whole if alone else _named(model, whole.name, cohort, whole.options)
        return
    cohort = cohort.without(cohort.samples[column].isna(), f"no value in {column!r}")
    for number, name in enumerate(cohort.samples[column].unique()):
        part = cohort.subset(np.flatnonzero(cohort.samples[column] == name))
        if number:  # what reading left out and said is told once
            part = replace(part, excluded=())
        yield _named(model, name if alone else f"{whole.name}: {name}", part, whole.options)


def _named(model: PanelModel, name: str, cohort: Cohort, options: ValidateOptions) -> NamedCohort:
    """Make a cohort one study, so that a scale which the model has or learns goes by its name."""
    samples = cohort.samples.assign(**{by_key(cohort.samples).get(STUDY, STUDY): name})
    cohort = replace(cohort, samples=samples.astype(object))
    return NamedCohort(name, cohort, replace(options, study=None))


def _without_repeated_patients(
    model: PanelModel, cohorts: list[NamedCohort]
) -> Iterator[NamedCohort]:
    """Leave out of each cohort the patients of an earlier one, known by values or by accession."""
    earlier = replace(model, trained_on=[], value_hashes=[])
    for each in cohorts:
        cohort = each.cohort
        ids = cohort.samples.index
        if each is not cohorts[0]:
            seen = seen_in_training(earlier, cohort, cohort, np.empty((0, len(ids))), "same")[0]
            cohort = cohort.without(seen, "the patient is in an earlier cohort too")
            if seen.any():
                message = (
                    f"{seen.sum():,} samples ({listing(ids[seen], 3)}) are of patients of an "
                    "earlier cohort, and count only there."
                )
                cohort = cohort.noting([Notice("in-two-cohorts", message)])
        yield replace(each, cohort=cohort)
        if each is not cohorts[-1]:
            earlier = _remembering(earlier, each)


def _remembering(model: PanelModel, each: NamedCohort) -> PanelModel:
    """Let a model know a cohort's patients as it knows those of training."""
    cohort = each.cohort
    ids = cohort.samples.index
    names = [name for name in ids if each.options.shared_ids == "same" or SAMPLE.match(name)]
    names += [*ids.map(patient_of).dropna(), *(image.sha256 for image in cohort.images.values())]
    features = [*model.needs, *cohort.features.index[:_FEATURES_HASHED]]
    hashes = [] if cohort.images else ValueHashes.learn(cohort, ids, list(dict.fromkeys(features)))
    return replace(
        model,
        trained_on=[*model.trained_on, *hashed(names)],
        value_hashes=[*model.value_hashes, *hashes],
    )


def _judged(model: PanelModel, each: NamedCohort, *, several: bool, unmatched: bool) -> Judged:
    """Score one cohort, and measure the model in it.

    A cohort that was read for several models is still ``unmatched``: its features have its own ids.
    """
    options = each.options
    if several:
        _require_two_outcomes(each)
    cohort = matched(each.cohort, model, options) if unmatched else each.cohort
    scored = score_cohort(model, cohort, options)
    performance = measure_performance(scored, options)
    if several:
        metrics = with_analytic_headline(
            scored.called, performance.problem, performance.held, performance.metrics
        )
        performance = replace(performance, metrics=metrics)
    return Judged(
        name=each.name, as_read=each.cohort, options=options, scored=scored, performance=performance
    )


def _require_two_outcomes(each: NamedCohort) -> None:
    """Pass over a cohort that is empty or of one class, which alone would be a user's mistake."""
    if each.cohort.samples.empty:
        raise NotEstimableError("all its patients are in an earlier cohort too")
    if (label := each.options.label) and (
        cells := each.cohort.column(label, "--label")
    ).nunique() < 2:
        raise NotEstimableError(f"{cells.name!r} has no two classes in it")


def _result(judged: Judged, output: Output, *, with_curves: bool) -> CohortResult:
    """Record one cohort. A lone one needs no curves here, if its validation has its own."""
    record = output.record
    assert isinstance(record, External)
    performance = judged.performance
    found = describe_cohort(
        judged.name, judged.outcome, performance.problem, performance.held, performance.metrics
    )
    if not (with_curves or record.signature):
        found = replace(found, curves={}, risk_groups=[])
    return replace(found, metrics=record.metrics)
