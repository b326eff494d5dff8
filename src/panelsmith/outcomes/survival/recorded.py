"""Survival outcomes, from the sample columns in which people keep them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical.columns.follow_up import (
    DAY_OF_DEATH,
    LAST_SEEN,
    VITAL_STATUS,
    endpoint_pair,
    endpoint_pairs,
    registry_fields,
)
from panelsmith.cohort import as_list, column_key, find_column
from panelsmith.errors import InputError, Notice, listing
from panelsmith.kernels.risk_sets import CENSORED, EVENT
from panelsmith.options.survival import FollowUp
from panelsmith.outcomes.survival import visits
from panelsmith.outcomes.survival.clocks import (
    Spans,
    one_unit,
    read_lengths,
    require_order,
    since_start,
)
from panelsmith.outcomes.survival.columns import read_status
from panelsmith.prepare.outcome import LostSamples

_CURATED = ("OS", "DSS", "DFI", "PFI", "PFS")  # TCGA's, whose "<name>.time" is in days


@dataclass(frozen=True, eq=False)
class Endpoint:
    """One survival outcome, aligned with the samples of the cohort that came with it.

    Attributes
    ----------
    time : float64 array of shape (samples,)
        Positive.
    status : float64 array of shape (samples,)
        How follow-up ended, as in `kernels.risk_sets`.
    entry : float64 array of shape (samples,), or None
        From 0 to just under ``time``.
    unit : str or None
        ``days``, ``weeks``, ``months`` or ``years``, where the sheet or an option tells.
    columns : tuple of str
        The sample columns used, the event's first.
    status_columns : tuple of str
        The column of statuses; studies may each have their own.
    competing : tuple of str
        The statuses that were named as competing events.
    losses : tuple of LostSamples
        The patients with a status whose follow-up could not be used.
    """

    name: str
    time: Floats
    status: Floats
    entry: Floats | None
    unit: str | None
    columns: tuple[str, ...]
    status_columns: tuple[str, ...]
    competing: tuple[str, ...]
    losses: tuple[LostSamples, ...] = ()

    @property
    def event(self) -> Bools:
        return np.asarray(self.status == EVENT)

    @property
    def y(self) -> Floats:
        """The times and statuses as one array, in the form that `stats.survival` takes."""
        late = [] if self.entry is None else [self.entry]
        return np.column_stack([self.time, self.status, *late])


def read_follow_up(samples: pd.DataFrame, asked: FollowUp) -> tuple[Endpoint, list[Notice]]:
    """Read the outcome of every row, with NaN where a part of it is missing."""
    name, status_columns, time_columns = find_columns(list(samples), asked)
    start, entry = _further_columns(samples, asked, [*status_columns, *time_columns])
    competing = as_list(asked.competing)
    read = partial(
        read_status,
        censored=bool(asked.censored),
        competing=competing,
        event_values=as_list(asked.event_value),
    )
    # Of several sheets' vital statuses, one that knows of the death is the latest.
    status = np.fmax.reduce([read(samples[column]) for column in status_columns])
    notices: list[Notice] = []
    if start:
        time_columns = time_columns[-1:]
        entered = samples[entry] if entry else None
        spans = since_start(samples[start], samples[time_columns[0]], entered, asked.date_order)
        require_order(samples[start], samples[time_columns[0]], spans.end, "--start")
        visits.refuse_continued(
            samples, start, time_columns[0], spans.start, spans.start + spans.end
        )
    else:
        times, notices = _read_durations(samples, time_columns, status, asked, entry)
        late = read_lengths(samples, entry, "--entry") if entry else None
        spans = Spans(times, late, one_unit([time_columns[0], entry or ""]))
    _require_censored_times(spans.end, status, time_columns)
    late = spans.entry
    if entry and late is not None:
        left = np.where(spans.end > 0, spans.end - late, np.nan)
        require_order(samples[entry], samples[time_columns[-1]], left, "--entry")
        visits.refuse_continued(samples, entry, time_columns[-1], late, spans.end)
        late = np.maximum(late, 0.0)  # whoever entered before the start is observed from it
    columns = (*status_columns, *time_columns, *filter(None, (start, entry)))
    recorded = Endpoint(
        name=name,
        time=spans.end,
        status=status,
        entry=late,
        unit=spans.unit,
        columns=columns,
        status_columns=(status_columns[0],),
        competing=tuple(competing),
    )
    return recorded, notices


def _further_columns(
    samples: pd.DataFrame, asked: FollowUp, taken: list[str]
) -> tuple[str | None, str | None]:
    """Find the columns of ``--start`` and ``--entry``; none may be ``taken`` already."""
    if asked.date_order and not asked.start:
        raise InputError("--date-order is for the dates of --start and --time; give --start too.")
    if asked.start and not asked.time:
        raise InputError("--start needs --time, with the dates on which follow-up ended.")
    found: list[str | None] = []
    for flag, given in [("--start", asked.start), ("--entry", asked.entry)]:
        column = find_column(samples, given, flag) if given else None
        if column and column in [*taken, *found]:
            raise InputError(
                f"{flag} names {column!r}, which is already a part of the outcome; it needs a "
                "column of its own."
            )
        found.append(column)
    return found[0], found[1]


def _read_durations(
    samples: pd.DataFrame,
    time_columns: list[str],
    status: Floats,
    asked: FollowUp,
    entry: str | None,
) -> tuple[Floats, list[Notice]]:
    """Follow-up that is recorded as lengths of time, in one column or in a registry's several."""
    if len(time_columns) == 1:
        times = read_lengths(samples, time_columns[0])
        others = samples.drop(columns=[entry] if entry else [])
        visits.refuse_intervals(
            others, time_columns[0], times, status, visits.patient_codes(samples)
        )
        return times, [] if entry else list(visits.unused_entry(samples, times))
    times = _registry_times(samples, time_columns, status)
    if not asked.time:
        return times, []
    given = read_lengths(samples, time_columns[-1])
    times = np.where(np.isnan(times), given, times)
    if np.array_equal(times, given, equal_nan=True):
        return times, []
    message = f"The time of those who died is from {time_columns[0]!r}, not from {asked.time!r}."
    return times, [Notice("day-of-death", message)]


