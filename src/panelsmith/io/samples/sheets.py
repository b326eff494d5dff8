"""A sample sheet, read."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from panelsmith.cohort import Names, Source, by_key, column_key
from panelsmith.io.parsing.files import source_of
from panelsmith.io.parsing.formats import Table
from panelsmith.io.tables import read_table

FILE_NAME = "file_name"
"""The sample column in which a folder's reader keeps each sample's file."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of text cells, with the name to use for it in messages."""

    name: str
    table: pd.DataFrame
    sources: tuple[Source, ...] = ()
    folder: Path | None = None


def read_sheet(table: Table, *, sheet: str | None = None, columns: Names | None = None) -> Sheet:
    """Read a sample sheet, and note where it came from."""
    cells = _one_row_an_array(read_table(table, sheet=sheet, columns=columns))
    if isinstance(table, pd.DataFrame):
        return Sheet("the sample table", cells)
    path = Path(table)
    return Sheet(path.name, cells, (source_of(path),), path.absolute().parent)


def _one_row_an_array(table: pd.DataFrame) -> pd.DataFrame:
    """GDC's sheet has a row for each IDAT file; that of the green one stands for both."""
    if (column := by_key(table).get(column_key(FILE_NAME))) is None:
        return table
    twins = table[column].str.replace("_Red.idat", "_Grn.idat", regex=False)
    red = (twins != table[column]) & twins.isin(table[column].dropna())
    return table[~red].reset_index(drop=True)
