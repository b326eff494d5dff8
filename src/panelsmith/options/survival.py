"""Options of an outcome that is the time to an event."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from panelsmith.options.declaration import Options, as_items, column, one_of, option

if TYPE_CHECKING:
    from panelsmith.options.types import Names, Values

_SURVIVAL = ("survival",)
MOST_RISK_GROUPS = 10
UNITS = ("days", "weeks", "months", "years")

Grouping = int | tuple[float, ...]
"""A number of risk groups of equal size, or the predicted risks that part them."""


def grouping_of(value: Any) -> Grouping | None:
    """What a value of ``--risk-groups`` asks for; None if nothing that is possible."""
    parts = value if isinstance(value, Iterable) else [value]
    try:
        numbers = [float(part) for part in (value.split(",") if isinstance(value, str) else parts)]
    except (TypeError, ValueError):
        return None
    if len(numbers) == 1 and numbers[0] in range(2, MOST_RISK_GROUPS + 1):
        return int(numbers[0])
    if 0 < len(set(numbers)) == len(numbers) < MOST_RISK_GROUPS and all(0 < n < 1 for n in numbers):
        return tuple(sorted(numbers))
    return None


def _check_grouping(value: Any) -> str | None:
    if grouping_of(value):
        return None
    return (
        f"be a number of groups from 2 to {MOST_RISK_GROUPS}, or different predicted risks "
        "between 0 and 1 that part them, such as 0.1,0.3"
    )


def time_units(value: Names | None) -> dict[str | None, str]:
    """What ``--time-unit`` says of each study by name, and under None of all others."""
    rules = value.split(",") if isinstance(value, str) else as_items(value)
    units: dict[str | None, str] = {}
    for rule in map(str, rules):
        study, _, unit = (part.strip() for part in rule.rpartition("="))
        plural = unit.lower().removesuffix("s") + "s"
        units[study or None] = plural if plural in UNITS else unit.lower()
    return units


def _check_units(value: Any) -> str | None:
    units = time_units(value)
    if units.pop(None, "same") in (*UNITS, "same") and set(units.values()) <= set(UNITS):
        return None
    return f"be {', '.join(UNITS)} or same, or STUDY=UNIT for each study"


@dataclass(frozen=True, kw_only=True)
class FollowUp(Options):
    heading = "Outcome"

    endpoint: Names | None = option(
        "OS[,PFI]", "Survival endpoints, such as OS with OS.time.", applies=_SURVIVAL, first=True
    )
    """For OS, the columns may be ``OS`` with ``OS.time`` (TCGA, in days), ``OS_STATUS`` with
    ``OS_MONTHS`` (cBioPortal), ``OS_event`` or ``OS_IND`` with ``OS_time``, ``OS_days`` or
    ``OS_years``, or GDC's ``vital_status`` with its days to death and to the last follow-up. TCGA's
    DFI and PFI censor deaths without tumour, unlike DFS and PFS.
    """
    time: str | None = column(
        "The follow-up time, or with --start the date of its end.",
        applies=_SURVIVAL,
        first=True,
    )
    event: str | None = column(
        "1 for an event and 0 for censoring, with --time.", applies=_SURVIVAL, first=True
    )
    """Words such as ``Dead``, ``1:DECEASED``, ``recurred`` and ``Alive`` are understood too. A
    patient who is alive but has a date of death is left out.
    """
    censored: str | None = column(
        "1 for censoring and 0 for an event, in place of --event.", applies=_SURVIVAL
    )
    event_value: Values | None = option(
        "A[,B]",
        "The statuses of --event that are an event, such as DOD or 2. All others are censoring.",
        applies=_SURVIVAL,
    )
    time_unit: Names | None = option(
        "UNIT",
        "Of the times: days, weeks, months or years; STUDY=UNIT for one of several; or same (in "
        "all studies, and as in a model's training).",
        check=_check_units,
        applies=_SURVIVAL,
    )
    """A unit is also read from a column's name. Where it is unknown, ``validate`` asks if the
    longest follow-ups differ tenfold, or if events come 3.5 times as fast or as slowly as in
    training.
    """
    competing: Values | None = option(
        "VALUE",
        "The status of a competing event, such as 2. Risk is then a cumulative incidence.",
        applies=_SURVIVAL,
    )
    start: str | None = column(
        "The date from which follow-up counts, with dates in --time.", applies=_SURVIVAL
    )
    entry: str | None = column(
        "When each patient came under observation, if after the start: as --time is written.",
        applies=_SURVIVAL,
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        "ORDER",
        "Of day, month and year, where the dates do not tell: dmy, mdy or ymd.",
        check=one_of("dmy", "mdy", "ymd"),
        applies=_SURVIVAL,
    )


@dataclass(frozen=True, kw_only=True)
class Horizon(Options):
    heading = "Outcome"

    horizon: float | None = option(
        "T", "The time of survival probabilities, in the unit of training."
    )
    """The default is 5, 3, 2 or 1 years: the longest for which a tenth of the patients were
    followed, with five events before it. Without a known unit it is the median time.
    """
    risk_groups: Grouping | Sequence[float] | str | None = option(
        "N|P[,P]",
        "A number of risk groups (2), or cut-offs of the risk by the horizon, such as 0.1,0.3.",
        check=_check_grouping,
    )


@dataclass(frozen=True, kw_only=True)
class Strata(Options):
    heading = "Outcome"

    by: str | None = column("One analysis for each value of this column.")
