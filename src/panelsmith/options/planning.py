"""Options of ``plan``: what a validation study expects, what it must show, and how precisely."""

from __future__ import annotations

from dataclasses import dataclass

from panelsmith.options.declaration import Options, number, option, share

_WIDTH = number("be at least 0.001 and below 1", lambda value: 0.001 <= value < 1)
_RATE = number("be above 0 and at most 1", lambda value: 0 < value <= 1)


@dataclass(frozen=True, kw_only=True)
class Expected(Options):
    heading = "What to expect (by default, what the result found)"

    auc: float | None = option(
        "A", "The AUC.", check=number("lie between 0.5 and 1", lambda value: 0.5 < value < 1)
    )
    sensitivity: float | None = option("S", "The sensitivity.", check=_RATE)
    specificity: float | None = option("S", "The specificity.", check=_RATE)
    prevalence: float | None = option(
        "P", "The share of cases in the study (without a result: 0.5).", check=share
    )


@dataclass(frozen=True, kw_only=True)
class Precision(Options):
    heading = "Precision: the width of a 95% interval, from end to end"

    width: float | None = option(
        "W", "For the AUC, sensitivity and specificity (0.1).", check=_WIDTH
    )
    """A width of 0.1 is about 0.05 on either side. Sensitivity and specificity use Wilson's
    interval, and the AUC uses Newcombe's variance. The calibration slope usually needs the most
    people.
    """
    calibration_width: float = option(
        "W",
        "For the calibration slope, and for observed over expected cases (0.2).",
        default=0.2,
        check=_WIDTH,
    )


@dataclass(frozen=True, kw_only=True)
class Goals(Options):
    heading = "Goals: what the whole 95% interval must lie above"

    sensitivity_goal: float | None = option("S", "For the sensitivity.", check=share)
    """A goal is met if the exact 95% interval lies wholly above it. Without a goal or a
    ``--width``, an expected value over 0.9 gets the goal of ruling out twice its errors, such as
    0.98 for 0.99. Cases and controls are counted apart, unless the prevalence is known.
    """
    specificity_goal: float | None = option("S", "For the specificity.", check=share)
    power: float = option(
        "P",
        "The chance that the study meets both goals (0.8).",
        default=0.8,
        check=number("lie between 0.5 and 0.999", lambda value: 0.5 <= value <= 0.999),
    )


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Expected, Goals, Precision):
    pass
