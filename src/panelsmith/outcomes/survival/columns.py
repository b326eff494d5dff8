"""Reading one column of statuses or of times, and refusing those that could be misread."""

import re
from shlex import quote

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import statuses
from panelsmith.clinical.cells import numbers, spellings, strays
from panelsmith.clinical.column_names import letters_of, words_of
from panelsmith.errors import InputError, listing

_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ,]+\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}")
# Spans that no study's follow-up lies wholly within, but its dates do.
_CALENDARS = {
    "calendar years": (1950, 2100),
    "dates stored as day numbers, as Excel, R and SAS keep them": (10_000, 60_000),
    "dates written as 20240131": (19_000_101, 21_001_231),
}
_NEARLY_ALL = 0.98  # a few dates may be mistyped
_AGE = re.compile(r"\b(age|birth|hours?|minutes?)\b")  # which can be tens of thousands too


def read_status(column: pd.Series, *, censored: bool = False) -> Floats:
    """1 for an event, 0 for censoring, NaN where missing.

    Words such as Dead speak for themselves. A yes or a 1 is an event, unless it is in a column of
    who was ``censored``.
    """
    name = str(column.name)
    cells = spellings(column)
    states = {cell: statuses.state_of(cell) for cell in sorted({cell for cell in cells if cell})}
    if censored and letters_of(name).endswith("cnsr") and "0" in states:
        # CDISC numbers the reasons for censoring from 1.
        states |= {cell: "yes" for cell in states if cell.isdigit() and cell != "0"}
    _require_two_states(name, states)
    if any(state in ("yes", "no") and ":" not in cell for cell, state in states.items()):
        _require_plain_name(name, censored=censored)
    events = (*statuses.EVENTS, "no" if censored else "yes")
    meaning = {cell: float(state in events) for cell, state in states.items()}
    return np.array([meaning.get(cell or "", np.nan) for cell in cells], dtype=np.float64)


def says_alive(column: pd.Series) -> Bools:
    """Where a status says in so many words that the patient lives."""
    cells = spellings(column)
    alive = {cell for cell in set(cells) if cell and statuses.state_of(cell) == "alive"}
    return np.array([cell in alive for cell in cells], bool)


def read_times(column: pd.Series) -> Floats:
    """Lengths of time, NaN where missing. Dates are refused, however they are stored."""
    times = numbers(column)
    words = strays(column, times)
    if words and not all(map(_DATE.match, words)):
        raise InputError(
            f"The time column {column.name!r} must hold numbers, but has {listing(words)}; "
            "correct those cells, or name a code for missing values with --missing."
        )
    if calendar := "dates" if words else _calendar(str(column.name), times):
        raise InputError(
            f"The time column {column.name!r} holds {calendar} ({listing(column.dropna(), 2)}). "
            "--time takes the length of follow-up: subtract each patient's starting date."
        )
    return times


def _calendar(name: str, times: Floats) -> str | None:
    positive = times[times > 0]
    if not len(positive) or _AGE.search(words_of(name)):
        return None
    for what, (first, last) in _CALENDARS.items():
        if ((positive >= first) & (positive <= last)).mean() >= _NEARLY_ALL:
            return what
    return None


def _require_two_states(name: str, states: dict[str, statuses.State | None]) -> None:
    def merge(rule: str) -> str:
        return f"--merge {quote(f'{name}:{rule}')}"

    if list(states) == ["1", "2"]:
        raise InputError(
            f"The event column {name!r} holds 1 and 2, and either could be the event. If 2 is, as "
            f"in R, give {merge('censored=1')} {merge('event=2')}."
        )
    if unknown := [cell for cell, state in states.items() if state is None]:
        raise InputError(
            f"The event column {name!r} holds {listing(unknown)}, which is not a status. Say what "
            f"each means, with {merge(f'event={unknown[0]}')} or {merge(f'censored={unknown[0]}')}"
            ", or --missing for no status. 1 and 0, Dead and Alive, or yes and no need nothing."
        )
    deaths = [cell for cell, state in states.items() if state == "death"]
    relapses = [cell for cell, state in states.items() if state == "relapse"]
    if deaths and relapses:
        either = merge(f"event={','.join(relapses + deaths)}")
        censoring = merge(f"censored={','.join(deaths)}")
        raise InputError(
            f"The event column {name!r} holds two kinds of event, {listing(relapses)} and "
            f"{listing(deaths)}. To count whichever came first, give {either}; to count deaths as "
            f"censoring, {censoring}."
        )


def _require_plain_name(name: str, *, censored: bool) -> None:
    if censored and statuses.names_event(name):
        raise InputError(
            f"--censored names {name!r}, whose name says that 1 or yes is an event. If so, give "
            f"--event {quote(name)}; if not, --rename {quote(f'{name}=censored')} first."
        )
    if not censored and statuses.names_no_event(name):
        raise InputError(
            f"The name of {name!r} says that 1 or yes means no event, so it is not read as one. "
            f"If so, give --censored {quote(name)} with --time. If 1 or yes is the event after "
            f"all, give --rename {quote(f'{name}=had_event')} --event had_event."
        )
