"""``supplement.xlsx``: every table of an analysis, a worksheet each."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from panelsmith.report.blocks import Cell, Table

_MOST_CELLS = 50_000  # of a table that is also a TSV file; more would take seconds to write
_LONGEST_NAME = 31  # Excel's limit
_WIDTHS = (10, 60)  # of a column, in letters
_NUMBER = re.compile(r"-?(\d{1,3}(,\d{3})*|\d+)(\.\d+)?")
_CREATED = datetime(2000, 1, 1)  # fixed, so that the same result gives the same bytes


@dataclass(frozen=True)
class _Sheet:
    name: str
    about: str
    heads: Sequence[str]
    rows: Sequence[Sequence[Any]]


def write_supplement(
    path: Path,
    shown: Sequence[Table],
    files: Mapping[str, pd.DataFrame],
    others: Mapping[str, pd.DataFrame],
    simulated: bool,
) -> None:
    """Write the workbook: the report's tables (``shown``), the TSV ``files`` and ``others``."""
    sheets = [_of_frame(name, frame, len(frame)) for name, frame in others.items()]
    for name, frame in files.items():
        sheets.append(_of_frame(name, frame, _MOST_CELLS // max(frame.shape[1], 1)))
    sheets += [_of_report(number, table) for number, table in enumerate(shown, 1)]
    listed = [[sheet.name, sheet.about] for sheet in sheets]
    if simulated:
        listed.append(["", "The data are simulated."])
    # Users' text stays text, whatever it looks like.
    settings = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with path.open("wb") as file, Workbook(file, settings) as book:
        book.set_properties({"created": _CREATED})
        bold = book.add_format({"bold": True})
        for sheet in [_Sheet("contents", "", ["Sheet", "Holds"], listed), *sheets]:
            _write(book.add_worksheet(sheet.name[:_LONGEST_NAME]), sheet, bold)


def _of_frame(name: str, frame: pd.DataFrame, most_rows: int) -> _Sheet:
    about = f"The table {name}, unrounded."
    if len(frame) > most_rows:
        about = f"The first {most_rows:,} of {len(frame):,} rows; {name}.tsv has them all."
    part = frame.head(most_rows).astype(object)
    return _Sheet(name, about, list(map(str, frame.columns)), part.to_numpy().tolist())


def _of_report(number: int, table: Table) -> _Sheet:
    basis = f"({table.basis.value})" if table.basis else ""
    about = " ".join(filter(None, [f"{table.title}.", basis, table.note]))
    return _Sheet(f"Table {number}", about, table.heads, [_row(table, row) for row in table.rows])


def _row(table: Table, cells: Iterable[str | Cell]) -> list[Any]:
    """Convert a row of the report: numbers become numbers, except in columns that hold names."""
    row: list[Any] = []
    for each in cells:
        cell = each if isinstance(each, Cell) else Cell(each)
        text = f"{cell.text} ({cell.detail})" if cell.detail else cell.text
        digits = text.replace("\N{MINUS SIGN}", "-")
        numeric = bool(row) and table.heads[len(row)] not in table.words
        row.append(
            float(digits.replace(",", "")) if numeric and _NUMBER.fullmatch(digits) else text
        )
        row += [None] * (cell.span - 1)
    return row


def _write(worksheet: Any, sheet: _Sheet, bold: Any) -> None:
    """Fill one worksheet, writing each value as its own type."""
    worksheet.freeze_panes(1, 0)
    for column, head in enumerate(sheet.heads):
        worksheet.write_string(0, column, head, bold)
        texts = [head, *(row[column] for row in sheet.rows[:20] if column < len(row))]
        longest = max(len(text) for text in texts if isinstance(text, str))
        worksheet.set_column(column, column, min(max(longest + 2, _WIDTHS[0]), _WIDTHS[1]))
    for number, row in enumerate(sheet.rows, 1):
        for column, value in enumerate(row):
            if isinstance(value, bool):
                worksheet.write_boolean(number, column, value)
            elif isinstance(value, int | float) and math.isfinite(value):
                worksheet.write_number(number, column, value)
            elif not pd.isna(value):
                worksheet.write_string(number, column, str(value))
