"""The one column through which a sheet joins a study."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import pandas as pd

from panelsmith.clinical.columns.follow_up import is_follow_up
from panelsmith.clinical.columns.names import (
    ROW_NUMBER,
    may_name_identifiers,
    names_identifiers,
    names_patients,
    names_samples,
    words_of,
)
from panelsmith.clinical.columns.roles import CLINICAL_WORD
from panelsmith.clinical.dates import holds_dates
from panelsmith.cohort import PATIENT, Cohort, by_key, column_key, find_column
from panelsmith.errors import InputError, listing
from panelsmith.io.identifiers import SAMPLE, mostly
from panelsmith.io.remedies import RemediableError, Remedy
from panelsmith.io.samples.matching import Matches, contained, match, match_within
from panelsmith.io.samples.sheets import FILE_NAME, Sheet
from panelsmith.io.tcga import sample_type_of

_OTHER_NAMES = (FILE_NAME, PATIENT, "title", "Sample_Name")  # GEO's name, and Illumina's
_SENTRIX = [
    ("sentrixid", "sentrixposition"),
    ("sentrixbarcode", "sentrixposition"),
    ("slide", "array"),
]
_SPAN = re.compile(r"\b(time|date|day|weeks?|month|duration|event)\b")
_NEARLY_ALL = 0.9
_LONG_NUMBER = 5  # digits; whole numbers so long do not agree by chance
_MOST_ROWS_A_VALUE = 4  # on average; a column with more names groups, not rows

_MOST_HEADERS = 5000  # of samples and of features, among which a sheet's ids are looked for


class _Trust(Enum):
    """How many samples a column must name before it is believed to hold their ids."""

    NAMED = "any: its name, or --id, says that it does"
    WORDS = "most of the samples, or most of the rows must be used"
    NUMBERS = "nearly all, since it may as well be a measurement"


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    cells: pd.Series
    trust: _Trust

    def believed(self, matches: Matches) -> bool:
        """Whether so many matches cannot be chance."""
        n_samples = sum(map(bool, matches))
        n_rows = len({row for rows in matches for row in rows})
        if self.trust is _Trust.NAMED:
            return n_samples > 0
        if self.trust is _Trust.WORDS:
            return 2 * n_samples > len(matches) or 2 * n_rows > self.cells.count()
        long = self.cells.dropna().str.len().min() >= _LONG_NUMBER
        all_rows = n_rows >= _NEARLY_ALL * self.cells.count()
        all_samples = n_samples >= _NEARLY_ALL * len(matches)
        return (all_samples or all_rows) if long else (all_samples and all_rows)


@dataclass(frozen=True, eq=False)
class SheetKey:
    """A sheet's ``column`` and its matches with the samples' names, or their column ``through``.

    ``guess`` says what was assumed, where the usual ways of matching had failed.
    """

    column: str
    through: str | None
    matches: Matches
    guess: str | None = None

    @property
    def n_samples(self) -> int:
        return sum(map(bool, self.matches))

    @property
    def rows(self) -> set[int]:
        return {row for rows in self.matches for row in rows}


def find_key(
    cohort: Cohort, sheet: Sheet, id: str | None, modelled: Collection[str] = ()
) -> SheetKey | None:
    """Match by the samples' own names, or else through the patient that an earlier sheet gave each.

    Samples and patients may both be numbered from 1, so a sheet's column of patients is matched
    with the samples' names only where that contradicts no patient already known. ``modelled`` are
    the columns that options name, such as the time.
    """
    candidates = list(_candidates(sheet.table, id, modelled))
    direct = _by_names(cohort, sheet, candidates)
    if direct and _names_the_samples(direct.column, sheet):
        return direct
    linked = _by_patients(cohort, candidates, direct.column if direct else None)
    if not (linked and direct):
        return linked or direct
    pairs = list(zip(linked.matches, direct.matches, strict=True))
    if linked.column != direct.column or any(a and b and a != b for a, b in pairs):
        return linked
    return replace(linked, matches=[a or b for a, b in pairs])


def guess_key(
    cohort: Cohort, sheet: Sheet, id: str | None, modelled: Collection[str] = ()
) -> SheetKey | None:
    """Find a key where `find_key` found none: another column, or ids within longer names."""
    candidates = [c for c in _candidates(sheet.table, id, modelled) if not _counts_rows(c)]
    names = list(cohort.samples.index)
    found = []
    for own in _candidates(cohort.samples, None, modelled):
        trust = _Trust.NUMBERS if _are_numbers(own.cells) else _Trust.WORDS
        for theirs in candidates if not _counts_rows(own) else ():
            matches = match([cell or None for cell in own.cells.fillna("")], theirs.cells)
            if replace(theirs, trust=trust).believed(matches) and _one_to_one(matches):
                guess = f"the data's column {own.name!r} does, and was used"
                found.append(SheetKey(theirs.name, own.name, matches, guess))
    for theirs in candidates if not found else ():
        matches = match_within(names, theirs.cells)
        if replace(theirs, trust=_Trust.WORDS).believed(matches) and _one_to_one(matches):
            sample, rows = next(pair for pair in zip(names, matches, strict=True) if pair[1])
            guess = f"{sample!r} was taken for its {theirs.cells.iloc[rows[0]]!r}, and so on"
            found.append(SheetKey(theirs.name, None, matches, guess))
    best = max(found, key=lambda key: key.n_samples, default=None)
    return best if best and not any(_contradict(best, key) for key in found) else None


def no_key(cohort: Cohort, sheet: Sheet, modelled: Collection[str] = ()) -> InputError:
    """The refusal of a sheet that names no sample, with the options that may mend it."""
    cause = (
        f"No identifier in {sheet.name} matches a sample. The data has "
        f"{listing(cohort.samples.index, 3)}; the sheet has {listing(row_names(sheet), 3)}."
    )
    advice = "Give the sheet of this data, or add to it a column with the data's names."
    candidates = list(_candidates(sheet.table, None, modelled))
    features = list(cohort.features.index[: len(sheet.table) * _MOST_ROWS_A_VALUE])
    if any(2 * sum(map(bool, match(features, each.cells))) > len(features) for each in candidates):
        sideways: list[Remedy] = [{"orientation": "samples"}, {"orientation": "features"}]
        return RemediableError(cause, sideways, advice, safe=True)
    names = list(cohort.samples.index)
    remedies: list[Remedy] = [
        {"id": each.name}
        for each in candidates
        if 2 * sum(map(bool, match(names, each.cells))) > min(len(names), len(each.cells))
    ]
    headers = [*names[:_MOST_HEADERS], *cohort.features.index[:_MOST_HEADERS]]
    remedies += [{"values": pattern} for pattern in _value_patterns(headers, row_names(sheet))]
    return RemediableError(cause, remedies, advice)


def row_names(sheet: Sheet) -> pd.Series:
    """The column by which to speak of a sheet's rows."""
    ranked = sorted(
        _candidates(sheet.table, None, ()),
        key=lambda each: (not names_identifiers(each.name), -each.cells.nunique()),
    )
    return ranked[0].cells if ranked else sheet.table.iloc[:, 0]


