"""One marker's locus: each sample's values along the genome, over tracks of what lies there."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.report.figures import canvas, ticks
from panelsmith.report.figures.canvas import AMBER, GREEN, GREY, INK, QUIET, SMALL, Axes, Key
from panelsmith.results.bench import Bench, Locus, Stretch

_TRACK = 0.1  # of the values' range
_MOST_GENES = 2  # with a track of their own
_BACKGROUND = Key("Background", INK, "x", ":")
_MEAN_LINE: dict[str, Any] = {"lw": 1.3, "mec": "white", "mew": 0.4, "zorder": 3}
_DENSE = 600  # points, above which the samples are one embedded image


def locus_plot(locus: Locus, bench: Bench, unit: str, beta: bool) -> Axes:
    """Draw the samples along a locus; ``beta`` fixes the scale."""
    codes = np.array(bench.labels)
    keys = canvas.class_keys(bench.classes)
    legend = [*keys, *([_BACKGROUND] if locus.background else []), Key("Amplicon", AMBER, "s")]
    ax = canvas.blank(
        locus.chromosome, unit, legend, height=125, right=26
    )  # positions are long labels
    values = np.ma.masked_invalid(np.array(locus.values, float).reshape(-1, len(codes)))
    low, high = (0, 1) if beta or not values.count() else (values.min(), values.max())
    step = _TRACK * ((high - low) or 1)
    view = locus.view
    ax.axvspan(locus.window.start, locus.window.end, color=AMBER, alpha=0.2, lw=0, zorder=0)
    for k, key in enumerate(keys):
        own = values[:, codes == k]
        if not own.size:
            continue
        if bench.sequenced:
            _spread(ax, locus, own, key)
        else:
            _samples(ax, locus, own, key, values.size > _DENSE)
        means = own.mean(axis=1).filled(np.nan)
        canvas.dots(ax, locus.positions, means, key, 3.5, ls="-", **_MEAN_LINE)
    if locus.background:
        means = np.array(locus.background, float)
        canvas.dots(ax, locus.positions, means, _BACKGROUND, 3, lw=0.8, mew=0.7, zorder=4)

    level = low - 1.2 * step
    for places, colour in [(locus.unmeasured, GREY), (locus.positions, INK)]:
        ends = np.tile([level - step / 3, level + step / 3], (len(places), 1))
        canvas.strokes(ax, np.repeat(places, 2).reshape(-1, 2), ends, color=colour, lw=0.6)
    _name(ax, level, "CpGs" if bench.sequenced else "Sites")
    islands = [each for each in locus.islands if each.end >= view.start and each.start <= view.end]
    if islands:
        level -= step
        _bars(ax, islands, view, level, GREEN)
        _name(ax, level, "Island")
    for gene in locus.genes[:_MOST_GENES]:
        level -= step
        _bars(ax, [gene], view, level, QUIET)
        _name(ax, level, gene.name)

    margin = 0.015 * (view.end - view.start)
    ax.set(xlim=(view.start - margin, view.end + margin), ylim=(level - step, high + step / 3))
    marks = canvas.locator(4, integer=True, steps=canvas.ROUND_STEPS).tick_values(
        view.start, view.end
    )
    marks = [round(mark) for mark in marks if view.start <= mark <= view.end]
    if len(marks) * canvas.text_width(f"{view.end:,} ") > ax.bbox.width:
        marks = marks[::2]
    ticks.place(ax.xaxis, marks, [f"{mark:,}" for mark in marks])
    heights = [low, (low + high) / 2, high]
    ticks.place(ax.yaxis, heights, [f"{height:.2g}" for height in heights])
    return ax


def _samples(ax: Axes, locus: Locus, values: np.ma.MaskedArray, key: Key, dense: bool) -> None:
    """Draw a thin line for each sample; a lone site has points."""
    own: Floats = values.filled(np.nan).T
    x = np.tile(np.array(locus.positions, float), (len(own), 1))
    if len(locus.positions) > 1:
        canvas.strokes(ax, x, own, color=key.colour, lw=0.3, alpha=0.3, rasterized=dense)
    else:
        width = (locus.window.end - locus.window.start) * 0.8
        x += width * canvas.jitter(len(own))[:, None]
    canvas.dots(ax, x.ravel(), own.ravel(), key, 1.8, alpha=0.5, rasterized=dense)


def _spread(ax: Axes, locus: Locus, values: np.ma.MaskedArray, key: Key) -> None:
    """Draw the band of the middle half of the samples, whose own lines would be a thicket."""
    measured = values.count(axis=1) > 0
    if not measured.any():
        return
    x = np.array(locus.positions)[measured]
    low, high = np.nanquantile(values[measured].filled(np.nan), [0.25, 0.75], axis=1)
    if len(x) > 1:
        ax.fill_between(x, low, high, color=key.colour, alpha=0.22, lw=0)
    else:
        canvas.strokes(ax, [[x[0], x[0]]], [[low[0], high[0]]], color=key.colour, lw=5, alpha=0.3)


def _bars(ax: Axes, spans: Sequence[Stretch], view: Stretch, level: float, colour: str) -> None:
    """Draw genes or islands as bars on one track."""
    least = 0.004 * (view.end - view.start)  # so that a single probe shows
    ends = np.clip([(each.start - least, each.end + least) for each in spans], view.start, view.end)
    canvas.strokes(ax, ends, np.full(ends.shape, level), color=colour, lw=3, solid_capstyle="butt")


def _name(ax: Axes, level: float, name: str) -> None:
    """Label a track."""
    frame = ax.get_yaxis_transform()
    canvas.write(
        ax, -0.01, level, canvas.fitted(name, 38, SMALL - 1), frame, ha="right", size=SMALL - 1
    )
