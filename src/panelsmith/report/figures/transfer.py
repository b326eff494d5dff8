"""Markers in the training cohort and in a new one."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from panelsmith.report import words
from panelsmith.report.figures import bars
from panelsmith.report.figures.canvas import BLUE, QUIET, RED, Key, guide
from panelsmith.report.figures.estimates import intervals
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.external import Transfer


def effects(panel: Sequence[Transfer]) -> Axes:
    series: dict[Key, Sequence[Estimate | None]] = {
        Key("Training", QUIET, "s", hollow=True): [
            Estimate(*[m.training_effect] * 3) for m in panel
        ],
        Key("Here, 95% interval", BLUE, "o"): [m.effect for m in panel],
    }
    ax = intervals([words.named(m) for m in panel], series, "Correlation with the outcome")
    ax.set_xlim(-1.03, 1.03)
    guide(ax, x=0)
    return ax


def shifts(panel: Sequence[Transfer]) -> Axes:
    shift = np.array([m.shift or 0.0 for m in panel])
    series: dict[Key, Sequence[float]] = {
        Key("Higher here", RED, "s"): shift.clip(min=0).tolist(),
        Key("Lower here", BLUE, "s"): shift.clip(max=0).tolist(),
    }
    ax = bars.stacked([words.named(m) for m in panel], series, "Shift, in training SDs")
    reach = 1.1 * max(1.0, np.abs(shift).max())
    ax.set_xlim(-reach, reach)
    for edge in (-1, 1):
        guide(ax, x=edge)
    return ax
