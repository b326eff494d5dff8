"""Options of an outcome that is classes, and of the decisions made about them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.options.declaration import Options, column, number, option, switch

if TYPE_CHECKING:
    from panelsmith.options.types import Rules, Values


@dataclass(frozen=True, kw_only=True)
class Classes(Options):
    heading = "Outcome"

    label: str | None = column(
        "The sample column that holds the classes.", applies=("classes",), first=True
    )
    positive: Values | None = option(
        "A[,B]", "The value or values of cases.", applies=("classes", "two classes"), first=True
    )
    negative: Values | None = option(
        "C[,D]|rest", "The value or values of controls.", applies=("classes", "two classes")
    )


@dataclass(frozen=True, kw_only=True)
class Origins(Options):
    heading = "Outcome"

    origin: bool = switch(
        "Detect any cancer against --negative, then name its type.", applies=("markers",)
    )


@dataclass(frozen=True, kw_only=True)
class PopulationOptions(Options):
    heading = "Decisions"

    prevalence: float | None = option(
        "P", "The share of positives where the test would be used.", applies=("two classes",)
    )
    comparator: Rules | None = option(
        "NAME:SENS,SPEC",
        "Another test, for the screening table.",
        applies=("two classes",),
        repeatable=True,
    )


@dataclass(frozen=True, kw_only=True)
class Decisions(PopulationOptions):
    heading = "Decisions"

    threshold: str | float | None = option(
        "RULE",
        "youden (default), 0.5, cost:10, sensitivity:0.95 or specificity:0.99.",
        applies=("two classes",),
    )
    """``cost:10`` is a probability of 1 / (1 + 10). A target is reached on the inner held-out
    scores. Under a target for specificity, controls weigh up to three times as much as cases in the
    fit, and settings are chosen by the area under the ROC curve up to twice the tolerated rate of
    false alarms.
    """
    confidence: float | None = option(
        "P",
        "Meet the threshold's specificity or sensitivity in new patients with this probability.",
        check=number("be from 0.5 to below 1, such as 0.95", lambda value: 0.5 <= value < 1),
        applies=("two classes",),
    )
    """The cut-off moves to the order statistic that meets the target with this probability. With
    812 controls, a target of 0.99 and a confidence of 0.95, it allows 3 false alarms instead of 8.
    With too few controls the run stops, and says how many it needs.
    """
