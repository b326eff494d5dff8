"""Sentences that the page and the terminal share. They need no drawing library."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.results.classification import Classification
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.regression import Regression


def of_origin(record: Analysis) -> Iterator[str]:
    """Nothing if the model names no origin."""
    found = record.origin if isinstance(record, Classification | External) else None
    if found is None:
        return
    weakest = min(found.by_type, key=lambda each: each.sensitivity.value)
    strongest = max(found.by_type, key=lambda each: each.sensitivity.value)
    ends = (
        f"{words.percent(each.sensitivity.value)} ({words.short(each.name)})"
        for each in (weakest, strongest)
    )
    if weakest is not strongest:
        yield f"Sensitivity by cancer type ran from {' to '.join(ends)}."
    overall = found.overall
    if overall.accuracy and overall.top_two_accuracy:
        yield (
            f"Among the {overall.n_detected:,.0f} cancers detected, the first of "
            f"{len(found.origins)} origins was right in {overall.accuracy}, and one of the first "
            f"two in {overall.top_two_accuracy}."
        )
    if found.balanced_within:
        batches = words.series(map(words.short, found.balanced_within))
        yield f"For the origin's accuracies, the types weigh alike within each {batches}."


def of_errors(record: Analysis) -> Iterator[str]:
    """Nothing for another kind of outcome."""
    if isinstance(record, Regression | External) and (found := record.agreement):
        form = words.form_for(record.metrics["rmse"].value)
        rmse, mae = (words.interval(record.metrics[key], form) for key in ("rmse", "mae"))
        covered = words.percent(record.metrics["interval_coverage"].value)
        yield f"The RMSE was {rmse} and the mean absolute error {mae}."
        yield (
            f"The {100 * found.coverage:g}% prediction intervals covered {covered} of the samples, "
            f"at a median width of {words.number(found.width, form)}."
        )


def of_types(record: PanelAnalysis) -> Iterator[str]:
    """Whether the further assays were shown to be worth measuring."""
    if not record.fusion:
        return
    best = max(record.fusion, key=lambda each: each.alone.value)
    yield (
        f"The best single data type, {words.short(best.name)}, reached {best.alone.value:.3f}; "
        f"fusing changed that by {words.interval(best.fused_less_alone, '+.3f')}."
    )
    if adding := [words.short(each.name) for each in record.fusion if each.added.low > 0]:
        yield f"Shown to add to the other types: {words.series(adding)}."
    else:
        yield "No one type was shown to add to the others."


def of_each_type(record: PanelAnalysis) -> Iterator[str]:
    for each in record.fusion:
        yield (
            f"{words.short(each.name, 30)} alone: {each.alone.value:.3f}; adds "
            f"{words.interval(each.added, '+.3f')} to the rest; "
            f"{words.count(each.n_markers, 'marker')}"
        )
