"""What a cell means: text, a number, or nothing."""

import datetime
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import value_key
from panelsmith.errors import InputError

Texts = NDArray[np.object_]
"""Cells that are ``str`` or ``None``."""

MISSING = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "null", "?", "--", "'--"),
    *("#n/a", "#na", "#nv", "#value!", "#div/0!", "#num!", "#ref!", "#null!"),
    *("[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]"),
)
_NOT = {
    *("available", "applicable", "evaluated", "evaluable", "reported", "known", "assessed"),
    *("collected", "recorded", "documented", "provided", "stated", "specified", "obtained"),
    *("done", "performed", "tested", "measured", "determined", "examined", "asked", "answered"),
}
"""What follows "not" in a phrase for a missing value. ``not detected`` is a measurement."""
_PHRASES = (
    *(f"not {word}" for word in _NOT),
    *("unknown", "unavailable", "unrecorded", "unreported", "untested", "discrepancy", "missing"),
    *("no data", "no information", "missing data", "data not available", "not allowed to collect"),
)
# Readers keep these words, so that --where can name them; a clinical variable has no value there.
_UNKNOWN = frozenset(MISSING) | {
    form.format(phrase.replace(" ", gap))
    for phrase in _PHRASES
    for gap in (" ", "_", "-", ".", "")
    for form in ("{}", "[{}]", "({})")
}
# Among text these can be values: a strand, a receptor's status, a therapy.
_NO_NUMBER = ("-", ".", "\u2013", "\u2014", "none", "filtered")  # the last is Spectronaut's
_MISSING_NUMBER = pa.array([*_UNKNOWN, *_NO_NUMBER], pa.large_string())
_PADDING = " \t\r\n\x1a\u00a0\u2009\u200b\u202f\u3000\ufeff"
NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
_FRACTION = r"^[+-]?\d*[.,]\d*[1-9]\d*([eE].*)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}[%s]\d{3}$"
_AMOUNT = r"^[+-]?\d+([.,'\pZ]\d+)*(\pZ?[\pL%][\pL/]*[23²³]?|[.,'\pZ]\d{3}( \(.*)?)$"


def strings(cells: Iterable[str | None]) -> pa.Array:
    """Text cells as one Arrow array."""
    return pa.array(cells, pa.large_string(), from_pandas=True)


def matching(cells: pa.Array, pattern: str) -> Bools:
    """Mark the cells in which a regular expression is found; never a missing cell."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def replaced(cells: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Substitute a regular expression. Looking first is far quicker, and mostly finds nothing."""
    found = matching(cells, pattern).any()
    return pc.replace_substring_regex(cells, pattern, replacement) if found else cells


def tidy(cells: pa.Array) -> Texts:
    """Trim cells, undo a spreadsheet's protection of text, and blank the missing tokens."""
    cells = _blank_tokens(pc.utf8_trim(cells, _PADDING), strings(MISSING))
    cells = replaced(cells, r"""^(?:="(.*)"$|'([=+@-]))""", r"\1\2")
    # Through a dictionary, equal cells share one Python object.
    coded = cells.dictionary_encode()
    distinct = np.append(coded.dictionary.to_numpy(zero_copy_only=False), np.array([None]))
    return np.asarray(distinct[coded.indices.fill_null(-1).to_numpy()])


def tidy_table(cells: pa.Array, positions: Ints) -> Texts:
    """Tidy the cells at ``positions``, which has the table's shape.

    They are made column by column, as they are used: otherwise each step down a long column
    would miss the processor's cache.
    """
    return tidy(cells.take(positions.T.ravel())).reshape(positions.T.shape).T


def decimal_mark(cells: pa.Array, separator: str) -> str:
    """Tell the decimal mark from the numbers. ``1,234`` proves nothing; semicolons hint commas."""
    cells = pc.utf8_trim(cells, _PADDING)
    decimal = r"^[+-]?\d*[%s]\d+([eE][+-]?\d+)?$"
    points, commas = (
        (matching(cells, decimal % mark) & ~matching(cells, _GROUPED % mark)).sum() for mark in ".,"
    )
    return "," if commas > points or (separator == ";" and not points) else "."


