"""The measurements of a large table, which are read as numbers and kept out of its sheet.

A small table's columns are all text in the sheet, and most are features too. As text a cell takes
fifteen times the memory and twenty times as long, so a large table keeps there only what may
describe its samples. ``assays.columns`` brings any other column back when it is named.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.assays import marks
from panelsmith.clinical import cells
from panelsmith.clinical.columns.roles import CLINICAL_COLUMN, CLINICAL_WORD
from panelsmith.cohort import column_key
from panelsmith.io.disk import transposed
from panelsmith.io.identifiers import distinct
from panelsmith.io.matrices.rows import identifies_rows
from panelsmith.io.parsing.grid import Grid, NotANumberError, ShortRowError, gather
from panelsmith.io.tables import table_of, text_frame

LARGE = 300_000  # cells, which as text take a fifth of a second
_SERIES = 10  # so many names that differ only in a number, such as m1, m2, ..., are measurements
_MOST_CODED = 100  # more columns of whole numbers than this are counts, but for those at the ends
_EDGE = 25  # columns, as far in as subjects' numbers are looked for
_MOST_READINGS = 4  # each column with a stray word costs one more; then all are read as text
_OF_THE_SHEET = re.compile(r"(?i)date|time|day|month|year|dur|size|cent(re|er)|site")


@dataclass(frozen=True, eq=False)
class BulkTable:
    """A table as read: the sheet's columns as ``text``, the other ``numbers``, all ``names``."""

    names: list[str]
    text: pd.DataFrame
    numbers: dict[str, Floats] = field(default_factory=dict)


class AsTextError(Exception):
    """The table must be read again, with these ``columns`` as text."""

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = frozenset(columns)


def read_bulk(
    grid: Grid, id: str | None, described: Sequence[str], as_text: Collection[str]
) -> BulkTable:
    """Read a table, a large one's plain numbers as numbers. Options name the ``described``."""
    header = grid.header
    numeric = []
    if grid.n_rows * len(header) > LARGE and len(as_text) < _MOST_READINGS:
        plain = np.flatnonzero(_measurements(grid, id, described)).tolist()
        numeric = [i for i in plain if header[i] not in as_text]
    if not numeric:
        text = table_of(grid)
        return BulkTable(list(text.columns), text)
    rest = sorted(set(range(len(header))) - set(numeric))
    try:
        words, values = gather(grid.blocks(rest, numeric), grid.name)
    except NotANumberError as error:
        raise AsTextError([*as_text, error.column]) from None
    except ShortRowError:  # which a sheet may have
        raise AsTextError(header) from None
    names = distinct(" ".join(name.split()) or f"Unnamed: {i}" for i, name in enumerate(header))
    text = text_frame(words, [names[i] for i in rest], grid.decimal)
    columns = np.asarray(transposed(values, grid.name))
    return BulkTable(names, text, dict(zip((names[i] for i in numeric), columns, strict=True)))


def _measurements(grid: Grid, id: str | None, described: Sequence[str]) -> Bools:
    """The columns that begin with numbers, and that nothing marks as describing the samples."""
    header = grid.header
    flat, bad = marks.parse_measurements(cells.strings(grid.preview.ravel()), grid.decimal)
    values = flat.reshape(grid.preview.shape)
    found = np.asarray(~bad.reshape(values.shape).any(axis=0) & np.isfinite(values).any(axis=0))
    found[0] = False  # rows go by it where they have no identifier
    repeats = Counter(header)
    found &= [repeats[name] == 1 for name in header]
    found &= [not identifies_rows(name, grid.preview[:, i], id) for i, name in enumerate(header)]
    found &= [column_key(name) not in described for name in header]

    stems = [re.sub(r"\d+", "#", name) for name in header]
    counts = Counter(stems)
    alone = np.array([counts[stem] < _SERIES for stem in stems])
    coded = found & alone & ~(np.nan_to_num(values, posinf=0, neginf=0) % 1).any(axis=0)
    if coded.sum() > _MOST_CODED:
        coded[_EDGE:-_EDGE] = False
    return np.asarray(found & ~coded & ~(alone & list(map(_describes_samples, header))))


def _describes_samples(name: str) -> bool:
    clinical = CLINICAL_COLUMN.fullmatch(column_key(name)) or CLINICAL_WORD.search(name)
    return bool(clinical or _OF_THE_SHEET.search(name))
