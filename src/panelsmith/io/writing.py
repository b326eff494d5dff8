"""Tables for people, who will open them in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from panelsmith.clinical.cells import NUMBER

_FORMULA = re.compile(rf"(?!{NUMBER}\Z|[+-]\Z)\s*[=+@-]")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns, without the index, as UTF-8 TSV, or CSV if the name says so.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the readers
    remove again; text with tabs or line breaks is quoted. Missing values are empty cells.
    """
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(position, column.astype(object).map(_inert))
    safe.columns = [_inert(name) for name in frame.columns]
    separator = "," if Path(path).suffix.lower() == ".csv" else "\t"
    safe.to_csv(path, sep=separator, index=False, encoding="utf-8", lineterminator="\n")


def read_back(path: Path, text_columns: list[str]) -> pd.DataFrame:
    """A table that ``write_table`` wrote, as it was."""
    types = dict.fromkeys(text_columns, str)
    table = pd.read_csv(path, sep="\t", dtype=types, keep_default_na=False, na_values="")
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            table[name] = column.map(_unguarded)
    return table.rename(columns=_unguarded)


def _unguarded(cell: object) -> object:
    guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell[1:])
    return str(cell)[1:] if guarded else cell


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # csv would not quote a bare return
    return f"'{cell}" if _FORMULA.match(cell) else cell
