"""Follow-up that is recorded from a start, and observation that began after that start."""

from dataclasses import dataclass
from shlex import quote

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical.columns.follow_up import unit_in_name
from panelsmith.clinical.dates import Order, holds_dates, read_dates
from panelsmith.errors import InputError, listing
from panelsmith.outcomes.survival.columns import (
    CALENDAR_UNITS,
    CALENDARS,
    calendar_of,
    read_numbers,
)


@dataclass(frozen=True, eq=False)
class Spans:
    """The time from each patient's start to the end of their follow-up, and to their entry."""

    end: Floats
    entry: Floats | None
    unit: str | None
    start: Floats | float = 0.0


def since_start(
    start: pd.Series, end: pd.Series, entry: pd.Series | None, order: Order | None
) -> Spans:
    """Count the times from ``start``. All columns are dates, or all are on one clock, as ages."""
    columns = [start, end] if entry is None else [start, end, entry]
    dated = [holds_dates(column) for column in columns]
    if all(dated):
        moments = read_dates(columns, order)
        unit: str | None = "days"
    elif any(dated):
        raise _mixed_clocks_error(columns[dated.index(True)], "dates", columns[dated.index(False)])
    elif order:
        raise InputError(f"--date-order is for dates, and {end.name!r} holds none; leave it out.")
    else:
        moments = [read_numbers(column) for column in columns]
        unit = _unit_of_numbers(columns, moments)
    spans = [moment - moments[0] for moment in moments[1:]]
    return Spans(spans[0], None if entry is None else spans[1], unit, moments[0])


def require_order(first: pd.Series, last: pd.Series, span: Floats, flag: str) -> None:
    """Stop if a follow-up ends before the column of ``flag``; ``span`` is from one to the other."""
    backwards = span < 0
    if not backwards.any():
        return
    at = int(backwards.argmax())
    advice = "Correct those cells, or empty them to leave the patients out."
    if 2 * backwards.sum() > np.count_nonzero(~np.isnan(span)):
        advice = f"Are {flag} and --time the wrong way round, or in different units?"
    raise InputError(
        f"Follow-up ends before its {flag.removeprefix('--')} for {listing(first.index[backwards])}"
        f": {first.index[at]} has {first.iloc[at]} in {first.name!r} ({flag}), but {last.iloc[at]} "
        f"in {last.name!r}. {advice}"
    )


def read_lengths(samples: pd.DataFrame, name: str, flag: str = "--time") -> Floats:
    """Read lengths of time, NaN where missing. Dates are refused, however they are stored."""
    column = samples[name]
    what: str | None = "dates"
    if not holds_dates(column):
        times = read_numbers(column)
        if not (what := calendar_of(name, times)):
            return times
    others = [other for other in samples if other != name and holds_dates(samples[other])]
    start = quote(others[0]) if len(others) == 1 else "COL"
    choice = f" ({listing(others)})" if len(others) > 1 else ""
    raise InputError(
        f"The {flag.removeprefix('--')} column {name!r} holds {what} "
        f"({listing(column.dropna(), 2)}). Give --start {start} with {flag}, to name the dates "
        f"from which follow-up counts{choice}."
    )


def _unit_of_numbers(columns: list[pd.Series], moments: list[Floats]) -> str | None:
    """The unit of numbers on one clock: that of a calendar, or that in the columns' names."""
    names = [str(column.name) for column in columns]
    kinds = [calendar_of(name, moment) for name, moment in zip(names, moments, strict=True)]
    if kind := next(filter(None, kinds), None):
        least = CALENDARS[kind][0] / 10  # a birth may lie before the span, but no duration near it
        unlike = [k for k, each in enumerate(moments) if not (np.abs(each) > least).any()]
        if unlike:
            raise _mixed_clocks_error(columns[kinds.index(kind)], kind, columns[unlike[0]])
        return CALENDAR_UNITS[kind]
    return one_unit(names)


def one_unit(names: list[str]) -> str | None:
    """The unit that these columns' names give, if any does; they must not disagree."""
    units = {unit: name for name in names if (unit := unit_in_name(name))}
    if len(units) > 1:
        told = " and ".join(f"{name!r} in {unit}" for unit, name in units.items())
        raise InputError(f"--start, --entry and --time need one unit, but there are {told}.")
    return next(iter(units), None)


def _mixed_clocks_error(dated: pd.Series, what: str, other: pd.Series) -> InputError:
    return InputError(
        f"{dated.name!r} holds {what} ({listing(dated.dropna(), 2)}), but {other.name!r} does not "
        f"({listing(other.dropna(), 2)}). With --start, the columns of --start, --time and --entry "
        "must all be dates, or all be numbers on one clock. If --time is already the length of "
        "follow-up, leave --start out."
    )