def find_columns(columns: list[str], asked: FollowUp) -> tuple[str, list[str], list[str]]:
    """The endpoint's name, its status columns and its time columns; a registry has several."""
    endpoints = as_list(asked.endpoint)
    if len(endpoints) > 1:
        raise InputError("This command takes one --endpoint; only survival takes several.")
    endpoint = endpoints[0] if endpoints else None
    time = asked.time
    event = asked.event
    censored = asked.censored
    if censored and asked.event_value is not None:
        raise InputError("--event-value goes with --event; name the column with that instead.")
    if event and censored:
        raise InputError("--event and --censored say the same in opposite ways; give one of them.")
    given = event or censored
    if endpoint is not None and time is None and given is None:
        name = endpoint.upper() if endpoint.upper() in _CURATED else endpoint
        return name, *_columns_of(name, columns)
    if endpoint is not None or time is None or given is None:
        raise InputError(
            "Give the outcome either as --endpoint, or as --time with --event or --censored."
        )
    flag = "--censored" if censored else "--event"
    status = find_column(columns, given, flag)
    time_column = find_column(columns, time, "--time")
    if time_column == status:
        raise InputError(f"--time and {flag} both name {status!r}; they need a column each.")
    time_columns = [time_column]
    # A registry's last follow-up is blank, or too early, for those who died.
    if registry_fields(VITAL_STATUS, [status]) and registry_fields(LAST_SEEN, [time_column]):
        time_columns = [*registry_fields(DAY_OF_DEATH, columns), time_column]
    return "outcome" if censored else status, [status], time_columns


def _columns_of(endpoint: str, columns: list[str]) -> tuple[list[str], list[str]]:
    """Find the status and time columns of an ``--endpoint``."""
    if pair := endpoint_pair(endpoint, columns):
        return pair[:1], pair[1:]
    if column_key(endpoint) == "os":
        vital, death, seen = (
            registry_fields(pattern, columns) for pattern in (VITAL_STATUS, DAY_OF_DEATH, LAST_SEEN)
        )
        if vital and death and seen:
            return vital, [*death, *seen]
    offered = endpoint_pairs(columns)
    hint = f"Choose from {listing(offered)}, or name" if offered else "Name"
    raise InputError(
        f"--endpoint {endpoint!r} needs two sample columns such as '{endpoint}' and "
        f"'{endpoint}.time', or '{endpoint}_STATUS' and '{endpoint}_MONTHS'. "
        f"{hint} the columns with --time and --event (or --censored)."
    )


def _registry_times(samples: pd.DataFrame, time_columns: list[str], status: Floats) -> Floats:
    """The day of death for the dead, and the latest follow-up for the living."""
    death, seen = (
        np.fmax.reduce(
            [read_lengths(samples, name) for name in registry_fields(pattern, time_columns)]
        )
        for pattern in (DAY_OF_DEATH, LAST_SEEN)
    )
    return np.where(status > CENSORED, death, seen)


def _require_censored_times(times: Floats, status: Floats, time_columns: list[str]) -> None:
    """Stop if only the patients with an event have a time."""
    undated = np.isnan(times)
    censored = status == 0
    if censored.sum() > 1 and undated[censored].all() and not undated.all():
        raise InputError(
            f"No sample without an event has a time in {listing(time_columns)}, so only those with "
            "events would be analysed. Give a column that holds the last follow-up too."
        )


def is_curated(column: str, times: Floats) -> bool:
    """Whether a column is one of TCGA's curated times, which are in days."""
    usable = times[times > 0]
    return column in [f"{name}.time" for name in _CURATED] and bool((usable % 1 == 0).all())
