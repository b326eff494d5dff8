"""Lines in the unit square, and the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.report import words
from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import BLUE, COLOURS, HALF, INK, RED, SMALL, WIDE, Axes, Key
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.curves import Curve
from panelsmith.results.utility import CalibrationBin, SmoothCurve

LINES = ("-", "--", "-.", ":")
SMOOTH = Key("Smoothed, 95% band", RED, line="-")
MOST_NARROW = 4  # classes whose confusion matrix fits one column
_MOST_WRITTEN = 16  # classes whose cells are large enough for their counts


def roc(curves: dict[str, Curve], operating: tuple[float, float] | None = None) -> Axes:
    """Draw ROC curves; ``operating`` is the sensitivity and the specificity at the threshold."""
    marks = []
    if operating:
        sensitivity, specificity = operating
        marks = [Key(f"{sensitivity:.1%} at {specificity:.1%} specificity", RED, "o")]
    ax = _square("1 \N{MINUS SIGN} specificity", "Sensitivity", curves, marks)
    canvas.diagonal(ax)
    for mark in marks:
        ax.plot([1 - specificity], [sensitivity], ms=5, clip_on=False, zorder=5, **mark.look)
    return ax


def precision_recall(curves: dict[str, Curve], prevalence: float) -> Axes:
    ax = _square("Recall (sensitivity)", "Precision", curves)
    canvas.guide(ax, y=prevalence)
    return ax


def calibration(
    x: str,
    y: str,
    key: Key,
    predicted: Sequence[float],
    observed: Sequence[Estimate],
    smooth: SmoothCurve | None = None,
) -> Axes:
    """Draw observed against predicted risks, with their intervals and a smooth curve."""
    ax = canvas.blank(x, y, [key, SMOOTH] if smooth else [key], height=180, right=32)
    canvas.diagonal(ax)
    if smooth:
        band(ax, smooth)
    canvas.whiskers(ax, predicted, observed, key)
    return ax


def class_calibration(bins: Sequence[CalibrationBin], smooth: SmoothCurve | None) -> Axes:
    """Draw the share of a class that was observed at each predicted probability."""
    key = Key("Observed, 95% interval", BLUE, "o")
    labels = "Predicted probability", "Share that was positive"
    predicted = [one.predicted for one in bins]
    ax = calibration(*labels, key, predicted, [one.observed for one in bins], smooth)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def smooth_calibrations(by_class: dict[str, SmoothCurve]) -> Axes:
    lines = {name: Curve(one.predicted, one.observed) for name, one in by_class.items()}
    ax = _square("Predicted probability", "Share in that class", lines)
    canvas.diagonal(ax)
    return ax


def band(ax: Axes, smooth: SmoothCurve) -> None:
    """Draw a smooth curve within its 95% band."""
    ax.fill_between(smooth.predicted, smooth.low, smooth.high, color=RED, alpha=0.15, lw=0)
    ax.plot(smooth.predicted, smooth.observed, **SMOOTH.look)


def _square(x: str, y: str, curves: dict[str, Curve], marks: Sequence[Key] = ()) -> Axes:
    """Draw named curves in the unit square; ``marks`` are further entries of the key."""
    keys = [
        Key(name, COLOURS[k % len(COLOURS)], line=LINES[k % len(LINES)])
        for k, name in enumerate(curves)
    ]
    ax = canvas.blank(x, y, [*keys, *marks], height=180, right=32)
    for key, curve in zip(keys, curves.values(), strict=True):
        ax.plot(curve.x, curve.y, **key.look)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _write_cells(ax: Axes, counts: Floats, shares: Floats, cell: float) -> None:
    """Write each cell's count over its share of the row; a cell is ``cell`` points wide."""
    size = float(np.clip(cell / 4.2, 5, 12))
    line = size / cell
    for (row, column), share in np.ndenumerate(shares):
        look: dict[str, Any] = {"ha": "center", "color": "white" if share > 0.6 else INK}
        count = f"{counts[row, column]:,.0f}"
        canvas.write(ax, column, row - 0.45 * line, count, size=size, weight="bold", **look)
        look["size"] = min(size, SMALL)
        canvas.write(ax, column, row + 0.85 * line, words.percent(float(share)), **look)


def _rounded(table: Floats) -> Floats:
    """Round counts so that each row keeps its total: the largest remainders go up."""
    floors = np.floor(table + 1e-9)
    spare = (table - floors).sum(axis=1, keepdims=True).round()
    places = np.argsort(np.argsort(floors - table, axis=1, stable=True), axis=1)
    return np.asarray(floors + (places < spare))


def confusion(names: Sequence[str], counts: Sequence[Sequence[float]]) -> Axes:
    """Draw observed classes (rows) against calls (columns), shaded by the share of the row."""
    table = np.array(counts, float)
    n = len(names)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-12)
    labels = [canvas.fitted(name, 62, SMALL) for name in names]
    widest = max(canvas.text_width(label, SMALL) for label in labels)
    reach = 14 + widest
    width, side = (HALF, 150) if n <= MOST_NARROW else (WIDE, min(48 * n, 400))
    slanted = widest > side / n - 4 and n > 2
    left = (width - side + 66) / 2
    bottom = 36 + (0.75 * (reach - 20) if slanted else 0)
    frame: dict[str, Any] = {"left": left, "right": width - left - side, "bottom": bottom}
    ax = canvas.blank("", "Observed", width=width, height=side, top=22, reach=reach, **frame)
    canvas.write(ax, left + side / 2, 14, "Called", canvas.points(ax), ha="center")
    ax.pcolormesh(np.arange(n), np.arange(n), shares, cmap="Blues", clim=(-0.05, 1.1))
    ax.set_ylim(n - 0.5, -0.5)
    ax.set_axis_off()
    if n <= _MOST_WRITTEN:
        _write_cells(ax, _rounded(table), shares, side / n)
    canvas.beside(ax, labels, -5)
    style = {"ha": "right", "rotation": 45}
    for k, name in enumerate(names):
        label = labels[k] if slanted else canvas.fitted(name, side / n - 4, SMALL)
        look = style if slanted else {"ha": "center"}
        canvas.write(ax, k, -8 / side, label, ax.get_xaxis_transform(), size=SMALL, **look)
    return ax
