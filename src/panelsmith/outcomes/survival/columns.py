"""Reading one column of statuses or of times, and refusing those that could be misread."""

import re
from collections.abc import Collection, Sequence
from shlex import quote

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import statuses
from panelsmith.clinical.cells import numbers, spellings, strays
from panelsmith.clinical.columns.follow_up import names_event, names_no_event
from panelsmith.clinical.columns.names import letters_of, words_of
from panelsmith.cohort import value_key
from panelsmith.errors import InputError, listing
from panelsmith.kernels.risk_sets import CENSORED, COMPETING, EVENT

_YEARS = "calendar years"
_DAY_NUMBERS = "dates stored as day numbers, as Excel, R and SAS keep them"
CALENDARS = {_YEARS: (1950, 2100), _DAY_NUMBERS: (10_000, 60_000)}
"""Spans that no study's follow-up lies wholly within, but its dates do."""
CALENDAR_UNITS = {_YEARS: "years", _DAY_NUMBERS: "days"}
_NEARLY_ALL = 0.98  # a few dates may be mistyped
_AGE = re.compile(r"\b(age|birth|hours?|minutes?)\b")  # which can be tens of thousands too


def read_status(
    column: pd.Series,
    *,
    censored: bool = False,
    competing: Sequence[str] = (),
    event_values: Sequence[str] = (),
) -> Floats:
    """Read a column as statuses of `kernels.risk_sets`, NaN where missing.

    Words such as Dead speak for themselves. A yes or a 1 is an event, unless it is in a column of
    who was ``censored``. The values ``competing`` are competing events. Where ``event_values``
    are named, every other status is censoring.
    """
    name = str(column.name)
    cells = spellings(column)
    states = {cell: statuses.state_of(cell) for cell in sorted({cell for cell in cells if cell})}
    if event_values:
        states = _stated_events(name, states, event_values, competing)
    competing_cells = _competing_cells(name, states, competing, censored=censored)
    states = {cell: state for cell, state in states.items() if cell not in competing_cells}
    if censored and letters_of(name).endswith("cnsr") and "0" in states:
        # CDISC numbers the reasons for censoring from 1.
        states |= {cell: "yes" for cell in states if cell.isdigit() and cell != "0"}
    events = (*statuses.EVENTS, "no" if censored else "yes")
    unknown = [cell for cell, state in states.items() if state is None]
    only_censored = len(states) > 1 and not set(states.values()) & set(events)
    if competing_cells and len(unknown) == 1 and only_censored:  # what is neither must be the event
        states[unknown[0]] = "event"
    if not event_values:
        _require_two_states(name, states, named_competing=bool(competing_cells))
    if any(state in ("yes", "no") and ":" not in cell for cell, state in states.items()):
        _require_plain_name(name, censored=censored)
    meaning = {cell: EVENT if state in events else CENSORED for cell, state in states.items()}
    meaning |= dict.fromkeys(competing_cells, COMPETING)
    return np.array([meaning.get(cell or "", np.nan) for cell in cells], dtype=np.float64)


def _stated_events(
    name: str, cells: Collection[str], event_values: Sequence[str], competing: Sequence[str]
) -> dict[str, statuses.State | None]:
    """The state of each cell under ``--event-value``, whose values must occur."""
    if absent := [value for value in event_values if value_key(value) not in cells]:
        raise InputError(
            f"--event-value {listing(absent)} is not a value of {name!r}, which holds "
            f"{listing(cells)}."
        )
    events = set(map(value_key, [*event_values, *competing]))  # the caller parts these two
    return {cell: "event" if cell in events else "censored" for cell in cells}


def _competing_cells(
    name: str, states: dict[str, statuses.State | None], competing: Sequence[str], *, censored: bool
) -> set[str]:
    """The cells that ``--competing`` names. Each must occur, and must not mean censoring."""
    for value in competing:
        if value_key(value) not in states:
            raise InputError(
                f"--competing {value!r} is not a value of {name!r}, which holds {listing(states)}."
            )
        if states[value_key(value)] in ("alive", "censored", "yes" if censored else "no"):
            raise InputError(
                f"--competing {value!r} names those in {name!r} who had no event. Name the event "
                "that rules out the one of interest, such as a death from another cause."
            )
    return {value_key(value) for value in competing}


def says_alive(column: pd.Series) -> Bools:
    """Where a status says in so many words that the patient lives."""
    cells = spellings(column)
    alive = {cell for cell in set(cells) if cell and statuses.state_of(cell) == "alive"}
    return np.array([cell in alive for cell in cells], bool)


def read_numbers(column: pd.Series) -> Floats:
    """A column of times, NaN where missing."""
    times = numbers(column)
    if words := strays(column, times):
        raise InputError(
            f"The time column {column.name!r} must hold numbers, but has {listing(words)}; "
            "correct those cells, or name a code for missing values with --missing."
        )
    return times


def calendar_of(name: str, times: Floats) -> str | None:
    """The key of ``CALENDARS`` that these numbers are dates in, if any."""
    positive = times[times > 0]
    if not len(positive) or _AGE.search(words_of(name)):
        return None
    for what, (first, last) in CALENDARS.items():
        if ((positive >= first) & (positive <= last)).mean() >= _NEARLY_ALL:
            return what
    return None


def _require_two_states(
    name: str, states: dict[str, statuses.State | None], *, named_competing: bool
) -> None:
    """Stop unless each cell is plainly an event or censoring, naming the flags that settle it."""

    def merge(rule: str) -> str:
        return f"--merge {quote(f'{name}:{rule}')}"

    if list(states) == ["1", "2"]:
        raise InputError(
            f"The event column {name!r} holds 1 and 2, and either could be the event. If 2 is, as "
            f"in R, give --event-value 2, or {merge('censored=1')} {merge('event=2')}."
        )
    if unknown := [cell for cell, state in states.items() if state is None]:
        further = "further " if named_competing else ""
        raise InputError(
            f"The event column {name!r} holds {listing(unknown)}, which is not a status. Say what "
            f"each means, with {merge(f'event={unknown[0]}')} or {merge(f'censored={unknown[0]}')}"
            f", --competing {quote(unknown[-1])} for a {further}competing event, or --missing for "
            "no status. 1 and 0, Dead and Alive, or yes and no need nothing."
        )
    deaths = [cell for cell, state in states.items() if state == "death"]
    relapses = [cell for cell, state in states.items() if state == "relapse"]
    if deaths and relapses:
        either = merge(f"event={','.join(relapses + deaths)}")
        censoring = merge(f"censored={','.join(deaths)}")
        raise InputError(
            f"The event column {name!r} holds two kinds of event, {listing(relapses)} and "
            f"{listing(deaths)}. If death competes with the other, give --competing "
            f"{quote(','.join(deaths))}; to count whichever came first, {either}; to count deaths "
            f"as censoring, {censoring}."
        )


def _require_plain_name(name: str, *, censored: bool) -> None:
    """Stop if a column's name says that a yes means the opposite of what its flag says."""
    if censored and names_event(name):
        raise InputError(
            f"--censored names {name!r}, whose name says that 1 or yes is an event. If so, give "
            f"--event {quote(name)}; if not, --rename {quote(f'{name}=censored')} first."
        )
    if not censored and names_no_event(name):
        raise InputError(
            f"The name of {name!r} says that 1 or yes means no event, so it is not read as one. "
            f"If so, give --censored {quote(name)} with --time. If 1 or yes is the event after "
            f"all, give --rename {quote(f'{name}=had_event')} --event had_event."
        )
