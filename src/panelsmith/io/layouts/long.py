"""Tables in long form: one row for each sample and feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Ints
from panelsmith.clinical.columns.names import ROW_NUMBER, names_samples
from panelsmith.clinical.columns.roles import CLINICAL_COLUMN
from panelsmith.cohort import (
    Assay,
    Cohort,
    Exclusion,
    Names,
    as_list,
    by_key,
    column_key,
    find_column,
)
from panelsmith.errors import InputError, Notice
from panelsmith.io import limits
from panelsmith.io.identifiers import ANNOTATION, sample_table, summaries_at_end
from panelsmith.io.layouts.choice import NO_PATIENT, controls_in, fitting, qualified
from panelsmith.io.layouts.known import LONG_FORM, FileLayout
from panelsmith.io.layouts.patterns import chosen_values, first_of, whole
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.tables import text_frame

_MELTED = "variable|name"  # as pandas and tidyr call former columns, be they samples or features
_WIDEST = 1000  # columns, with those of the clinical data that is often joined on
_MOST_NUMBERS = 3  # a table with more columns of numbers, none named as values are, is a matrix


class NotLongError(Exception):
    """The header suggested long form, but the rows are not in it."""


@dataclass(frozen=True)
class LongColumns:
    """Several columns together may name the ``sample``. If not ``sure``, the user is asked."""

    sample: list[str]
    feature: str
    value: str
    layout: FileLayout
    sure: bool = True


def typed_columns(header: Sequence[str], long: Names, layout: FileLayout) -> LongColumns:
    """Those of ``--long SAMPLE,FEATURE,VALUE``."""
    names = as_list(long)
    single = bool(names) and column_key(names[0]) in by_key(header)
    if len(names) == 3:
        parts = names[:1] if single else names[0].split("+")
        found = [find_column(header, name, "--long") for name in (*parts, *names[1:])]
        if len(set(found)) == len(found):
            return LongColumns(found[:-2], found[-2], found[-1], layout)
    raise InputError(
        f"--long {','.join(names)} must name three different columns: SAMPLE,FEATURE,VALUE."
    )


def implied_columns(
    grid: Grid, textual: Bools, layout: FileLayout, pattern: str | None
) -> LongColumns | None:
    """Those of a layout in long form; None if the table cannot be in it."""
    header = grid.header
    if not layout.sample or len(header) > _WIDEST:
        return None
    words = list(compress(header, textual))
    feature = first_of(header, layout.feature[:1]) or first_of(words, (*layout.feature, _MELTED))
    n_distinct = {name: len(set(grid.preview[:, i])) for i, name in enumerate(header)}
    others = [name for name in header if name != feature and not _describes(name)]
    unnamed = max((n for n in others if n in words), key=n_distinct.__getitem__, default=None)
    sample = first_of(header, layout.sample) or unnamed
    numbers = [name for name in others if name not in (*words, sample)]
    if not (sample and feature and numbers):
        return None
    if layout is LONG_FORM and n_distinct[sample] == len(grid.preview) and n_distinct[feature] > 1:
        return None  # however its rows are sorted, long form would repeat a sample
    value = first_of(numbers, layout.values)
    if value and pattern:
        value = header[min(chosen_values(header, pattern, one_sample=True))]
    if not value and len(numbers) > _MOST_NUMBERS:
        return None
    either_way = whole(_MELTED).fullmatch(feature) and not names_samples(sample)
    sure = not either_way and (value is not None or len(numbers) == 1)
    return LongColumns([sample], feature, value or numbers[0], layout, sure)


def _describes(name: str) -> bool:
    """Whether a column plainly holds neither the samples' names nor the values."""
    key = column_key(name)
    return bool(
        ANNOTATION.fullmatch(key) or CLINICAL_COLUMN.fullmatch(key) or ROW_NUMBER.match(name)
    )


