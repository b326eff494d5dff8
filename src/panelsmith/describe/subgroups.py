"""Performance within each value of a sample column, or within bands of a number."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import canonical
from panelsmith.clinical.columns.roles import read_column
from panelsmith.cohort import find_column
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.common import Subgroup

_MOST = 20  # values with a row of their own
_QUARTILES = (0.25, 0.5, 0.75)


def subgroups(
    problem: Problem,
    held: pd.DataFrame,
    samples: pd.DataFrame,
    names: list[str],
    estimates: Callable[[Problem, pd.DataFrame], Metrics],
    study: str | None = None,
) -> Iterator[Subgroup]:
    """``held["row"]`` indexes ``samples``. Numbers in the ``study`` column are names."""
    for name in (find_column(samples, name, "--subgroup") for name in names):
        column = samples[name]
        amounts = None if name == study else read_column(column).amounts
        parts = _values(canonical(column)) if amounts is None else _bands(amounts)
        for value, members in parts:
            part = held[members[held["row"]]].reset_index(drop=True)
            if len(rows := part["row"].unique()):
                cases = int(np.count_nonzero(problem.task.strata(problem.y[rows])))
                yield Subgroup(name, value, len(rows), cases, estimates(problem, part))


def _bands(values: Floats) -> Iterator[tuple[str, Bools]]:
    """Quarters as nearly as ties allow, each named by its range; then those without a number."""
    missing = np.isnan(values)
    band = np.searchsorted(np.nanquantile(values, _QUARTILES), values)
    for k in np.unique(band[~missing]):
        members = (band == k) & ~missing
        low = values[members].min()
        high = values[members].max()
        yield f"{low:g} to {high:g}" if low < high else f"{low:g}", members
    yield "no number", missing


def _values(cells: pd.Series) -> Iterator[tuple[str, Bools]]:
    """The commonest values, then the others together."""
    counts = cells.value_counts().sort_index()
    common = sorted(counts.nlargest(_MOST).index)
    for value in common:
        yield str(value), (cells == value).to_numpy()
    rarer = cells.notna() & ~cells.isin(common)
    yield f"rarer values ({len(counts) - len(common):,})", rarer.to_numpy()
