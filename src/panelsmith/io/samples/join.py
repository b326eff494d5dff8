"""Joining sample sheets to a cohort by identifier, never by position."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith.cohort import (
    PATIENT,
    Cohort,
    Names,
    Source,
    by_key,
    column_key,
    find_column,
    value_key,
)
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.identifiers import ROW_NUMBER, names_identifiers
from panelsmith.io.parsing.files import source_of
from panelsmith.io.parsing.formats import Table
from panelsmith.io.samples.matching import Matches, match
from panelsmith.io.tables import read_table
from panelsmith.io.tcga import sample_type_of

FILE_NAME = "file_name"
"""The sample column in which a folder's reader keeps each sample's file."""

_OTHER_NAMES = (FILE_NAME, PATIENT, "title")
_SENTRIX = [
    ("sentrixid", "sentrixposition"),
    ("sentrixbarcode", "sentrixposition"),
    ("slide", "array"),
]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of text cells, with the name to use for it in messages."""

    name: str
    table: pd.DataFrame
    sources: tuple[Source, ...] = ()


def read_sheet(table: Table, *, sheet: str | None = None, columns: Names | None = None) -> Sheet:
    """Read a sample sheet, and note where it came from."""
    cells = read_table(table, sheet=sheet, columns=columns)
    if isinstance(table, pd.DataFrame):
        return Sheet("the sample table", cells)
    return Sheet(Path(table).name, cells, (source_of(Path(table)),))


def join_sheets(cohort: Cohort, sheets: Sequence[Sheet], id: str | None = None) -> Cohort:
    """Add the sheets' columns to one cohort; see :func:`join_to_studies`."""
    return join_to_studies([cohort], sheets, id)[0]


def join_to_studies(
    cohorts: Sequence[Cohort], sheets: Sequence[Sheet], id: str | None = None
) -> list[Cohort]:
    """Join each sheet to the cohorts whose samples it names; one that names none is refused.

    ``id`` is the identifier column of the sheets that have it. A later sheet's cell replaces an
    earlier one's. A sample of which nothing is known afterwards is excluded.
    """
    joined = list(cohorts)
    if id is not None and sheets:
        tables = [*(sheet.table for sheet in sheets), *(cohort.samples for cohort in cohorts)]
        find_column(by_key(c for table in tables for c in table).values(), id, "--id")
    described = [np.zeros(len(cohort.samples), bool) for cohort in cohorts]
    for sheet in sheets:
        matches = [_best_match(cohort, sheet, id) for cohort in joined]
        used = {row for found in matches for rows in found for row in rows}
        if not used:
            raise _no_match(cohorts[0], sheet, id)
        for i, found in enumerate(matches):
            if any(found):
                joined[i] = _attach(joined[i], sheet, found, used)
                described[i] |= [bool(rows) for rows in found]
    for i, cohort in enumerate(cohorts):
        if described[i].any() and set(cohort.samples.columns) <= {FILE_NAME, PATIENT}:
            joined[i] = joined[i].without(~described[i], "not in the sample sheet")
    return joined


def _id_columns(table: pd.DataFrame, id: str | None) -> Iterator[tuple[str, pd.Series]]:
    keys = by_key(table)
    if id is not None and column_key(id) in keys:
        column = find_column(table.columns, id, "--id")
        yield column, table[column]
        return
    for chip, position in _SENTRIX:
        if chip in keys and position in keys:
            pairs = zip(table[keys[chip]], table[keys[position]], strict=True)
            yield keys[chip], pd.Series([f"{a}_{b}" for a, b in pairs], dtype=object)
    for place, (column, cells) in enumerate(table.items()):
        # A column of few values names groups, and one of numbers is more likely a measurement.
        if place == 0 or names_identifiers(column):
            yield column, cells
        elif 4 * cells.nunique() > cells.count():
            numbers = pd.to_numeric(cells, errors="coerce")
            if numbers.count() < cells.count() or cells.is_unique:
                yield column, cells


