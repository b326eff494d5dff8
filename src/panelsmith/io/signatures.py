"""What papers publish of a panel: a table of features and weights, or a list of features."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical import cells
from panelsmith.cohort import column_key
from panelsmith.errors import InputError, listing
from panelsmith.io.parsing.files import opened
from panelsmith.io.parsing.formats import Table, is_workbook
from panelsmith.io.tables import read_table

FEATURE = "feature"
WEIGHT = "weight"
_CONSTANTS = {"intercept": "intercept", "cutoff": "cut-off", "threshold": "cut-off"}
_LIST_HEADINGS = (FEATURE, "gene", "symbol", "genesymbol", "probe", "probeid", "cpg", "marker")
_TOTALS = ("total", "sum")
_LARGEST = 1e30  # of any number; beyond it a score would overflow
_MOST_BYTES = 20_000_000  # the largest methylation clocks weigh 300,000 probes
_WORDS_OF_A_NOTE = 3  # a last row without a weight is a footnote if it has so many


@dataclass(frozen=True, eq=False, kw_only=True)
class SignatureTable:
    """A published signature. ``means`` and ``sds`` are both given, or both None."""

    features: list[str]
    weights: Floats
    means: Floats | None
    sds: Floats | None
    intercept: float | None
    cut_off: float | None


def holds_table(path: Path) -> bool:
    """Tell a signature's file from a model's, and from data that was given in the model's place."""
    if not path.is_file() or path.suffix.lower() in (".json", ".h5ad"):
        return False
    with path.open("rb") as file:
        return b"{" not in file.read(4) and path.stat().st_size <= _MOST_BYTES


def read_signature(source: Table) -> SignatureTable:
    """Read a table with the columns ``feature`` and ``weight``, and perhaps ``mean`` and ``sd``.

    An ``intercept`` and a ``cutoff`` may each be a row, with its number as the weight, or a column.
    """
    name = "The signature" if isinstance(source, pd.DataFrame) else str(source)
    table = _with_known_columns(read_table(source), name)
    constants = _constants(table, name)
    table = _of_features(table, name)
    numbers = {
        column: _numbers(table, column, name)
        for column in (WEIGHT, "mean", "sd")
        if column in table and (column == WEIGHT or table[column].notna().any())
    }
    if ("mean" in numbers) != ("sd" in numbers):
        raise InputError(
            f"{name} has only one of the columns 'mean' and 'sd'. Give both, or neither to "
            "standardise each feature within the cohort."
        )
    if "sd" in numbers and (flat := numbers["sd"] <= 0).any():
        raise InputError(f"In {name}, the sd of {listing(table[FEATURE][flat])} is not above 0.")
    weights = numbers[WEIGHT]
    used = weights != 0
    if _key(table[FEATURE].iloc[-1] if len(table) else "") in _TOTALS:
        used[-1] &= not np.isclose(weights[-1], weights[:-1].sum())
    if not used.any():
        raise InputError(f"{name} has no feature with a weight other than 0.")
    return SignatureTable(
        features=list(table[FEATURE][used]),
        weights=weights[used],
        means=numbers["mean"][used] if "mean" in numbers else None,
        sds=numbers["sd"][used] if "sd" in numbers else None,
        intercept=constants.get("intercept"),
        cut_off=constants.get("cut-off"),
    )


def read_feature_list(path: Path) -> list[str]:
    """Read a table's column of features or genes, or else names parted by lines or commas."""
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is too large for a list of features; see --features-in.")
    with suppress(InputError):  # a bare list need not look like a table
        table = read_table(path)
        columns = {_key(name): name for name in table}
        if heading := next((each for each in _LIST_HEADINGS if each in columns), None):
            listed = table[columns[heading]].dropna()
            return [name for name in listed if _key(name) not in _CONSTANTS]
    if is_workbook(path):
        return list(read_table(path, columns=[FEATURE])[FEATURE].dropna())
    with opened(path) as contents:
        lines = contents.as_text().lines(_MOST_BYTES).decode().splitlines()
    parts = (re.split("[,;\t]", line) for line in lines if not line.startswith("#"))
    names = (name.strip(' "\ufeff') for part in parts for name in part)
    return [name for name in names if name and _key(name) not in _LIST_HEADINGS]


def _key(text: object) -> str:
    """Reduce a heading to its word: ``Weights`` and ``(Intercept)`` lose their trimmings."""
    return column_key(str(text)).strip("()#").removesuffix("s")


def _with_known_columns(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Spell the columns as we do, and refuse a table without the two that it needs."""
    headings = list(table.columns)
    table = table.rename(columns=_key)
    if FEATURE not in table or WEIGHT not in table:
        raise InputError(
            f"{name} is neither a panelsmith model nor a signature, which needs the columns "
            f"'feature' and 'weight'; it has {listing(headings, 4)}. The model comes before the "
            "data."
        )
    twice = table.columns[table.columns.duplicated()]
    if len(twice := twice.intersection([FEATURE, WEIGHT, "mean", "sd", *_CONSTANTS])):
        raise InputError(f"{name} has several columns {listing(twice)}; keep one of each.")
    return table


def _constants(table: pd.DataFrame, name: str) -> dict[str, float]:
    """Find the intercept and the cut-off, as far as they are given."""
    found: dict[str, float] = {}
    for key, what in _CONSTANTS.items():
        values = list(_numbers(table[table[FEATURE].map(_key) == key], WEIGHT, name))
        if key in table:
            values += list(_numbers(table[table[key].notna()], key, name))
        for value in values:
            if found.setdefault(what, float(value)) != value:
                raise InputError(f"{name} gives more than one {what}; keep one.")
    return found


def _of_features(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Keep the rows that weigh a feature, each of which must be named once."""
    weighed = table[WEIGHT].notna()
    below_all = ~weighed[::-1].cummax()[::-1]
    wordy = table[FEATURE].map(lambda cell: len(str(cell).split()) >= _WORDS_OF_A_NOTE)
    empty = table[FEATURE].isna() & ~weighed
    table = table[~(empty | (below_all & wordy) | table[FEATURE].map(_key).isin(_CONSTANTS))]
    if (unnamed := table[FEATURE].isna()).any():
        raise InputError(
            f"In {name}, the weight {listing(table[WEIGHT][unnamed], 3)} has no feature; name it, "
            "or take the row out."
        )
    if (twice := table[FEATURE].str.casefold().duplicated()).any():
        raise InputError(
            f"{name} lists {listing(table[FEATURE][twice].unique())} more than once. Keep one row "
            "for each feature: for a gene's several probes, with the sum of their weights."
        )
    return table


def _numbers(table: pd.DataFrame, column: str, name: str) -> Floats:
    """Read a column in which every cell must be a number. Typeset tables have long minus signs."""
    texts = table[column].map(lambda cell: re.sub("[\u2010-\u2015\u2212] ?", "-", str(cell)))
    values = cells.numbers(texts)
    if len(faulty := np.flatnonzero(~(np.abs(values) < _LARGEST))):
        feature, cell = table[[FEATURE, column]].iloc[faulty[0]]
        found = "empty" if pd.isna(cell) else listing([cell])
        raise InputError(
            f"In {name}, the {column} of {listing([feature])} is {found}; give it a number, or "
            "take the row out."
        )
    return values
