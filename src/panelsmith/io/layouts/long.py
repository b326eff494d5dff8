"""Tables in long form: one row for each sample and feature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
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
from panelsmith.io.identifiers import ANNOTATION, distinct, sample_table, summaries_at_end
from panelsmith.io.layouts.choice import NO_PATIENT, controls_in, fitting, qualified
from panelsmith.io.layouts.known import LONG_FORM, FileLayout
from panelsmith.io.layouts.patterns import chosen_values, first_of, whole
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.wells import OF_A_WELL, mean_of_wells, pcr_assay, with_negatives_marked
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.remedies import RemediableError
from panelsmith.io.tables import text_frame

_MELTED = "variable|name"  # as pandas and tidyr call former columns, be they samples or features
_WIDEST = 1000  # columns, with those of the clinical data that is often joined on
_SAMPLES_TO_TELL = 100
_MOST_NUMBERS = 3  # a table with more columns of numbers, none named as values are, is a matrix


class NotLongError(Exception):
    """The header suggested long form, but the rows are not in it."""


@dataclass(frozen=True)
class LongColumns:
    """The columns of a long table. Several together may name the ``sample``.

    Where the header leaves it open, the user is asked to choose among the ``readings``.
    """

    sample: list[str]
    feature: str
    value: str
    layout: FileLayout
    readings: Sequence[str] = ()


def typed_columns(header: Sequence[str], long: Names, layout: FileLayout) -> LongColumns:
    """The columns that ``--long SAMPLE,FEATURE,VALUE`` names."""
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
    """The columns that a layout in long form implies; None if the table cannot be in it."""
    header = grid.header
    if not layout.sample or layout.by_sample or len(header) > _WIDEST:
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
    values = [value] if value else numbers
    readings = [f"{sample},{feature},{each}" for each in values]
    if whole(_MELTED).fullmatch(feature) and not names_samples(sample):
        readings += [f"{feature},{sample},{each}" for each in values]
    return LongColumns([sample], feature, values[0], layout, readings if len(readings) > 1 else ())


def _describes(name: str) -> bool:
    """Whether a column plainly holds neither the samples' names nor the values."""
    key = column_key(name)
    return bool(
        ANNOTATION.fullmatch(key) or CLINICAL_COLUMN.fullmatch(key) or ROW_NUMBER.match(name)
    )


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows that hold a patient's measurement, each with its place in the matrix.

    ``table`` begins with the columns that name the sample, then the ``feature_column``. ``wells``
    are the names of what was left out, and ``n_unnamed`` values lack a sample or a feature.
    """

    table: pd.DataFrame
    values: Floats
    feature_column: str
    sample_names: pd.Index
    sample: Ints
    feature: Ints
    wells: list[str]
    n_unnamed: int

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.feature.max(initial=-1)) + 1, len(self.sample_names)

    @cached_property
    def cell(self) -> Ints:
        return self.feature * len(self.sample_names) + self.sample

    @cached_property
    def repeated(self) -> Bools:
        return np.asarray(pd.Index(self.cell).duplicated())

    @property
    def n_pairs(self) -> int:
        return int(np.count_nonzero(~self.repeated))


def read_long(grid: Grid, columns: LongColumns, assay: Assay | None, hints: Hints) -> Cohort:
    """Pivot. Other columns stay with the samples or the features if each has one value of them."""
    layout = columns.layout
    rows = _read_rows(grid, columns)
    if layout is LONG_FORM and not _bear_out_long_form(rows, columns.value):
        raise NotLongError
    assay = assay or _pcr_assay(rows, f"{grid.name} {columns.value}", hints)
    of_wells = assay is not None and assays.named(assay).pcr
    if assay and of_wells:
        rows = replace(rows, values=with_negatives_marked(rows.values, assay))
    replicated = layout.replicates or (of_wells and _repeats_are_wells(rows))
    if rows.repeated.any() and not replicated:
        rows = _with_namesakes_apart(rows)
    _refuse_doubts(rows, columns, grid.name, replicated=replicated)
    matrix = _pivoted(rows, grid.name)
    unlisted = None
    if of_wells:
        unlisted = np.ones(rows.shape, bool)
        unlisted[rows.feature, rows.sample] = False
    about_samples = constant_within(rows.table.drop(columns=rows.feature_column), rows.sample)
    about_features = constant_within(rows.table.drop(columns=about_samples.columns), rows.feature)
    about_samples = about_samples.join(_by_panel(rows, layout, [*about_samples, *about_features]))
    ids = qualified(
        about_features.pop(rows.feature_column).to_numpy(object), about_features, layout
    )
    samples = sample_table(list(rows.sample_names), about_samples)
    cohort = assemble(
        matrix, samples, ids, grid.name, assay, about_features, columns.value, unlisted
    )
    cohort = replace(cohort, excluded=tuple(Exclusion(name, NO_PATIENT) for name in rows.wells))
    absent = matrix.size - rows.n_pairs
    message = f"{absent:,} pairs of sample and feature have no row in {grid.name}, and are missing."
    return cohort.noting([Notice("absent-rows", message)] if absent else [])


def _read_rows(grid: Grid, columns: LongColumns) -> _Rows:
    layout = columns.layout
    at = grid.header.index
    keys = [*map(at, columns.sample), at(columns.feature)]
    rest = [i for i in range(len(grid.header)) if i not in (*keys, at(columns.value))]
    text, values = gather(grid.blocks(keys + rest, [at(columns.value)]), grid.name)
    table = text_frame(text, [grid.header[i] for i in keys + rest], grid.decimal)
    used = ~controls_in(table, layout) & ~summaries_at_end(text[:, 0])
    used &= ~fitting(text[:, 0], layout.control_wells)
    unnamed = table.iloc[:, : len(keys)].isna().any(axis=1).to_numpy()
    kept = used & ~unnamed
    table = table[kept]
    first, *more, feature = (table.iloc[:, i] for i in range(len(keys)))
    sample, sample_names = pd.factorize(first.str.cat(more, sep="_") if more else first)
    qualifier = first_of(table, [layout.qualifier])
    in_full = feature.str.cat(table[qualifier], "\t", "") if qualifier else feature
    return _Rows(
        table=table,
        values=values[kept, 0],
        feature_column=str(feature.name),
        sample_names=sample_names,
        sample=sample,
        feature=pd.factorize(in_full)[0],
        wells=sorted(set(text[~used, 0]) - set(first) - {None}),
        n_unnamed=int(np.sum(used & unnamed & ~np.isnan(values[:, 0]))),
    )


def _bear_out_long_form(rows: _Rows, value: str) -> bool:
    n_features, n_samples = rows.shape
    full = 2 * rows.n_pairs > n_samples * n_features
    named = first_of([value], LONG_FORM.values) is not None
    return _crossed(rows.n_pairs, n_samples, n_features) and (full or named)


def _pcr_assay(rows: _Rows, described: str, hints: Hints) -> Assay | None:
    """Tell from the first samples whether the values are cycles or copies."""
    first = rows.sample < _SAMPLES_TO_TELL
    values = np.full((rows.shape[0], min(rows.shape[1], _SAMPLES_TO_TELL)), np.nan, np.float32)
    values[rows.feature[first], rows.sample[first]] = rows.values[first]
    ids = rows.table[rows.feature_column].iloc[np.unique(rows.feature, return_index=True)[1]]
    return pcr_assay(values, ids.tolist(), described, hints)


def _repeats_are_wells(rows: _Rows) -> bool:
    """Whether nothing but a well or a replicate's number tells repeated rows apart."""
    return bool(rows.repeated.any()) and all(map(OF_A_WELL.fullmatch, _telling_apart(rows)))


