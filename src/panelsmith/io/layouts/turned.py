"""Tables that describe their columns in rows: Olink's wide form, or a label that is a row."""

import csv
import io
from collections.abc import Sequence

import numpy as np

from panelsmith.clinical import cells
from panelsmith.io.layouts.known import FileLayout
from panelsmith.io.layouts.patterns import first_of, whole
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.files import Contents
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.samples.sheets import Sheet
from panelsmith.io.tables import text_frame, with_factors


def turned(grid: Grid, layout: FileLayout) -> tuple[Grid, list[Sheet]]:
    """The transposed table; and, as a sheet, its rows that lack the layout's qualifier."""
    text, _ = gather(grid.blocks(range(len(grid.header)), []), grid.name)
    table = np.vstack([np.array(grid.header, object), text])
    filled = table.astype(bool)
    table = table[filled.sum(axis=1) > 1][:, filled.any(axis=0)].T  # without footnotes and margins
    header, *rows = ([cell or "" for cell in row] for row in table)
    notes: list[list[str]] = []
    if qualifier := first_of(header, [layout.qualifier]):
        at = header.index(qualifier)
        name = header.index(str(first_of(header, layout.feature)))
        notes = [[row[name], *row[1:]] for row in rows if not row[at][-1:].isdigit()]
        rows = [row for row in rows if row[at][-1:].isdigit()]
    separator = ";" if grid.decimal == "," else "\t"
    lines = io.StringIO()
    csv.writer(lines, delimiter=separator).writerows([header, *rows])
    result = TextGrid(Contents.of_text(grid.name, lines.getvalue()), header, separator)
    return result, [sheet_from(result, notes, layout)] if notes else []


def sheet_from(grid: Grid, rows: Sequence[Sequence[str]], layout: FileLayout) -> Sheet:
    """A sheet from rows that start with a name and have a cell under each sample."""
    others = whole("|".join(filter(None, (layout.describing, layout.control_wells))))
    samples = [i for i, name in enumerate(grid.header) if i and name and not others.fullmatch(name)]
    flat = [row[i] if i < len(row) else "" for i in samples for row in (grid.header, *rows)]
    text = cells.tidy(cells.strings(flat)).reshape(len(samples), len(rows) + 1)
    table = text_frame(text, ["sample", *(row[0] for row in rows)], grid.decimal)
    return Sheet(grid.name, with_factors(table))
