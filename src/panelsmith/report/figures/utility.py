"""Calibration, and what each threshold costs and gains."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from panelsmith.report.figures import curves
from panelsmith.report.figures.canvas import BLUE, GREEN, INK, QUIET, RED, Key, blank
from panelsmith.results.common import Curve
from panelsmith.results.utility import CalibrationBin, Consequences, SmoothCurve

_MODEL = Key("The model", BLUE, line="-")
_CLINICAL = Key("Covariates alone", GREEN, line="-.")
_EVERYONE = Key("Act on all", QUIET, line="--")
_NOBODY = Key("Act on none", INK, line="-")
_RAREST = 1e-6  # a prevalence that keeps the axis finite


def calibration(bins: Sequence[CalibrationBin], smooth: SmoothCurve | None = None) -> Axes:
    key = Key("Observed, 95% interval", BLUE, "o")
    predicted, observed = [one.predicted for one in bins], [one.observed for one in bins]
    x, y = "Predicted probability", "Share that was positive"
    ax = curves.calibration(x, y, key, predicted, observed, smooth)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _people(prevalence: float) -> int:
    """A round number of people among whom ten or more are cases."""
    return int(10 ** max(2, np.ceil(1 - np.log10(prevalence))))


def cost_curve(found: Consequences) -> Axes:
    people = _people(found.prevalence)
    cost = people * np.array(found.cost)
    ax = _by_threshold(found.thresholds, found.threshold, f"Cost for {people:,} people", [_MODEL])
    ax.plot(found.thresholds, cost, **_MODEL.look)
    top = 1.05 * min(cost.max(), 4 * np.median(cost)) or 1
    ax.set_ylim(-0.02 * top, top)
    return ax


def decision_curve(found: Consequences) -> Axes:
    return benefit_curve(
        found.thresholds,
        found.net_benefit,
        found.net_benefit_all,
        found.net_benefit_clinical,
        found.threshold,
    )


def benefit_curve(
    thresholds: Sequence[float],
    model: Sequence[float | None],
    everyone: Sequence[float],
    clinical: Sequence[float | None] | None = None,
    threshold: float | None = None,
) -> Axes:
    """Net benefit for one person, of any outcome; None leaves a gap."""
    # Acting on all has the net benefit (prevalence - threshold) / (1 - threshold).
    prevalence = max(everyone[0] * (1 - thresholds[0]) + thresholds[0], _RAREST)
    people = _people(prevalence)
    curves = {_MODEL: model, _CLINICAL: clinical, _EVERYONE: everyone}
    drawn = {key: benefit for key, benefit in curves.items() if benefit is not None}
    label = f"Net benefit for {people:,} people"
    ax = _by_threshold(thresholds, threshold, label, [*drawn, _NOBODY])
    ax.axhline(0, color=INK, lw=0.8)
    for key, benefit in reversed(drawn.items()):
        ax.plot(thresholds, people * np.array(benefit, float), **key.look)
    ax.set_ylim(-0.2 * people * prevalence, 1.08 * people * prevalence)
    return ax


def _by_threshold(
    thresholds: Sequence[float], chosen: float | None, y: str, keys: list[Key]
) -> Axes:
    if chosen is not None:
        keys = [*keys, Key(f"Threshold {chosen:.3g}", RED, line=":")]
    ax = blank("Threshold probability", y, keys, height=180, left=44, reach=36)
    if chosen is not None:
        ax.axvline(chosen, color=RED, ls=":", lw=1)
    end = thresholds[-1] + thresholds[0]
    ax.set_xlim(-0.02 * end, end)
    return ax


def smooth_calibrations(by_class: dict[str, SmoothCurve]) -> Axes:
    lines = {name: Curve(one.predicted, one.observed) for name, one in by_class.items()}
    return curves.against_diagonal("Predicted probability", "Share in that class", lines)
