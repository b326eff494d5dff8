"""Reading one file of measurements, whatever its format and orientation."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, spans
from panelsmith.assays import marks
from panelsmith.assays.columns import COLUMN
from panelsmith.assays.detection import look_like_cycles
from panelsmith.assays.inference import settled
from panelsmith.cohort import Assay, Cohort, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.h5ad import SIGNATURE, read_h5ad
from panelsmith.io.layouts.choice import choose, layout_of, sample_of
from panelsmith.io.layouts.known import LONG_FORM, PLAIN
from panelsmith.io.layouts.long import (
    LongColumns,
    NotLongError,
    implied_columns,
    read_long,
    typed_columns,
)
from panelsmith.io.layouts.mutations import read_mutations
from panelsmith.io.layouts.turned import LABEL, describes_samples_in_rows, sheet_from, turned
from panelsmith.io.matrices.assembly import with_assay
from panelsmith.io.matrices.bulk import AsTextError
from panelsmith.io.matrices.by_feature import read_feature_rows
from panelsmith.io.matrices.by_sample import read_sample_rows
from panelsmith.io.matrices.hints import NO_HINTS, Hints
from panelsmith.io.matrices.orientation import (
    declared_rows,
    has_any,
    numbers_and_words,
    rows_are_features,
    text_columns,
)
from panelsmith.io.matrices.wells import pcr_assay
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.files import opened, source_of
from panelsmith.io.parsing.formats import Table, open_grid
from panelsmith.io.parsing.grid import Grid
from panelsmith.io.parsing.layout import NoHeaderError
from panelsmith.io.parsing.series import empty_series, series_processing, series_samples
from panelsmith.io.samples.join import join_sheets
from panelsmith.io.samples.matching import loose_key
from panelsmith.io.samples.sheets import Sheet

PLATFORM = "platform_id"
MAY_BE_CUT = "may-be-cut"
_WIDEST_PLATE = 20_000  # samples, of which the preview still holds five targets
_COLUMNS_TO_TELL = 30
_MOST_IDS = 0.8  # a row of measurements is all but never so many different ids of the sheet


@marks.collecting()
def read_matrix(table: Table, hints: Hints = NO_HINTS, *, assay: Assay | None = None) -> Cohort:
    """Read one file or DataFrame of measurements."""
    path = Path("sample" if isinstance(table, pd.DataFrame) else table)

    def parse(hints: Hints, *, guess_long: bool = True) -> Cohort:
        try:
            with open_grid(table, sheet=hints.sheet, columns=hints.columns) as grid:
                cohort = _read(grid, path, assay, hints, guess_long=guess_long)
                return cohort.noting(_if_cut(grid))
        except NotLongError:
            return parse(hints, guess_long=False)
        except AsTextError as error:
            return parse(replace(hints, as_text=error.columns), guess_long=guess_long)
        except NoHeaderError as error:
            if hints.columns or not _is_known_header(error.first_row, hints):
                raise
            return parse(replace(hints, columns=list(error.first_row)))

    if isinstance(table, pd.DataFrame):
        return parse(hints)
    with opened(Path(table)) as contents, ThreadPoolExecutor(1) as pool:
        if contents.start.startswith(SIGNATURE):
            return read_h5ad(contents, Path(table), assay)
        source = pool.submit(source_of, Path(table))
        cohort = parse(hints)
        return replace(cohort, sources=(*cohort.sources, source.result()))


def _if_cut(grid: Grid) -> list[Notice]:
    message = (
        f"{grid.name} ends without a line break, as a cut download does. Check that it has all its "
        "rows, and that its last value is whole."
    )
    return [Notice(MAY_BE_CUT, message)] if isinstance(grid, TextGrid) and grid.may_be_cut() else []


def _read(grid: Grid, path: Path, assay: Assay | None, hints: Hints, *, guess_long: bool) -> Cohort:
    """Read an open table by the reader that its layout and orientation call for."""
    if isinstance(grid, TextGrid) and grid.series is not None:
        return _read_series(grid, path, assay, hints)
    rows = declared_rows(hints.orientation)
    layout = layout_of(grid)
    if rows == "samples" and not (layout.turned or layout.by_sample):
        layout = PLAIN
    if layout.effect and not hints.long:
        return read_mutations(grid, layout, hints.own_columns())
    if not len(grid.preview):
        raise InputError(f"{grid.name} has a header but no rows; export it again.")
    if _is_of_a_pcr(grid, assay or hints.pcr):
        marks.expect_pcr()
    sheets: list[Sheet] = []
    if layout.turned:
        grid, sheets = turned(grid, layout)
    elif isinstance(grid, TextGrid) and grid.notes:
        sheets = [sheet_from(grid, grid.notes, layout)]
    elif layout is PLAIN and describes_samples_in_rows(grid, hints):
        return _read_turned(turned(grid, layout)[0], assay, hints)
    textual = text_columns(grid)

    long: LongColumns | None
    if hints.long:
        long = typed_columns(grid.header, hints.long, layout)
    else:
        guessed = guess_long and layout is PLAIN and not rows
        long = implied_columns(grid, textual, LONG_FORM if guessed else layout, hints.values)
    if long:
        return read_long(grid, long, assay or choose([long.value], layout, None, "").assay, hints)

    if layout is PLAIN and not sheets:
        by_feature = _rows_are_features(grid, textual, assay, hints, rows)
    else:
        by_feature = not layout.by_sample
    layout = replace(layout, one_sample=True) if hints.one_sample else layout
    choice = choose(grid.header, layout, hints.values, sample_of(path, layout))
    if hints.values is None:  # a layout's pattern may also fit a column of remarks
        choice = replace(choice, values={i: n for i, n in choice.values.items() if not textual[i]})
    if not by_feature:
        return read_sample_rows(grid, textual, assay or choice.assay, choice, hints)
    assay = assay or choice.assay
    if assay is None and layout is PLAIN and len(grid.header) <= _WIDEST_PLATE:
        values = numbers_and_words(grid.preview[:, 1:][:, ~textual[1:]], grid.decimal)[0]
        assay = pcr_assay(values, grid.preview[:, 0].tolist(), grid.name, hints)
    cohort = read_feature_rows(grid, textual, assay, choice, hints)
    return _with_own_sheets(cohort, sheets)


def _is_of_a_pcr(grid: Grid, assay: Assay | None) -> bool:
    """Whether the table is known to be of a PCR, or all its decimals could be cycles."""
    if assay is not None:
        return assays.named(assay).pcr
    numbers = numbers_and_words(grid.preview[:, :_COLUMNS_TO_TELL], grid.decimal)[0]
    return look_like_cycles(numbers[numbers > np.floor(numbers)])


def _rows_are_features(
    grid: Grid, textual: Bools, assay: Assay | None, hints: Hints, declared: str | None
) -> bool:
    if declared:
        return declared == "features"
    if hints.values:
        return not has_any(grid.header, hints.own_columns())
    tables = [each.table for each in hints.sheets]
    return rows_are_features(grid, textual, assay, tables, hints.expected, hints.own_columns())


def _read_turned(grid: Grid, assay: Assay | None, hints: Hints) -> Cohort:
    """Read a table whose label was a row. That is no feature, whether or not an option names it."""
    choice = choose(grid.header, PLAIN, hints.values, "")
    cohort = read_sample_rows(grid, text_columns(grid), assay, choice, hints)
    labels = [name for name in cohort.samples if LABEL.fullmatch(column_key(name))]
    if hints.expected or len(labels) != 1 or COLUMN not in cohort.features:
        return cohort
    return cohort.subset(features=cohort.features[COLUMN] != labels[0])


def _read_series(grid: TextGrid, path: Path, assay: Assay | None, hints: Hints) -> Cohort:
    """Read a GEO series matrix or DataSet, with the samples' metadata as their sheet."""
    if not len(grid.preview):
        grid.skip()  # a cut file is the truer cause
        raise empty_series(grid)
    declared_rows(hints.orientation)
    sheet = Sheet(grid.name, series_samples(grid))
    layout = layout_of(grid)
    choice = choose(grid.header, layout, hints.values, sample_of(path, layout))
    assay = assay or choice.assay
    cohort = read_feature_rows(grid, text_columns(grid), assay, choice, hints)
    if not (assay or assays.of(cohort).evident):
        cohort = with_assay(settled(cohort), None, grid.name, series_processing(grid))
    return _on_shared_probes(_with_own_sheets(cohort, [sheet]))


