"""Columns of dates, as day numbers. The order of day and month is never guessed."""

import datetime
import re
from typing import Literal

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical.cells import known
from panelsmith.errors import InputError, listing

Order = Literal["dmy", "mdy", "ymd"]
Days = dict[str, float]
"""The day number of each distinct cell."""

_ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_TIME_OF_DAY = re.compile(r"[\sT:,]+\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AP]M)? ?(Z|UTC|[+-]\d\d:?\d\d)?$")
_DATE = re.compile(
    r"(\d{1,4}|[A-Z]{3,9})(?:ST|ND|RD|TH)?(?:[-/.,\s]+|(?<=\d)(?=[A-Z]))"
    r"(\d\d?|[A-Z]{3,9})(?:ST|ND|RD|TH)?(?:[-/.,\s]+|(?<=[A-Z])(?=\d))(\d{1,4})\.?"
)
_COMPACT = re.compile(r"(19\d\d|20\d\d)(\d\d)(\d\d)(?:\.0)?")


def is_date(cell: str) -> bool:
    """Whether a cell is a date in some order."""
    return any(_day_number(cell, order) is not None for order in _ORDERS)


def holds_dates(column: pd.Series) -> bool:
    """Whether most of a column's first cells are dates."""
    cells = _distinct_cells(column.dropna().iloc[:50])
    return 2 * sum(map(is_date, cells)) > len(cells)


def read_dates(columns: list[pd.Series], order: Order | None = None) -> list[Floats]:
    """Read dates as day numbers, NaN where missing. A column may take its order from the rest.

    Raises
    ------
    InputError
        If a cell is no date, or the dates can be read in two ways and ``order`` is not given.
    """
    readings = [_readings(column, order) for column in columns]
    shared = set(_ORDERS).intersection(*readings)
    found = []
    for column, own in zip(columns, readings, strict=True):
        days = _only_reading(str(column.name), own, shared)
        found.append(np.array([days.get(str(cell).strip(), np.nan) for cell in column]))
    return found


def _readings(column: pd.Series, asked: Order | None) -> dict[Order, Days]:
    """Read a column in each order in which every cell is a date."""
    cells = _distinct_cells(column)
    orders = [asked] if asked else _ORDERS
    days = {order: {cell: _day_number(cell, order) for cell in cells} for order in orders}
    unread = {order: [cell for cell in cells if days[order][cell] is None] for order in orders}
    if possible := [order for order in orders if not unread[order]]:
        return {order: {cell: days[order][cell] or 0.0 for cell in cells} for order in possible}
    name = column.name
    if words := [cell for cell in cells if not is_date(cell)]:
        raise InputError(
            f"The column {name!r} must hold dates with a day, a month and a year, but has "
            f"{listing(words)}; correct those cells, or name a code for missing values with "
            "--missing."
        )
    if asked:
        raise InputError(
            f"With --date-order {asked}, {listing(unread[asked], 3)} in {name!r} is no date."
        )
    raise InputError(
        f"The dates in {name!r} are in no one order: {unread['mdy'][0]!r} cannot start with the "
        f"month, nor {unread['dmy'][0]!r} with the day. Write them all alike, best as 2024-01-31."
    )


def _only_reading(name: str, own: dict[Order, Days], shared: set[Order]) -> Days:
    """Choose among a column's readings, or ask if they differ. All columns allow ``shared``."""
    orders = [order for order in own if order in shared] or list(own)
    if len(orders) > 1 and "ymd" in orders:  # a leading year of two digits is too rare to ask about
        orders.remove("ymd")
    first = own[orders[0]]
    last = own[orders[-1]]
    if unsure := [cell for cell in first if first[cell] != last[cell]]:
        day_first, month_first = (_in_words(days[unsure[0]]) for days in (first, last))
        raise InputError(
            f"In {name!r}, is {unsure[0]!r} {day_first} or {month_first}? No date tells. Give "
            "--date-order dmy if the day comes first, or --date-order mdy if the month does."
        )
    return first


def _distinct_cells(column: pd.Series) -> list[str]:
    return sorted({str(cell).strip() for cell in column[known(column)]})


def _day_number(cell: str, order: Order) -> float | None:
    """Read one date, if it is one. A year of four digits or a month's name overrules ``order``."""
    text = _TIME_OF_DAY.sub("", cell.upper())
    if not (match := _COMPACT.fullmatch(text) or _DATE.fullmatch(text)):
        return None
    parts = match.groups()
    if parts[0].isalpha():
        order = "mdy"
    elif len(parts[0]) == 4:
        order = "ymd"
    elif parts[1].isalpha() and (order != "ymd" or len(parts[2]) == 4):
        order = "dmy"
    part = dict(zip(order, parts, strict=True))
    if len(part["y"]) not in (2, 4):
        return None
    try:
        date = datetime.date(_year(part["y"]), _month_number(part["m"]), int(part["d"]))
    except ValueError:
        return None
    return float(date.toordinal())


def _year(text: str) -> int:
    """Read a year. Two digits mean the latest such year that has begun."""
    if len(text) == 4:
        return int(text)
    now = datetime.date.today().year
    return now - (now - int(text)) % 100


def _month_number(text: str) -> int:
    if text.isdigit():
        return int(text)
    return next((k for k, name in enumerate(_MONTHS, 1) if name.startswith(text.lower())), 0)


def _in_words(day: float) -> str:
    date = datetime.date.fromordinal(int(day))
    return f"{date.day} {_MONTHS[date.month - 1].capitalize()} {date.year}"
