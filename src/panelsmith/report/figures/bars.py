"""Horizontal bars."""

from collections.abc import Sequence

import numpy as np

from panelsmith.report import words
from panelsmith.report.figures import canvas, ticks
from panelsmith.report.figures.canvas import BLUE, GREY, INK, RED, ROUND_STEPS, Axes, Key
from panelsmith.results.markers import Located

MOST_BARS = 20  # that stay legible in a journal's column


def stacked(labels: Sequence[str], series: dict[Key, Sequence[float]], x: str) -> Axes:
    """Draw each row's values end to end from zero."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    series = {key: values for key, values in series.items() if any(values)}
    ax = canvas.rows(labels, x, list(series))
    start = np.zeros(len(labels))
    y = np.arange(len(labels))[:, None] + [-0.33, -0.33, 0.33, 0.33]
    for key, values in series.items():
        end = start + values
        corners = np.dstack([np.c_[start, end, end, start], y])
        ax.add_artist(PathPatch(Path.make_compound_path_from_polys(corners), fc=key.colour, lw=0))
        start = end
    low, high = min(start.min(), 0), max(start.max(), 0)
    ax.set_xlim(1.05 * low, 1.05 * high if high > low else 1)
    ax.axvline(0, color=INK, lw=0.6, clip_on=False)
    return ax


def coefficients(labels: Sequence[str], values: Sequence[float], towards: str) -> Axes:
    """Draw each marker's weight, coloured by its sign."""
    series: dict[Key, Sequence[float]] = {
        Key(f"Raises {towards}", RED, "s"): [max(value, 0) for value in values],
        Key(f"Lowers {towards}", BLUE, "s"): [min(value, 0) for value in values],
    }
    ax = stacked(labels, series, "Weight per SD")
    ax.locator_params("x", nbins=3, steps=ROUND_STEPS)
    return ax


def frequencies(
    shares: dict[str, float], panel: Sequence[Located], x: str, cut: float | None = None
) -> Axes:
    """Draw the features most often chosen. A panel that fits is shown whole, however rare."""
    labels = {marker.feature: words.named(marker) for marker in panel}
    ranked = sorted(shares, key=lambda name: (-shares[name], name not in labels))
    first = labels if len(labels) <= MOST_BARS else {}
    kept = sorted(ranked, key=lambda name: name not in first)[:MOST_BARS]
    top = [name for name in ranked if name in kept]
    series: dict[Key, Sequence[float]] = {
        Key("In the panel", BLUE, "s"): [shares[name] if name in labels else 0 for name in top],
        Key("Not in it", GREY, "s"): [0 if name in labels else shares[name] for name in top],
    }
    ax = stacked([labels.get(name, name) for name in top], series, x)
    ax.set_xlim(0, 1.02)
    ticks.place(ax.xaxis, [0, 0.5, 1], ["0%", "50%", "100%"])
    canvas.guide(ax, x=cut)
    return ax


def marker_use(classes: Sequence[str], specific: Sequence[int], shared: Sequence[int]) -> Axes:
    """Draw how many specific and shared markers each class uses."""
    series: dict[Key, Sequence[float]] = {
        Key("Specific", BLUE, "s"): specific,
        Key("Shared", GREY, "s"): shared,
    }
    ax = stacked(classes, series, "Markers")
    ticks.whole_numbers(ax.xaxis)
    return ax


def regions(counts: dict[str, dict[str, int]]) -> Axes:
    """Draw how many features lie in each part of a gene, by direction."""
    names = sorted(counts, key=lambda name: (-sum(counts[name].values()), name))
    directions = sorted({direction for each in counts.values() for direction in each})
    series: dict[Key, Sequence[float]] = {}
    for way in directions:
        colour = RED if way in ("hypermethylated", "higher") else BLUE
        series[Key(way.capitalize(), colour, "s")] = [counts[name].get(way, 0) for name in names]
    ax = stacked(names, series, "Markers")
    ticks.whole_numbers(ax.xaxis)
    return ax


def shifts(labels: Sequence[str], sds: Sequence[float]) -> Axes:
    """Draw how far each marker's mean lies from that of training."""
    shift = np.array(sds)
    series: dict[Key, Sequence[float]] = {
        Key("Higher here", RED, "s"): shift.clip(min=0).tolist(),
        Key("Lower here", BLUE, "s"): shift.clip(max=0).tolist(),
    }
    ax = stacked(labels, series, "Shift, in training SDs")
    reach = 1.1 * max(1.0, np.abs(shift).max())
    ax.set_xlim(-reach, reach)
    for edge in (-1, 1):
        canvas.guide(ax, x=edge)
    return ax
