"""A model of curves, as a table to score a patient from."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table, Text
from panelsmith.report.kinds import wording
from panelsmith.results.classification import Classification
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.points import MarkerPoints, PointsTable

_MOST_TABLES = 5
_DIGITS = range(3, 10)


def points_tables(record: PanelAnalysis) -> Iterator[Block]:
    shown = record.points[:_MOST_TABLES]
    for table in shown:
        yield Text(_sum(record, table), "code")
        if table.markers:
            yield _table(table, last=table is shown[-1])
    if len(shown) < len(record.points):
        yield Text("points.tsv has the tables of the other classes too.", "note")


def _sum(record: PanelAnalysis, table: PointsTable) -> str:
    total = wording(record).total
    if table.name is not None:
        total = f"score of {words.short(table.name)}"
    elif isinstance(record, Classification):
        total = f"log-odds of {words.short(record.positive)}"
    parts = [f"{total} = {table.base:.4g}"]
    if table.markers:
        parts.append("+ the points of each marker")
    for term, weight in table.covariates.items():
        parts.append(f"{'-' if weight < 0 else '+'} {abs(weight):.4g} * [{term}]")
    return " ".join(parts)


def _table(table: PointsTable, *, last: bool) -> Table:
    width = max(len(marker.values) for marker in table.markers)
    largest = max(abs(points) for marker in table.markers for points in marker.points)
    form = "+.2f" if largest >= 0.5 else f"+{words.form_for(largest)}"
    rows = [_row(marker, width, form) for marker in table.markers]
    heads = ["Marker", "Lowest", *(f"Step {step}" for step in range(2, width)), "Highest"]
    title = "Points" if table.name is None else f"Points for {words.short(table.name)}"
    note = (
        "Each cell gives the points, and under them the marker's value that earns them. Between "
        "two values, go proportionally; beyond the lowest or the highest, keep its points. "
        "points.tsv has every digit."
    )
    return Table(title, heads, rows, note if last else "", Basis.DESCRIPTIVE, ["Marker"])


def _row(marker: MarkerPoints, width: int, form: str) -> Row:
    pairs = zip(marker.points, _distinct(marker.values), strict=True)
    cells = [Cell(words.number(points, form), f"at {value}") for points, value in pairs]
    gap = [""] * (width - len(cells))
    return [words.short(marker.feature, 40), *cells[:-1], *gap, cells[-1]]


def _distinct(values: list[float]) -> list[str]:
    """With the fewest digits that tell them apart."""
    for digits in _DIGITS:
        texts = [f"{float(f'{value:.{digits}g}'):.{_DIGITS[-1]}g}" for value in values]
        if len(set(texts)) == len(texts):
            break
    return texts
