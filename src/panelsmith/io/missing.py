"""``--missing``: the codes that a user declares to stand for a missing value."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, spans
from panelsmith.clinical import cells
from panelsmith.clinical.columns.names import names_identifiers, names_patients
from panelsmith.cohort import Cohort, as_list, column_key, find_column, find_features, text_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.disk import DiskValues
from panelsmith.options.declaration import as_items
from panelsmith.options.types import Codes

_SIZES = (99, 888, 998, 999, 999.9, 999.99, 8888, 9998, 9999, 9999.9, 99_999, 999_999, 9_999_999)
_NEGATIVE = (1, 9, 77, 88, 99.9, 99.99, 666, 777, 997, 7777, *_SIZES)
CODES = np.array([*_SIZES, *(-size for size in _NEGATIVE)], np.float32)
"""What SPSS, Stata and registries' codebooks put in the place of a missing value."""


@dataclass(frozen=True)
class MissingCodes:
    """The codes of all columns and of single ones, and how many cells held one in each column."""

    everywhere: list[str] = field(default_factory=list)
    by_column: dict[str, list[str]] = field(default_factory=dict)
    blanked: Counter[str] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return bool(self.everywhere or self.by_column)

    def in_column(self, name: str) -> list[str]:
        """The codes that apply to a column. Patient 999 keeps that id, unless a rule names it."""
        own = [
            codes for key, codes in self.by_column.items() if column_key(key) == column_key(name)
        ]
        shared = [] if names_identifiers(name) or names_patients(name) else self.everywhere
        return [code for codes in (shared, *own) for code in codes]


_declared: ContextVar[MissingCodes | None] = ContextVar("missing", default=None)


def parse(rules: Codes | None) -> MissingCodes:
    """Parse ``CODE``, ``CODE,CODE`` or ``COL=CODE``, or a list of these."""
    declared = MissingCodes()
    for rule in map(str, as_items(rules)):
        column, _, text = rule.rpartition("=")
        if not (codes := as_list(text)):
            raise InputError(f"--missing {rule!r} is not understood; write CODE or COL=CODE.")
        if column.strip():
            declared.by_column.setdefault(column.strip(), []).extend(codes)
        else:
            declared.everywhere.extend(codes)
    return declared


@contextmanager
def applying(declared: MissingCodes | None) -> Iterator[None]:
    """Within this block readers blank the codes, before a code can mislead them about the assay."""
    token = _declared.set(declared)
    try:
        yield
    finally:
        _declared.reset(token)


@contextmanager
def adding(rules: Codes | None) -> Iterator[MissingCodes]:
    """Within this block one cohort's own codes apply too; they are yielded."""
    shared = _declared.get() or MissingCodes()
    own = parse(rules)
    by_column = {
        name: [*shared.by_column.get(name, []), *own.by_column.get(name, [])]
        for name in (*shared.by_column, *own.by_column)
    }
    both = MissingCodes([*shared.everywhere, *own.everywhere], by_column)
    with applying(both):
        yield replace(own, blanked=both.blanked)


def blank_cells(table: pd.DataFrame) -> pd.DataFrame:
    """A table of text without the declared codes, in any spelling of a number."""
    if not (declared := _declared.get()):
        return table
    table = table.copy()
    for place, (name, column) in enumerate(table.items()):
        codes = declared.in_column(str(name))
        if not codes or (place == 0 and _serial(column)):
            continue
        words = {text_key(code) for code in codes}
        written = [cell for cell in column.dropna().unique() if text_key(cell) in words]
        amounts = cells.parse_numbers(cells.strings(column))[0]
        found = column.isin(written).to_numpy() | np.isin(amounts, _numeric_codes(codes))
        if found.any():
            table[name] = column.where(~found, None)
            declared.blanked[str(name)] += int(found.sum())
    return table


def blank_values(cohort: Cohort) -> Cohort:
    """A cohort whose measurements are without the declared codes. The original stays as it is."""
    if not (declared := _declared.get()) or cohort.images:
        return cohort
    ids = cohort.features.index
    places = find_features(ids, list(declared.by_column))
    rules = [(span, declared.everywhere) for span in spans(cohort.values) if declared.everywhere]
    for place, codes in zip(places, declared.by_column.values(), strict=True):
        if place >= 0:
            rules.append((slice(place, place + 1), codes))
    values = cohort.values
    for span, codes in rules:
        found = np.isin(values[span], _numeric_codes(codes))
        if not found.any():
            continue
        if values is cohort.values:
            values = _writable(values)
        values[span] = np.where(found, np.nan, values[span])
        for name, count in zip(ids[span], found.sum(axis=1).tolist(), strict=True):
            if count and name not in cohort.samples:  # a table's cells are counted as text
                declared.blanked[name] += count
    return replace(cohort, values=values)


def blank(cohort: Cohort) -> Cohort:
    """Blank the codes where no reader of text saw them: a stored cohort, a renamed column."""
    if not _declared.get():
        return cohort
    return replace(blank_values(cohort), samples=blank_cells(cohort.samples))


def spelled(code: float) -> str:
    """A code as it is typed."""
    return np.format_float_positional(np.float32(code), trim="-")


def advice(*extremes: float) -> str:
    """The end of a refusal of values that cannot be, if one of them looks like a code."""
    codes = [spelled(value) for value in extremes if np.float32(value) in CODES]
    return f" If {codes[0]} marks missing values, give --missing {codes[0]}." if codes else ""


def accounted(cohort: Cohort, declared: MissingCodes) -> Cohort:
    """Say what was blanked. A rule for a name that the cohort lacks is a mistake."""
    for name in declared.by_column:
        if name not in declared.blanked and find_features(cohort.features.index, [name])[0] < 0:
            find_column(cohort.samples.columns, name, "--missing")
    if not declared.blanked:
        return cohort
    message = (
        f"{declared.blanked.total():,} cells held a code of --missing and count as missing, in "
        f"{listing(declared.blanked)}."
    )
    return cohort.noting([Notice("missing-codes", message, tuple(declared.blanked))])


def _serial(column: pd.Series) -> bool:
    """Whether a column could be the identifiers of the rows, whatever it is called."""
    return bool(column.is_unique and column.str.isdigit().all())


def _numeric_codes(codes: list[str]) -> Floats:
    values = cells.parse_numbers(cells.strings(codes))[0]
    return values[~np.isnan(values)]


def _writable(values: Floats) -> Floats:
    if isinstance(values, DiskValues) and values.modified is None and values.columns is None:
        return values  # a scratch file of our own
    return np.array(values)