def _best_match(cohort: Cohort, sheet: Sheet, id: str | None) -> Matches:
    """The matches by whichever column names the samples best; a tie with two answers is refused."""
    others = [cohort.samples[name] for name in _OTHER_NAMES if name in cohort.samples]
    ranked = []
    for names in (cohort.samples.index, *others):
        samples = [name if isinstance(name, str) else None for name in names]
        for column, cells in _id_columns(sheet.table, id):
            found = match(samples, cells)
            if any(found):
                # A patient's barcode would give a normal sample the row of that patient's tumour.
                specific = all(sample_type_of(cells.iloc[r[0]]) is not None for r in found if r)
                merit = (
                    names is cohort.samples.index and specific,
                    not ROW_NUMBER.match(column) or not cells.iloc[0:1].str.isdigit().all(),
                    len({rows[0] for rows in found if rows}),
                    names_identifiers(column),
                )
                ranked.append((merit, column, found))
        if any(all(found) for _, _, found in ranked):
            break
    if not ranked:
        return [[] for _ in cohort.samples.index]
    best, column, found = max(ranked, key=lambda option: option[0])
    for merit, rival, other in ranked:
        if merit == best and any(
            a and b and {*a}.isdisjoint(b) for a, b in zip(found, other, strict=True)
        ):
            raise InputError(
                f"Both {column!r} and {rival!r} in {sheet.name} hold the samples' names, in "
                "different orders; choose one with --id."
            )
    return found


def _attach(cohort: Cohort, sheet: Sheet, matches: Matches, used: set[int]) -> Cohort:
    index, table = cohort.samples.index, sheet.table.to_numpy(object, na_value=None)
    cells = np.full((len(index), table.shape[1]), None, object)
    doubtful: dict[str, list[str]] = {}
    for i, rows in enumerate(matches):
        if len(rows) == 1:
            cells[i] = table[rows[0]]
        for j, column in enumerate(table[rows].T if len(rows) > 1 else ()):
            values = {value_key(cell): cell for cell in column if cell is not None}
            if len(values) > 1:
                doubtful.setdefault(sheet.table.columns[j], []).append(index[i])
            elif values:
                (cells[i, j],) = values.values()
    columns = {name: old.to_numpy(object, na_value=None) for name, old in cohort.samples.items()}
    known, replaced = by_key(columns), []
    for name, new in zip(sheet.table.columns, cells.T, strict=True):
        if (earlier := known.get(column_key(name))) is not None:
            pairs = list(zip(columns[earlier], new, strict=True))
            if any(a and b and value_key(a) != value_key(b) for a, b in pairs):
                replaced.append(earlier)
            name, new = earlier, np.array([b or a for a, b in pairs], object)
        columns[name] = new
    notices = _unmatched(index, sheet, matches, used)
    if doubtful:
        samples = dict.fromkeys(sample for names in doubtful.values() for sample in names)
        message = (
            f"{sheet.name} has several rows for {listing(samples)}. They disagree on "
            f"{listing(doubtful)}, so those cells are treated as missing."
        )
        notices.append(Notice("conflicting-rows", message))
    if replaced:
        message = (
            f"{sheet.name} disagrees with earlier values of {listing(replaced)}; its own are used."
        )
        notices.append(Notice("conflicting-sheets", message))
    return replace(
        cohort,
        samples=pd.DataFrame(columns, index, dtype=object),
        sources=tuple(dict.fromkeys((*cohort.sources, *sheet.sources))),
    ).noting(notices)


def _unmatched(samples: pd.Index, sheet: Sheet, matches: Matches, used: set[int]) -> list[Notice]:
    absent = [sample for sample, rows in zip(samples, matches, strict=True) if not rows]
    spare = [name for row, name in enumerate(_row_names(sheet, None)) if row not in used]
    parts = [
        f"{len(names):,} {what}: {listing(names)}."
        for names, what in [
            (absent, f"of the samples are not in {sheet.name}"),
            (spare, f"of the rows of {sheet.name} match no sample"),
        ]
        if names
    ]
    return [Notice("unmatched-ids", " ".join(parts))] if parts else []


def _row_names(sheet: Sheet, id: str | None) -> pd.Series:
    columns = _id_columns(sheet.table, id)
    return max(columns, key=lambda c: (names_identifiers(c[0]), c[1].nunique()))[1]


def _no_match(cohort: Cohort, sheet: Sheet, id: str | None) -> InputError:
    return InputError(
        f"No identifier in {sheet.name} matches a sample. The data has "
        f"{listing(cohort.samples.index, 3)}; the sheet has {listing(_row_names(sheet, id), 3)}. "
        "Give the sheet of this data, or name its identifier column with --id."
    )
