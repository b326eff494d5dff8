"""What each threshold on a predicted risk costs and gains."""

from collections.abc import Sequence

import numpy as np

from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import BLUE, GREEN, INK, QUIET, RED, Axes, Key
from panelsmith.results.utility import Consequences

_MODEL = Key("The model", BLUE, line="-")
_CLINICAL = Key("Covariates alone", GREEN, line="-.")
_EVERYONE = Key("Act on all", QUIET, line="--")
_NOBODY = Key("Act on none", INK, line="-")
_RAREST = 1e-6  # a prevalence that keeps the axis finite


def _people(prevalence: float) -> int:
    """Return a round number of people among whom ten or more are cases."""
    return int(10 ** max(2, np.ceil(1 - np.log10(prevalence))))


def cost_curve(found: Consequences) -> Axes:
    """Draw the weighted errors at each threshold."""
    people = _people(found.prevalence)
    cost = people * np.array(found.cost)
    ax = _by_threshold(found.thresholds, found.threshold, f"Cost for {people:,} people", [_MODEL])
    ax.plot(found.thresholds, cost, **_MODEL.look)
    top = 1.05 * min(cost.max(), 4 * np.median(cost)) or 1
    ax.set_ylim(-0.02 * top, top)
    return ax


def decision_curve(
    thresholds: Sequence[float],
    model: Sequence[float | None],
    everyone: Sequence[float],
    clinical: Sequence[float | None] | None = None,
    threshold: float | None = None,
) -> Axes:
    """Draw the net benefit for one person at each threshold; None leaves a gap."""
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
    """Make axes over the thresholds, with a line at the ``chosen`` one."""
    if chosen is not None:
        keys = [*keys, Key(f"Threshold {chosen:.3g}", RED, line=":")]
    ax = canvas.blank("Threshold probability", y, keys, height=180, left=44, reach=36)
    if chosen is not None:
        ax.axvline(chosen, color=RED, ls=":", lw=1)
    end = thresholds[-1] + thresholds[0]
    ax.set_xlim(-0.02 * end, end)
    return ax
