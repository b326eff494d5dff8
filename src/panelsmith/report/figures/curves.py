"""Lines in the unit square, and the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.report import words
from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import BLUE, COLOURS, HALF, INK, RED, SMALL, WIDE, Axes, Key
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.common import Curve
from panelsmith.results.utility import CalibrationBin, SmoothCurve

LINES = ("-", "--", "-.", ":")
SMOOTH = Key("Smoothed, 95% band", RED, line="-")
_MOST_NARROW, _MOST_WRITTEN = 4, 16  # classes


def roc(curves: dict[str, Curve], operating: tuple[float, float] | None = None) -> Axes:
    """``operating`` is the sensitivity and the specificity at the threshold."""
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
    ax.fill_between(smooth.predicted, smooth.low, smooth.high, color=RED, alpha=0.15, lw=0)
    ax.plot(smooth.predicted, smooth.observed, **SMOOTH.look)


def _square(x: str, y: str, curves: dict[str, Curve], marks: Sequence[Key] = ()) -> Axes:
    keys = [
        Key(name, COLOURS[k % len(COLOURS)], line=LINES[k % len(LINES)])
        for k, name in enumerate(curves)
    ]
    ax = canvas.blank(x, y, [*keys, *marks], height=180, right=32)
    for key, curve in zip(keys, curves.values(), strict=True):
        ax.plot(curve.x, curve.y, **key.look)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _whole(table: Floats) -> Floats:
    """Rounded so that each row keeps its total: the largest remainders go up."""
    floors = np.floor(table + 1e-9)
    spare = (table - floors).sum(axis=1, keepdims=True).round()
    places = np.argsort(np.argsort(floors - table, axis=1, stable=True), axis=1)
    return np.asarray(floors + (places < spare))


def confusion(names: Sequence[str], counts: Sequence[Sequence[float]]) -> Axes:
    """Rows are observed classes and columns calls; shade is the share of the row."""
    table, n = np.array(counts, float), len(names)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-12)
    whole = _whole(table)
    labels = [canvas.fitted(name, 62, SMALL) for name in names]
    reach = 14 + max(canvas.text_width(label, SMALL) for label in labels)
    width, side = (HALF, 150) if n <= _MOST_NARROW else (WIDE, min(48 * n, 400))
    slanted = max(canvas.text_width(label, SMALL) for label in labels) > side / n - 4 and n > 2
    left, bottom = (width - side + 66) / 2, 36 + 0.75 * (reach - 20) * slanted
    frame: dict[str, Any] = {"left": left, "right": width - left - side, "bottom": bottom}
    ax = canvas.blank("", "Observed", width=width, height=side, top=22, reach=reach, **frame)
    canvas.write(ax, left + side / 2, 14, "Called", canvas.points(ax), ha="center")
    ax.pcolormesh(np.arange(n), np.arange(n), shares, cmap="Blues", clim=(-0.05, 1.1))
    ax.set_ylim(n - 0.5, -0.5)
    ax.set_axis_off()
    point, size = n / side, float(np.clip(side / n / 4.2, 5, 12))
    for (row, column), share in np.ndenumerate(shares if n <= _MOST_WRITTEN else shares[:0]):
        look: dict[str, Any] = {"ha": "center", "color": "white" if share > 0.6 else INK}
        cell = f"{whole[row, column]:,.0f}"
        canvas.write(ax, column, row - 0.45 * size * point, cell, size=size, weight="bold", **look)
        canvas.write(
            ax,
            column,
            row + 0.85 * size * point,
            words.percent(share),
            size=min(size, SMALL),
            **look,
        )
    canvas.beside(ax, labels, -5)
    style = {"ha": "right", "rotation": 45}
    for k, name in enumerate(names):
        label = labels[k] if slanted else canvas.fitted(name, side / n - 4, SMALL)
        look = style if slanted else {"ha": "center"}
        canvas.write(ax, k, -8 / side, label, ax.get_xaxis_transform(), size=SMALL, **look)
    return ax
