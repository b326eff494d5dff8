"""Sample sheets and other tables of text."""

import re

import numpy as np
import pandas as pd

from panelsmith.assays import marks
from panelsmith.clinical import cells
from panelsmith.clinical.cells import Texts
from panelsmith.cohort import Names
from panelsmith.io.identifiers import distinct
from panelsmith.io.missing import blank_cells
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.formats import Table, open_grid
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.parsing.layout import FACTORS
from panelsmith.io.parsing.series import series_samples


def read_table(
    table: Table, *, sheet: str | None = None, columns: Names | None = None
) -> pd.DataFrame:
    """A table whose cells are trimmed text or missing, with decimal commas made points.

    Parameters
    ----------
    table
        Delimited text, a workbook, Parquet, a DataFrame, or a series matrix (for its samples).
    sheet
        Which sheet of a workbook; by default the first that holds a table.
    columns
        Names for a table without a header.
    """
    with open_grid(table, sheet=sheet, columns=columns) as grid:
        if isinstance(grid, TextGrid) and grid.series is not None:
            grid.skip()  # a cut download is refused even as a sheet
            return series_samples(grid)
        return table_of(grid)


def table_of(grid: Grid) -> pd.DataFrame:
    """Every column of an open table, as text."""
    text, _ = gather(grid.blocks(range(len(grid.header)), []), grid.name)
    # Files pasted one below another repeat their header.
    maybe = np.flatnonzero(text[:, -1] == grid.header[-1])
    repeats = [i for i in maybe if [cell or "" for cell in text[i]] == grid.header]
    return with_factors(text_frame(np.delete(text, repeats, axis=0), grid.header, grid.decimal))


def text_frame(text: Texts, header: list[str], decimal: str) -> pd.DataFrame:
    """Name columns of text; those with neither a name nor a value are dropped."""
    kept = [i for i, name in enumerate(header) if name or text[:, i].any()]
    names = distinct(" ".join(header[i].split()) or f"Unnamed: {i}" for i in kept)
    text = text[:, kept]
    for column in text.T if decimal == "," else ():
        values, bad = marks.parse_measurements(cells.strings(column), decimal)
        doubtful = bad & ~marks.parse_measurements(cells.strings(column))[1]
        if 2 * (bad & ~doubtful).sum() < len(bad):
            found = ~np.isnan(values) | (marks.numbers_in(values) > 0)
            column[found] = [cell.replace(",", ".") for cell in column[found]]
            # Marked so that no later reader takes a point that may group thousands for a decimal.
            column[doubtful] = [f"{cell} (point or thousands?)" for cell in column[doubtful]]
    return blank_cells(pd.DataFrame(text, columns=pd.Index(names, dtype=object), dtype=object))


def with_factors(table: pd.DataFrame) -> pd.DataFrame:
    """Split the Metabolomics Workbench's cells, ``Status:Cancer | Sex:F``, into a column each."""
    for name in table.columns.intersection([FACTORS, "Class"]):
        given = table[name].dropna()
        if len(given) and given.str.fullmatch(r"[^:|]+:[^|]*(\|[^:|]+:[^|]*)*").all():
            pairs = (re.findall(r" *([^:|]+?) *:([^|]*)", cell) for cell in table[name].fillna(""))
            factors = pd.DataFrame(map(dict, pairs), table.index)
            tidy = pd.DataFrame(cells.texts_of(factors), table.index, factors.columns, object)
            table = table.drop(columns=name)
            taken = {factor: f"{factor} (factor)" for factor in table.columns}
            table = table.join(tidy.rename(columns=taken))
    return table
