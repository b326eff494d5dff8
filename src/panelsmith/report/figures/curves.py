"""Lines in the unit square, and the confusion matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from panelsmith.report import words
from panelsmith.report.figures.canvas import (
    COLOURS,
    GREY,
    INK,
    SMALL,
    Key,
    beside,
    blank,
    fitted,
    guide,
    text_width,
    write,
)
from panelsmith.results.common import Curve

_LINES = ("-", "--", "-.", ":")


def roc(curves: dict[str, Curve]) -> Axes:
    ax = _square("1 \N{MINUS SIGN} specificity", "Sensitivity", curves)
    diagonal(ax)
    return ax


def precision_recall(curves: dict[str, Curve], prevalence: float | None) -> Axes:
    ax = _square("Recall (sensitivity)", "Precision", curves)
    guide(ax, y=prevalence)
    return ax


def diagonal(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.7, ls=(0, (4, 3)), zorder=1)


def _square(x: str, y: str, curves: dict[str, Curve]) -> Axes:
    keys = [
        Key(name, COLOURS[k % len(COLOURS)], line=_LINES[k % len(_LINES)])
        for k, name in enumerate(curves)
    ]
    ax = blank(x, y, keys, height=180, right=32)
    for key, curve in zip(keys, curves.values(), strict=True):
        ax.plot(curve.x, curve.y, **key.look)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def confusion(names: Sequence[str], counts: Sequence[Sequence[float]]) -> Axes:
    """Rows are observed classes and columns calls; shade is the share of the row."""
    table, n = np.array(counts, float), len(names)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-12)
    labels = [fitted(name, 62, SMALL) for name in names]
    reach = 14 + max(text_width(label, SMALL) for label in labels)
    ax = blank("Called", "Observed", left=84, right=18, top=22, reach=reach)
    ax.pcolormesh(np.arange(n), np.arange(n), shares, cmap=colormaps["Blues"], clim=(-0.05, 1.1))
    ax.set_ylim(n - 0.5, -0.5)
    ax.set_axis_off()
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else INK
        cell = f"{table[row, column]:,.1f}".removesuffix(".0")
        write(ax, column, row - 0.07, cell, ha="center", color=colour, size=12, weight="bold")
        write(ax, column, row + 0.15, words.percent(share), ha="center", color=colour)
    beside(ax, labels, -5)
    for k, name in enumerate(names):
        label = fitted(name, 150 / n - 4, SMALL)
        write(ax, k, -0.06, label, ax.get_xaxis_transform(), ha="center", size=SMALL)
    return ax
