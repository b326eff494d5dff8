"""Clinical tables: every column describes the samples, and most give features too.

Repeated ids are numbered (``71``, ``71#2``) and stay together in every split. A row of units below
the header is passed over, as are closing rows of a spreadsheet's totals or means. A column that
mixes numbers with other text gives no feature, and a warning quotes the text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, spans
from panelsmith.assays import marks
from panelsmith.assays.columns import COLUMN
from panelsmith.clinical import cells
from panelsmith.clinical.columns.roles import MOST_LEVELS, has_few_levels
from panelsmith.cohort import PATIENT, Cohort
from panelsmith.errors import Notice, listing
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.bulk import AsTextError, BulkTable
from panelsmith.io.matrices.categories import indicators
from panelsmith.io.matrices.rows import TOTALS, identifier_of, identifies_rows, indexed, sample_rows
from panelsmith.io.parsing.grid import not_a_number
from panelsmith.io.samples.repeats import one_row_a_case

_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s\u2019]\d{3})+([.,]\d+)?( \(.*)?$|[+-]?\d+,\d+$")
_BRACKETED = re.compile(r"[(\[].*[)\]]|-")
_UNIT = re.compile(r"[^\d<>+.,-]|10\^")
_FEW = 10  # among so few rows, a patient may well be exactly average
_ROUNDING = 0.02  # of a column's SD


def read_clinical_table(bulk: BulkTable, name: str, id: str | None, *, declared: bool) -> Cohort:
    """Make features of a table's numbers and categories.

    Categories alone are features only if the assay was ``declared`` to be a table.
    """
    table = one_row_a_case(_without_units(bulk.text))
    if bulk.numbers and len(table) != len(bulk.text):
        raise AsTextError(bulk.names)
    identifier = identifier_of(table, id)
    kept, totals = sample_rows(table, identifier)
    table = table.loc[kept] if totals else table
    columns = _Columns()
    for column in bulk.names:
        if column in bulk.numbers:
            columns.numbers[column] = bulk.numbers[column][kept] if totals else bulk.numbers[column]
        elif not (column == identifier or identifies_rows(column, table[column], id)):
            columns.add(table[column], name)

    features = dict(columns.numbers)
    origins = list(features)
    if features or declared:  # without any number, this is far more likely a sample sheet
        for column in columns.categories:
            features |= indicators(table[column])
            origins += [column] * (len(features) - len(origins))
    matrix = np.array(list(features.values()), np.float32)
    about = pd.DataFrame({COLUMN: origins}, dtype=object)
    cohort = assemble(matrix, indexed(table, identifier), list(features), name, "table", about)
    lone = [
        level for level in list(features)[len(columns.numbers) :] if np.nansum(features[level]) == 1
    ]
    cohort = replace(cohort, excluded=totals).noting(columns.notices(name, lone))
    cohort = cohort.without(_footnotes(matrix, table), "a row without measurements")
    if len(cohort.samples) > _FEW and _ends_with_total(cohort, identifier):
        return cohort.without(cohort.samples.index == cohort.samples.index[-1], TOTALS)
    return cohort


@dataclass
class _Columns:
    """A table's columns by what they hold. ``spoiled`` has the first stray text among numbers."""

    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    free_text: list[str] = field(default_factory=list)
    spoiled: dict[str, str] = field(default_factory=dict)

    def add(self, column: pd.Series, file: str) -> None:
        name = str(column.name)
        values, bad = marks.parse_measurements(cells.strings(column))
        strays = column[bad]
        n_numbers = np.count_nonzero(~np.isnan(values))
        if strays.empty and marks.are_classes(values):
            self.categories.append(name)
        elif strays.empty:
            if n_numbers or marks.numbers_in(values).any():
                self.numbers[name] = values
        elif all(map(_GROUPED.match, strays)):
            raise not_a_number(file, name, strays.iloc[0])
        elif n_numbers < len(strays) and has_few_levels(column):
            self.categories.append(name)
        elif n_numbers >= len(strays) or cells.are_amounts(strays):
            self.spoiled[name] = strays.iloc[0]
        else:
            self.free_text.append(name)

    def notices(self, file: str, lone_levels: list[str]) -> Iterator[Notice]:
        for name, stray in self.spoiled.items():
            yield Notice(
                "text-among-numbers",
                f"Column {name!r} of {file} is no feature, because it holds {stray!r} among its "
                "numbers. To use it, make that a number, or NA.",
            )
        if self.free_text:
            yield Notice(
                "text-columns",
                f"Columns {listing(self.free_text)} of {file} are no features: they hold "
                f"identifiers, free text or more than {MOST_LEVELS} categories.",
                tuple(self.free_text),
            )
        if lone_levels:
            message = f"Only one sample of {file} has {listing(lone_levels)}"
            yield Notice("rare-levels", f"{message}; pool misspellings with --merge.")


def _footnotes(matrix: Floats, table: pd.DataFrame) -> Bools:
    """The rows that have no measurement, and at most one cell."""
    empty = np.ones(len(table), bool)
    for span in spans(matrix):
        empty &= np.isnan(matrix[span]).all(axis=0)
    empty[empty] = table[empty].notna().sum(axis=1) <= 1
    return empty


def _ends_with_total(cohort: Cohort, identifier: str | None) -> bool:
    """Whether the last row has no id and no text, and averages or sums the others."""
    row = cohort.samples.iloc[-1].dropna()
    own = row.drop(PATIENT, errors="ignore")  # which is filled in where ids repeat
    if identifier in row or cells.parse_numbers(cells.strings(own))[1].any():
        return False
    varied = 0
    matches = np.ones(2, bool)  # the mean, and the sum
    for span in spans(cohort.values):
        measured = pd.DataFrame(cohort.values[span].T)
        last = measured.iloc[-1].dropna()
        above = measured.iloc[:-1][last.index]
        slack = _ROUNDING * above.std()
        varied += int((slack > 0).sum())
        matches &= [
            ((last - total).abs() <= slack + 1e-6 * total.abs()).all()
            for total in (above.mean(), above.sum())
        ]
        if not matches.any():
            return False
    return varied >= 2


def _without_units(table: pd.DataFrame) -> pd.DataFrame:
    """Drop a first row that gives units, such as `(mm)` or `mm`, in place of numbers."""
    for _, column in table.head(20).items():
        if len(column) and (cell := column.iloc[0]) and not _BRACKETED.fullmatch(cell):
            values, bad = marks.parse_measurements(cells.strings(column))
            above_numbers = bad[0] and not bad[1:].any() and not np.isnan(values).all()
            if not (above_numbers and _UNIT.match(cell)):
                return table
    return table.iloc[1:]
