"""Options of reading that none of the inputs would heed."""

import os
from typing import Any

import pandas as pd

from panelsmith.errors import InputError
from panelsmith.io.parsing.formats import is_workbook
from panelsmith.options.reading import Reading


def refuse_unused(items: list[Any], sheets: list[Any], options: Reading) -> None:
    """``items`` are the data of each study, and ``sheets`` the sample sheets."""
    tables = [each for each in items if isinstance(each, str | os.PathLike | pd.DataFrame)]
    if options.sheet is not None and not any(map(_may_hold_sheets, [*tables, *sheets])):
        raise InputError("--sheet names a worksheet, but no input is a workbook; leave it out.")
    for name in ("orientation", "values", "long"):
        if getattr(options, name) and not tables:
            raise InputError(f"--{name} is for files and DataFrames; this data is read already.")
    if options.columns and not (tables or sheets):
        raise InputError("--columns is for files without a header; this data is read already.")


def _may_hold_sheets(table: Any) -> bool:
    """What is no file gets the benefit of the doubt: its own reader has the better message."""
    if isinstance(table, pd.DataFrame):
        return False
    return not os.path.isfile(table) or is_workbook(table, or_rds=True)  # noqa: PTH113