def _with_own_sheets(cohort: Cohort, sheets: list[Sheet]) -> Cohort:
    """Join what the file itself says of its samples, which is no join for `inspect` to name."""
    return replace(join_sheets(cohort, sheets), joins=())


def _is_known_header(row: Sequence[str], hints: Hints) -> bool:
    """Whether a row of numbers is a header after all: it has the label, or a sheet's ids."""
    if not all(row) or len(set(row)) < max(len(row), 3):
        return False
    names = set(map(loose_key, row[1:]))
    columns = (cells.dropna() for sheet in hints.sheets for _, cells in sheet.table.items())
    in_sheet = (len(names.intersection(map(loose_key, c))) for c in columns if c.is_unique)
    return has_any(row, hints.own_columns()) or max(in_sheet, default=0) >= _MOST_IDS * len(names)


def _on_shared_probes(cohort: Cohort) -> Cohort:
    """Where samples come from several arrays, keep the probes that each array measured."""
    platforms = cohort.samples.get(PLATFORM)
    if platforms is None or platforms.nunique() < 2:
        return cohort
    names = sorted(platforms.dropna().unique())
    arrays = (platforms.to_numpy()[:, None] == np.array(names, object)).astype(np.float32)
    measured = (~np.isnan(cohort.values[span]) @ arrays for span in spans(cohort.values))
    shared = np.concatenate([counts.all(axis=1) for counts in measured])
    if not shared.any():
        raise InputError(f"The platforms {listing(names)} share no feature; give one of them.")
    message = (
        f"The samples come from the platforms {listing(names)}; their {shared.sum():,} shared "
        f"features are kept. Treat the platform as a batch: --batch {PLATFORM}."
    )
    values = cohort.values.compress(shared, axis=0)
    cohort = replace(cohort, values=values, features=cohort.features[shared])
    return cohort.noting([Notice("mixed-platforms", message)])