def parse_numbers(cells: pa.Array, mark: str = ".", kind: str = "float32") -> tuple[Floats, Bools]:
    """Cells as numbers, NaN where missing, and which of them are neither missing nor numbers."""
    cells = _blank_tokens(pc.utf8_trim(cells, _PADDING), _MISSING_NUMBER)
    if mark == ",":
        # Beside decimal commas, the point of 1.234 may group thousands.
        cells = pc.if_else(matching(cells, _GROUPED % "."), "ambiguous", cells)
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return pc.cast(cells, kind).to_numpy(zero_copy_only=False), np.zeros(len(cells), bool)
    except pa.ArrowInvalid:
        cells = _blank_tokens(
            replaced(cells, r"\pZ+", " "), _MISSING_NUMBER
        )  # a phrase, oddly spaced
        # Detection p-values are written as bounds, such as <1E-16.
        cells = replaced(cells, r"^< ?([\d.]+[eE]-\d+)$", r"\1")
        cells = pc.replace_substring(cells, "\u2212", "-")
        good = matching(cells, rf"(?i)^({NUMBER}|[+-]?inf(inity)?)$")
        values = pc.cast(pc.if_else(good, cells, None), kind)
        present = cells.is_valid().to_numpy(zero_copy_only=False)
        return values.to_numpy(zero_copy_only=False), present & ~good


def fractional(cells: pa.Array) -> Bools:
    """Mark the cells that hold a number that is not whole."""
    return matching(cells, _FRACTION)


def are_amounts(cells: Iterable[object]) -> bool:
    """Whether most cells are numbers with a unit or with thousands separators, such as `3 mm`."""
    found = matching(strings(str(cell).strip() for cell in cells), _AMOUNT)
    return bool(2 * found.sum() > len(found))


def text_of(value: Any) -> str | None:
    """A typed cell, from a workbook or a DataFrame, as a text file would spell it."""
    if isinstance(value, str):
        return value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if (
        isinstance(value, float | np.floating)
        and float(value) % 1 == 0
        and abs(float(value)) < 1e16
    ):
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError:
        raise InputError(f"The cell {value!r:.60} is not UTF-8 text; save it as such.") from None


def texts_of(frame: pd.DataFrame) -> Texts:
    """All the cells of a DataFrame as tidy text."""
    cells = [text_of(value) for _, column in frame.items() for value in column.array]
    return tidy(strings(cells)).reshape(frame.shape[::-1]).T


def one_spelling(column: pd.Series) -> pd.Series:
    """Replace spellings that differ in case, spacing or a stop by the commonest of them."""
    counts = Counter(column.dropna().tolist())
    chosen: dict[str, str] = {}
    spelling = {
        text: chosen.setdefault(value_key(text), text)
        for text in sorted(counts, key=lambda text: (-counts[text], text))
    }
    if len(chosen) == len(spelling):
        return column
    return pd.Series([spelling.get(text) for text in column], column.index, dtype=object)


def spellings(column: pd.Series) -> list[str | None]:
    """Each cell's `value_key`, or None where the cell is missing or says that it is unknown.

    Beside ``performed``, the phrase ``not performed`` is an answer.
    """
    places, distinct = pd.factorize(column)
    keys = list(map(value_key, distinct))
    unknown = _UNKNOWN.intersection(keys) - {f"not {word}" for word in keys if word in _NOT}
    known_keys = [None if key in unknown else key for key in keys]
    return list(np.array([*known_keys, None], object)[places])


def known(column: pd.Series) -> pd.Series:
    """Whether each cell holds a value."""
    return pd.Series(spellings(column), column.index, dtype=object).notna()


def numbers(column: pd.Series) -> Floats:
    """The cells as float64, with a decimal point or comma; NaN where a cell is not a number."""
    # Not `spellings`, which would turn "1,000" into "1".
    texts = strings([str(cell).strip() for cell in column])
    values = parse_numbers(pc.replace_substring(texts, ",", "."), kind="float64")[0]
    values = np.where(np.isfinite(values), values, np.nan)
    commas = matching(texts, ",") & ~np.isnan(values)
    grouped = texts.filter(commas)
    if len(grouped) and matching(grouped, _GROUPED % ",").all() and (values[~commas] >= 100).any():
        raise InputError(
            f"In the column {column.name!r}, the comma of '{grouped[0]}' could mark thousands or "
            "decimals; save the numbers without thousands separators."
        )
    return values


def strays(column: pd.Series, values: Floats) -> list[str]:
    """The distinct cells that hold something, yet gave NaN in ``values``."""
    return sorted({str(cell).strip() for cell in column[known(column) & np.isnan(values)]})


def _blank_tokens(cells: pa.Array, tokens: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), tokens), None, cells)