def _candidates(
    table: pd.DataFrame, id: str | None, modelled: Collection[str]
) -> Iterator[_Candidate]:
    """The columns that may hold ids. A group, a date, an outcome or an age never does."""
    keys = by_key(table)
    if id is not None and column_key(id) in keys:
        column = find_column(table.columns, id, "--id")
        yield _Candidate(column, table[column], _Trust.NAMED)
        return
    for chip, position in _SENTRIX:
        if chip in keys and position in keys:
            pairs = zip(table[keys[chip]], table[keys[position]], strict=True)
            cells = pd.Series([f"{a}_{b}" for a, b in pairs], dtype=object)
            yield _Candidate(f"{keys[chip]} with {keys[position]}", cells, _Trust.NAMED)
    for place, (name, cells) in enumerate(table.items()):
        if trust := _trust(name, cells, by_key(modelled), first=place == 0):
            yield _Candidate(name, cells, trust)


def _trust(name: str, cells: pd.Series, modelled: Collection[str], *, first: bool) -> _Trust | None:
    """How far a column is believed; None if it cannot hold ids."""
    if names_samples(name) or names_patients(name):
        return _Trust.NAMED
    groups = _MOST_ROWS_A_VALUE * cells.nunique() <= cells.count()
    if not cells.count() or (groups and not first):
        return None
    if names_identifiers(name) or mostly(SAMPLE, cells.tolist()):
        return _Trust.NAMED
    if not _are_numbers(cells):
        if first:
            return _Trust.NAMED
        return None if holds_dates(cells) else _Trust.WORDS
    clinical = is_follow_up(name) or CLINICAL_WORD.search(name) or _SPAN.search(words_of(name))
    if clinical or column_key(name) in modelled:
        return None
    if first or may_name_identifiers(name):
        return _Trust.WORDS
    known = cells.dropna()
    return _Trust.NUMBERS if known.is_unique and known.str.isdigit().all() else None


