"""Joining sample sheets to a cohort by identifier, never by position."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools
from panelsmith.assays.columns import COLUMN
from panelsmith.assays.mutations import ALL_SEQUENCED
from panelsmith.clinical.cells import Texts
from panelsmith.clinical.columns.names import names_patients, names_samples
from panelsmith.cohort import PATIENT, Cohort, by_key, column_key, find_column, value_key
from panelsmith.cohort.record import Join
from panelsmith.errors import Notice, listing
from panelsmith.io.identifiers import UNNAMED_ROW, sample_table
from panelsmith.io.samples.follow_up import follow_up_columns
from panelsmith.io.samples.keys import SheetKey, find_key, guess_key, no_key, row_names
from panelsmith.io.samples.owners import Links, Study, rows_of_study, stray_links
from panelsmith.io.samples.repeats import merge_rows
from panelsmith.io.samples.sheets import FILE_NAME, Sheet
from panelsmith.options.survival import FollowUp


@dataclass(frozen=True)
class JoinRules:
    """What the options say of a join.

    ``id`` is the key of the sheets that have it, ``modelled`` columns are never a key, and
    ``follow_up`` names the outcome's columns, of which the latest cells count.
    """

    id: str | None = None
    modelled: Collection[str] = ()
    follow_up: FollowUp = field(default_factory=FollowUp)


def join_sheets(cohort: Cohort, sheets: Sequence[Sheet]) -> Cohort:
    """Add the sheets' columns to one cohort; see :func:`join_to_studies`."""
    return join_to_studies([Study(cohort)], sheets, JoinRules())[0]


def join_to_studies(
    studies: Sequence[Study], sheets: Sequence[Sheet], rules: JoinRules
) -> list[Cohort]:
    """Join each sheet to the studies that it describes; one that describes none is refused.

    A later sheet's cell replaces an earlier one's, except in follow-up. A sample of which nothing
    is known afterwards is excluded.
    """
    if rules.id is not None and sheets:
        tables = [*(sheet.table for sheet in sheets), *(each.cohort.samples for each in studies)]
        find_column(by_key(c for table in tables for c in table).values(), rules.id, "--id")
    sheets = _sample_files_first(sheets)
    joined, links = _join_all(studies, sheets, rules, {})
    if strays := stray_links(links, sheets, studies):
        joined, links = _join_all(studies, sheets, rules, strays)
    for (sheet, place), owner in strays.items():
        message = (
            f"{sheets[sheet].name} was joined to {studies[owner].name} and not to "
            f"{studies[place].name}, although samples there have some of its ids."
        )
        joined[place] = joined[place].noting([Notice("sheet-of-another-study", message)])
    for place, study in enumerate(studies):
        matches = [key.matches for (_, linked), key in links.items() if linked == place]
        if matches and set(study.cohort.samples.columns) <= {FILE_NAME, PATIENT}:
            absent = [not any(rows) for rows in zip(*matches, strict=True)]
            joined[place] = joined[place].without(np.array(absent), "not in the sample sheet")
    return joined


def _join_all(
    studies: Sequence[Study],
    sheets: Sequence[Sheet],
    rules: JoinRules,
    barred: Collection[tuple[int, int]],
) -> tuple[list[Cohort], Links]:
    """Join the sheets in order, each to the studies that it matches and is not ``barred`` from."""
    joined = [study.cohort for study in studies]
    links: Links = {}
    waiting = dict(enumerate(sheets))
    while waiting:
        number, keys = _next_keys(waiting, joined, rules, barred)
        sheet = waiting.pop(number)
        for place, key in keys.items():
            if (own := rows_of_study(sheet, studies, studies[place])) is not None:
                matches = [[row for row in rows if row in own] for rows in key.matches]
                keys[place] = replace(key, matches=matches)
        used = set().union(*(key.rows for key in keys.values()))
        for place, key in keys.items():
            joined[place] = _attach(joined[place], sheet, key, used, rules.follow_up)
            links[number, place] = key
    return joined, links


def _next_keys(
    sheets: dict[int, Sheet],
    cohorts: list[Cohort],
    rules: JoinRules,
    barred: Collection[tuple[int, int]],
) -> tuple[int, dict[int, SheetKey]]:
    """The first sheet that matches, with its key for each study. A guess is the last resort."""
    for find in (find_key, guess_key):
        for number, sheet in sheets.items():
            keys = {
                place: key
                for place, cohort in enumerate(cohorts)
                if (number, place) not in barred
                and (key := find(cohort, sheet, rules.id, rules.modelled))
            }
            if keys:
                return number, keys
    raise no_key(cohorts[0], next(iter(sheets.values())), rules.modelled)


