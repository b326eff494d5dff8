"""Estimates with their intervals, fold by fold, and against chance."""

from collections.abc import Mapping, Sequence

import numpy as np

from panelsmith.report import words
from panelsmith.report.figures import canvas, ticks
from panelsmith.report.figures.canvas import BLUE, HALF, INK, PALE, QUIET, RED, SMALL, Axes, Key
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.common import FoldScore, Permutation, SizePoint


def intervals(
    labels: Sequence[str],
    series: Mapping[Key, Sequence[Estimate | None]],
    x: str,
    notes: Sequence[str] = (),
    width: float = HALF,
) -> Axes:
    """Draw a row for each label, holding a point and a whisker of each series."""
    keys = list(series) if len(series) > 1 else []
    ax = canvas.rows(labels, x, keys, notes=notes, width=width, step=8 + 6 * len(series))
    for k, (key, estimates) in enumerate(series.items()):
        shift = (k - (len(series) - 1) / 2) * 0.75 / len(series)
        known = [(row + shift, e.value, e.low, e.high) for row, e in enumerate(estimates) if e]
        if known:
            y, value, low, high = np.array(known).T
            canvas.strokes(ax, np.c_[low, high], np.c_[y, y], color=key.colour, lw=1)
            ax.plot(value, y, **key.look)
    for row in range(len(labels)):
        if not any(estimates[row] for estimates in series.values()):
            frame = ax.get_yaxis_transform()
            canvas.write(ax, 0.02, row, "not estimable", frame, size=SMALL, color=QUIET)
    return ax


def concordances(
    labels: Sequence[str],
    series: Mapping[Key, Sequence[Estimate | None]],
    notes: Sequence[str],
    width: float,
) -> Axes:
    """Draw C-indexes with their intervals, against chance."""
    ax = intervals(labels, series, "C-index, 95% interval", notes, width)
    lows = (estimate.low for each in series.values() for estimate in each if estimate)
    ax.set_xlim(min([0.35, *lows]) - 0.03, 1.01)
    canvas.guide(ax, x=0.5)
    return ax


def fold_scores(folds: Sequence[FoldScore], overall: Estimate, measure: str, chance: float) -> Axes:
    """Draw each fold's score around the pooled one. Repeats of a fold stand side by side."""
    each = Key("One fold", BLUE, "o")
    pooled = Key("Pooled, 95% interval", INK, line="-")
    names = {fold.fold: fold.name for fold in folds}
    ax = canvas.blank("Study left out" if any(names.values()) else "Fold", measure, [each, pooled])
    scored = [f for f in folds if f.score is not None]
    repeats = max(f.repeat for f in folds)
    x = [f.fold + 0.5 * (f.repeat - (repeats + 1) / 2) / repeats for f in scored]
    ax.axhspan(overall.low, overall.high, color=PALE, alpha=0.45, lw=0)
    ax.axhline(overall.value, color=INK, lw=1)
    canvas.dots(ax, x, [f.score or 0.0 for f in scored], each, 4.5)
    against_chance(ax, [overall.low, *(f.score or 0.0 for f in scored)], chance)
    ax.set_xlim(min(names) - 0.5, max(names) + 0.5)
    if len(names) <= 12:
        labels = [canvas.fitted(name or str(k), 196 / len(names)) for k, name in names.items()]
        ticks.place(ax.xaxis, list(names), labels)
    return ax


def size_curve(curve: Sequence[SizePoint], measure: str, chance: float) -> Axes:
    """Draw the held-out score under each limit on the panel's size."""
    key = Key("Held-out, 95% interval", BLUE, "o", "-")
    ax = canvas.blank("Most markers allowed", measure, [key])
    x = np.log([point.size for point in curve])
    canvas.whiskers(ax, x, [point.score for point in curve], key)
    crowded = np.diff(x, append=np.inf) < 0.06 * np.ptp(x)
    ticks.place(
        ax.xaxis, x, ["" if c else f"{p.size:,}" for p, c in zip(curve, crowded, strict=True)]
    )
    against_chance(ax, [point.score.low for point in curve], chance)
    return ax


def against_chance(ax: Axes, lows: Sequence[float], chance: float) -> None:
    """Mark chance, and span the axis from below it to a perfect score."""
    canvas.guide(ax, y=chance)
    ax.set_ylim(min(chance, *lows) - 0.04, 1.02)


def null_distribution(test: Permutation, measure: str) -> Axes:
    """Draw the scores of the shuffled outcomes, and the observed one."""
    observed = Key(f"Observed, {words.p_equals(test.p)}", RED, line="-")
    ax = canvas.blank(f"Held-out {measure}", "Permutations", [Key("Shuffled", PALE, "s"), observed])
    low, high = min(*test.null, test.observed), max(*test.null, test.observed)
    margin = max(0.06 * (high - low), 0.01)
    bins = int(np.clip(2 * len(test.null) ** 0.5, 20, 50))
    counts, edges = np.histogram(test.null, bins, (low - margin, high + margin))
    histogram(ax, counts.tolist(), edges.tolist())
    ax.axvline(test.observed, color=RED)
    return ax


def histogram(ax: Axes, counts: Sequence[int], edges: Sequence[float]) -> None:
    x, y = np.repeat(edges, 2), np.r_[0, np.repeat(counts, 2), 0]
    ax.fill(x, y, facecolor=PALE, edgecolor=QUIET, lw=0.5)
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.05 * max(*counts, 1)))
    ticks.whole_numbers(ax.yaxis)
