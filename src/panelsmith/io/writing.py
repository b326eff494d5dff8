"""Tables for people, who will open them in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from panelsmith.clinical.cells import NUMBER

_FORMULA = re.compile(rf"(?!{NUMBER}\Z|[+-]\Z)\s*[=+@-]")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns, without the index, as UTF-8 TSV.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the readers
    remove again; text with tabs or line breaks is quoted. Missing values are empty cells.
    """
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(position, column.astype(object).map(_inert))
    safe.columns = [_inert(name) for name in frame.columns]
    safe.to_csv(path, sep="\t", index=False, encoding="utf-8", lineterminator="\n")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # csv would not quote a bare return
    return f"'{cell}" if _FORMULA.match(cell) else cell
