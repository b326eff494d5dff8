"""The samples by class: heatmap, each marker's values, principal components."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from panelsmith.arrays import Floats, Ints
from panelsmith.report import words
from panelsmith.report.figures import ticks
from panelsmith.report.figures.canvas import (
    GREY,
    INK,
    QUIET,
    SMALL,
    WIDE,
    Key,
    beside,
    blank,
    class_keys,
    dots,
    fitted,
    points,
    rows,
    strokes,
    text_width,
    write,
)
from panelsmith.results.markers import Components, Heatmap

_GOLDEN = 0.6180339887  # spreads points evenly, and needs no random numbers
_SDS = 2.5
_MOST_GRADES = 12  # a scale of so few values would hide its points behind each other


def heatmap(found: Heatmap, codes: Ints, classes: Sequence[str], beta: bool) -> Axes:
    """Beta values keep their own scale; anything else is coloured within its row."""
    values = _values(found)
    if not beta:
        spread = values.std(axis=1, keepdims=True).filled(0)
        z = (values - values.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
        values = 0.5 + z / (2 * _SDS)
    n_rows, n_columns = values.shape
    colours = colormaps["viridis" if beta else "PRGn"].with_extremes(bad=GREY)  # unlike the strip
    down, row_x, row_y = _tree(found.feature_linkage, n_rows)
    across, column_x, column_y = _tree(found.sample_linkage, n_columns)
    labels = [fitted(words.named(found.features[k]), 140, SMALL) for k in down]
    keys = [Key(key.label, key.colour, "s") for key in class_keys(classes)]
    height, right = max(10.0 * n_rows, 30), 10 + 1.1 * max(text_width(s, SMALL) for s in labels)
    ax = blank(keys=keys, width=WIDE, height=height, left=40, right=right, top=52, bottom=40)
    ax.set_axis_off()
    wide, tall = n_columns / ax.bbox.width, n_rows / height  # a point, in cells
    edges = -0.5, n_columns - 0.5

    def image(pixels: Floats, *extent: float) -> None:
        ax.imshow(pixels, extent=extent, aspect="auto", interpolation="none", clip_on=False)  # type: ignore[arg-type]

    image(colours(values[np.ix_(down, across)]), *edges, n_rows - 0.5, -0.5)
    strip = to_rgba_array([key.colour for key in keys])[codes[across]]
    image(strip[None], *edges, -0.5 - 2 * tall, -0.5 - 10 * tall)
    scale = n_rows - 0.5 + tall * np.array([17, 11])
    image(colours(np.linspace(0, 1, 64))[None], -0.5, 90 * wide - 0.5, *scale)
    for k, tick in enumerate(["0", "0.5", "1"] if beta else [f"\u2212{_SDS}", "0", f"{_SDS}"]):
        write(ax, 40 + 45 * k, 16, tick, points(ax), ha="center", size=SMALL)
    write(ax, 136, 26, "Beta" if beta else "SD from the row's mean", points(ax), size=SMALL)
    samples = words.count(n_columns, "sample")
    write(ax, WIDE - right, 30, samples, points(ax), size=SMALL, ha="right", color=QUIET)
    branch = {"color": QUIET, "lw": 0.45, "clip_on": False}
    strokes(ax, column_x, -0.5 - tall * (12 + 36 * column_y), **branch)
    strokes(ax, -0.5 - wide * (2 + 34 * row_y), row_x, **branch)
    ax.set(xlim=edges, ylim=(n_rows - 0.5, -0.5))
    for chosen, weight in [(True, "normal" if all(found.in_panel) else "bold"), (False, "normal")]:
        shown = [
            label * (found.in_panel[k] == chosen) for k, label in zip(down, labels, strict=True)
        ]
        beside(ax, shown, 4, weight=weight)
    return ax


def _tree(linkage: list[list[float]], n: int) -> tuple[Ints, Floats, Floats]:
    """The leaves in order, and each join's four corners: along the leaves, and 0 to 1 in height."""
    joins = [(int(a), int(b), height) for a, b, height, _ in linkage]
    order, waiting = [], [n + len(joins) - 1] if joins else list(range(n))[::-1]
    while waiting:
        if (node := waiting.pop()) < n:
            order.append(node)
        else:
            waiting += joins[node - n][1::-1]
    at, level = np.argsort(order).tolist(), [0.0] * n
    along, up = np.empty((2, len(joins), 4))
    for k, (a, b, height) in enumerate(joins):
        along[k], up[k] = (at[a], at[a], at[b], at[b]), (level[a], height, height, level[b])
        at.append((at[a] + at[b]) / 2)
        level.append(height)
    return np.array(order), along, up / (max(level) or 1)


