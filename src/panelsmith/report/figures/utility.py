"""Calibration, and what each threshold costs and gains."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from panelsmith.report.figures import curves
from panelsmith.report.figures.canvas import BLUE, INK, QUIET, RED, Key, blank
from panelsmith.results.utility import CalibrationBin, Consequences

_MODEL = Key("The model", BLUE, line="-")


def calibration(bins: Sequence[CalibrationBin]) -> Axes:
    key = Key("Observed, 95% interval", BLUE, "o")
    predicted, observed = [one.predicted for one in bins], [one.observed for one in bins]
    x, y = "Predicted probability", "Share that was positive"
    ax = curves.calibration(x, y, key, predicted, observed)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _people(found: Consequences) -> int:
    """A round number of people among whom ten or more are cases."""
    return int(10 ** max(2, np.ceil(1 - np.log10(found.prevalence))))


def cost_curve(found: Consequences) -> Axes:
    cost = _people(found) * np.array(found.cost)
    ax = _by_threshold(found, f"Cost for {_people(found):,} people", [_MODEL])
    ax.plot(found.thresholds, cost, **_MODEL.look)
    top = 1.05 * min(cost.max(), 4 * np.median(cost)) or 1
    ax.set_ylim(-0.02 * top, top)
    return ax


def decision_curve(found: Consequences) -> Axes:
    everyone, nobody = Key("Act on all", QUIET, line="--"), Key("Act on none", INK, line="-")
    n = _people(found)
    ax = _by_threshold(found, f"Net benefit for {n:,} people", [_MODEL, everyone, nobody])
    ax.axhline(0, color=INK, lw=0.8)
    ax.plot(found.thresholds, n * np.array(found.net_benefit_all), lw=1, **everyone.look)
    ax.plot(found.thresholds, n * np.array(found.net_benefit), **_MODEL.look)
    ax.set_ylim(-0.2 * n * found.prevalence, 1.08 * n * found.prevalence)
    return ax


def _by_threshold(found: Consequences, y: str, keys: list[Key]) -> Axes:
    chosen = Key(f"Threshold {found.threshold:.3g}", RED, line=":")
    ax = blank("Threshold probability", y, [*keys, chosen], height=180, left=44, reach=36)
    ax.axvline(found.threshold, color=RED, ls=":", lw=1)
    end = found.thresholds[-1] + found.thresholds[0]
    ax.set_xlim(-0.02 * end, end)
    return ax
