"""Survival outcomes, from the sample columns in which people keep them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import known, statuses
from panelsmith.clinical.cells import spellings
from panelsmith.clinical.column_names import letters_of
from panelsmith.clinical.statuses import DAY_OF_DEATH, LAST_SEEN, VITAL_STATUS, registry_fields
from panelsmith.cohort import Cohort, column_key, find_column
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.outcomes.survival import visits
from panelsmith.outcomes.survival.columns import read_status, read_times, says_alive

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
    censored: str | None = None,
) -> tuple[Cohort, Endpoint]:
    """The samples that have a usable outcome, and that outcome. The rest are excluded by name.

    Give ``endpoint`` (``OS``), or the column ``time`` with either ``event`` or ``censored``.

    Raises
    ------
    InputError
        If the columns cannot be found, or do not hold times and a binary status.
    NotEstimableError
        If no usable sample has an event.
    """
    samples = cohort.samples
    name, states, clocks = _find(list(samples.columns), endpoint, time, event, censored)
    # Of several sheets' vital statuses, one that knows of the death is the latest.
    status = np.fmax.reduce([read_status(samples[s], censored=bool(censored)) for s in states])
    patients = visits.patient_codes(samples)
    if len(clocks) == 1:
        times = read_times(samples[clocks[0]])
        visits.refuse_intervals(samples, clocks[0], times, status, patients)
    else:
        times = _registry(samples[clocks], status)
    if time and len(clocks) > 1:
        given = read_times(samples[clocks[-1]])
        times = np.where(np.isnan(times), given, times)
        if not np.array_equal(times, given, equal_nan=True):
            message = f"The time of those who died is from {clocks[0]!r}, not from {time!r}."
            cohort = cohort.noting([Notice("day-of-death", message)])
    _require_censored_times(times, status, clocks)

    fatal = _is_death(samples[states[0]])
    times, status, spare, outlived = visits.merge_visits(patients, times, status, fatal=fatal)
    if spare.any():
        message = (
            "Some patients have several rows of follow-up. Each counts once, with the markers of "
            "the earliest row, and the first event or else the latest time."
        )
        cohort = cohort.noting([Notice("follow-up-rows", message)])
    kept = np.ones(len(samples), dtype=bool)
    for unusable, reason in [
        (outlived, "alive after the time of death"),
        (spare, "a later row of the same patient, whose follow-up went to the earliest"),
        (_alive_with_death(samples, states[0], status), "alive, yet with a date of death"),
        (np.isnan(status), f"no {name} status"),
        (np.isnan(times) & (status == 1), f"{name} event without a date"),
        (np.isnan(times), f"no {name} follow-up time"),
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
    return cohort, Endpoint(name, times[kept], status[kept] == 1, unit, (*states, *clocks))


def _find(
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
    clock = find_column(columns, time, "--time")
    if clock == status:
        raise InputError(f"--time and {flag} both name {status!r}; they need a column each.")
    clocks = [clock]
    # A registry's last follow-up is blank, or too early, for those who died.
    if registry_fields(VITAL_STATUS, [status]) and registry_fields(LAST_SEEN, [clock]):
        clocks = [*registry_fields(DAY_OF_DEATH, columns), clock]
    return "outcome" if censored else status, [status], clocks


def _columns_of(endpoint: str, columns: list[str]) -> tuple[list[str], list[str]]:
    if pair := statuses.endpoint_pair(endpoint, columns):
        return pair[:1], pair[1:]
    if column_key(endpoint) == "os":
        vital, death, seen = (
            registry_fields(pattern, columns) for pattern in (VITAL_STATUS, DAY_OF_DEATH, LAST_SEEN)
        )
        if vital and death and seen:
            return vital, [*death, *seen]
    offered = statuses.endpoint_pairs(columns)
    hint = f"Choose from {listing(offered)}, or name" if offered else "Name"
    raise InputError(
        f"--endpoint {endpoint!r} needs two sample columns such as '{endpoint}' and "
        f"'{endpoint}.time', or '{endpoint}_STATUS' and '{endpoint}_MONTHS'. "
        f"{hint} the columns with --time and --event (or --censored)."
    )


def _registry(clocks: pd.DataFrame, status: Floats) -> Floats:
    """The day of death for the dead, and the latest follow-up for the living."""
    death, seen = (
        np.fmax.reduce([read_times(clocks[name]) for name in registry_fields(pattern, clocks)])
        for pattern in (DAY_OF_DEATH, LAST_SEEN)
    )
    return np.where(status == 1, death, seen)


def _require_censored_times(times: Floats, status: Floats, clocks: list[str]) -> None:
    undated = np.isnan(times)
    censored = status == 0
    if censored.sum() > 1 and undated[censored].all() and not undated.all():
        raise InputError(
            f"No sample without an event has a time in {listing(clocks)}, so only those with "
            "events would be analysed. Give a column that holds the last follow-up too."
        )


def _is_death(column: pd.Series) -> bool:
    """Whether a status column's event is death, by its name or by its words."""
    words = {statuses.state_of(cell) for cell in set(spellings(column)) if cell}
    name = str(column.name)
    dead = letters_of(name) in ("dead", "death", "died", "deceased")
    return dead or statuses.names_vital_status(name) or "death" in words


def _alive_with_death(samples: pd.DataFrame, column: str, status: Floats) -> Bools:
    """The living who have a date of death, in a column that is blank for most of the living."""
    found = np.zeros(len(samples), bool)
    dates = [name for name in samples if _DATE_OF_DEATH.fullmatch(letters_of(name))]
    if not dates:
        return found
    alive = status == 0
    if not statuses.names_vital_status(column):  # censoring may be a death from another cause
        alive &= says_alive(samples[column])
    for name in dates:
        dated = alive & known(samples[name]).to_numpy()
        if 2 * dated.sum() <= alive.sum():
            found |= dated
    return found


def _unit(column: str, times: Floats) -> str | None:
    if column in [f"{name}.time" for name in _CURATED] and (times == times.round()).all():
        return "days"
    return next((unit for unit in statuses.UNITS if unit in column.casefold()), None)
