"""Held-out metrics, and the same by model and by subgroup."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table, Text, filled
from panelsmith.report.sections.differences import between_models
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.classification import Classification
from panelsmith.results.common import PanelAnalysis, Subgroup
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.review import Gap

_INTERVAL = "95% interval"


def metrics_table(
    metrics: Metrics,
    meanings: dict[str, tuple[str, str]],
    basis: Basis = Basis.HELD_OUT,
    forms: Mapping[str, str] = {},
) -> Table:
    """``meanings`` gives metrics their names and meanings, in order; others keep their keys.

    ``forms`` are the formats of those that have a unit.
    """
    unknown = {key: (key, "") for key in metrics if key not in meanings}
    rows: list[Row] = [
        [
            Cell(name, meaning),
            Cell(words.number(score.value, forms.get(key, ".3f")), strong=True),
            words.bounds(score, forms.get(key, ".3f")),
        ]
        for key, (name, meaning) in (meanings | unknown).items()
        if (score := metrics.get(key))
    ]
    return Table("Performance", ["Metric", "Estimate", _INTERVAL], rows, basis=basis)


def comparisons(record: PanelAnalysis) -> Iterator[Block]:
    heads = ["Model", words.capital(verdict.measure(record)), _INTERVAL]
    if record.procedure.covariates:
        scores = verdict.headline(record, record.metrics)
        rows = [_row(name.capitalize(), score) for name, score in scores.items()]
        if record.gain:
            rows.append(_row("Gain from the markers", record.gain, "+.3f"))
        note = (
            f"The covariates are {words.series(map(words.short, record.procedure.covariates))}. "
            "The panel alone is the markers' part of the joint score. The gain is a paired "
            "difference from the covariates alone, on the same folds."
        )
        yield Table("The panel beside the covariates", heads, rows, note, Basis.HELD_OUT)
    if record.comparison:
        rows = [
            [*_row(name, score), f"{sum(fold.model == name for fold in record.folds)}"]
            for name, score in record.comparison.items()
        ]
        note = (
            "Picking the best row would be optimistic, so the result above repeats the choice "
            f"inside each fold. On all samples it fell on {record.procedure.chosen_model}."
        )
        heads = [*heads, f"Folds that chose it, of {len(record.folds)}"]
        yield Table("Each model on the same folds", heads, rows, note, Basis.HELD_OUT)
    yield from between_models(record)


def _row(name: str, score: Estimate, form: str = ".3f") -> list[str]:
    return [name, words.number(score.value, form), words.bounds(score, form)]


def subgroup_tables(
    subgroups: Sequence[Subgroup], cases: str | None, basis: Basis, study: str | None = None
) -> Iterator[Table]:
    """``cases`` heads their count: "Events", the positive class, or None for several classes."""
    shown = {"sensitivity": "Sensitivity", "specificity": "Specificity", "auc": "ROC AUC"}
    forms = {}
    if errors := [group.metrics["rmse"].value for group in subgroups if "rmse" in group.metrics]:
        shown, cases = {"r2": "R²", "rmse": "RMSE"}, None
        forms["rmse"] = words.form_for(max(errors))
    elif cases is None:
        shown = {"accuracy": "Accuracy", "auc": "Macro ROC AUC"}
    elif any("c_index" in group.metrics for group in subgroups):
        shown = {"c_index": "C-index"}
    for column, groups in groupby(subgroups, lambda group: group.column):
        rows = [
            [
                words.short(group.value),
                f"{group.n:,}",
                f"{group.n_cases:,}" if cases else "",
                *(words.interval(group.metrics.get(key), forms.get(key, ".2f")) for key in shown),
            ]
            for group in groups
        ]
        title, unit = f"By {words.short(column)}", "Subgroup"
        note = "The whole model, judged within each subgroup, with 95% intervals."
        if column == study:
            title, unit = "Each study, left out", "Study"
            note = "Each study was scored by a model trained on the others, with 95% intervals."
        note += " A dash marks what its samples cannot support. Few samples say little."
        heads = [unit, "Samples", words.short(cases or "", 24), *shown.values()]
        yield filled(Table(title, heads, rows, note, basis))


def gaps(found: Sequence[Gap]) -> Iterator[Text]:
    """The columns in which a gap was sought in vain. A clear one is a warning in the answer."""
    if clear := [words.short(gap.column) for gap in found if gap.clear]:
        yield Text(f"Performance differs by {words.series(clear)}, by more than chance.", "caution")
    if even := [words.short(gap.column) for gap in found if not gap.clear]:
        yield Text(
            f"No gap in performance by {words.series(even)} was shown. Where the intervals are "
            "wide, a real gap could hide in them."
        )


def by_subgroup(record: PanelAnalysis) -> Iterator[Block]:
    yield from gaps(record.gaps)
    cases = None if isinstance(record, ClassPanel) else "Events"
    if isinstance(record, Classification):
        cases = record.positive
    left_out = {fold.name for fold in record.folds}
    columns = groupby(record.subgroups, lambda group: group.column)
    study = next((c for c, groups in columns if {g.value for g in groups} <= left_out), None)
    yield from subgroup_tables(record.subgroups, cases, Basis.HELD_OUT, study)
