"""Observed against predicted amounts."""

import numpy as np
from matplotlib.axes import Axes

from panelsmith.arrays import Floats
from panelsmith.report.figures import curves
from panelsmith.report.figures.canvas import AMBER, BLUE, GREY, Key, blank, dots, guide
from panelsmith.results.regression import Agreement

_MARGIN = 0.04  # of the range
_FRAME = {"height": 180, "left": 48, "right": 24, "reach": 40}


def observed_against_predicted(found: Agreement, target: str) -> Axes:
    smooth = [curves.SMOOTH] if found.smooth else []
    keys = [*_keys(found), *smooth]
    ax = blank(f"Predicted {target}", f"Observed {target}", keys, **_FRAME)
    both = [*found.observed, *found.predicted]
    margin = _MARGIN * np.ptp(both)
    ends = min(both) - margin, max(both) + margin
    ax.plot(ends, ends, color=GREY, lw=0.7, ls=(0, (4, 3)), zorder=1)
    _samples(ax, found, np.array(found.observed))
    if found.smooth:
        curves.band(ax, found.smooth)
    ax.set(xlim=ends, ylim=ends)
    return ax


def errors(found: Agreement, target: str) -> Axes:
    ax = blank(f"Predicted {target}", "Observed less predicted", _keys(found), **_FRAME)
    guide(ax, y=0)
    _samples(ax, found, np.subtract(found.observed, found.predicted))
    return ax


def _keys(found: Agreement) -> list[Key]:
    inside = Key(f"Within its {100 * found.coverage:g}% interval", BLUE, "o")
    return [inside, Key("Outside", AMBER, "^")]


def _samples(ax: Axes, found: Agreement, heights: Floats) -> None:
    covered = np.array(found.covered)
    for key, which in zip(_keys(found), (covered, ~covered), strict=True):
        dots(ax, np.array(found.predicted)[which], heights[which], key, alpha=0.7)
