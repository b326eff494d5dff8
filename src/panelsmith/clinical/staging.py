"""Overall stage and the T, N and M categories, reduced to their main level."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical.cells import spellings

Scale = Literal["stage", "T", "N", "M"]

_ROMAN = ("0", "I", "II", "III", "IV")
_LEVELS = {"is": 0, "a": 0} | {
    spelling: level
    for level, roman in enumerate(_ROMAN)
    for spelling in (roman.lower(), str(level))
}
# After the level may come a subdivision and a remark: T1c, N1mi, T1b2, N0 (i-).
_DETAIL = r" ?(?:mic?|is|[a-es]\d?)? ?(?:\(.*\)|(?:i|mol)[+-])?"
_SCALES: dict[Scale, str] = {
    "T": r"[0-4x]|(?<=t)(?:is|a)",
    "N": r"[0-3x]",
    "M": r"[01x]",
    "stage": r"iv|i{1,3}|[0-4x]|i/ii nos",
}
_PATTERNS = {
    scale: re.compile(rf"(?P<prefix>[yr]?[cp]?{scale.lower()}[ _:-]*)?(?P<level>{levels}){_DETAIL}")
    for scale, levels in _SCALES.items()
}
_TNM_NAME = re.compile(r"(?<![a-z])[cp]?([tnm])[ _.-]*stage|stage[ _.-]+[cp]?([tnm])$")
_MOSTLY = 0.8  # of the known cells; the rest are then named as strays


def _matches_of_scale(column: pd.Series, scale: Scale) -> list[re.Match[str] | None]:
    return [_PATTERNS[scale].fullmatch(key or "") for key in spellings(column)]


def staging_scale(column: pd.Series) -> Scale | None:
    """The scale on which most cells are written, if any.

    Bare levels (``2``, ``III``) could be grades or counts, so the column's name must vouch for
    them.
    """
    name = str(column.name).casefold()
    letter = _TNM_NAME.search(name)
    named = (letter[1] or letter[2]).upper() if letter else "stage" if "stage" in name else None
    n_known = sum(key is not None for key in spellings(column))
    for scale in _PATTERNS:
        found = [match for match in _matches_of_scale(column, scale) if match]
        if not found or len(found) < _MOSTLY * n_known:
            continue
        substage = any(re.fullmatch(r"(iv|i{1,3}) ?[abc]\d?", match[0]) for match in found)
        if scale == named or substage or any(match["prefix"] for match in found):
            return scale
    return None


def staging_levels(column: pd.Series, scale: Scale) -> Floats:
    """Each cell's main level, 0 to 4; NaN where it was not assessed or is not on the scale."""
    levels = [
        _LEVELS.get(m["level"], np.nan) if m else np.nan for m in _matches_of_scale(column, scale)
    ]
    return np.array(levels, dtype=np.float64)


def off_scale(column: pd.Series, scale: Scale) -> list[str]:
    """The distinct cells that hold something other than a level or "not assessed"."""
    cells = zip(column, spellings(column), _matches_of_scale(column, scale), strict=True)
    return sorted({str(cell).strip() for cell, key, match in cells if key and not match})


def canonical(column: pd.Series) -> pd.Series:
    """A staging column as ``Stage II``, ``T1`` and so on; any other column unchanged.

    ``Stage X`` and the like become missing. A cell that is not on the scale stays as written.
    """
    scale = staging_scale(column)
    if scale is None:
        return column
    names = {i: f"Stage {r}" if scale == "stage" else f"{scale}{i}" for i, r in enumerate(_ROMAN)}
    kept = {cell: cell for cell in off_scale(column, scale)}
    cells = [
        names.get(level) or kept.get(str(cell).strip())
        for cell, level in zip(column, staging_levels(column, scale), strict=True)
    ]
    return pd.Series(cells, column.index, dtype=object, name=column.name)