def _sample_files_first(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Order the sheets as given, but put one of patients after the one that names them."""

    def kinds(sheet: Sheet) -> set[bool]:
        return {names_patients(name) for name in sheet.table if _names_subjects(name)}

    links = [place for place, sheet in enumerate(sheets) if kinds(sheet) == {True, False}]
    if not links:
        return list(sheets)
    early = sheets[: links[0]]
    waiting = [sheet for sheet in early if kinds(sheet) == {True}]
    ready = [sheet for sheet in early if sheet not in waiting]
    return [*ready, sheets[links[0]], *waiting, *sheets[links[0] + 1 :]]


def _names_subjects(column: str) -> bool:
    return names_patients(column) or names_samples(column)


def _attach(
    cohort: Cohort, sheet: Sheet, key: SheetKey, used: set[int], asked: FollowUp | None
) -> Cohort:
    """Add one sheet's columns. ``used`` are the rows that any study has matched."""
    cohort = _identified_by(cohort, key.through) if key.guess and key.through else cohort
    index = cohort.samples.index
    merged = merge_rows(sheet.table, key.matches, asked)
    columns = {name: old.to_numpy(object, na_value=None) for name, old in cohort.samples.items()}
    known = by_key(columns)
    names = [known.get(column_key(name), name) for name in sheet.table.columns]
    blank = np.full(len(index), None, object)
    earlier = np.column_stack([columns.get(name, blank) for name in names])
    cells, overruled = _overlaid(earlier, merged.cells, names, asked)
    columns |= dict(zip(names, cells.T, strict=True))

    notices = _unmatched(cohort, sheet, key, used)
    if key.guess:
        message = f"No sample's name matches the {key.column!r} of {sheet.name}; {key.guess}."
        notices.append(Notice("remedy-taken", message))
    if doubtful := merged.conflicts:
        samples = dict.fromkeys(index[i] for rows in doubtful.values() for i in rows)
        message = (
            f"{sheet.name} has several rows for {listing(samples)}. They disagree on "
            f"{listing(doubtful)}, so those cells are treated as missing."
        )
        notices.append(Notice("conflicting-rows", message))
    if overruled:
        message = (
            f"{sheet.name} disagrees with earlier values of {listing(overruled)}; its own are used."
        )
        notices.append(Notice("conflicting-sheets", message))
    return replace(
        cohort,
        samples=pd.DataFrame(columns, index, dtype=object),
        sources=tuple(dict.fromkeys((*cohort.sources, *sheet.sources))),
        joins=(*cohort.joins, Join(sheet.name, key.column, key.through, key.n_samples)),
    ).noting(notices)


def _identified_by(cohort: Cohort, column: str) -> Cohort:
    """A column that proves to hold ids is no feature, and names the samples that had no name."""
    if COLUMN in cohort.features:
        cohort = cohort.subset(features=cohort.features[COLUMN] != column)
    if not all(map(UNNAMED_ROW.fullmatch, cohort.samples.index)):
        return cohort
    ids = [cell or row for row, cell in cohort.samples[column].fillna("").items()]
    return replace(cohort, samples=sample_table(ids, cohort.samples))


def _overlaid(
    earlier: Texts, later: Texts, names: list[str], asked: FollowUp | None
) -> tuple[Texts, list[str]]:
    """The ``later`` cells over the earlier, but the latest follow-up; and the columns overruled."""
    cells = np.where(pd.isna(later), earlier, later)
    follow_up = follow_up_columns(names, asked)
    differing: Bools = pd.notna(earlier) & pd.notna(later) & (earlier != later)
    for i in np.flatnonzero(pd.notna(earlier[:, follow_up.places]).any(axis=1)):
        for j, cell in follow_up.latest(np.stack([later[i], earlier[i]])).items():
            cells[i, j] = cell
            differing[i, j] &= cell is None
    overruled = {
        j for i, j in np.argwhere(differing) if value_key(earlier[i, j]) != value_key(later[i, j])
    }
    return cells, [names[j] for j in sorted(overruled)]


def _unmatched(cohort: Cohort, sheet: Sheet, key: SheetKey, used: set[int]) -> list[Notice]:
    """The notice of who is on one side only."""
    samples = cohort.samples.index
    parts = []
    if absent := [sample for sample, rows in zip(samples, key.matches, strict=True) if not rows]:
        parts.append(f"{len(absent):,} of the samples are not in {sheet.name}: {listing(absent)}.")
    if len(used) < len(sheet.table):
        spare = [name for row, name in enumerate(row_names(sheet)) if row not in used]
        parts.append(
            f"{len(spare):,} of the rows of {sheet.name} match no sample: {listing(spare)}."
        )
        if assays.of(cohort).binary:
            parts.append(ALL_SEQUENCED)
    return [Notice("unmatched-ids", " ".join(parts))] if parts else []
