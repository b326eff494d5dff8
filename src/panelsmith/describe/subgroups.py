"""Performance within each value of a sample column."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from panelsmith.clinical import canonical
from panelsmith.cohort import find_column
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.common import Subgroup

_MOST = 20


def subgroups(
    problem: Problem,
    held: pd.DataFrame,
    samples: pd.DataFrame,
    names: list[str],
    estimates: Callable[[Problem, pd.DataFrame], Metrics],
) -> Iterator[Subgroup]:
    """For the commonest values of each column. ``held["row"]`` indexes ``samples``."""
    for name in (find_column(samples, name, "--subgroup") for name in names):
        cells = canonical(samples[name])
        for value in sorted(cells.value_counts().sort_index().nlargest(_MOST).index):
            part = held[(cells == value).to_numpy()[held["row"]]].reset_index(drop=True)
            if len(rows := part["row"].unique()):
                cases = int(np.count_nonzero(problem.task.strata(problem.y[rows])))
                yield Subgroup(name, str(value), len(rows), cases, estimates(problem, part))
