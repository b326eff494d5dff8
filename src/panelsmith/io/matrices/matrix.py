"""Reading one file of measurements, whatever its format and orientation."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.assays import marks
from panelsmith.assays.inference import settled
from panelsmith.cohort import Assay, Cohort, Names, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.disk import spans
from panelsmith.io.h5ad import SIGNATURE, read_h5ad
from panelsmith.io.layouts.choice import choose, layout_of, sample_of
from panelsmith.io.layouts.known import LONG_FORM, PLAIN
from panelsmith.io.layouts.long import NotLongError, implied_columns, read_long, typed_columns
from panelsmith.io.layouts.turned import sheet_from, turned
from panelsmith.io.matrices.assays import with_assay
from panelsmith.io.matrices.bulk import AsTextError
from panelsmith.io.matrices.by_feature import read_feature_rows
from panelsmith.io.matrices.by_sample import read_sample_rows
from panelsmith.io.matrices.orientation import (
    declared_rows,
    has_any,
    rows_are_features,
    text_columns,
)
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
_MOST_IDS = 0.8  # a row of measurements is all but never so many different ids of the sheet


@dataclass(frozen=True)
class Hints:
    """What the options and the sheets say of a table; the first six are the options of that name.

    Attributes
    ----------
    sheets
        They only help to tell rows from columns.
    expected
        Features that the table should have, such as a model's.
    described
        The sample columns that options name, such as the label.
    one_sample
        The table is a file of a folder.
    as_text
        Columns in which an earlier reading met something else than numbers.
    """

    orientation: str | None = None
    id: str | None = None
    sheet: str | None = None
    columns: Names | None = None
    values: str | None = None
    long: Names | None = None
    sheets: Sequence[Sheet] = ()
    expected: Sequence[str] = ()
    described: Sequence[str] = ()
    one_sample: bool = False
    as_text: frozenset[str] = frozenset()

    def own_columns(self) -> list[str]:
        """The keys of the ``described`` columns that no sheet has."""
        elsewhere = {column_key(name) for sheet in self.sheets for name in sheet.table}
        return [key for key in map(column_key, self.described) if key not in elsewhere]


NO_HINTS = Hints()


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
    series = grid if isinstance(grid, TextGrid) and grid.series is not None else None
    if not len(grid.preview):
        if series is None:
            raise InputError(f"{grid.name} has a header but no rows; export it again.")
        series.skip()  # a cut file is the truer cause
        raise empty_series(series)
    rows = declared_rows(hints.orientation)
    layout = layout_of(grid)
    described = hints.own_columns()
    sheets = [] if series is None else [Sheet(grid.name, series_samples(series))]
    if layout.turned:
        grid, sheets = turned(grid, layout)
    elif layout is PLAIN and not (series or hints.sheets) and _label_is_a_row(grid, described):
        grid, _ = turned(grid, layout)
        rows = "samples"
    elif isinstance(grid, TextGrid) and grid.notes:
        sheets = [sheet_from(grid, grid.notes, layout)]
    elif rows == "samples" and not series:
        layout = PLAIN
    textual = text_columns(grid)
    shape = LONG_FORM if guess_long and layout is PLAIN and not (series or rows) else layout
    long = typed_columns(grid.header, hints.long, layout) if hints.long else None
    long = long or implied_columns(grid, textual, shape, hints.values)
    if long:
        return read_long(grid, long, assay or choose([long.value], layout, None, "").assay)
    if series or layout is not PLAIN:
        by_feature = True
    elif rows or hints.values:
        by_feature = rows == "features" if rows else not has_any(grid.header, described)
    else:
        tables = [each.table for each in hints.sheets]
        by_feature = rows_are_features(grid, textual, assay, tables, hints.expected, described)
    layout = replace(layout, one_sample=True) if hints.one_sample else layout
    choice = choose(grid.header, layout, hints.values, sample_of(path, layout))
    if not by_feature:
        return read_sample_rows(
            grid, textual, assay, hints.id, choice.values, described, hints.expected, hints.as_text
        )
    cohort = read_feature_rows(grid, textual, assay or choice.assay, choice, hints.expected)
    if series and not (assay or choice.assay or assays.of(cohort).evident):
        cohort = with_assay(settled(cohort), None, grid.name, series_processing(series))
    if sheets:  # the file's own, which are no join to speak of
        cohort = replace(join_sheets(cohort, sheets), joins=())
    return _on_shared_probes(cohort) if series else cohort


def _is_known_header(row: Sequence[str], hints: Hints) -> bool:
    """Whether a row of numbers is a header after all: it has the label, or a sheet's ids."""
    if not all(row) or len(set(row)) < max(len(row), 3):
        return False
    names = set(map(loose_key, row[1:]))
    columns = (cells.dropna() for sheet in hints.sheets for _, cells in sheet.table.items())
    in_sheet = (len(names.intersection(map(loose_key, c))) for c in columns if c.is_unique)
    return has_any(row, hints.own_columns()) or max(in_sheet, default=0) >= _MOST_IDS * len(names)


def _label_is_a_row(grid: Grid, described: Sequence[str]) -> bool:
    """Whether this is a clinical table with a column for each sample."""
    return has_any(filter(None, grid.preview[:, 0]), described) and not has_any(
        grid.header, described
    )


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