def _with_namesakes_apart(rows: _Rows) -> _Rows:
    """Take a few names that every sample repeats alike for several features, as in a matrix."""
    n_features = rows.shape[0]
    occurrence = pd.Series(rows.cell).groupby(rows.cell).cumcount().to_numpy()
    apart = replace(rows, feature=pd.factorize(rows.feature + n_features * occurrence)[0])
    few = 2 * len(np.unique(rows.feature[rows.repeated])) < n_features
    return apart if few and apart.n_pairs == np.prod(apart.shape) else rows


def _refuse_doubts(rows: _Rows, columns: LongColumns, name: str, *, replicated: bool) -> None:
    """Ask where the columns, or a value's place, are not plain."""
    sample = rows.table.columns[0]
    feature = rows.feature_column
    if columns.readings:
        raise RemediableError(
            f"{name} seems to be in long form, with a row for each {sample!r} and {feature!r}.",
            [*({"long": reading} for reading in columns.readings), {"orientation": "samples"}],
            "Name its columns with --long SAMPLE,FEATURE,VALUE.",
        )
    if rows.n_unnamed:
        raise InputError(
            f"{rows.n_unnamed:,} values of {name} lack a {sample!r} or a {feature!r}; fill in both "
            "on every row."
        )
    if replicated or not rows.repeated.any():
        return
    where = rows.repeated.argmax()
    raise RemediableError(
        f"{name} is in long form, but repeats {rows.table[feature].iloc[where]!r} for "
        f"{rows.sample_names[rows.sample[where]]!r} ({rows.repeated.sum():,} repeats in all), so "
        f"{sample!r} does not tell its samples apart. Technical replicates must be averaged first, "
        "unless they are the wells of --assay ct or copies.",
        [
            {"long": f"{'+'.join([*columns.sample, other])},{feature},{columns.value}"}
            for other in _telling_apart(rows)
        ],
        "For others, add a column that does, and give --long SAMPLE+COLUMN,FEATURE,VALUE.",
    )


