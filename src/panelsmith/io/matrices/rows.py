"""Which column names the rows of a table, and which rows are samples."""

from collections.abc import Iterable
from itertools import compress

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools
from panelsmith.clinical import cells
from panelsmith.clinical.columns.names import (
    ROW_NUMBER,
    names_identifiers,
    names_samples,
)
from panelsmith.clinical.columns.roles import is_identifier
from panelsmith.cohort import Exclusion, column_key
from panelsmith.io.identifiers import SAMPLE, SUMMARY, mostly, sample_table, summaries_at_end

TOTALS = "a row of totals or averages"


def identifies_rows(column: str, cells: Iterable[str | None], id: str | None) -> bool:
    """Whether a column is the ``id`` asked for or another identifier, and so is no feature."""
    chosen = id is not None and column_key(column) == column_key(id)
    return chosen or is_identifier(column, cells)


def identifier_of(table: pd.DataFrame, id: str | None) -> str | None:
    """The column asked for; else one of known ids, one so named, or a first column of ids."""
    columns = list(table.columns)
    named = [
        name for name in filter(names_identifiers, columns) if is_identifier(name, table[name])
    ]
    named.sort(key=lambda column: not names_samples(column))
    candidates = [
        *(column for column in columns if id and column_key(column) == column_key(id)),
        *sorted(
            (column for column in columns[:5] if mostly(SAMPLE, table[column].tolist())),
            key=lambda column: -table[column].nunique(),
        ),
        *(column for column in named if table[column].nunique() > min(10, len(table) // 2)),
        *(column for column in columns[:2] if _all_ids(table[column], column == columns[0])),
        *(column for column in columns[:1] if ROW_NUMBER.match(column)),
    ]
    return candidates[0] if candidates else None


def _all_ids(column: pd.Series, first: bool) -> bool:
    """Whether nearly all cells differ, and are words or, in the first column, serial numbers."""
    column = column.dropna()
    if column.nunique() <= 0.9 * len(column):
        return False
    values, bad = cells.parse_numbers(cells.strings(column))
    serial = first and all(cell.isdigit() for cell in column)
    counted = any(np.array_equal(np.sort(values), np.arange(len(values)) + i) for i in (0, 1))
    return bool(bad.mean() > 0.5 or (serial and (counted or values.min() >= 10_000)))


def indexed(table: pd.DataFrame, identifier: str | None) -> pd.DataFrame:
    """The table by sample; a row without an id is named by its number."""
    given = [None] * len(table) if identifier is None else table[identifier]
    return sample_table([cell or f"row{row}" for row, cell in enumerate(given, 1)], table)


def sample_rows(table: pd.DataFrame, identifier: str | None) -> tuple[Bools, tuple[Exclusion, ...]]:
    """The rows that are samples, and the others. A row without an id goes by its first cell."""
    if table.empty:
        return np.ones(len(table), bool), ()
    first = table.iloc[:, 0].tolist()
    ids = [None] * len(table) if identifier is None else table[identifier].tolist()
    names = [own or cell for own, cell in zip(ids, first, strict=True)]
    totals = summaries_at_end(names)
    if not set(compress(names, totals)).isdisjoint(compress(names, ~totals)):
        totals[:] = False  # a category, such as an `average` risk
    totals |= [bool(SUMMARY.match(own or "")) for own in ids]
    return ~totals, tuple(Exclusion(name, TOTALS) for name in compress(names, totals))
