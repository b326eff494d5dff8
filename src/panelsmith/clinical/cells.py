"""Text cells to comparable spellings and to numbers."""

import re

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.cohort import value_key
from panelsmith.errors import InputError

# Readers drop the usual tokens; these also arrive through data frames and registry exports.
_UNKNOWN = re.compile(
    r"|n/?a|nan|#n/a|\?|'?--|\[?(unknown|discrepancy"
    r"|not[ _](available|applicable|evaluated|reported|known|assessed))\]?"
)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def spellings(column: pd.Series) -> list[str | None]:
    """Each cell's `value_key`, or None where the cell is missing or says that it is unknown."""
    keys = ("" if pd.isna(cell) else value_key(cell) for cell in column)
    return [None if _UNKNOWN.fullmatch(key) else key for key in keys]


def known(column: pd.Series) -> pd.Series:
    """Whether each cell holds a value."""
    return pd.Series([key is not None for key in spellings(column)], column.index, dtype=bool)


def numbers(column: pd.Series) -> Floats:
    """The cells as float64, with a decimal point or comma; NaN where a cell is not a number."""
    # Not `spellings`, which would turn "1,000" into "1".
    texts = [str(cell).strip().lower() for cell in column]
    values = np.array(
        [float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else np.nan for text in texts]
    )
    commas = np.array(["," in text for text in texts], dtype=bool) & ~np.isnan(values)
    grouped = [texts[i] for i in np.flatnonzero(commas)]
    if grouped and all(map(_THOUSANDS.fullmatch, grouped)) and (values[~commas] >= 100).any():
        raise InputError(
            f"In the column {column.name!r}, the comma of {grouped[0]!r} could mark thousands or "
            "decimals; save the numbers without thousands separators."
        )
    return values


def strays(column: pd.Series, values: Floats) -> list[str]:
    """The distinct cells that hold something, yet gave NaN in ``values``."""
    return sorted({str(cell).strip() for cell in column[known(column) & np.isnan(values)]})
