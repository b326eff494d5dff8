"""Clinical tables: every column describes the samples, and most give features too."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, spans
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


def read_clinical_table(whole: BulkTable, name: str, id: str | None, *, declared: bool) -> Cohort:
    """Categories alone are features only if the assay was ``declared`` to be a table."""
    table = one_row_a_case(_without_units(whole.text))
    if whole.numbers and len(table) != len(whole.text):
        raise AsTextError(whole.names)
    identifier = identifier_of(table, id)
    kept, totals = sample_rows(table, identifier)
    table = table.loc[kept] if totals else table
    features: dict[str, Floats] = {}
    categories: list[str] = []
    free_text, notices = [], []
    for column in whole.names:
        if column in whole.numbers:
            features[column] = whole.numbers[column][kept] if totals else whole.numbers[column]
            continue
        if column == identifier or identifies_rows(column, table[column], id):
            continue
        content = table[column]
        values, bad = marks.parse_measurements(cells.strings(content))
        strays = content[bad]
        n_numbers = np.count_nonzero(~np.isnan(values))
        if not len(strays) and not marks.are_classes(values):
            if n_numbers or marks.numbers_in(values).any():
                features[column] = values
        elif not len(strays):
            categories.append(column)
        elif all(map(_GROUPED.match, strays)):
            raise not_a_number(name, column, strays.iloc[0])
        elif n_numbers >= len(strays) or (
            cells.are_amounts(strays) and not has_few_levels(content)
        ):
            message = (
                f"Column {column!r} of {name} is no feature, because it holds {strays.iloc[0]!r} "
                "among its numbers. To use it, make that a number, or NA."
            )
            notices.append(Notice("text-among-numbers", message))
        elif has_few_levels(content):
            categories.append(column)
        else:
            free_text.append(column)
    if free_text:
        message = (
            f"Columns {listing(free_text, 12)} of {name} are no features: they hold identifiers, "
            f"free text or more than {MOST_LEVELS} categories."
        )
        notices.append(Notice("text-columns", message))
    origin = list(features)
    # Without any number, this is far more likely a sample sheet.
    for column in categories if features or declared else ():
        features |= indicators(table[column])
        origin += [column] * (len(features) - len(origin))
    if lone := [
        f for f, c in zip(features, origin, strict=True) if f != c and np.nansum(features[f]) == 1
    ]:
        message = f"Only one sample of {name} has {listing(lone)}; pool misspellings with --merge."
        notices.append(Notice("rare-levels", message))
    matrix, about = np.array(list(features.values()), np.float32), {COLUMN: origin}
    samples = indexed(table, identifier)
    cohort = assemble(
        matrix, samples, list(features), name, "table", pd.DataFrame(about, dtype=object)
    )
    footnote = np.ones(len(table), bool)
    for span in spans(matrix):
        footnote &= np.isnan(matrix[span]).all(axis=0)
    footnote[footnote] = table[footnote].notna().sum(axis=1) <= 1
    cohort = replace(cohort, excluded=totals).noting(notices)
    cohort = cohort.without(footnote, "a row without measurements")
    if len(cohort.samples) > _FEW and _ends_with_total(cohort, identifier):
        return cohort.without(cohort.samples.index == cohort.samples.index[-1], TOTALS)
    return cohort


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
