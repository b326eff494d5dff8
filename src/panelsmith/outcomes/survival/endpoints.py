"""Survival outcomes, from the sample columns in which people keep them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical.cells import numbers, spellings, strays
from panelsmith.cohort import Cohort, column_key, find_column
from panelsmith.errors import InputError, NotEstimableError, listing

_UNITS = ("days", "months", "years")
_TIME_ENDINGS = ("time", *_UNITS, *(f"time{unit}" for unit in _UNITS))
_EVENT_ENDINGS = ("", "status", "event", "ind")
_CURATED = ("OS", "DSS", "DFI", "PFI", "PFS")  # TCGA's, whose "<name>.time" is in days
_DEATH = r"daystodeath|deathdaysto"
_FOLLOW_UP = r"days(to)?(last)?followup|lastcontactdaysto"

_EVENT = re.compile(
    r"1|1 ?:.*|yes|y|true|t|event|dead|deceased|died|death|dead with tumou?r"
    r"|progress(ed|ion)|recurre(d|nce)|relapsed?|recurred/progressed"
)
_CENSORED = re.compile(
    r"0|0 ?:.*|no|n|false|f|censored|alive|living|alive or dead tumou?r free"
    r"|no (event|progression|recurrence|relapse)|(disease|progression|recurrence|relapse)[ -]?free"
)


@dataclass(frozen=True, eq=False)
class Endpoint:
    """One survival outcome, aligned with the samples of the cohort that came with it.

    Attributes
    ----------
    time : float64 array of shape (samples,)
        Positive.
    event : bool array of shape (samples,)
        False where follow-up ended without the event.
    unit : str or None
        ``days``, ``months`` or ``years``, where the sheet tells.
    columns : tuple of str
        The sample columns used, the event's first.
    """

    name: str
    time: Floats
    event: Bools
    unit: str | None
    columns: tuple[str, ...]


def with_endpoint(
    cohort: Cohort,
    *,
    endpoint: str | None = None,
    time: str | None = None,
    event: str | None = None,
) -> tuple[Cohort, Endpoint]:
    """The samples that have a usable outcome, and that outcome. The rest are excluded by name.

    Give ``endpoint`` (``OS``), or the two columns ``time`` and ``event``.

    Raises
    ------
    InputError
        If the columns cannot be found, or do not hold times and a binary status.
    NotEstimableError
        If no usable sample has an event.
    """
    samples = cohort.samples
    if endpoint is not None and time is None and event is None:
        name = endpoint.upper() if endpoint.upper() in _CURATED else endpoint
        event, *clocks = _columns_of(name, list(samples.columns))
    elif endpoint is None and time is not None and event is not None:
        name = event = find_column(samples.columns, event, "--event")
        clocks = [find_column(samples.columns, time, "--time")]
        if clocks == [event]:
            raise InputError(f"--time and --event both name {event!r}; they need a column each.")
    else:
        raise InputError("Give the outcome either as --endpoint, or as both --time and --event.")

    status = _status(samples[event])
    times = _times(samples[clocks[0]]) if len(clocks) == 1 else _registry(samples[clocks], status)
    undated, censored = np.isnan(times), status == 0
    if censored.sum() > 1 and undated[censored].all() and not undated.all():
        raise InputError(
            f"No sample without an event has a time in {listing(clocks)}, so only those with "
            "events would be analysed. Give a column that holds the last follow-up too."
        )
    kept = np.ones(len(samples), dtype=bool)
    for unusable, reason in [
        (np.isnan(status), f"no {name} status"),
        (undated & (status == 1), f"{name} event without a date"),
        (undated, f"no {name} follow-up time"),
        (times == 0, f"{name} time is zero"),
        (times < 0, f"{name} time is negative"),
    ]:
        cohort = cohort.without(unusable[kept], reason)
        kept &= ~unusable
    if not status[kept].any():
        raise NotEstimableError(
            f"None of the {kept.sum():,} samples with a usable {name} time and status has an "
            "event, so there is nothing to model."
        )
    unit = _unit(clocks[0], times[kept])
    return cohort, Endpoint(name, times[kept], status[kept] == 1, unit, (event, *clocks))


def _columns_of(endpoint: str, columns: list[str]) -> list[str]:
    """The event column, then the time column or a registry's several."""
    if pair := _pair(column_key(endpoint), columns):
        return pair
    if column_key(endpoint) == "os":
        vital, death, seen = (_fields(p, columns) for p in ("vitalstatus", _DEATH, _FOLLOW_UP))
        if vital and death and seen:
            return [vital[0], *death, *seen]
    stems = (re.sub(rf"(?i)[\s_.-]*(time|{'|'.join(_UNITS)})$", "", name) for name in columns)
    offered = dict.fromkeys(stem for stem in stems if stem and _pair(column_key(stem), columns))
    hint = f"Choose from {listing(offered)}, or name" if offered else "Name"
    raise InputError(
        f"--endpoint {endpoint!r} needs two sample columns such as '{endpoint}' and "
        f"'{endpoint}.time', or '{endpoint}_STATUS' and '{endpoint}_MONTHS'. "
        f"{hint} the columns with --time and --event."
    )


def _pair(stem: str, columns: list[str]) -> list[str]:
    def first(endings: tuple[str, ...]) -> list[str]:
        return [name for end in endings for name in columns if column_key(name) == stem + end][:1]

    pair = first(_EVENT_ENDINGS) + first(_TIME_ENDINGS)
    return pair if len(pair) == 2 else []


def _fields(pattern: str, columns: list[str]) -> list[str]:
    """Registry columns, which may carry their table's name: ``demographic.vital_status``."""
    return [
        name
        for name in columns
        if any(re.fullmatch(pattern, column_key(part)) for part in [name, *name.split(".")])
    ]


def _status(column: pd.Series) -> Floats:
    """1 for an event, 0 for censoring, NaN where missing."""
    cells = spellings(column)
    seen = sorted({cell for cell in cells if cell})
    meaning = {cell: 1.0 for cell in seen if _EVENT.fullmatch(cell)}
    meaning |= {cell: 0.0 for cell in seen if _CENSORED.fullmatch(cell)}
    if len(meaning) < len(seen):
        problem = (
            "1 and 2, and either could be the event"
            if seen == ["1", "2"]
            else f"{listing(cell for cell in seen if cell not in meaning)}, which is not a status"
        )
        raise InputError(
            f"The event column {column.name!r} holds {problem}. Write 1 for an event and 0 for "
            "censoring; Dead/Alive, yes/no and true/false also work."
        )
    return np.array([meaning.get(cell or "", np.nan) for cell in cells], dtype=np.float64)


def _times(column: pd.Series) -> Floats:
    times = numbers(column)
    if words := strays(column, times):
        raise InputError(
            f"The time column {column.name!r} must hold numbers, but has {listing(words)}; "
            "correct those cells or leave them empty."
        )
    return times


def _registry(clocks: pd.DataFrame, status: Floats) -> Floats:
    """The day of death for the dead, and the latest follow-up for the living."""
    death, seen = (
        np.fmax.reduce([_times(clocks[name]) for name in _fields(pattern, list(clocks.columns))])
        for pattern in (_DEATH, _FOLLOW_UP)
    )
    return np.where(status == 1, death, seen)


def _unit(column: str, times: Floats) -> str | None:
    if column in [f"{name}.time" for name in _CURATED] and (times == times.round()).all():
        return "days"
    return next((unit for unit in _UNITS if unit in column.casefold()), None)
