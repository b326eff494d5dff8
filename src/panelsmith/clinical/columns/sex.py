"""Which columns give the patients' sex, and what they say."""

import re

import pandas as pd

from panelsmith.clinical.columns.names import words_of
from panelsmith.clinical.statuses import state_of
from panelsmith.cohort import value_key

_NAME = re.compile(r"\b(sex(?!t|ual| hormone)\w*|gender\w*|geschlecht|(is)?(fe)?male)\b")
_FLAG = re.compile(r"\b(?:is)?(female|male)\b")
_WORDS = dict.fromkeys(["male", "man", "men"], "male")
_WORDS |= dict.fromkeys(["female", "woman", "women"], "female")
_CODES = {"m": "male", "xy": "male", "f": "female", "w": "female", "xx": "female"}
_OTHER_SEX = {"male": "female", "female": "male"}


def names_sex(name: str) -> bool:
    """Whether a column is named for the sex: ``Gender``, ``sex_at_birth``, ``is_female``."""
    return bool(_NAME.search(words_of(name)))


def stated_sex(samples: pd.DataFrame) -> pd.Series:
    """Read ``male``, ``female`` or missing from the first column that is named for the sex."""
    for name in filter(names_sex, samples):
        return samples[name].map(_sexes(samples[name]))
    return pd.Series(None, samples.index, dtype=object)


def has_both_sexes(samples: pd.DataFrame) -> bool:
    """Whether any column shows men and women, even in codes that do not say which is which."""
    for name, column in samples.items():
        if len(set(_sexes(column).values())) > 1:
            return True
        if names_sex(str(name)):
            keys = set(map(_key, column.dropna().unique()))
            if len(keys & {"0", "1", "2"}) > 1 or keys >= {"true", "false"}:
                return True
    return False


def _sexes(column: pd.Series) -> dict[object, str]:
    """The sex that each cell states. Letters and flags count only under a name for the sex."""
    name = str(column.name)
    keys = {cell: _key(cell) for cell in column.dropna().unique()}
    meanings = _WORDS | _CODES if names_sex(name) else _WORDS
    flagged = _FLAG.findall(words_of(name))
    if len(flagged) == 1 and not set(keys.values()) & {"m", "2"}:
        answers = {"yes": flagged[0], "no": _OTHER_SEX[flagged[0]]}
        states = {key: state_of(key) for key in keys.values()}
        meanings = meanings | {key: answers[s] for key, s in states.items() if s in answers}
    return {cell: meanings[key] for cell, key in keys.items() if key in meanings}


def _key(cell: object) -> str:
    """A cell without the label that GEO puts before it, as in ``Sex: F``."""
    return value_key(str(cell).rpartition(":")[2])
