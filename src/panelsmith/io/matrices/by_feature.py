"""Matrices whose rows are features."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools
from panelsmith.clinical.cells import Texts
from panelsmith.clinical.columns.names import ROW_NUMBER, names_samples
from panelsmith.cohort import Assay, Cohort, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.identifiers import (
    ANNOTATION,
    AXIS,
    FEATURE,
    FEATURE_COLUMN,
    SAMPLE,
    counts_rows,
    mostly,
    sample_table,
    summaries_at_end,
)
from panelsmith.io.layouts.choice import Choice, controls_in, qualified, region_names, without_wells
from panelsmith.io.layouts.known import FileLayout
from panelsmith.io.layouts.patterns import first_of, whole
from panelsmith.io.matrices.assembly import assemble
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.orientation import numbers_and_words
from panelsmith.io.matrices.signals import MAX_DETECTION_P, find_signals, is_detection_p
from panelsmith.io.parsing.grid import Block, Grid, gather
from panelsmith.io.tables import text_frame

_MOST_REPEATS = 5  # rows a name; arrays have two or three probes for the average gene symbol
_STATISTIC = re.compile(r"qval(ue)?|fdr|padj|adjpval|log2?(fc|foldchange)|intercept")

_OF_A_PEAK = re.compile(r"(row|average)?(mz|rt|retentiontime)(min|max|med|s|sec)?|npeaks|rowid")
_AT_EACH_END = 25  # columns, which speak for a header of any length
_ENOUGH_ROWS = 20  # for whole numbers in one column, and shares in the others, to be no chance


class FeatureRows:
    """Sorts a table's columns into identifier, annotation and samples, and streams its rows."""

    def __init__(self, grid: Grid, textual: Bools, choice: Choice, genes: Sequence[str]) -> None:
        self.grid = grid
        self.n_failed = 0
        layout = choice.layout
        header = grid.header
        keys = [column_key(name) for name in grid.header]
        used = [i for i, name in enumerate(header) if name or grid.preview[:, i].any()]
        used = [i for i in used if i not in choice.values]
        described = whole(layout.describing)
        known = {i for i in used if ANNOTATION.fullmatch(keys[i]) or described.fullmatch(header[i])}
        of_genes = {i for i in used if keys[i] in map(column_key, genes)}
        known |= _peak_columns(header) | of_genes
        identifier, self.by_region = _identifier(grid, used, textual, layout)
        rest = [i for i in used if i > identifier or not ROW_NUMBER.match(header[i])]
        rest = [i for i in rest if i != identifier or self.by_region or i in of_genes]
        if choice.values:
            p_values = [i for i in rest if layout.detection and is_detection_p(header[i])]
            self.numeric = sorted([*choice.values, *p_values])
            rest = [i for i in rest if i in known]  # not the samples' other columns
        else:
            counters = {i for i in rest[:1] if i < identifier and counts_rows(grid.preview[:, i])}
            numeric = [i for i in rest if not (textual[i] or i in known or i in counters)]
            numeric = sorted(set(numeric) - _tallies_beside_shares(grid, numeric))
            self.numeric = list(compress(numeric, ~summaries_at_end([header[i] for i in numeric])))
        self.annotation = sorted(set(rest) - set(self.numeric))
        self.text = [identifier, *self.annotation]
        names = [choice.values.get(i, header[i]) for i in self.numeric]
        _refuse_unless_samples(grid, self.numeric)
        self.passed_over = [
            header[i] for i in rest if textual[i] and i > self.numeric[0] and i not in known
        ]
        self.signals = find_signals(names, grid.name)

    def __iter__(self) -> Iterator[Block]:
        """Blocks with the identifier as first text column, and one value a sample."""
        for block in self.grid.blocks(self.text, self.numeric):
            values, failed = self.signals.measure(block.values)
            self.n_failed += failed
            yield replace(block, values=values)


def _peak_columns(header: list[str]) -> set[int]:
    """The columns that place the peaks of a spectrum, if the table is one."""
    axes = {i for i, name in enumerate(header) if AXIS.fullmatch(name)}
    if not axes:
        return set()
    return axes | {i for i, name in enumerate(header) if _OF_A_PEAK.fullmatch(column_key(name))}


def _tallies_beside_shares(grid: Grid, numeric: list[int]) -> set[int]:
    """Columns at either end that count something, such as CpGs, where the others are betas."""
    ends = numeric[:_AT_EACH_END] + numeric[_AT_EACH_END:][-_AT_EACH_END:]
    rows = grid.preview[~summaries_at_end(grid.preview[:, 0])]
    if len(rows) < _ENOUGH_ROWS:
        return set()
    values = np.nan_to_num(numbers_and_words(rows[:, ends], grid.decimal)[0])
    counts = (values % 1 == 0).all(axis=0) & (values > 1).any(axis=0)
    tallies = np.logical_and.accumulate(counts) | np.logical_and.accumulate(counts[::-1])[::-1]
    rest = values[:, ~tallies]
    shares = ((rest >= 0) & (rest <= 1)).all() and (rest % 1 > 0).any()
    return set(compress(ends, tallies)) if shares and tallies.mean() < 0.5 else set()


def _refuse_unless_samples(grid: Grid, numeric: list[int]) -> None:
    """Refuse a table whose columns of numbers are none, are a test's results, or lack a name."""
    names = [grid.header[i] for i in numeric]
    if not names:
        raise InputError(
            f"{grid.name} has no column of measurements; if it is a sample sheet, give it with "
            "--samples."
        )
    if statistics := [name for name in names if _STATISTIC.fullmatch(column_key(name))]:
        raise InputError(
            f"{grid.name} holds the results of a test ({listing(statistics)}), not one column a "
            "sample; give the matrix that they were computed from or, if it has the samples too, "
            "pick their columns with --values PATTERN."
        )
    if "" in names:
        raise InputError(
            f"Column {numeric[names.index('')] + 1} of {grid.name} holds numbers but has no name; "
            "name the sample, or remove the column."
        )


