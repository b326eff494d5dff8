"""Kaplan-Meier curves, hazard ratios and calibration."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from panelsmith.report import words
from panelsmith.report.figures import curves
from panelsmith.report.figures.canvas import (
    BLUE,
    INK,
    RED,
    SMALL,
    WIDE,
    Key,
    blank,
    guide,
    points,
    strokes,
    write,
)
from panelsmith.report.figures.estimates import intervals
from panelsmith.report.figures.ticks import place
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.survival import YEAR, CalibrationPoint, CoxTerm, RiskGroup

_MOST_MARKS = 400
_WIDEST_RATIO = 1e3


def kaplan_meier(
    groups: Sequence[RiskGroup], ticks: Sequence[float], unit: str | None, test: str
) -> Axes:
    scale, x = _time_axis(ticks, unit)
    keys = [
        Key(
            f"{group.name.capitalize()} risk (n = {group.n:,}, "
            f"{words.count(group.n_events, 'event')})",
            RED if group.name == "high" else BLUE,
            line="--" if group.name == "high" else "-",
        )
        for group in groups
    ]
    bottom = 54 + 11 * len(groups)
    legend = [*keys, Key("Censored", INK, "|")]
    ax = blank(x, "Share free of the event", legend, width=WIDE, height=180, left=62, bottom=bottom)
    end = max(max(group.time + group.censored) for group in groups) / scale
    frame = ax.get_xaxis_transform()
    for k, (group, key) in enumerate(zip(groups, keys, strict=True)):
        time = np.r_[group.time, max(group.time + group.censored)] / scale
        share, low, high = (np.r_[v, v[-1]] for v in (group.survival, group.low, group.high))
        ax.fill_between(time, low, high, step="post", color=key.colour, alpha=0.14, lw=0)
        ax.plot(time, share, drawstyle="steps-post", **key.look)
        marks = np.array(group.censored) / scale
        if len(marks) > _MOST_MARKS:  # closer than this, marks merge anyway
            marks = marks[np.unique((marks / end * _MOST_MARKS).round(), return_index=True)[1]]
        level = share[np.searchsorted(time, marks, "right") - 1]
        ends = np.c_[level - 0.012, level + 0.012]
        strokes(ax, np.c_[marks, marks], ends, color=key.colour, lw=0.5)
        y = -(47 + 11 * k) / 180
        write(ax, 4, bottom + 180 * y, f"{group.name.capitalize()} risk", points(ax), size=SMALL)
        for tick, n in zip(ticks, group.at_risk, strict=True):
            write(ax, tick / scale, y, f"{n:,}", frame, ha="center", size=SMALL)
    write(ax, 4, bottom - 36, "Number at risk", points(ax), size=SMALL, weight="bold")
    write(ax, 0.02, 0.06, test, ax.transAxes)
    ax.set(xlim=(0, 1.02 * end), ylim=(0, 1.03))
    place(ax.xaxis, np.divide(ticks, scale), [f"{tick / scale:g}" for tick in ticks])
    return ax


def _time_axis(ticks: Sequence[float], unit: str | None) -> tuple[float, str]:
    """Years, unless follow-up is so short that the numbers at risk were counted in the unit."""
    if unit in YEAR and all("year" in words.duration(tick, unit) for tick in ticks):
        return YEAR[unit], "Years"
    return 1.0, (unit or "time").capitalize()


def forest(terms: Sequence[CoxTerm]) -> Axes:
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
    labels, x = [term.term for term in terms], "Hazard ratio, 95% interval (log scale)"
    ax = intervals(labels, {Key("", BLUE, "s"): ratios}, x, notes, WIDE)
    low = min([-0.3, *(ratio.low for ratio in ratios if ratio)]) - 0.1
    high = max([0.5, *(ratio.high for ratio in ratios if ratio)]) + 0.1
    steps = (1,) if high - low > 6 else (1, 2, 5) if high - low > 2 else (1, 1.5, 2, 3, 5, 7)
    ticks = [step * 10.0**power for power in range(-3, 4) for step in steps]
    ticks = [tick for tick in ticks if low <= np.log(tick) <= high]
    place(ax.xaxis, np.log(ticks), [f"{tick:g}" for tick in ticks])
    ax.set_xlim(low, high)
    guide(ax, x=0)
    return ax


def calibration(bands: Sequence[CalibrationPoint], when: str) -> Axes:
    key = Key("Band of risk, 95% interval", BLUE, "o", "-")
    x, y = f"Predicted event-free at {when}", "Observed (Kaplan-Meier)"
    predicted, observed = [band.predicted for band in bands], [band.observed for band in bands]
    ax = curves.calibration(x, y, key, predicted, observed)
    span = max(min(*predicted, *(one.low for one in observed)) - 0.05, 0) - 0.01, 1.01
    ax.set(xlim=span, ylim=span)
    return ax
