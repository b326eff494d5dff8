"""Posterior densities, intervals, shrinkage and traces."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from panelsmith.report import words
from panelsmith.report.figures import estimates, ticks
from panelsmith.report.figures.canvas import BLUE, COLOURS, SKY, WIDE, Key, guide, rows
from panelsmith.results.posterior import Parameter

_UNIT = "Log-odds for one SD"


def intervals(parameters: Sequence[Parameter]) -> Axes:
    series = {Key("", BLUE, "o"): [one.estimate for one in parameters]}
    ax = estimates.intervals([one.name for one in parameters], series, _UNIT)
    guide(ax, x=0)
    return ax


def shrinkage(features: Sequence[Parameter]) -> Axes:
    series = {Key("", BLUE, "o"): [one.shrinkage for one in features]}
    ax = estimates.intervals([one.name for one in features], series, "Shrinkage")
    ax.set_xlim(-0.03, 1.03)
    ticks.place(ax.xaxis, [0, 0.5, 1])
    return ax


def densities(features: Sequence[Parameter]) -> Axes:
    """One ridge a row, each at its own height, and shaded over its credible interval."""
    ax = rows([one.name for one in features], _UNIT, step=20)
    for row, one in enumerate(features):
        assert one.density
        x, floor = np.array(one.density.x), row + 0.4
        top = floor - 0.85 * np.array(one.density.y) / max(one.density.y)
        inside = (x >= one.estimate.low) & (x <= one.estimate.high)
        ax.fill_between(x[inside], top[inside], floor, color=SKY, alpha=0.45, lw=0)
        ax.plot(x, top, color=BLUE, lw=0.9)
    guide(ax, x=0)
    return ax


def traces(parameters: Sequence[Parameter], draws: int) -> Axes:
    """One band a parameter, each on its own scale, with the chains laid over each other."""
    keys = [Key(f"Chain {k + 1}", COLOURS[k], line="-") for k in range(len(parameters[0].traces))]
    notes = [f"R-hat {words.number(one.rhat)}" for one in parameters]
    ax = rows([one.name for one in parameters], "Draw", keys, notes=notes, width=WIDE, step=42)
    for row, one in enumerate(parameters):
        values = np.array(one.traces)
        values = np.log(np.maximum(values, 1e-4)) if one.role == "scale" else values
        heights = row + 0.43 - 0.86 * (values - values.min()) / (np.ptp(values) or 1)
        for key, chain in zip(keys, heights, strict=True):
            at = np.linspace(0, draws, len(chain), endpoint=False)
            ax.plot(at, chain, color=key.colour, lw=0.45, alpha=0.8)
    ax.set_xlim(0, draws)
    ticks.whole_numbers(ax.xaxis)
    return ax
