"""Reading one file of measurements, whatever its format and orientation."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith.assays import marks
from panelsmith.cohort import Assay, Cohort, Names
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.disk import spans
from panelsmith.io.h5ad import SIGNATURE, read_h5ad
from panelsmith.io.matrices.by_feature import read_feature_rows
from panelsmith.io.matrices.by_sample import read_sample_rows
from panelsmith.io.matrices.orientation import rows_are_features, text_columns
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.files import opened, source_of
from panelsmith.io.parsing.formats import Table, open_grid
from panelsmith.io.parsing.grid import Grid
from panelsmith.io.parsing.series import empty_series, series_samples
from panelsmith.io.samples.join import Sheet, join_sheets

PLATFORM = "platform_id"
MAY_BE_CUT = "may-be-cut"


@marks.collecting()
def read_matrix(
    table: Table,
    *,
    assay: Assay | None = None,
    orientation: str | None = None,
    id: str | None = None,
    sheet: str | None = None,
    columns: Names | None = None,
    sheets: Sequence[Sheet] = (),
    expected: Sequence[str] = (),
) -> Cohort:
    """One file or DataFrame as a Cohort. ``sheets`` only help to tell rows from columns."""

    def parse() -> Cohort:
        with open_grid(table, sheet=sheet, columns=columns) as grid:
            if isinstance(grid, TextGrid) and grid.series is not None:
                return _series(grid, assay)
            if not len(grid.preview):
                raise InputError(f"{grid.name} has a header but no rows; export it again.")
            textual = text_columns(grid)
            known = [each.table for each in sheets]
            if rows_are_features(grid, textual, orientation, assay, known, expected):
                cohort = read_feature_rows(grid, textual, assay)
            else:
                cohort = read_sample_rows(grid, textual, assay, id)
            return cohort.noting(_if_cut(grid))

    if isinstance(table, pd.DataFrame):
        return parse()
    with opened(Path(table)) as contents, ThreadPoolExecutor(1) as pool:
        if contents.start.startswith(SIGNATURE):
            return read_h5ad(contents, Path(table), assay)
        source = pool.submit(source_of, Path(table))
        cohort = parse()
        return replace(cohort, sources=(*cohort.sources, source.result()))


def _if_cut(grid: Grid) -> list[Notice]:
    message = (
        f"{grid.name} ends without a line break, as a cut download does. Check that it has all its "
        "rows, and that its last value is whole."
    )
    return [Notice(MAY_BE_CUT, message)] if isinstance(grid, TextGrid) and grid.may_be_cut() else []


def _series(grid: TextGrid, assay: Assay | None) -> Cohort:
    if not len(grid.preview):
        grid.skip()  # a cut file is the truer cause
        raise empty_series(grid)
    cohort = read_feature_rows(grid, text_columns(grid), assay)
    return _on_shared_probes(join_sheets(cohort, [Sheet(grid.name, series_samples(grid))]))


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
