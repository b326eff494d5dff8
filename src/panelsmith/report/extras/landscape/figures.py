"""The samples by class: heatmap and principal components."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.report import words
from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import GREY, PAIR, QUIET, ROW, SMALL, WIDE, Axes, Key
from panelsmith.results.markers import Heatmap, PrincipalComponents

_SDS = 2.5  # from the row's mean, at which the colours end
_TRACK = 10.0  # the height of a strip above the heatmap, with its gap
# Paul Tol's muted and light colours, so that batches are not taken for classes.
_BATCH_COLOURS = (
    *("#332288", "#ddcc77", "#44aa99", "#882255", "#88ccee", "#999933"),
    *("#cc6677", "#117733", "#aa4499", "#ffaabb", "#555555", "#bbcc33"),
)
Tracks = Mapping[str, Sequence[str | None]]


def heatmap(
    found: Heatmap, codes: Ints, classes: Sequence[str], beta: bool, tracks: Tracks
) -> Axes:
    """Draw the clustered values: betas on their own scale, anything else within its row."""
    from matplotlib import colormaps
    from matplotlib.colors import to_rgba_array

    values = np.ma.masked_invalid(np.array(found.values, float))
    if not beta:
        spread = values.std(axis=1, keepdims=True).filled(0)
        z = (values - values.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
        values = 0.5 + z / (2 * _SDS)
    n_rows, n_columns = values.shape
    colours = colormaps["viridis" if beta else "PRGn"].with_extremes(bad=GREY)  # unlike the strip
    down, row_x, row_y = _tree(found.feature_linkage, n_rows)
    across, column_x, column_y = _tree(found.sample_linkage, n_columns)
    labels = [canvas.fitted(words.named(found.features[k]), 140, SMALL) for k in down]
    keys = [Key(key.label, key.colour, "s") for key in canvas.class_keys(classes)]
    names = [canvas.fitted(name, 100, SMALL) for name in ["Outcome", *tracks]]
    height = max(10.0 * n_rows, 30)
    right = 10 + 1.1 * max(canvas.text_width(label, SMALL) for label in [*labels, *names])
    above = _TRACK * len(tracks)
    floor = ROW * len(tracks)
    margins: dict[str, Any] = {"left": 40, "right": right, "top": 52 + above, "bottom": 40 + floor}
    ax = canvas.blank(keys=keys, width=WIDE, height=height, **margins)
    ax.set_axis_off()
    wide = n_columns / ax.bbox.width  # the size of a point, in cells
    tall = n_rows / height
    edges = -0.5, n_columns - 0.5

    def image(pixels: Floats, *extent: float) -> None:
        ax.imshow(pixels, extent=extent, aspect="auto", interpolation="none", clip_on=False)  # type: ignore[arg-type]

    image(colours(values[np.ix_(down, across)]), *edges, n_rows - 0.5, -0.5)
    # The strips of outcomes and batches above the values, then the colour bar below.
    strips = [to_rgba_array([key.colour for key in keys])[codes]]
    for k, cells in enumerate(tracks.values()):
        strips.append(to_rgba_array(_track(ax, names[k + 1], cells, floor + 2 - ROW * k)))
    for k, (name, strip) in enumerate(zip(names, strips, strict=True)):
        base = -0.5 - tall * (2 + _TRACK * k)
        image(strip[across][None], *edges, base, base - 8 * tall)
        canvas.write(ax, edges[1] + 4 * wide, base - 4 * tall, name, size=SMALL, color=QUIET)
    scale = n_rows - 0.5 + tall * np.array([17, 11])
    image(colours(np.linspace(0, 1, 64))[None], -0.5, 90 * wide - 0.5, *scale)
    for k, tick in enumerate(["0", "0.5", "1"] if beta else [f"\u2212{_SDS}", "0", f"{_SDS}"]):
        canvas.write(ax, 40 + 45 * k, 16 + floor, tick, canvas.points(ax), ha="center", size=SMALL)
    canvas.write(
        ax,
        136,
        26 + floor,
        "Beta" if beta else "SD from the row's mean",
        canvas.points(ax),
        size=SMALL,
    )
    samples = words.count(n_columns, "sample")
    canvas.write(
        ax,
        WIDE - right,
        30 + floor,
        samples,
        canvas.points(ax),
        size=SMALL,
        ha="right",
        color=QUIET,
    )
    # The two dendrograms, and the names of the rows.
    branch = {"color": QUIET, "lw": 0.45, "clip_on": False}
    canvas.strokes(ax, column_x, -0.5 - tall * (12 + above + 36 * column_y), **branch)
    canvas.strokes(ax, -0.5 - wide * (2 + 34 * row_y), row_x, **branch)
    ax.set(xlim=edges, ylim=(n_rows - 0.5, -0.5))
    in_panel = np.array(found.in_panel)[down]
    weight = "normal" if in_panel.all() else "bold"
    canvas.beside(ax, np.where(in_panel, labels, "").tolist(), 4, weight=weight)
    canvas.beside(ax, np.where(in_panel, "", labels).tolist(), 4)
    return ax


def _track(ax: Axes, name: str, cells: Sequence[str | None], level: float) -> list[str]:
    """Write a batch column's key at the height ``level``, and return each sample's colour."""
    values = sorted({cell for cell in cells if cell is not None})
    colours = dict(zip(values, cycle(_BATCH_COLOURS)))
    frame = canvas.points(ax)
    canvas.write(ax, 40, level, f"{name}:", frame, size=SMALL, color=QUIET)
    at = 52 + canvas.text_width(name, SMALL)
    for k, value in enumerate(values):
        label = canvas.fitted(value, 70, SMALL)
        if at + canvas.text_width(label, SMALL) > WIDE - 70 or k == len(_BATCH_COLOURS):
            canvas.write(ax, at, level, f"and {len(values) - k:,} more", frame, size=SMALL)
            break
        ax.plot([at], [level], "s", color=colours[value], transform=frame, clip_on=False)
        canvas.write(ax, at + 5, level, label, frame, size=SMALL)
        at += 13 + canvas.text_width(label, SMALL)
    return [colours.get(cell or "", "white") for cell in cells]


def _tree(linkage: list[list[float]], n: int) -> tuple[Ints, Floats, Floats]:
    """Lay out a dendrogram: the leaves in order, and each join's four corners along and up."""
    joins = [(int(a), int(b), height) for a, b, height, _ in linkage]
    order = []
    waiting = [n + len(joins) - 1] if joins else list(range(n))[::-1]
    while waiting:
        if (node := waiting.pop()) < n:
            order.append(node)
        else:
            waiting += joins[node - n][1::-1]
    at = np.argsort(order).tolist()
    level = [0.0] * n
    along, up = np.empty((2, len(joins), 4))
    for k, (a, b, height) in enumerate(joins):
        along[k] = (at[a], at[a], at[b], at[b])
        up[k] = (level[a], height, height, level[b])
        at.append((at[a] + at[b]) / 2)
        level.append(height)
    return np.array(order), along, up / (max(level) or 1)


def components(
    pca: PrincipalComponents, codes: Ints, classes: Sequence[str], pairs: Ints | None = None
) -> Axes:
    first, second = (f"PC{k} ({v:.1%} of variance)" for k, v in enumerate(pca.explained[:2], 1))
    return scatter([pca.x, pca.y], codes, classes, first, second, pairs)


def scatter(
    places: Sequence[Sequence[float]],
    codes: Ints,
    classes: Sequence[str],
    across: str,
    up: str,
    pairs: Ints | None = None,
) -> Axes:
    """Draw samples in two dimensions by class, joining the ``pairs`` of one patient."""
    keys = canvas.class_keys(classes)
    x, y = np.array(places)
    if pairs is None or not len(pairs):
        ax = canvas.blank(across, up, keys, height=170)
    else:
        ax = canvas.blank(across, up, [*keys, PAIR], height=170)
        canvas.strokes(ax, x[pairs], y[pairs], color=PAIR.colour, lw=0.4, zorder=1)
    for k in np.argsort(-np.bincount(codes), stable=True):  # rare classes on top
        canvas.dots(ax, x[codes == k], y[codes == k], keys[k], 3 if len(x) > 300 else 4, alpha=0.75)
    return ax