def _are_numbers(cells: pd.Series) -> bool:
    """Whether most cells are; a measurement may have a stray word among them."""
    return bool(2 * pd.to_numeric(cells, errors="coerce").count() > cells.count())


def _counts_rows(candidate: _Candidate) -> bool:
    return bool(ROW_NUMBER.match(candidate.name)) and _are_numbers(candidate.cells)


def _by_names(cohort: Cohort, sheet: Sheet, candidates: list[_Candidate]) -> SheetKey | None:
    """The column that names the samples best; a tie of two different answers is refused."""
    patients = (cohort.samples[name] for name in cohort.samples if names_patients(name))
    by_patient = any((column == column.index).all() for column in patients)
    ranked = []
    for through in (None, *(name for name in _OTHER_NAMES if name in cohort.samples)):
        names = cohort.samples.index if through is None else cohort.samples[through]
        samples = [name if isinstance(name, str) else None for name in names]
        for each in candidates:
            key = SheetKey(each.name, through, match(samples, each.cells))
            if not each.believed(key.matches):
                continue
            firsts = {rows[0] for rows in key.matches if rows}
            # A patient's barcode would give a normal sample the row of that patient's tumour.
            specific = all(sample_type_of(each.cells.iloc[row]) is not None for row in firsts)
            merit = (
                through is None and specific,
                not _counts_rows(each),
                len(firsts),
                names_identifiers(each.name),
                names_patients(each.name) == by_patient,
            )
            ranked.append((merit, key))
        if any(all(key.matches) for _, key in ranked):
            break
    if not ranked:
        return None
    highest, best = max(ranked, key=lambda option: option[0])
    for merit, rival in ranked:
        if merit == highest and _contradict(best, rival):
            raise InputError(
                f"Both {best.column!r} and {rival.column!r} in {sheet.name} hold the samples' "
                "names, in different orders; choose one with --id."
            )
    return best


def _names_the_samples(column: str, sheet: Sheet) -> bool:
    """Whether a column is the sheet's own id, and not one of patients."""
    is_id = names_identifiers(column) or column == sheet.table.columns[0]
    return is_id and not names_patients(column)


def _by_patients(
    cohort: Cohort, candidates: list[_Candidate], named: str | None
) -> SheetKey | None:
    """The best match of patients. If a column has ``named`` samples, both must be called alike."""
    keys = [
        SheetKey(each.name, own, match(list(map(_one_patient, cohort.samples[own])), each.cells))
        for own in filter(names_patients, cohort.samples)
        for each in candidates
        if names_patients(each.name) and (named is None or column_key(own) == column_key(each.name))
    ]
    return max((key for key in keys if key.n_samples), key=lambda key: key.n_samples, default=None)


def _one_patient(cell: object) -> str | None:
    """A cell's patient: GDC's sheet repeats the case for each sample that went into a file."""
    if not isinstance(cell, str):
        return None
    parts = set(cell.split(", "))
    return parts.pop() if len(parts) == 1 else cell


def _contradict(one: SheetKey, other: SheetKey) -> bool:
    pairs = zip(one.matches, other.matches, strict=True)
    return any(a and b and set(a).isdisjoint(b) for a, b in pairs)


def _one_to_one(matches: Matches) -> bool:
    firsts = [rows[0] for rows in matches if rows]
    return len(set(firsts)) == len(firsts)


def _value_patterns(names: list[str], ids: pd.Series) -> list[str]:
    """A ``--values`` for each kind of column in which most of the ids recur: ``Area (.+)``."""
    kinds: dict[tuple[str, str], int] = defaultdict(int)
    for name, found in zip(names, contained(names, ids, numbers=True), strict=True):
        if found:
            kinds[name[: found.start], name[found.stop :]] += 1
    return [
        f"^{re.escape(before)}(.+){re.escape(after)}$".replace("\\ ", " ")
        for (before, after), count in kinds.items()
        if 2 * count > ids.nunique() and (before or after)
    ]
