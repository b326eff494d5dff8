"""Options of an outcome that is the time to an event."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.options.declaration import (
    Options,
    option,
)

if TYPE_CHECKING:
    from panelsmith.options.types import (
        Names,
    )

_SURVIVAL = ("survival",)


@dataclass(frozen=True, kw_only=True)
class FollowUp(Options):
    heading = "Outcome"

    endpoint: Names | None = option(
        "OS[,PFI]", "Survival endpoints, such as OS with OS.time.", applies=_SURVIVAL, first=True
    )
    time: str | None = option(
        "COL", "The follow-up time, with --event.", applies=_SURVIVAL, first=True
    )
    event: str | None = option(
        "COL", "1 for an event and 0 for censoring, with --time.", applies=_SURVIVAL, first=True
    )
    censored: str | None = option(
        "COL", "1 for censoring and 0 for an event, in place of --event.", applies=_SURVIVAL
    )


@dataclass(frozen=True, kw_only=True)
class Horizon(Options):
    heading = "Outcome"

    horizon: float | None = option(
        "T", "The time of survival probabilities, in the unit of training."
    )


@dataclass(frozen=True, kw_only=True)
class Strata(Options):
    heading = "Outcome"

    by: str | None = option("COL", "One analysis for each value of this column.")
