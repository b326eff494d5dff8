"""Kaplan-Meier curves, hazard ratios and calibration."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from panelsmith.report import words
from panelsmith.report.figures import canvas, curves
from panelsmith.report.figures.canvas import (
    AMBER,
    BLUE,
    GREEN,
    INK,
    QUIET,
    RED,
    SMALL,
    WIDE,
    Axes,
    Key,
)
from panelsmith.report.figures.estimates import intervals
from panelsmith.report.figures.ticks import place
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.curves import RiskGroup
from panelsmith.results.survival import YEAR, CalibrationPoint, CoxTerm
from panelsmith.results.utility import SmoothCurve

_BETWEEN = (GREEN, AMBER, QUIET)  # for the groups between the lowest and the highest
_LINE = 0.06  # of text, as a share of the axes' height
_LOW = 0.2  # a curve that falls below this would cross text at the bottom
_MOST_MARKS = 400  # of censoring, on one curve
_WIDEST_RATIO = 1e3  # at which a forest plot's axis ends


def kaplan_meier(
    groups: Sequence[RiskGroup], ticks: Sequence[float], unit: str | None, test: str
) -> Axes:
    """Draw each risk group's curve over its numbers at risk; ``test`` is written on it."""
    scale, x = _time_axis(ticks, unit)
    keys = _group_keys(groups)
    rising = any(group.competing for group in groups)
    bottom = 54 + 11 * len(groups)
    legend = [*keys, Key("Censored", INK, "|")]
    left = max(62, 16 + max(canvas.text_width(_group_label(group), SMALL) for group in groups))
    y_label = "Cumulative incidence" if rising else "Share free of the event"
    ax = canvas.blank(x, y_label, legend, width=WIDE, height=180, left=left, bottom=bottom)
    end = max(max(group.time + group.censored) for group in groups) / scale
    frame = ax.get_xaxis_transform()
    for k, (group, key) in enumerate(zip(groups, keys, strict=True)):
        time = np.r_[group.time, max(group.time + group.censored)] / scale
        share, low, high = (np.r_[v, v[-1]] for v in (group.survival, group.low, group.high))
        if group.competing:
            share, low, high = 1 - np.array([share, high, low])
            other = np.r_[group.competing, group.competing[-1]]
            ax.plot(time, other, drawstyle="steps-post", lw=0.4, **key.look)
        ax.fill_between(time, low, high, step="post", color=key.colour, alpha=0.14, lw=0)
        ax.plot(time, share, drawstyle="steps-post", **key.look)
        marks = np.array(group.censored) / scale
        if len(marks) > _MOST_MARKS:  # closer than this, marks merge anyway
            marks = marks[np.unique((marks / end * _MOST_MARKS).round(), return_index=True)[1]]
        level = share[np.searchsorted(time, marks, "right") - 1]
        ends = np.c_[level - 0.012, level + 0.012]
        canvas.strokes(ax, np.c_[marks, marks], ends, color=key.colour, lw=0.5)
        y = -(47 + 11 * k) / 180
        canvas.write(ax, 4, bottom + 180 * y, _group_label(group), canvas.points(ax), size=SMALL)
        for tick, n in zip(ticks, group.at_risk, strict=True):
            canvas.write(ax, tick / scale, y, f"{n:,}", frame, ha="center", size=SMALL)
    canvas.write(ax, 4, bottom - 36, "Number at risk", canvas.points(ax), size=SMALL, weight="bold")
    lines = [test] if canvas.text_width(test) < WIDE - left - 20 else test.split("; ")
    fallen = not rising and min(group.survival[-1] for group in groups) < _LOW
    first = 0.94 if rising or fallen else _LINE * len(lines)
    at, align = (1.0, "right") if fallen else (0.02, "left")
    for k, line in enumerate(lines):
        canvas.write(ax, at, first - _LINE * k, line, ax.transAxes, ha=align)
    ax.set(xlim=(0, 1.02 * end), ylim=(0, 1.03))
    place(ax.xaxis, np.divide(ticks, scale), [f"{tick / scale:g}" for tick in ticks])
    return ax


def _group_label(group: RiskGroup) -> str:
    name = group.name.capitalize()
    return name if name[-1].isdigit() else f"{name} risk"


def _group_keys(groups: Sequence[RiskGroup]) -> list[Key]:
    """Colour the groups from blue for the lowest risk to red for the highest."""
    between = islice(cycle(_BETWEEN), max(len(groups) - 2, 0))
    colours = [BLUE, *between, RED]
    if len(groups) == 1 and groups[0].name == "high":
        colours = [RED]
    keys = []
    for group, colour, line in zip(groups, colours, cycle(curves.LINES)):
        label = f"{_group_label(group)} (n = {group.n:,}, {words.count(group.n_events, 'event')})"
        keys.append(Key(label, colour, line=line))
    return keys


def _time_axis(ticks: Sequence[float], unit: str | None) -> tuple[float, str]:
    """Return the axis's divisor and label: years, unless the ticks are too close for that."""
    if unit in YEAR and all("year" in words.duration(tick, unit) for tick in ticks):
        return YEAR[unit], "Years"
    return 1.0, (unit or "time").capitalize()


def forest(terms: Sequence[CoxTerm]) -> Axes:
    """Draw hazard ratios with their intervals on a log scale."""

    def logged(ratio: Estimate) -> Estimate:
        ends = np.clip([ratio.value, ratio.low, ratio.high], 1 / _WIDEST_RATIO, _WIDEST_RATIO)
        return Estimate(*np.log(ends))

    ratios = [term.hazard_ratio and logged(term.hazard_ratio) for term in terms]
    notes = [
        f"{words.interval(term.hazard_ratio, '#.3g')}, {words.p_equals(term.p)}"
        if term.hazard_ratio
        else ""
        for term in terms
    ]
    labels = [term.term for term in terms]
    x = "Hazard ratio, 95% interval (log scale)"
    ax = intervals(labels, {Key("", BLUE, "s"): ratios}, x, notes, WIDE)
    low = min([-0.3, *(ratio.low for ratio in ratios if ratio)]) - 0.1
    high = max([0.5, *(ratio.high for ratio in ratios if ratio)]) + 0.1
    steps: tuple[float, ...] = (1, 1.5, 2, 3, 5, 7)  # the wider the axis, the fewer in each decade
    if high - low > 6:
        steps = (1,)
    elif high - low > 2:
        steps = (1, 2, 5)
    ticks = [step * 10.0**power for power in range(-3, 4) for step in steps]
    ticks = [tick for tick in ticks if low <= np.log(tick) <= high]
    place(ax.xaxis, np.log(ticks), [f"{tick:g}" for tick in ticks])
    ax.set_xlim(low, high)
    canvas.guide(ax, x=0)
    return ax


def calibration(
    bands: Sequence[CalibrationPoint], when: str, estimator: str, smooth: SmoothCurve | None
) -> Axes:
    """Draw observed against predicted risks, from ``bands`` that hold survival."""
    key = Key("Band of risk, 95% interval", BLUE, "o")
    predicted = [1 - band.predicted for band in bands]
    spared = (band.observed for band in bands)
    observed = [Estimate(1 - each.value, 1 - each.high, 1 - each.low) for each in spared]
    labels = f"Predicted risk by {when}", f"Observed risk ({estimator})"
    ax = curves.calibration(*labels, key, predicted, observed, smooth)
    highest = max(
        *predicted, *(one.high for one in observed), *(smooth.predicted if smooth else ())
    )
    span = -0.01, min(highest + 0.05, 1) + 0.01
    ax.set(xlim=span, ylim=span)
    return ax