def _values(found: Heatmap) -> np.ma.MaskedArray:
    return np.ma.masked_invalid(np.array(found.values, float))


def marker_values(
    found: Heatmap, most: int, codes: Ints, classes: Sequence[str], beta: bool
) -> Axes:
    """A strip of points for each marker and class, with the median."""
    values, keys = _values(found)[:most], class_keys(classes)
    labels, notes = [words.named(place) for place in found.features[:most]], []
    if not beta:
        low, high = (end.filled(0) for end in (values.min(axis=1), values.max(axis=1)))
        values = (values - low[:, None]) / np.where(high > low, high - low, 1)[:, None]
        notes = [f"{a:.3g} to {b:.3g}" for a, b in zip(low, high, strict=True)]
    x, step = "Beta" if beta else "Value, within each marker's range", 6 + 11 * len(classes)
    legend = [*keys, Key("Median", INK, "|")]
    ax = rows(labels, x, legend, notes=notes, width=WIDE, step=step)
    lane = 0.8 / len(classes)
    graded = np.array([[len(np.unique(row.compressed())) <= _MOST_GRADES] for row in values])
    nudged = values + 0.03 * graded * (np.arange(len(codes)) * 2**0.5 % 1 - 0.5)
    for k, key in enumerate(keys):
        own = values[:, codes == k]
        middle = np.arange(len(values)) - 0.4 + lane * (k + 0.5)
        y = middle[:, None] + 0.75 * lane * (np.arange(own.shape[1]) * _GOLDEN % 1 - 0.5)
        dense = values.size > 1_000
        across = nudged[:, codes == k].filled(np.nan)
        dots(ax, across.ravel(), y.ravel(), key, 2.4, alpha=0.6, rasterized=dense)
        median = np.ma.median(own, axis=1).filled(np.nan)
        ends = np.c_[middle - lane / 2, middle + lane / 2]
        strokes(ax, np.c_[median, median], ends, color=INK, zorder=3)
    between = np.arange(1, len(values))[:, None] - [0.5, 0.5]
    strokes(ax, 0 * between + [-0.02, 1.02], between, color="#e3e7eb", lw=0.5, zorder=0)
    ax.set_xlim(-0.02, 1.02)
    if not beta:
        ticks.place(ax.xaxis, [0, 1], ["lowest", "highest"])
    return ax


def components(pca: Components, codes: Ints, classes: Sequence[str]) -> Axes:
    first, second = (f"PC{k} ({v:.1%} of variance)" for k, v in enumerate(pca.explained[:2], 1))
    return scatter([pca.x, pca.y], codes, classes, first, second)


def scatter(
    places: Sequence[Sequence[float]], codes: Ints, classes: Sequence[str], across: str, up: str
) -> Axes:
    keys = class_keys(classes)
    ax = blank(across, up, keys, height=170)
    x, y = np.array(places)
    for k in np.argsort(-np.bincount(codes), stable=True):  # rare classes on top
        dots(ax, x[codes == k], y[codes == k], keys[k], 3 if len(x) > 300 else 4, alpha=0.75)
    return ax
