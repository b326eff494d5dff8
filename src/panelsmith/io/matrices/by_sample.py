"""Tables whose rows are samples: clinical tables, and matrices with their labels beside them."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import cells
from panelsmith.cohort import Assay, Cohort, Exclusion, column_key
from panelsmith.errors import Notice, listing
from panelsmith.io.disk import transposed
from panelsmith.io.identifiers import (
    FEATURE,
    ROW_NUMBER,
    SAMPLE,
    SUMMARY,
    mostly,
    names_identifiers,
    names_samples,
    sample_table,
    summaries_at_end,
)
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.categories import COLUMN, MOST_LEVELS, has_few_levels, indicators
from panelsmith.io.matrices.orientation import CLINICAL_COLUMN
from panelsmith.io.parsing.grid import Grid, gather, not_a_number
from panelsmith.io.tables import table_of, text_frame

WIDEST_TABLE = 1000
"""Beyond this many columns a table is a matrix, whose measurements are no sample columns."""

_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s\u2019]\d{3})+([.,]\d+)?( \(.*)?$|[+-]?\d+,\d+$")
_BRACKETED = re.compile(r"[(\[].*[)\]]|-")
_UNIT = re.compile(r"[^\d<>+.,-]|10\^")


def read_sample_rows(grid: Grid, textual: Bools, assay: Assay | None, id: str | None) -> Cohort:
    """``id`` names the identifier column, if this table has a column of that name."""
    header = grid.header
    probes = [i for i, name in enumerate(header) if FEATURE.match(name)]
    of_probes = 2 * len(probes) >= (~textual).sum() > 0 and len(probes) > 0
    if len(header) <= WIDEST_TABLE and (assay == "table" or not (assay or of_probes)):
        return _clinical_table(table_of(grid), grid.name, id, declared=assay == "table")
    numeric = (
        probes
        if of_probes
        else [
            i
            for i, name in enumerate(header)
            if not textual[i]
            and not _is_identifier(name, id)
            and not CLINICAL_COLUMN.fullmatch(column_key(name))
        ]
    )
    numeric = list(compress(numeric, ~summaries_at_end([header[i] for i in numeric])))
    rest = sorted(set(range(len(header))) - set(numeric))
    text, values = gather(grid.blocks(rest, numeric), grid.name)
    table = text_frame(text, [header[i] for i in rest], grid.decimal)
    identifier = _identifier(table, id)
    kept, totals = _without_totals(table, identifier)
    values = transposed(values.compress(kept, axis=0) if totals else values, grid.name)
    samples = _indexed(table.loc[kept], identifier)
    cohort = assemble(values, samples, [header[i] for i in numeric], grid.name, assay)
    return replace(cohort, excluded=totals)


def _clinical_table(table: pd.DataFrame, name: str, id: str | None, *, declared: bool) -> Cohort:
    table = _without_units(table)
    identifier = _identifier(table, id)
    kept, totals = _without_totals(table, identifier)
    table = table.loc[kept] if totals else table
    features: dict[str, Floats] = {}
    categories: list[str] = []
    free_text, notices = [], []
    for column, content in table.items():
        if column == identifier or _is_identifier(column, id):
            continue
        values, bad = cells.parse_numbers(cells.strings(content))
        strays, n_numbers = content[bad], np.count_nonzero(~np.isnan(values))
        if not len(strays):
            features |= {column: values} if n_numbers else {}
        elif all(map(_GROUPED.match, strays)):
            raise not_a_number(name, column, strays.iloc[0])
        elif n_numbers >= len(strays) or (
            cells.are_amounts(strays) and not has_few_levels(content)
        ):
            message = (
                f"Column {column!r} of {name} is no feature, because it holds {strays.iloc[0]!r} "
                "among its numbers. To use it, make that a number, or NA."
            )
            notices.append(Notice("text-among-numbers", message))
        elif has_few_levels(content):
            categories.append(column)
        else:
            free_text.append(column)
    if free_text:
        message = (
            f"Columns {listing(free_text, 12)} of {name} are no features: they hold identifiers, "
            f"free text or more than {MOST_LEVELS} categories."
        )
        notices.append(Notice("text-columns", message))
    origin = list(features)
    # Without any number, this is far more likely a sample sheet.
    for column in categories if features or declared else ():
        features |= indicators(table[column])
        origin += [column] * (len(features) - len(origin))
    if lone := [
        f for f, c in zip(features, origin, strict=True) if f != c and np.nansum(features[f]) == 1
    ]:
        message = f"Only one sample of {name} has {listing(lone)}; pool misspellings with --merge."
        notices.append(Notice("rare-levels", message))
    matrix, about = np.array(list(features.values()), np.float32), {COLUMN: origin}
    samples = _indexed(table, identifier)
    cohort = assemble(
        matrix, samples, list(features), name, "table", pd.DataFrame(about, dtype=object)
    )
    footnote = np.asarray(np.isnan(matrix).all(axis=0))
    footnote[footnote] = table[footnote].notna().sum(axis=1) <= 1
    cohort = replace(cohort, excluded=totals).noting(notices)
    return cohort.without(footnote, "a row without measurements")


def _without_units(table: pd.DataFrame) -> pd.DataFrame:
    """Drop a first row that gives units, such as `(mm)` or `mm`, in place of numbers."""
    for _, column in table.head(20).items():
        if len(column) and (cell := column.iloc[0]) and not _BRACKETED.fullmatch(cell):
            values, bad = cells.parse_numbers(cells.strings(column))
            above_numbers = bad[0] and not bad[1:].any() and not np.isnan(values).all()
            if not (above_numbers and _UNIT.match(cell)):
                return table
    return table.iloc[1:]


def _is_identifier(column: str, id: str | None) -> bool:
    chosen = id is not None and column_key(column) == column_key(id)
    return chosen or names_identifiers(column) or bool(ROW_NUMBER.match(column))


def _identifier(table: pd.DataFrame, id: str | None) -> str | None:
    """The column asked for; else one of known ids, one so named, or a first column of ids."""
    columns = list(table.columns)
    named = sorted(filter(names_identifiers, columns), key=lambda column: not names_samples(column))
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
    """Nearly all different: words or, in the first column, long serial numbers or row numbers."""
    column = column.dropna()
    if column.nunique() <= 0.9 * len(column):
        return False
    values, bad = cells.parse_numbers(cells.strings(column))
    serial = first and all(cell.isdigit() for cell in column)
    counted = any(np.array_equal(np.sort(values), np.arange(len(values)) + i) for i in (0, 1))
    return bool(bad.mean() > 0.5 or (serial and (counted or values.min() >= 10_000)))


def _indexed(table: pd.DataFrame, identifier: str | None) -> pd.DataFrame:
    given = [None] * len(table) if identifier is None else table[identifier]
    return sample_table([cell or f"row{row}" for row, cell in enumerate(given, 1)], table)


def _without_totals(
    table: pd.DataFrame, identifier: str | None
) -> tuple[Bools, tuple[Exclusion, ...]]:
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
    reason = "a row of totals or averages"
    return ~totals, tuple(Exclusion(name, reason) for name in compress(names, totals))
