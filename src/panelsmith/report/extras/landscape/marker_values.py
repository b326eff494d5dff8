"""Each marker's values by class, on an axis of its own."""

from collections.abc import Sequence

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.report import words
from panelsmith.report.figures import canvas, ticks
from panelsmith.report.figures.canvas import INK, PAIR, ROUND_STEPS, SMALL, WIDE, Axes, Key
from panelsmith.results.markers import Heatmap

_HEIGHT = 92.0  # of one marker's panel
_TITLE = 20.0  # the gap above it
_LEFT = 14.0  # the margin that holds the unit
_GUTTER = 34.0  # for each panel's tick labels
_STRIPS_A_ROW = 20  # across the page
_DENSE = 1_000  # points, above which they are one embedded image
_SKEWED = 20  # with the largest value so many times the median, the rest would lie on the floor


def marker_values(
    found: Heatmap, most: int, codes: Ints, classes: Sequence[str], unit: str, pairs: Ints
) -> Axes:
    """Draw the first ``most`` markers, each in a panel. ``pairs`` of samples are joined."""
    values = np.array(found.values[:most], float)
    keys = canvas.class_keys(classes)
    across = min(max(_STRIPS_A_ROW // len(classes), 1), 4, max(most, 2))
    down = -(-most // across)
    height = down * (_HEIGHT + _TITLE) - _TITLE
    legend = [*keys, Key("Median", INK, line="-")]
    if len(pairs):
        legend.append(PAIR)
    first = canvas.blank(
        keys=legend, width=WIDE, height=height, left=_LEFT + _GUTTER, top=_TITLE, bottom=14
    )
    figure = first.figure
    frame = canvas.points(first)
    upright = canvas.fitted(unit, height + 2 * _TITLE)
    canvas.write(first, 7, 14 + height / 2, upright, frame, ha="center", rotation=90)
    step = (WIDE - _LEFT - 4) / across
    x = codes + 0.55 * canvas.jitter(len(codes))
    for k, (place, own) in enumerate(zip(found.features, values, strict=False)):
        left = _LEFT + _GUTTER + step * (k % across)
        bottom = 14 + (_HEIGHT + _TITLE) * (down - 1 - k // across)
        box = np.array([[left, bottom], [step - _GUTTER, _HEIGHT]]) / figure.bbox.size
        ax = figure.add_axes(tuple(box.ravel())) if k else first
        ax.set_position(tuple(box.ravel()))
        title = canvas.fitted(words.named(place), step - 6, SMALL)
        middle = left + step / 2 - 0.8 * _GUTTER
        canvas.write(ax, middle, bottom + _HEIGHT + 7, title, frame, ha="center", size=SMALL)
        _strips(ax, x, _on_axis(ax, own), codes, keys, pairs, dense=values.size > _DENSE)
        if k + across < most:  # the title of the panel below needs the space
            ticks.place(ax.xaxis, range(len(keys)), [""] * len(keys))
    return first


def _on_axis(ax: Axes, values: Floats) -> Floats:
    """Choose a panel's axis; return the values, or their logarithms if they span powers of ten."""
    known = values[~np.isnan(values)]
    positive = known[known > 0]
    if len(positive) < 2 or known.min() < 0 or known.max() < _SKEWED * np.median(positive):
        ax.yaxis.set_major_locator(canvas.locator(4, steps=ROUND_STEPS))
        return values
    floor = 0.0 if known.min() > 0 else positive.min()  # gives zero a place
    powers = np.arange(np.ceil(np.log10(positive.min())), np.log10(known.max()))
    marks = list(10 ** powers[:: len(powers) // 4 + 1])
    if floor:
        marks.insert(0, 0.0)
    ticks.place(ax.yaxis, np.log10(np.add(marks, floor)), [f"{mark:g}" for mark in marks])
    return np.asarray(np.log10(values + floor))


def _strips(
    ax: Axes, x: Floats, y: Floats, codes: Ints, keys: Sequence[Key], pairs: Ints, *, dense: bool
) -> None:
    """Draw a strip of points for each class, with its median."""
    if len(pairs):
        canvas.strokes(ax, x[pairs], y[pairs], color=PAIR.colour, lw=0.4, zorder=1)
    for k, key in enumerate(keys):
        own = (codes == k) & ~np.isnan(y)
        canvas.dots(ax, x[own], y[own], key, 2.6, alpha=0.65, rasterized=dense)
        if own.any():
            ax.plot([k - 0.38, k + 0.38], [np.median(y[own])] * 2, color=INK, zorder=3)
    ax.set_xlim(-0.55, len(keys) - 0.45)
    width = ax.get_position().width * WIDE / len(keys) - 2
    names = [canvas.fitted(key.label, width) for key in keys]
    whole = all(name == key.label for name, key in zip(names, keys, strict=True))
    ticks.place(ax.xaxis, range(len(keys)), names if whole else [""] * len(keys))
