"""The levels of a dilution series, as a sample sheet spells them."""

import re

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical.cells import known, numbers
from panelsmith.errors import InputError, listing

_BLANK = re.compile(
    r"(?i)blanks?|ntc|no[ _-]?template( control)?|water|h2o|none|zero|neg(ative)?( control)?"
    r"|wt|wild[ _-]?type"
)
_NEAT = re.compile(r"(?i)neat|undiluted")
_RATIO = re.compile(r"1\s*(?:[:/]|in)\s*(\d{1,3}(?:[,. ]\d{3})+|\d+)")
_AMOUNT = re.compile(r"(\d[\d.,]*(?:[eE][-+]?\d+)?|[.,]\d+)\s*(%|[^\W\d_][\w/ ]*)?")


def dilution_levels(column: pd.Series) -> tuple[Floats, str]:
    """Give each sample's level, NaN where its cell is empty, and the unit that the cells state.

    A blank has the level 0, and ``1:100`` is 0.01.
    """
    cells = column[known(column)].map(lambda cell: str(cell).strip())
    parts = {cell: _number_and_unit(cell) for cell in cells.unique()}
    values = numbers(cells.map(lambda cell: parts[cell][0]))
    if unread := sorted(set(cells[np.isnan(values)])):
        raise InputError(
            f"--dilution needs the amount of target in each sample, and {column.name!r} holds "
            f"{listing(unread, 3)}. Write numbers such as 0.01 or 1%, and 0 for a blank."
        )
    # A zero is the same in any unit.
    units = {parts[cell][1].casefold(): cell for cell in cells[values > 0]}
    if len(units) > 1:
        raise InputError(
            f"The levels of {column.name!r} are in several units ({listing(units.values(), 3)}); "
            "write them all in one."
        )
    unit = next((parts[cell][1] for cell in units.values()), "")
    return pd.Series(values, cells.index).reindex(column.index).to_numpy(float), unit


def _number_and_unit(cell: str) -> tuple[str, str]:
    if _BLANK.fullmatch(cell):
        return "0", ""
    if _NEAT.fullmatch(cell):
        return "1", ""
    if (ratio := _RATIO.fullmatch(cell)) and (parts := int(re.sub(r"\D", "", ratio[1]))):
        return repr(1 / parts), ""
    amount = _AMOUNT.fullmatch(cell)
    return (amount[1], (amount[2] or "").replace("copy", "copies")) if amount else ("", "")
