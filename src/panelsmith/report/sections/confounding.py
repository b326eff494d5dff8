"""What else than the markers goes with the outcome: batches, and the sheet's other columns."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Fact, Row, Table
from panelsmith.report.kinds import wording
from panelsmith.report.verdict import within
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External

_MOST_COLUMNS = 25


def comparable(record: PanelAnalysis | External) -> Iterator[str]:
    if found := record.confounding:
        yield (
            f"Samples were compared only{within(record)}, which goes with the outcome: "
            f"{found.n_comparable:,} of {words.count(record.data.n_groups, 'patient')} are "
            "comparable, since their batch holds more than one outcome."
        )


def facts(record: PanelAnalysis | External) -> Iterator[Fact]:
    """In place of the metrics of the calls, which pool the batches."""
    if found := record.confounding:
        keys = ["sensitivity", "specificity"]
        if len(record.data.classes or ()) > 2:
            keys = ["accuracy"]
        for key in filter(found.balanced.__contains__, keys):
            yield Fact(key.capitalize(), words.number(found.balanced[key]), "batches balanced")
        yield Fact("Comparable patients", f"{found.n_comparable:,}", f"of {record.data.n_groups:,}")


def method(record: PanelAnalysis | External) -> Iterator[str]:
    if found := record.confounding:
        patients = words.count(found.n_comparable, "comparable patient")
        yield (
            "Since the outcome was confounded with a technical variable, pairs of samples were "
            f"ranked only{within(record)} ({patients})."
        )


def other_columns(record: PanelAnalysis | External) -> Iterator[Block]:
    if not record.columns_alone:
        return
    rows: list[Row] = [
        [
            words.short(each.column) + (" (restates the outcome)" if each.restates else ""),
            f"{each.n:,}",
            words.number(each.score),
            words.p_value(each.p),
        ]
        for each in record.columns_alone[:_MOST_COLUMNS]
    ]
    note = (
        "Each column of the sample sheet as the only predictor, cross-validated among the samples "
        f"that have it; {wording(record).chance:g} is chance. A column that comes close to the "
        "panel may be what the markers really measure."
    )
    if len(record.columns_alone) > _MOST_COLUMNS:
        note += " The weaker columns are in results.json."
    measure = "ROC AUC" if record.data.classes else "C-index"
    heads = ["Column", "Samples", words.capital(wording(record).merit or measure), "p"]
    yield Table("Each other column alone", heads, rows, note, Basis.HELD_OUT)
