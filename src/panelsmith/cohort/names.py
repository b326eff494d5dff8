"""Matching what users type against what their files say."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.errors import InputError, listing
from panelsmith.options.types import Values

_PUNCTUATION = r"[\s_.\-]+"
_WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0+$")
_STOP = re.compile(r"(?<=[^\W\d_]{2})[.,;]$")  # after a word, so that `n.a.` stays


def as_list(names: Values | None) -> list[str]:
    """The distinct names of an option, in the order given."""
    if names is None:
        return []
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = str(names).split(",")
    return list(dict.fromkeys(text for name in names if (text := str(name).strip())))


def column_key(name: str) -> str:
    """What two spellings of a column name share: ``OS.time``, ``os_time`` and ``OS Time`` agree."""
    return re.sub(_PUNCTUATION, "", str(name)).casefold()


def by_key(columns: Iterable[str]) -> dict[str, str]:
    """Columns under what their spellings share."""
    return {column_key(column): column for column in columns}


def value_key(value: object) -> str:
    """What two spellings of a category share: its `text_key`, less the stop of ``Tumor.``."""
    return _STOP.sub("", text_key(value))


def text_key(value: object) -> str:
    """What two spellings of a cell share: ``Tumor`` and `` tumor ``, or ``1`` and ``1.0``."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()
    whole = _WHOLE_NUMBER.match(text)
    return whole[1] if whole else text


def find_column(columns: Iterable[str], name: str, option: str) -> str:
    """The column that ``name`` means; ``option`` is the flag to blame when there is none."""
    known = list(columns)
    if name in known:
        return name
    matches = [column for column in known if column_key(column) == column_key(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{option} {name!r} could mean {listing(matches)}; spell it exactly.")
    if not known:
        raise InputError(
            f"{option} names the column {name!r}, but the data has no sample columns; "
            "give a sample sheet with --samples."
        )
    longer = [column for column in known if column_key(column).startswith(column_key(name))]
    close = difflib.get_close_matches(name, known, n=1) or longer
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(
        f"{option} names an unknown column, {name!r}.{hint} Choose from {listing(known, 30)}."
    )


def find_features(ids: pd.Index, names: Sequence[str]) -> Ints:
    """Each name's position among feature ids, or -1. Spelling may differ as in column names."""
    at = ids.get_indexer(names)
    if (at < 0).any():
        keys = ids.astype("string[pyarrow]").str.replace(_PUNCTUATION, "", regex=True).str.lower()
        wanted = [column_key(name) for name in names]
        matches = np.flatnonzero(keys.isin(wanted))
        unique = matches[~keys[matches].duplicated(keep=False)]
        loose = dict(zip(keys[unique], unique, strict=True))
        at = np.where(at < 0, [loose.get(key, -1) for key in wanted], at)
    return np.asarray(at)