def _telling_apart(rows: _Rows) -> Iterator[str]:
    """The columns, such as a visit or a plate, that split samples into ones without repeats."""
    for name, cells in rows.table.items():
        codes = pd.factorize(cells)[0]
        if codes.min() >= 0 and pd.MultiIndex.from_arrays([rows.cell, codes]).is_unique:
            n_split = pd.MultiIndex.from_arrays([rows.sample, codes]).nunique()
            if 2 * len(codes) > n_split * rows.shape[0]:
                yield name


def _pivoted(rows: _Rows, name: str) -> Floats:
    """The matrix. Replicates give the mean of their numbers, or else a mark."""
    limits.require_memory(4 * np.prod(rows.shape, dtype=float), name)
    matrix = np.full(rows.shape, np.nan, np.float32)
    if rows.repeated.any():
        wells_of, cells = pd.factorize(rows.cell)
        matrix.ravel()[cells] = mean_of_wells(rows.values[:, None], wells_of)[:, 0]
    else:
        matrix[rows.feature, rows.sample] = rows.values
    return matrix


def _by_panel(rows: _Rows, layout: FileLayout, placed: list[str]) -> pd.DataFrame:
    """The plates and flags that a sample has on each panel, numbered as repeated columns are."""
    panel = first_of(rows.table, ["Panel"])
    names = [n for n in rows.table if n not in placed and whole(layout.per_panel).fullmatch(n)]
    made = []
    for name in names if panel else ():
        cells = rows.table[[panel, name]].assign(_sample=rows.sample).dropna().drop_duplicates()
        joined = cells.sort_values(name).groupby(["_sample", panel])[name].agg("/".join)
        made += [(name, column) for _, column in joined.unstack().items()]
    columns = dict(zip(distinct(name for name, _ in made), (c for _, c in made), strict=True))
    return pd.DataFrame(columns, range(len(rows.sample_names)), dtype=object)


def _crossed(n_pairs: int, n_samples: int, n_features: int) -> bool:
    """Whether samples have several features, and features several samples.

    A clinical table that names each patient's mutated gene has neither.
    """
    return 2 * n_pairs >= 3 * n_samples > 0 and (n_samples == 1 or 2 * n_pairs >= 3 * n_features)


def constant_within(table: pd.DataFrame, groups: Ints) -> pd.DataFrame:
    """One row a group, with the columns that have at most one value in each."""
    grouped = table.groupby(groups)
    single = table.columns[(grouped.nunique() <= 1).all().to_numpy(bool)]
    return grouped[list(single)].first().astype(object)
