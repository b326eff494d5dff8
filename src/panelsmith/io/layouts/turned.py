"""Tables that describe their columns in rows: Olink's wide form, or a label that is a row."""

import csv
import io
import re
from collections.abc import Sequence

import numpy as np

from panelsmith.clinical import cells
from panelsmith.cohort import column_key
from panelsmith.io.layouts.known import FileLayout
from panelsmith.io.layouts.patterns import first_of, whole
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.orientation import has_any, numbers_and_words
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.files import Contents
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.samples.sheets import Sheet
from panelsmith.io.tables import text_frame, with_factors

_FEWEST_SAMPLES = 4  # in which classes can be seen to recur
_MOST_LABEL_ROWS = 10
LABEL = re.compile(r"label|class|group|status|diagnosis|condition|outcome|phenotype")


def describes_samples_in_rows(grid: Grid, hints: Hints) -> bool:
    """Whether this is a clinical table with a column for each sample, and its label as a row.

    An option may name that row. Else one of the first holds a few classes, as words or under a
    name such as ``Label``, and the rows after them are numbers.
    """
    described = hints.own_columns()
    names = grid.preview[:, 0]
    if has_any(grid.header, described) or hints.one_sample:
        return False
    if has_any(filter(None, names), described):
        return True
    if grid.preview.shape[1] <= _FEWEST_SAMPLES or len(set(names)) < len(names):
        return False
    cells = grid.preview[:_MOST_LABEL_ROWS, 1:]
    worded = 2 * numbers_and_words(cells, grid.decimal)[1].sum(axis=1) > cells.shape[1]
    named = [bool(LABEL.fullmatch(column_key(name or ""))) for name in names[: len(cells)]]
    few = [2 * len(set(row)) <= len(row) for row in cells]
    return bool(((worded | named) & few).any() and not worded[-1])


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
