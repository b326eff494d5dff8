"""What the pictures of samples show beside the outcome: their batches, and their pairs."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.clinical.columns.batches import batchings, is_technical
from panelsmith.prepare.stages import Prepared

_MOST_TRACKS = 3
_MOST_BATCHES = 12  # as many as colours can tell apart
_MOST_SPECIMENS = 4  # a larger group is a family or a hospital, and no patient


def batch_tracks(prepared: Prepared, rows: Ints) -> dict[str, list[str | None]]:
    """Each technical column's value for these rows. Those that the analysis heeded come first."""
    samples = prepared.samples.iloc[rows]
    heeded = [*prepared.batches.columns, *filter(None, [prepared.batch, prepared.study])]
    recognised = [name for name in samples if is_technical(samples[name])]
    tracks = {}
    for name in dict.fromkeys([*heeded, *recognised]):
        cells = _batches(samples[name])
        if 1 < cells.nunique() <= (len(rows) if name in heeded else _MOST_BATCHES):
            tracks[name] = [None if pd.isna(cell) else str(cell) for cell in cells]
    return dict(list(tracks.items())[:_MOST_TRACKS])


def _batches(column: pd.Series) -> pd.Series:
    """Dates by the shortest period that leaves few batches; anything else as it is written."""
    for period, cells in batchings(column):
        if period is None:
            return column.where(cells.notna())
        if cells.nunique() <= _MOST_BATCHES:
            break
    return cells


def paired_samples(prepared: Prepared, rows: Ints) -> list[tuple[int, int]]:
    """Places among ``rows`` of one patient's samples that differ in outcome."""
    groups = prepared.problem.groups[rows]
    strata = prepared.strata[rows]
    order = np.lexsort((strata, groups))
    small = np.bincount(prepared.problem.groups)[groups] <= _MOST_SPECIMENS
    first, second = order[:-1], order[1:]
    paired = (groups[first] == groups[second]) & (strata[first] != strata[second]) & small[first]
    return list(zip(first[paired].tolist(), second[paired].tolist(), strict=True))
