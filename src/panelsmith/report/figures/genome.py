"""Every feature's test at once."""

import numpy as np

from panelsmith.report import words
from panelsmith.report.figures import canvas, ticks
from panelsmith.report.figures.canvas import (
    BLUE,
    GREY,
    INK,
    PALE,
    QUIET,
    RED,
    SMALL,
    WIDE,
    Axes,
    Key,
)
from panelsmith.report.figures.estimates import histogram
from panelsmith.results.markers import Points, ScanSummary

_Y_LABEL = "\N{MINUS SIGN}log₁₀ p"
_MOST_LABELS = 8
# Where a label is tried, in points from its feature, the nearest first.
_OFFSETS = [
    (side * run, rise) for run in (7, 30) for rise in (6, -6, 15, -15, -24) for side in (1, -1)
]


def volcano(scan: ScanSummary, marked: str, labels: dict[str, str]) -> Axes:
    """Draw each feature's effect against its p; ``marked`` names the ringed features."""
    x = np.array(scan.volcano.x)
    y = np.array(scan.volcano.minus_log10_p)
    cut = _fdr_height(scan)
    passing = y >= (np.inf if cut is None else cut - 1e-3)  # heights are rounded
    series = {
        Key("Neither", PALE, "o"): ~passing,
        Key("Lower", BLUE, "o"): passing & (x < 0),
        Key("Higher", RED, "o"): passing & (x >= 0),
    }
    keys = [key for key, which in series.items() if which.any()]
    ax = canvas.blank(
        words.capital(scan.effect),
        _Y_LABEL,
        keys + _key_of_marked(scan.volcano, marked),
        height=170,
    )
    for key in keys:
        canvas.dots(ax, x[series[key]], y[series[key]], key, 2, rasterized=len(x) > 500)
    reach = 1.12 * np.abs(x).max() or 1
    ax.set_xlim(-reach, reach)
    _mark_features(ax, scan, scan.volcano, labels)
    return ax


def manhattan(scan: ScanSummary, found: Points, marked: str, labels: dict[str, str]) -> Axes:
    """Draw each feature's p along the genome."""
    ax = canvas.blank("Chromosome", _Y_LABEL, _key_of_marked(found, marked), width=WIDE, height=130)
    x, y = np.array(found.x), np.array(found.minus_log10_p)
    edges = np.array([0, *scan.chromosomes.values()])
    odd = np.searchsorted(edges[1:], x) % 2 == 1
    for which, colour in [(~odd, BLUE), (odd, GREY)]:
        canvas.dots(ax, x[which], y[which], Key("", colour, "o"), 2.2, rasterized=len(x) > 500)
    span = edges[-1] or 1
    ax.set_xlim(-0.01 * span, 1.01 * span)
    ticks.place(ax.xaxis, [])
    taken = -np.inf
    for name, middle in zip(scan.chromosomes, (edges[:-1] + edges[1:]) / 2, strict=True):
        label = canvas.fitted(name, 30, SMALL)
        at = middle / span * ax.bbox.width
        half = canvas.text_width(label, SMALL) / 2
        if at - half > taken + 3:
            canvas.write(
                ax, middle, -0.055, label, ax.get_xaxis_transform(), ha="center", size=SMALL
            )
            taken = at + half
    _mark_features(ax, scan, found, labels)
    return ax


def p_histogram(counts: list[int]) -> Axes:
    reach = 14 + canvas.text_width(f"{max(counts):,}")
    ax = canvas.blank("p", "Features", height=170, left=reach + 8, top=22, reach=reach)
    histogram(ax, counts, np.linspace(0, 1, len(counts) + 1).tolist())
    canvas.guide(ax, y=sum(counts) / len(counts))
    return ax


def _fdr_height(scan: ScanSummary) -> float | None:
    """Return the height above which features pass the FDR, if any do."""
    return None if scan.p_cutoff is None else float(-np.log10(max(scan.p_cutoff, 1e-300)))


def _key_of_marked(found: Points, name: str) -> list[Key]:
    return [Key(name, INK, "o", hollow=True)] if found.names else []


def _mark_features(ax: Axes, scan: ScanSummary, found: Points, labels: dict[str, str]) -> None:
    """Draw the FDR's line, rings on the named features, and as many labels as fit apart."""
    ax.set_ylim(0, 1.12 * max(*found.minus_log10_p, _fdr_height(scan) or 0, 1))
    canvas.guide(ax, y=_fdr_height(scan))
    if not found.names:
        return
    marks = np.array([(found.x[k], found.minus_log10_p[k]) for k in found.names.values()])
    ax.plot(*marks.T, "o", color=INK, mfc="white", ms=3.6, mew=0.8)
    places = ax.transData.transform(marks)
    boxes = [(x - 2, x + 2, y - 2, y + 2) for x, y in places]
    leaders = []
    for feature, (x, y) in list(zip(found.names, places, strict=True))[:_MOST_LABELS]:
        label = canvas.fitted(labels.get(feature, feature), 90, SMALL)
        for dx, dy in _OFFSETS:
            x0, x1 = sorted([x + dx, x + dx + np.sign(dx) * canvas.text_width(label, SMALL)])
            y0, y1 = y + dy - 4, y + dy + 4
            clear = not any(x0 < b and a < x1 and y0 < d and c < y1 for a, b, c, d in boxes)
            if clear and ax.bbox.contains(x0, y0) and ax.bbox.contains(x1, y1):
                boxes.append((x0, x1, y0, y1))
                leaders.append([(x, y), (x + dx - np.sign(dx), y + dy)])
                align = "left" if dx > 0 else "right"
                canvas.write(
                    ax,
                    x + dx,
                    y + dy,
                    label,
                    canvas.points(ax),
                    size=SMALL,
                    ha=align,
                    plate=x1 - x0,
                )
                break
    if leaders:
        xs, ys = np.moveaxis(np.array(leaders), 2, 0)
        canvas.strokes(ax, xs, ys, color=QUIET, lw=0.4, transform=canvas.points(ax), zorder=1.9)
