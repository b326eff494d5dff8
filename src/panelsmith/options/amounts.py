"""Options of an outcome that is an amount, such as purity, a drug response or age."""

from __future__ import annotations

from dataclasses import dataclass

from panelsmith.options.declaration import Options, column, number, option


@dataclass(frozen=True, kw_only=True)
class TargetOptions(Options):
    heading = "Outcome"

    target: str | None = column(
        "The sample column that holds the amount.", applies=("amounts",), first=True
    )


@dataclass(frozen=True, kw_only=True)
class Intervals(Options):
    heading = "Outcome"

    interval: float = option(
        "P",
        "The share of new patients that prediction intervals should cover (0.9).",
        default=0.9,
        check=number("be from 0.5 to below 1, such as 0.95", lambda value: 0.5 <= value < 1),
    )
