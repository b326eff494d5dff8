"""Ticks as one path and a few labels.

Matplotlib makes five artists for every tick, which was a third of a report's time. Its locators
and formatters still decide where ticks go and what they say.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import INK, ROUND_STEPS, Axes, Axis

_LENGTH = 2.5  # points


def place(axis: Axis, at: ArrayLike, labels: Sequence[str] | None = None) -> None:
    """Set ticks and their labels, as ``Axis.set_ticks`` does but without its artists."""
    from matplotlib.ticker import FixedFormatter, FixedLocator

    axis.set_major_locator(FixedLocator(np.asarray(at, float).tolist()))
    if labels is not None:
        axis.set_major_formatter(FixedFormatter(labels))


def whole_numbers(axis: Axis) -> None:
    axis.set_major_locator(canvas.locator(5, steps=ROUND_STEPS, integer=True))
    axis.set_major_formatter("{x:,.0f}")


def draw(ax: Axes) -> None:
    """Draw both axes' ticks and labels. Call it last, when the limits are settled."""
    frame = canvas.points(ax)
    marks = []
    limits = ax.get_xlim(), ax.get_ylim()
    for k, axis in enumerate([ax.xaxis, ax.yaxis]):
        if not (ax.axison and axis.get_visible()):
            continue
        axis.set_visible(False)
        values = list(axis.get_majorticklocs())
        outward = np.eye(2)[1 - k]
        labels = axis.get_major_formatter().format_ticks(values)
        for value, label in zip(values, labels, strict=True):
            share = (value - limits[k][0]) / (limits[k][1] - limits[k][0])
            if -1e-9 <= share <= 1 + 1e-9:
                start = ax.transAxes.transform(share * (1 - outward))
                marks.append([start, start - _LENGTH * outward])
                x, y = start - [(0, 11.5), (4.5, 2.8)][k]
                canvas.write(ax, x, y, label, frame, ha=("center", "right")[k], va="baseline")
    if marks:
        xs, ys = np.moveaxis(np.array(marks), 2, 0)
        canvas.strokes(ax, xs, ys, color=INK, lw=0.6, transform=frame, clip_on=False)
