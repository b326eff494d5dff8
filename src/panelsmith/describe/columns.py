"""Columns of the sample sheet that say who a patient is, read as amounts or as categories."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical import canonical, numbers
from panelsmith.clinical.cells import one_spelling, spellings
from panelsmith.errors import InputError
from panelsmith.prepare.technical import is_technical, name_words

_SEX = {"sex", "gender", "female", "male"}
_SITE = re.compile(r"site|cent(re|er)|hospital|clinic|institut(e|ion)|study|tss")
_DEMOGRAPHIC = {
    *("age", "race", "ethnicity", "ancestry", "stage", "grade", "histology"),
    *("smoking", "smoker", "bmi", "menopause", "menopausal"),
}
_MOST_CODES = 10  # more distinct numbers than this are amounts, not grades or codes


@dataclass(frozen=True, eq=False)
class Column:
    """Each row's place in ``values``, or -1 if it is unknown; and its amount, if it is one."""

    codes: Ints
    values: list[str]
    amounts: Floats | None


def names_sex(name: str) -> bool:
    return bool(_SEX.intersection(name_words(name)))


def is_site(column: pd.Series) -> bool:
    """Whether it tells where patients were recruited, and not where their tumours lay."""
    return any(map(_SITE.fullmatch, name_words(str(column.name)))) and is_technical(column)


def is_demographic(column: pd.Series) -> bool:
    """Whether a reviewer would miss it in a table of participants."""
    name = str(column.name)
    return names_sex(name) or bool(_DEMOGRAPHIC.intersection(name_words(name))) or is_site(column)


def read_column(column: pd.Series) -> Column:
    """Each distinct cell is read once, so a long column costs little."""
    places, cells = pd.factorize(column)
    distinct = canonical(pd.Series(cells, dtype=object, name=column.name).map(str))
    distinct = distinct.where(pd.notna(np.array(spellings(distinct), object)))
    codes, values = pd.factorize(one_spelling(distinct), sort=True)
    amounts = _amounts(distinct)
    by_row = None if amounts is None else np.append(amounts, np.nan)[places]
    return Column(np.append(codes, -1)[places], list(values), by_row)


def _amounts(distinct: pd.Series) -> Floats | None:
    if distinct.count() <= _MOST_CODES or is_technical(distinct):
        return None
    try:
        values = numbers(distinct)
    except InputError:  # commas that could mean two things, in a column that was not asked for
        return None
    return values if 2 * np.count_nonzero(~np.isnan(values)) > distinct.count() else None
