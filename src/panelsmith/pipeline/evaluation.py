"""The evaluation of a procedure: every figure that rests on held-out samples."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.cohort import as_list
from panelsmith.describe import performance
from panelsmith.describe.findings import Findings
from panelsmith.describe.procedure import describe_procedure, failed_fits
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import Notice
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.left_out import by_study
from panelsmith.pipeline.source import PanelSource
from panelsmith.prepare.fusion import unusable_by_type
from panelsmith.report.extras.base import TrainingRun
from panelsmith.report.extras.registry import extras_of_panel
from panelsmith.resampling import intervals, permutation, stopping
from panelsmith.results.common import Permutation, shown_to_work


def evaluate(
    source: PanelSource, validated: Validated, final: FinalFit, n_analyses: int, pool: Pool
) -> Findings:
    """Test the procedure against chance, and estimate how well it does.

    ``final`` gives no estimate: it says which markers to count and where the cut-offs lie.
    """
    outcome = source.outcome
    headline = validated.metrics[outcome.task.headline]
    gain = performance.gain(validated)
    test, further_p = _permutation_test(validated, outcome, n_analyses, pool)
    has_panel = validated.prepared.clinical or bool(len(final.frozen.features))
    no_signal = has_panel and not shown_to_work(test, headline, gain, outcome.chance)
    fields = {
        "procedure": describe_procedure(validated, final, source.max_panel),
        "gain": gain,
        "permutation": test,
        "folds": outcome.fold_scores(validated),
        "comparison": performance.comparison(validated),
        "size_curve": performance.size_curve(validated),
        "without_limit": performance.without_limit(validated),
        "paired_differences": performance.between_models(validated),
    }
    notices = [
        *validated.plan.notices,
        *_cautions(source, validated, final, has_panel=has_panel, no_signal=no_signal),
    ]
    found = _account(validated)
    found += Findings(fields, outcome.named_metrics(validated.metrics), notices)
    found += by_study(outcome, validated)
    found += extras_of_panel(_for_extras(outcome, validated, final, no_signal, pool))
    found += source.evaluate(validated, final, pool)
    found += outcome.evaluate(validated, final.tuned.decision, further_p)
    return found


def _account(validated: Validated) -> Findings:
    """Count the samples and features that were analysed, and those left out."""
    prepared = validated.prepared
    unusable = unusable_by_type(prepared, validated.usable, bool(validated.options.features))
    left_out = prepared.data.left_out | unusable.names
    data = replace(prepared.data, unusable=unusable.counts, left_out=left_out)
    return Findings({"data": data}, notices=[*prepared.notices, *unusable.notices])


def _for_extras(
    outcome: Outcome, validated: Validated, final: FinalFit, no_signal: bool, pool: Pool
) -> TrainingRun:
    """Gather what the report's extras are computed from."""
    prepared = validated.prepared
    panel = final.frozen.features
    subgroups = as_list(validated.options.subgroup)
    if validated.plan.kind == "study":  # studies that are left out are also reported one by one
        subgroups = [*subgroups, str(prepared.study)]
    return TrainingRun(
        cohort=prepared.cohort,
        samples=prepared.samples,
        outcome=outcome,
        problem=prepared.problem,
        held=validated.held,
        estimates=intervals.estimates,
        headline=validated.metrics[outcome.task.headline].value,
        batches=prepared.batches,
        covariates=[covariate.name for covariate in prepared.covariates],
        markers=prepared.x.raw(panel) if final.loci and len(panel) else None,
        subgroups=subgroups,
        decisions={fold: tuned.decision for fold, tuned in validated.fold_models.items()},
        study=prepared.study,
        validated=validated,
        final=final,
        no_signal=no_signal,
        pool=pool,
    )


def _permutation_test(
    validated: Validated, outcome: Outcome, n_analyses: int, pool: Pool
) -> tuple[Permutation, dict[str, float | None]]:
    """Test the headline; also return the p of each statistic of ``Outcome.permuted``."""
    setup = validated.problem, validated.plan.splits[0], validated.learners
    count = validated.options.permutations
    if count is None:
        count = permutation.default_count(*setup, n_analyses)

    def statistics(reruns: permutation.Reruns) -> Floats:
        return np.array([reruns.merit, *outcome.permuted(reruns).values()])

    observed = statistics(validated.observed)[:, 0]
    tests = stopping.SequentialTests(observed, count)
    for reruns in permutation.permute(*setup, count, pool, tests.expected):
        tests.add(statistics(reruns))
    further_p = {
        name: stopping.p_value(observed[k], tests.nulls[k], count)
        for k, name in enumerate(outcome.permuted(validated.observed), 1)
    }
    return performance.against_null(float(observed[0]), tests.nulls[0], count), further_p


def _cautions(
    source: PanelSource, validated: Validated, final: FinalFit, *, has_panel: bool, no_signal: bool
) -> Iterator[Notice]:
    """Warn of fits that failed, of a model that is empty or no better than chance."""
    failed = list(failed_fits(validated, final))
    yield from failed
    if not has_panel:
        cause = "The fit failed" if failed else "No feature passed the screen and the penalty"
        yield Notice("no-panel", f"{cause}, so there is no panel.")
    if no_signal:
        than = "the covariates alone" if validated.prepared.adjusted else "chance"
        yield Notice("no-signal", source.no_signal.format(than=than))
    panels = validated.fold_panels.values()
    n_empty = sum(not len(panel) for panel in panels)
    if n_empty and not validated.prepared.clinical:
        message = (
            f"{n_empty} of {len(panels)} folds found no marker; they count in the "
            "estimate as models without markers."
        )
        yield Notice("empty-folds", message)
