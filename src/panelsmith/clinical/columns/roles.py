"""The role of a sample column, and its cells as an amount or a category."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.cells import fractional, numbers, one_spelling, spellings, strings
from panelsmith.clinical.columns.batches import is_site, is_technical
from panelsmith.clinical.columns.follow_up import ENDPOINTS, is_follow_up
from panelsmith.clinical.columns.names import names_patients, names_rows, names_samples, words_of
from panelsmith.clinical.columns.sex import names_sex
from panelsmith.clinical.staging import canonical
from panelsmith.errors import InputError

Role = Literal["outcome", "patient", "id", "follow-up", "batch", "amount", "sex", "category"]

CLINICAL_COLUMN = re.compile(
    r"label|class|target|status|diagnosis|outcome|group|condition|disease|age|sex|gender|stage"
    rf"|grade|batch|time|event|y|({ENDPOINTS})(time|status|months)?"
)
"""The ``column_key`` of a column that describes the samples, where it stands beside a matrix."""
CLINICAL_WORD = re.compile(
    r"(?i)(^|[\W_])(age|sex|gender|bmi|stage|grade|status|survival|follow.?up|days|months|years?"
    rf"|smok\w+|purity|diagnosis|batch|plate|ecog|gleason|{ENDPOINTS})($|[^\w-]|_)"
)
"""A word of such a column's name. Before a digit or a hyphen it is part of a gene's: ``OS9``."""
_DEMOGRAPHIC = re.compile(
    r"\b(age|race|ethnicity|ancestry|stage|grade|histology|smoking|smoker|bmi|menopaus(e|al))\b"
)
MOST_LEVELS = 20  # of a category; text with more values is free text, or identifies the rows
_MOST_CODES = 10  # more distinct numbers than this are amounts, not grades or codes
_TOP_ROWS = 200  # enough to see what a long column holds


@dataclass(frozen=True, eq=False)
class SampleColumn:
    """A sample column, read.

    Attributes
    ----------
    codes, values
        Each row's place in the distinct values, or -1 if it is unknown.
    numbers
        Each row's number, if most of the values are numbers.
    amounts
        The same, unless they are a few grades or codes, or name batches.
    """

    codes: Ints
    values: list[str]
    numbers: Floats | None
    amounts: Floats | None


def role_of(column: pd.Series, outcome: Collection[str] = ()) -> Role:
    """Say what a sample column is. ``outcome`` names the columns that the outcome is read from."""
    name = str(column.name)
    if name in outcome:
        return "outcome"
    if names_patients(name):
        return "patient"
    if is_follow_up(name):
        return "follow-up"
    if is_technical(column):
        return "batch"
    if is_identifier(name, column):
        return "id"
    if read_column(column).amounts is not None:
        return "amount"
    return "sex" if names_sex(name) else "category"


def is_identifier(name: str, cells: Iterable[str | None]) -> bool:
    """Whether a column identifies or numbers something, by its name and its first ``cells``.

    Fractions are measured, whatever their name: in radiomics ``glcm_Id`` is the inverse difference.
    """
    if not names_rows(name):
        return False
    top = strings(list(islice(cells, _TOP_ROWS))).drop_null()
    return names_samples(name) or 2 * fractional(top).sum() <= len(top)


def describes_baseline(name: str) -> bool:
    """Whether a column may say who a patient was at the start: it is no id and no follow-up."""
    return not (is_follow_up(name) or names_rows(name))


def is_demographic(column: pd.Series) -> bool:
    """Whether a reviewer would miss it in a table of participants."""
    name = str(column.name)
    return names_sex(name) or bool(_DEMOGRAPHIC.search(words_of(name))) or is_site(column)


def has_few_levels(column: pd.Series) -> bool:
    """Whether values recur as categories do, unlike identifiers and free text."""
    if len(set(spellings(column.iloc[:_TOP_ROWS])) - {None}) > MOST_LEVELS:
        return False
    keys = [key for key in spellings(column) if key]
    return len(set(keys)) <= min(MOST_LEVELS, max(2, len(keys) // 2))


def read_column(column: pd.Series) -> SampleColumn:
    """Read a column as categories and as numbers. Each distinct cell is read only once."""
    places, cells = pd.factorize(column)
    distinct = canonical(pd.Series(cells, dtype=object, name=column.name).map(str))
    distinct = distinct.where(pd.notna(np.array(spellings(distinct), object)))
    codes, values = pd.factorize(one_spelling(distinct), sort=True)
    by_row = np.append(codes, -1)[places]
    if (found := _mostly_numbers(distinct)) is None:
        return SampleColumn(by_row, list(values), None, None)
    found = np.append(found, np.nan)[places]
    coded = distinct.count() <= _MOST_CODES or is_technical(distinct)
    return SampleColumn(by_row, list(values), found, None if coded else found)


def _mostly_numbers(distinct: pd.Series) -> Floats | None:
    try:
        values = numbers(distinct)
    except InputError:  # commas that could mean two things, in a column that was not asked for
        return None
    return values if 2 * np.count_nonzero(~np.isnan(values)) > distinct.count() else None
