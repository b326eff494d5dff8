"""Held-out metrics, and the same by model and by subgroup."""

from collections.abc import Iterator
from itertools import groupby

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table, filled
from panelsmith.results.classification import Classification
from panelsmith.results.common import PanelAnalysis
from panelsmith.validation.estimate import Estimate

_INTERVAL = "95% interval"


def metrics_table(record: PanelAnalysis, meanings: dict[str, tuple[str, str]]) -> Table:
    """``meanings`` gives metrics their names and meanings, in order; others keep their keys."""
    unknown = {key: (key, "") for key in record.metrics if key not in meanings}
    rows: list[Row] = [
        [Cell(name, meaning), Cell(words.number(score.value), strong=True), words.bounds(score)]
        for key, (name, meaning) in (meanings | unknown).items()
        if (score := record.metrics.get(key))
    ]
    return Table("Performance", ["Metric", "Estimate", _INTERVAL], rows, basis=Basis.HELD_OUT)


def comparisons(record: PanelAnalysis) -> Iterator[Block]:
    heads = ["Model", verdict.measure(record), _INTERVAL]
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
    yield from _subgroups(record)


def _row(name: str, score: Estimate, form: str = ".3f") -> list[str]:
    return [name, words.number(score.value, form), words.bounds(score, form)]


def _subgroups(record: PanelAnalysis) -> Iterator[Table]:
    cases, shown = "Events", {"c_index": "C-index"}
    if isinstance(record, Classification):
        cases = words.short(record.positive, 24)
        shown = {"sensitivity": "Sensitivity", "specificity": "Specificity", "auc": "ROC AUC"}
    for column, groups in groupby(record.subgroups, lambda group: group.column):
        rows = [
            [
                words.short(group.value),
                f"{group.n:,}",
                f"{group.n_cases:,}",
                *(words.interval(group.metrics.get(key), ".2f") for key in shown),
            ]
            for group in groups
        ]
        note = (
            "The whole model, judged within each subgroup, with 95% intervals. A dash marks what "
            "a subgroup cannot support. Small subgroups say little: read the intervals."
        )
        heads = ["Subgroup", "Samples", cases, *shown.values()]
        yield filled(Table(f"By {words.short(column)}", heads, rows, note, Basis.HELD_OUT))