def _identifier(
    grid: Grid, used: list[int], textual: Bools, layout: FileLayout
) -> tuple[int, bool]:
    """The column that names the features, and whether their coordinates do in its place.

    It is the layout's; else one of known ids, one so named, one of words, or a first of whole
    numbers. A column of categories or of row numbers would name them by their position.
    """
    header = grid.header
    preview = grid.preview
    own = first_of((header[i] for i in used), layout.feature)
    if own and not (textual[used].any() and _numbers_rows(preview[:, header.index(own)])):
        return header.index(own), False
    words = [i for i in used if textual[i]]
    ids = [i for i in words if mostly(FEATURE, preview[:, i].tolist())]
    ids += [i for i in used if FEATURE_COLUMN.fullmatch(column_key(header[i]))]
    if chromosome := first_of(header, layout.region):
        at = header.index(chromosome)
        ids = [i for i in ids if i < at or len(set(preview[:, i])) == len(preview)]
        ids += [i for i in words[:1] if i < at and not ANNOTATION.fullmatch(column_key(header[i]))]
        return (ids[0], False) if ids else (at, True)
    names = [i for i in words if _MOST_REPEATS * len(set(preview[:, i])) > len(preview)]
    candidates = chain(
        ids,
        (i for i in names if i in used[:2]),
        (i for i in used[:1] if _holds_numeric_ids(header[i], preview[:, i])),
        names,
        (i for i in used if AXIS.fullmatch(header[i])),
        words,
    )
    if (identifier := next(candidates, None)) is None or SAMPLE.match(header[identifier]):
        raise InputError(
            f"{grid.name} has no column of feature identifiers; save it again with its row names."
        )
    return identifier, False


def _numbers_rows(column: Texts) -> bool:
    """Whether the cells count up from 0 or 1, but for a stray one such as ``Total``."""
    numbers = pd.to_numeric(pd.Series(column), errors="coerce").dropna()
    return 2 * len(numbers) > len(column) and counts_rows(f"{number:g}" for number in numbers)


def _holds_numeric_ids(name: str, column: Texts) -> bool:
    row_numbers = ROW_NUMBER.match(name) and counts_rows(column)
    measured = 2 * len(set(column)) <= len(column)
    return not (row_numbers or measured) and all((cell or "0").isdigit() for cell in column)


def _refuse_repeats(name: str, column: str, ids: Texts) -> None:
    """Refuse ids that repeat so often that numbering them would name features by position."""
    if mostly(FEATURE, ids[:500].tolist()):
        return
    named = ids[pd.notna(ids)]
    if len(named) >= _MOST_REPEATS * len(pd.unique(named)) > 0:
        raise InputError(
            f"{name} has no column that names each row: {column!r} only repeats "
            f"{listing(pd.unique(named), 3)}. Add the features' names or, if the table is in long "
            "form, give --long SAMPLE,FEATURE,VALUE."
        )


def _refuse_long_form(name: str, ids: Texts, annotation: pd.DataFrame, n_samples: int) -> None:
    """Refuse a row for each feature and sample, where the samples would pass for replicates."""
    for column, levels in annotation.items():
        suspect = names_samples(column) or n_samples == 1
        if suspect and not ANNOTATION.fullmatch(column_key(column)):
            n_ids = len(pd.unique(ids))
            n_levels = levels.nunique()
            if n_levels > 1 and 3 * n_ids <= 2 * len(ids) and n_ids * n_levels <= 2 * len(ids):
                raise InputError(
                    f"{name} is in long form: its features repeat for each value of {column!r}. "
                    "Name its columns with --long SAMPLE,FEATURE,VALUE."
                )


def read_feature_rows(
    grid: Grid, textual: Bools, assay: Assay | None, choice: Choice, hints: Hints
) -> Cohort:
    """Load the whole matrix. Controls and decoys are left out, unless they are expected."""
    expected = hints.expected
    rows = FeatureRows(grid, textual, choice, hints.gene_column)
    text, values = gather(iter(rows), grid.name)
    features = text_frame(text[:, 1:], [grid.header[i] for i in rows.annotation], grid.decimal)
    column = grid.header[rows.text[0]]
    ids = text[:, 0]
    kept = ~summaries_at_end(ids)
    if choice.layout.controls:
        controls = controls_in(features.assign(**{column: ids}), choice.layout)
        kept &= ~controls | pd.Index(ids).isin(expected)
    if not kept.all():
        values = values.compress(kept, axis=0)
        ids = ids[kept]
        features = features.loc[kept]
    if rows.by_region:
        ids = region_names(features, choice.layout, grid, expected)
    _refuse_long_form(grid.name, ids, features, values.shape[1])
    ids = qualified(ids, features, choice.layout)
    _refuse_repeats(grid.name, column, ids)
    samples = sample_table(rows.signals.samples)
    cohort = assemble(values, samples, ids, grid.name, assay, features, choice.description)
    if choice.layout.control_wells:
        cohort = without_wells(cohort, rows.signals.samples, choice.layout)
    notices = []
    if rows.n_failed:
        message = (
            f"{rows.n_failed:,} values in {grid.name} have a detection p-value above "
            f"{MAX_DETECTION_P}, and are treated as missing."
        )
        notices.append(Notice("failed-detection", message))
    if rows.passed_over:
        message = f"Columns {listing(rows.passed_over)} of {grid.name} hold text, not samples."
        notices.append(Notice("text-columns", message))
    return cohort.noting(notices)
