"""Survival outcomes, from the sample columns in which people keep them."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import known, statuses
from panelsmith.clinical.cells import spellings
from panelsmith.clinical.columns.follow_up import (
    DAY_OF_DEATH,
    LAST_SEEN,
    VITAL_STATUS,
    endpoint_pair,
    endpoint_pairs,
    names_vital_status,
    registry_fields,
)
from panelsmith.clinical.columns.names import letters_of
from panelsmith.cohort import Cohort, as_list, column_key, find_column
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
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
from panelsmith.outcomes.survival.columns import read_status, says_alive
from panelsmith.prepare.outcome import LostSamples

_CURATED = ("OS", "DSS", "DFI", "PFI", "PFS")  # TCGA's, whose "<name>.time" is in days
_DATE_OF_DEATH = re.compile(
    r".*((date|days?|months?|years?|time|age)(of|to|at)death|death(date|dt|year|daysto))|dthdt"
)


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
        ``days``, ``months`` or ``years``, where the sheet tells.
    columns : tuple of str
        The sample columns used, the event's first.
    losses : tuple of LostSamples
        The patients with a status whose follow-up could not be used.
    """

    name: str
    time: Floats
    status: Floats
    entry: Floats | None
    unit: str | None
    columns: tuple[str, ...]
    losses: tuple[LostSamples, ...] = ()

    @property
    def event(self) -> Bools:
        return np.asarray(self.status == EVENT)

    @property
    def y(self) -> Floats:
        """As `stats.survival` takes it."""
        late = [] if self.entry is None else [self.entry]
        return np.column_stack([self.time, self.status, *late])


def with_endpoint(
    cohort: Cohort, asked: FollowUp, whole: Cohort | None = None
) -> tuple[Cohort, Endpoint]:
    """Read the endpoint, and leave out by name the samples whose follow-up cannot be used.

    If ``cohort`` is a part of ``whole``, what the columns mean is read from that: one stratum may
    lack a kind of event, or a date that tells the order of day and month.

    Raises
    ------
    InputError
        If the columns cannot be found, or do not hold times and statuses.
    NotEstimableError
        If no usable sample has an event.
    """
    samples = cohort.samples
    recorded, notices = _read_follow_up((whole or cohort).samples, asked)
    rows = (whole or cohort).samples.index.get_indexer(samples.index)
    name = recorded.name
    status_column = recorded.columns[0]
    times = recorded.time[rows]
    status = recorded.status[rows]
    entry = np.zeros(len(rows)) if recorded.entry is None else recorded.entry[rows]

    fatal = _is_death(samples[status_column])
    patients = visits.patient_codes(samples)
    times, status, later_rows, outlived = visits.merge_visits(patients, times, status, fatal=fatal)
    if later_rows.any():
        message = (
            "Some patients have several rows of follow-up. Each counts once, with the markers of "
            "the earliest row, and the first event or else the latest time."
        )
        notices.append(Notice("follow-up-rows", message))
    cohort = cohort.noting(notices)
    contradicted = _alive_with_death(samples, status_column, status)
    faults = {
        "alive after the time of death": outlived,
        "a later row of the same patient, whose follow-up went to the earliest": later_rows,
        "alive, yet with a date of death": contradicted,
        **_unusable_follow_up(name, times, status, entry),
    }
    kept = np.ones(len(samples), dtype=bool)
    losses = []
    for reason, unusable in faults.items():
        cohort = cohort.without(unusable[kept], reason)
        lost = unusable & kept & ~later_rows & ~np.isnan(status)
        losses.append(LostSamples(reason, (status[lost] == EVENT).astype(np.int64)))
        kept &= ~unusable
    if not (status[kept] == EVENT).any():
        raise NotEstimableError(
            f"None of the {kept.sum():,} samples with a usable {name} time and status has an "
            "event, so there is nothing to model."
        )
    late = entry[kept] if entry[kept].any() else None
    usable = replace(recorded, time=times[kept], status=status[kept], entry=late)
    return cohort, replace(usable, losses=tuple(losses))


def _unusable_follow_up(name: str, time: Floats, status: Floats, entry: Floats) -> dict[str, Bools]:
    """The rows that cannot be used, by reason. A row counts under the first that applies."""
    return {
        f"no {name} status": np.isnan(status),
        f"{name} event without a date": np.isnan(time) & (status == EVENT),
        f"no {name} follow-up time": np.isnan(time),
        f"{name} time is zero": time == 0,
        f"{name} time is negative": time < 0,
        "no time of entry": np.isnan(entry),
        "follow-up ended at entry": entry >= time,
    }


def _read_follow_up(samples: pd.DataFrame, asked: FollowUp) -> tuple[Endpoint, list[Notice]]:
    """Read the outcome of every row, with NaN where a part of it is missing."""
    endpoints = as_list(asked.endpoint)
    if len(endpoints) > 1:
        raise InputError("This command takes one --endpoint; only survival takes several.")
    endpoint = endpoints[0] if endpoints else None
    name, status_columns, time_columns = _find_columns(
        list(samples), endpoint, asked.time, asked.event, asked.censored
    )
    start, entry = _further_columns(samples, asked, [*status_columns, *time_columns])
    read = partial(read_status, censored=bool(asked.censored), competing=as_list(asked.competing))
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
        named = one_unit([time_columns[0], entry or ""])
        spans = Spans(times, late, "days" if _is_curated(time_columns[0], times) else named)
    _require_censored_times(spans.end, status, time_columns)
    late = spans.entry
    if entry and late is not None:
        left = np.where(spans.end > 0, spans.end - late, np.nan)
        require_order(samples[entry], samples[time_columns[-1]], left, "--entry")
        visits.refuse_continued(samples, entry, time_columns[-1], late, spans.end)
        late = np.maximum(late, 0.0)  # whoever entered before the start is observed from it
    columns = (*status_columns, *time_columns, *filter(None, (start, entry)))
    return Endpoint(name, spans.end, status, late, spans.unit, columns), notices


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


def _find_columns(
    columns: list[str],
    endpoint: str | None,
    time: str | None,
    event: str | None,
    censored: str | None,
) -> tuple[str, list[str], list[str]]:
    """The endpoint's name, its status columns and its time columns; a registry has several."""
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


def _is_death(column: pd.Series) -> bool:
    """Whether a status column's event is death, by its name or by its words."""
    words = {statuses.state_of(cell) for cell in set(spellings(column)) if cell}
    name = str(column.name)
    dead = letters_of(name) in ("dead", "death", "died", "deceased")
    return dead or names_vital_status(name) or "death" in words


def _alive_with_death(samples: pd.DataFrame, column: str, status: Floats) -> Bools:
    """The living who have a date of death, in a column that is blank for most of the living."""
    found = np.zeros(len(samples), bool)
    dates = [name for name in samples if _DATE_OF_DEATH.fullmatch(letters_of(name))]
    if not dates:
        return found
    alive = status == 0
    if not names_vital_status(column):  # censoring may be a death from another cause
        alive &= says_alive(samples[column])
    for name in dates:
        dated = alive & known(samples[name]).to_numpy()
        if 2 * dated.sum() <= alive.sum():
            found |= dated
    return found


def _is_curated(column: str, times: Floats) -> bool:
    """Whether a column is one of TCGA's curated times, which are in days."""
    usable = times[times > 0]
    return column in [f"{name}.time" for name in _CURATED] and bool((usable % 1 == 0).all())