def read_long(grid: Grid, columns: LongColumns, assay: Assay | None) -> Cohort:
    """Pivot. Other columns stay with the samples or the features if each has one value of them."""
    at = grid.header.index
    keys = [*map(at, columns.sample), at(columns.feature)]
    rest = [i for i in range(len(grid.header)) if i not in (*keys, at(columns.value))]
    text, values = gather(grid.blocks(keys + rest, [at(columns.value)]), grid.name)
    table = text_frame(text, [grid.header[i] for i in keys + rest], grid.decimal)
    used = ~controls_in(table, columns.layout) & ~summaries_at_end(text[:, 0])
    used &= ~fitting(text[:, 0], columns.layout.control_wells)
    unnamed = table.iloc[:, : len(keys)].isna().any(axis=1).to_numpy()
    n_lost = np.count_nonzero(used & unnamed & ~np.isnan(values[:, 0]))
    kept = used & ~unnamed
    table = table[kept]
    first, *more, feature = (table.iloc[:, i] for i in range(len(keys)))
    column, samples = pd.factorize(first.str.cat(more, sep="_") if more else first)
    qualifier = first_of(table, [columns.layout.qualifier])
    row, _ = pd.factorize(feature.str.cat(table[qualifier], "\t", "") if qualifier else feature)
    n_features = int(row.max(initial=-1)) + 1
    repeated = pd.Index(row * len(samples) + column).duplicated()
    n_pairs = int((~repeated).sum())
    if columns.layout is LONG_FORM:
        crossed = _crossed(n_pairs, len(samples), n_features)
        full = 2 * n_pairs > len(samples) * n_features
        if not crossed or not (full or first_of([columns.value], LONG_FORM.values)):
            raise NotLongError
    if not columns.sure:
        raise InputError(
            f"{grid.name} seems to be in long form, with a row for each {first.name!r} and "
            f"{feature.name!r}. Name its columns with --long SAMPLE,FEATURE,VALUE or, if each row "
            "is a sample, give --orientation samples."
        )
    if n_lost:
        raise InputError(
            f"{n_lost:,} values of {grid.name} lack a {first.name!r} or a {feature.name!r}; fill "
            "in both on every row."
        )
    if repeated.any():
        where = repeated.argmax()
        raise InputError(
            f"{grid.name} is in long form, but repeats {feature.iloc[where]!r} for "
            f"{samples[column[where]]!r} ({repeated.sum():,} repeats in all), so {first.name!r} "
            "does not tell its samples apart. Name the column that does with --long "
            "SAMPLE,FEATURE,VALUE, where SAMPLE may be A+B, or average the replicates first."
        )
    limits.require_memory(4 * n_features * len(samples), grid.name)
    matrix = np.full((n_features, len(samples)), np.nan, np.float32)
    matrix[row, column] = values[kept, 0]
    about_samples = _constant(table.drop(columns=feature.name), column)
    about_features = _constant(table.drop(columns=about_samples.columns), row)
    ids = about_features.pop(feature.name).to_numpy(object)
    ids = qualified(ids, about_features, columns.layout)
    cohort = assemble(
        matrix,
        sample_table(list(samples), about_samples),
        ids,
        grid.name,
        assay,
        about_features,
        columns.value,
    )
    gone = sorted(set(text[~used, 0]) - set(first) - {None})
    cohort = replace(cohort, excluded=tuple(Exclusion(name, NO_PATIENT) for name in gone))
    absent = matrix.size - n_pairs
    message = f"{absent:,} pairs of sample and feature have no row in {grid.name}, and are missing."
    return cohort.noting([Notice("absent-rows", message)] if absent else [])


def _crossed(n_pairs: int, n_samples: int, n_features: int) -> bool:
    """Whether samples have several features, and features several samples.

    A clinical table that names each patient's mutated gene has neither.
    """
    return 2 * n_pairs >= 3 * n_samples > 0 and (n_samples == 1 or 2 * n_pairs >= 3 * n_features)


def _constant(table: pd.DataFrame, groups: Ints) -> pd.DataFrame:
    """One row a group, with the columns that have at most one value in each."""
    grouped = table.groupby(groups)
    single = table.columns[(grouped.nunique() <= 1).all().to_numpy(bool)]
    return grouped[list(single)].first().astype(object)
