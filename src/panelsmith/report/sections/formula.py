"""How the shipped model turns a sample's values into a call."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table, Text
from panelsmith.report.extras.bench import section as bench
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import pcr_rule
from panelsmith.report.sections.scales import scale
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.markers import MarkerPoints, PointsTable, TotalPoints

_MOST_TABLES = 5  # of points, one for each class
_DIGITS = range(3, 10)  # tried in turn for the values of a points table


def building(record: PanelAnalysis) -> Iterator[Block]:
    """Show what it takes to measure the markers and to score a patient."""
    presenter = presenter_of(record)
    if not record.bench:  # with a bench, this table stands beside the loci
        yield from bench.assay_table(record.panel, None)
    if not (record.panel or record.covariate_coefficients):
        return
    yield from pcr_rule.steps(record.pcr_rule)
    if record.formula or record.points:
        if record.formula:
            yield Text(record.formula, "code")
        yield from _points_tables(record)
        if notes := " ".join(_notes(record)):
            yield Text(notes, "note")
    elif not presenter.score_per_class:
        why = "not linear"
        if verdict.by_weight(record):
            why = "too large to print; supplement.xlsx has each feature's weight or curve"
        yield Text(f"There is no formula: this model is {why}.")
    if any(table.pairs for table in record.points):
        yield Text(presenter.call(record))
        return
    where = assays.of(record.data).elsewhere
    yield Text(f"{presenter.call(record)} The model needs recalibrating {where}.")


def _notes(record: PanelAnalysis) -> Iterator[str]:
    """Say which values the formula or the points take."""
    unit = scale(record.data, record.final_scale.harmonize)
    in_pairs = any(table.pairs for table in record.points)
    if in_pairs and not record.final_scale.harmonize:
        yield "Compare the values as measured, in any one unit: they need no normalising."
    elif unit:
        what = "points table" if record.points else "formula"
        yield f"The {what} takes {unit}, not raw values; predict applies that."
    if record.final_scale.n_levelled:
        yield "A value past its marker's detection limits in model.json is first set to that limit."
    if record.covariate_coefficients:
        yield (
            "A covariate enters in its own unit, a stage as its main level (IIB is 2), and "
            "column=value as 1 for that value and 0 for any other."
        )
    if record.procedure.knots:
        yield "A term such as [age above 60] is the excess over 60, and 0 for anything less."


def _points_tables(record: PanelAnalysis) -> Iterator[Block]:
    """Show each score's sum and its table of points."""
    shown = record.points[:_MOST_TABLES]
    for table in shown:
        yield Text(_sum(record, table), "code")
        if table.markers:
            yield _table(table, last=table is shown[-1])
        if table.pairs:
            yield _pairs_table(table, last=table is shown[-1])
        if table.totals:
            yield _totals_table(record, table.totals)
    if len(shown) < len(record.points):
        yield Text("points.tsv has the tables of the other classes too.", "note")


def _sum(record: PanelAnalysis, table: PointsTable) -> str:
    """Write the sum that a table of points is part of."""
    total = presenter_of(record).total
    if table.name is not None:
        total = f"score of {words.short(table.name)}"
    parts = [f"{total} = {table.base:.4g}"]
    if table.markers:
        parts.append("+ the points of each marker")
    if table.pairs:
        parts.append(f"{'-' if table.per_pair < 0 else '+'} {abs(table.per_pair):.4g} * count")
    for term, weight in table.covariates.items():
        parts.append(f"{'-' if weight < 0 else '+'} {abs(weight):.4g} * [{term}]")
    return " ".join(parts)


def _table(table: PointsTable, *, last: bool) -> Table:
    """Tabulate each marker's points; only the ``last`` table carries the note."""
    width = max(len(marker.values) for marker in table.markers)
    largest = max(abs(points) for marker in table.markers for points in marker.points)
    form = "+.2f" if largest >= 0.5 else f"+{words.form_for(largest)}"
    rows = [_row(marker, width, form) for marker in table.markers]
    heads = ["Marker", "Lowest", *(f"Step {step}" for step in range(2, width)), "Highest"]
    title = "Points" if table.name is None else f"Points for {words.short(table.name)}"
    note = (
        "Each cell gives the points, and under them the marker's value that earns them. Between "
        "two values, interpolate in a straight line. A value beyond the lowest or the highest "
        "earns the points of that end. points.tsv has every digit."
    )
    return Table(title, heads, rows, note if last else "", Basis.DESCRIPTIVE, ["Marker"])


def _pairs_table(table: PointsTable, *, last: bool) -> Table:
    """Tabulate the pairs to count; only the ``last`` table carries the note."""
    rows: list[Row] = [
        [words.short(pair.higher, 40), words.short(pair.lower, 40), f"{pair.if_missing:.2f}"]
        for pair in table.pairs
    ]
    heads = ["Count 1 if this marker", "has a higher value than this", "If one is missing, count"]
    title = "Pairs" if table.name is None else f"Pairs for {words.short(table.name)}"
    note = "A tie counts a half. A marker that was not detected has less than any that was."
    return Table(title, heads, rows, note if last else "", Basis.DESCRIPTIVE, heads[:2])


def _totals_table(record: PanelAnalysis, totals: list[TotalPoints]) -> Table:
    """Tabulate what each count of pairs, or each round total, means for a patient."""
    presenter = presenter_of(record)
    by_count = totals[0].count is not None
    heads = [presenter.probability_head(record, column) for column in totals[0].probabilities]
    rows: list[Row] = [
        [
            str(row.count) if by_count else words.number(row.total, "+.2f"),
            *map(words.probability, row.probabilities.values()),
            words.short(row.call),
        ]
        for row in totals
    ]
    what = "count" if by_count else "total"
    note = "Between two rows, interpolate; near a change of call, let predict decide."
    if not by_count:
        note = f"The total is the whole sum above, with its first number. {note}"
    heads = [words.capital(what), *heads, "Call"]
    return Table(f"From the {what} to the result", heads, rows, note, Basis.DESCRIPTIVE, ["Call"])


def _row(marker: MarkerPoints, width: int, form: str) -> Row:
    """Give a marker's points at each of its values, the highest in the last column."""
    pairs = zip(marker.points, _distinct(marker.values), strict=True)
    cells = [Cell(words.number(points, form), f"at {value}") for points, value in pairs]
    gap = [""] * (width - len(cells))
    return [words.short(marker.feature, 40), *cells[:-1], *gap, cells[-1]]


def _distinct(values: list[float]) -> list[str]:
    """Format values with the fewest digits that tell them apart."""
    for digits in _DIGITS:
        texts = [f"{float(f'{value:.{digits}g}'):.{_DIGITS[-1]}g}" for value in values]
        if len(set(texts)) == len(texts):
            break
    return texts
