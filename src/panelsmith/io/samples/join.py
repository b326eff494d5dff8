"""Joining sample sheets to a cohort by identifier, never by position."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith.clinical.columns.names import (
    ROW_NUMBER,
    names_identifiers,
    names_patients,
    names_samples,
)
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
from panelsmith.io.parsing.files import source_of
from panelsmith.io.parsing.formats import Table
from panelsmith.io.samples.follow_up import follow_up_columns
from panelsmith.io.samples.matching import Matches, match
from panelsmith.io.samples.repeats import merge_rows
from panelsmith.io.tables import read_table
from panelsmith.io.tcga import sample_type_of
from panelsmith.options.survival import FollowUp

FILE_NAME = "file_name"
"""The sample column in which a folder's reader keeps each sample's file."""

_OTHER_NAMES = (FILE_NAME, PATIENT, "title", "Sample_Name")  # GEO's name, and Illumina's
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
    cohorts: Sequence[Cohort],
    sheets: Sequence[Sheet],
    id: str | None = None,
    asked: FollowUp | None = None,
) -> list[Cohort]:
    """Join each sheet to the cohorts whose samples it names; one that names none is refused.

    ``id`` is the identifier column of the sheets that have it. A later sheet's cell replaces an
    earlier one's, except in follow-up, which includes any columns ``asked`` for as the outcome.
    A sample of which nothing is known afterwards is excluded.
    """
    joined = list(cohorts)
    if id is not None and sheets:
        tables = [*(sheet.table for sheet in sheets), *(cohort.samples for cohort in cohorts)]
        find_column(by_key(c for table in tables for c in table).values(), id, "--id")
    described = [np.zeros(len(cohort.samples), bool) for cohort in cohorts]
    for sheet in _sample_files_first(sheets):
        matches = [matches_of(cohort, sheet, id) for cohort in joined]
        used = {row for found in matches for rows in found for row in rows}
        if not used:
            raise _no_match(cohorts[0], sheet, id)
        for i, found in enumerate(matches):
            if any(found):
                joined[i] = _attach(joined[i], sheet, found, used, asked)
                described[i] |= [bool(rows) for rows in found]
    for i, cohort in enumerate(cohorts):
        if described[i].any() and set(cohort.samples.columns) <= {FILE_NAME, PATIENT}:
            joined[i] = joined[i].without(~described[i], "not in the sample sheet")
    return joined


def _sample_files_first(sheets: Sequence[Sheet]) -> list[Sheet]:
    """In the order given, but a sheet of patients waits for the one that gives samples theirs."""

    def kinds(sheet: Sheet) -> set[bool]:
        return {names_patients(name) for name in sheet.table if _names_rows(name)}

    links = [place for place, sheet in enumerate(sheets) if kinds(sheet) == {True, False}]
    if not links:
        return list(sheets)
    early = sheets[: links[0]]
    waiting = [sheet for sheet in early if kinds(sheet) == {True}]
    ready = [sheet for sheet in early if sheet not in waiting]
    return [*ready, sheets[links[0]], *waiting, *sheets[links[0] + 1 :]]


def _names_rows(column: str) -> bool:
    return names_patients(column) or names_samples(column)


def matches_of(cohort: Cohort, sheet: Sheet, id: str | None) -> Matches:
    """By the samples' own names, or else through the patient that an earlier sheet gave each.

    Samples and patients may both be numbered from 1, so a sheet's column of patients is matched
    with the samples' names only where that contradicts no patient already known.
    """
    column, direct = _best_match(cohort, sheet, id)
    identifying = column is not None and (
        names_identifiers(column) or column == sheet.table.columns[0]
    )
    if identifying and not names_patients(str(column)):
        return direct
    own = [name for name in cohort.samples if names_patients(name)]
    theirs = [(name, cells) for name, cells in _id_columns(sheet.table, id) if names_patients(name)]
    options = [
        match([_one_patient(cell) for cell in cohort.samples[name]], cells)
        for name in own
        for other, cells in theirs
        if column is None or column_key(name) == column_key(other)
    ]
    linked = max(options, key=lambda found: sum(map(bool, found)), default=[])
    if not any(linked):
        return direct
    pairs = list(zip(linked, direct, strict=True))
    if any(a and b and a != b for a, b in pairs):
        return linked
    return [a or b for a, b in pairs]


def _one_patient(cell: object) -> str | None:
    """GDC's sample sheet repeats the case for each sample that went into a file."""
    if not isinstance(cell, str):
        return None
    parts = set(cell.split(", "))
    return parts.pop() if len(parts) == 1 else cell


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
        if place == 0 or names_identifiers(column) or names_patients(column):
            yield column, cells
        elif 4 * cells.nunique() > cells.count():
            numbers = pd.to_numeric(cells, errors="coerce")
            if numbers.count() < cells.count() or cells.is_unique:
                yield column, cells


def _best_match(cohort: Cohort, sheet: Sheet, id: str | None) -> tuple[str | None, Matches]:
    """The column that names the samples best, and its matches; a tie of two answers is refused."""
    others = [cohort.samples[name] for name in _OTHER_NAMES if name in cohort.samples]
    patients = (cohort.samples[name] for name in cohort.samples if names_patients(name))
    by_patient = any((column == column.index).all() for column in patients)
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
                    names_patients(column) == by_patient,
                )
                ranked.append((merit, column, found))
        if any(all(found) for _, _, found in ranked):
            break
    if not ranked:
        return None, [[] for _ in cohort.samples.index]
    best, column, found = max(ranked, key=lambda option: option[0])
    for merit, rival, other in ranked:
        if merit == best and any(
            a and b and {*a}.isdisjoint(b) for a, b in zip(found, other, strict=True)
        ):
            raise InputError(
                f"Both {column!r} and {rival!r} in {sheet.name} hold the samples' names, in "
                "different orders; choose one with --id."
            )
    return column, found


def _attach(
    cohort: Cohort, sheet: Sheet, matches: Matches, used: set[int], asked: FollowUp | None
) -> Cohort:
    index = cohort.samples.index
    merged = merge_rows(sheet.table, matches, asked)
    columns = {name: old.to_numpy(object, na_value=None) for name, old in cohort.samples.items()}
    known = by_key(columns)
    names = [known.get(column_key(name), name) for name in sheet.table.columns]
    blank = np.full(len(index), None, object)
    earlier = np.column_stack([columns.get(name, blank) for name in names])
    cells = np.where(pd.isna(merged.cells), earlier, merged.cells)
    follow_up = follow_up_columns(names, asked)
    settled = np.zeros(cells.shape, bool)
    for i in np.flatnonzero(pd.notna(earlier[:, follow_up.places]).any(axis=1)):
        rows = np.stack([merged.cells[i], earlier[i]])
        for j, cell in follow_up.latest(rows).items():
            cells[i, j] = cell
            settled[i, j] = cell is not None
    differing = pd.notna(earlier) & pd.notna(merged.cells) & (earlier != merged.cells) & ~settled
    replaced = [
        names[j]
        for j in np.flatnonzero(differing.any(axis=0))
        if any(
            value_key(earlier[i, j]) != value_key(merged.cells[i, j])
            for i in np.flatnonzero(differing[:, j])
        )
    ]
    columns |= dict(zip(names, cells.T, strict=True))
    notices = _unmatched(index, sheet, matches, used)
    if doubtful := merged.conflicts:
        samples = dict.fromkeys(index[i] for rows in doubtful.values() for i in rows)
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
