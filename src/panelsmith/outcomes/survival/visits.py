"""Tables with several rows of follow-up for a patient."""

import re
from collections.abc import Iterator
from shlex import quote

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import cells
from panelsmith.clinical.columns.names import letters_of
from panelsmith.errors import InputError, Notice
from panelsmith.kernels.risk_sets import COMPETING
from panelsmith.prepare.groups import named_patients

_START = re.compile(r"(t|time|interval)?(start|begin|from)(time|days?|months?|years?)?|t0|time[01]")
_STOP = re.compile(r"(t|time|interval)?(stop|end|to)(time|days?|months?|years?)?")
_ENTRY = re.compile(r".*(entry|enter|enrol+ment|truncation)(time|days?|months?|years?)?")
_LEAST_LINKS = 5  # rows that start where another of the patient's stopped
_UNMISTAKABLE = 20  # distinct times at which one row stops and another starts
_NEARLY_ALL = 0.9
_TOP_ROWS = 50  # enough to rule most columns out


def patient_codes(samples: pd.DataFrame) -> Ints:
    """A number for each row's patient, from the column that tells most apart; -1 if unknown."""
    columns = [
        column for column in named_patients(samples).values() if not column.dropna().is_unique
    ]
    if not columns:
        return np.full(len(samples), -1)
    return np.asarray(pd.factorize(max(columns, key=pd.Series.nunique))[0])


def refuse_intervals(
    samples: pd.DataFrame, clock: str, time: Floats, status: Floats, patients: Ints
) -> None:
    """Stop if another column holds the time at which each row's interval starts."""
    for name in _never_later(samples.drop(columns=clock), time):
        start = _numbers(samples[name])
        dated = ~np.isnan(start + time)
        if not dated.any() or (start[dated] > time[dated]).any() or not (start > 0).any():
            continue
        named = bool(_START.fullmatch(letters_of(name)))
        paired = named and _STOP.fullmatch(letters_of(clock))
        if _continues(start, time, status, patients, named=named):
            raise _intervals_error(name, clock)
        if paired:
            raise InputError(
                f"The rows are intervals from {name!r} to {clock!r}, not patients followed from "
                f"time 0. Give --entry {quote(name)} if each patient came under observation "
                f"then, or --start {quote(name)} if their follow-up counts from then."
            )


def refuse_continued(
    samples: pd.DataFrame, first: str, last: str, start: Floats | float, stop: Floats
) -> None:
    """Stop if patients' rows begin, in the column ``first``, where others of theirs ended."""
    patients = patient_codes(samples)
    named = (patients >= 0) & (start < stop)
    stops = pd.MultiIndex.from_arrays([patients[named], stop[named]])
    starts = pd.MultiIndex.from_arrays([patients[named], np.broadcast_to(start, len(stop))[named]])
    if starts.isin(stops).sum() >= _LEAST_LINKS:
        raise _intervals_error(first, last)


def unused_entry(samples: pd.DataFrame, time: Floats) -> Iterator[Notice]:
    """Caution about a column that seems to hold entry times, which ``--entry`` did not name."""
    for name in (name for name in samples if _ENTRY.fullmatch(letters_of(name))):
        entry = _numbers(samples[name])
        if (entry > 0).any() and not (entry > time).any():
            message = (
                f"{name!r} may say when each patient came under observation, and was not used "
                f"so. If it does, give --entry {quote(name)}: without it survival is overrated."
            )
            yield Notice("unused-entry", message)


def _intervals_error(first: str, last: str) -> InputError:
    return InputError(
        f"The rows are intervals from {first!r} to {last!r}, not patients followed from "
        "time 0. Give one row a patient: the markers at the start, with the last time and "
        "status. --time cannot take start and stop rows."
    )


def _never_later(samples: pd.DataFrame, time: Floats) -> list[str]:
    """The columns whose first cells are numbers from 0 to the time, with a 0 or a fitting name."""
    top = samples.iloc[:_TOP_ROWS].to_numpy(object).T
    values = cells.parse_numbers(cells.strings(top.ravel()), kind="float64")[0].reshape(top.shape)
    within = ~((values < 0) | (values > time[:_TOP_ROWS])).any(axis=1)
    return list(samples.columns[within & ~np.isnan(values).all(axis=1)])


def _numbers(column: pd.Series) -> Floats:
    return cells.parse_numbers(cells.strings(column), kind="float64")[0]


def _continues(start: Floats, time: Floats, status: Floats, patients: Ints, *, named: bool) -> bool:
    """Whether the rows that start after 0 do so where an earlier row stopped."""
    later = (start > 0) & (start < time)
    if later.sum() < max(_LEAST_LINKS, _NEARLY_ALL * (start > 0).sum()) or not (start == 0).any():
        return False
    if (patients >= 0).any():
        stops = pd.MultiIndex.from_arrays([patients, time])
        starts = pd.MultiIndex.from_arrays([patients[later], start[later]])
        return bool((starts.isin(stops) & (patients[later] >= 0)).mean() >= _NEARLY_ALL)
    starting = pd.Series(start[later]).value_counts()
    stopping = pd.Series(time[status == 0]).value_counts().reindex(starting.index, fill_value=0)
    linked = np.minimum(starting, stopping).sum() / starting.sum()
    return bool(linked >= _NEARLY_ALL if named else linked == 1 and len(starting) >= _UNMISTAKABLE)


def merge_visits(
    patients: Ints, time: Floats, status: Floats, *, fatal: bool
) -> tuple[Floats, Floats, Bools, Bools]:
    """Give a patient's earliest row the first event, or else the last time, of all their rows.

    Rows are visits if their times differ and an event ends them. Where events come at several
    times, or follow-up goes on after one that is not ``fatal``, the rows are serial samples or
    organs with outcomes of their own, and all stay.

    Returns
    -------
    time, status
    later_rows
        The later rows of a patient. Their markers were measured during follow-up.
    contradictory
        The rows of patients who are alive after their death.
    """
    later_rows = np.zeros(len(time), bool)
    contradictory = np.zeros(len(time), bool)
    rows = pd.DataFrame({"patient": patients, "time": time, "status": status}).dropna()
    rows = rows[rows["patient"] >= 0]
    rows = rows[rows.groupby("patient")["time"].transform("nunique") > 1]
    if rows.empty:
        return time, status, later_rows, contradictory
    events = rows["time"].where(rows["status"] == 1).groupby(rows["patient"])
    first_event = events.min()
    last_seen = rows["time"].where(rows["status"] == 0).groupby(rows["patient"]).max()
    outlived = last_seen > first_event
    own_outcomes = (events.max() > first_event) | (outlived & (not fatal))
    with_event = first_event.notna()
    if own_outcomes.sum() > (1 - _NEARLY_ALL) * with_event.sum():
        return time, status, later_rows, contradictory
    earliest = rows.groupby("patient")["time"].idxmin().to_numpy()
    time = time.copy()
    status = status.copy()
    competing = rows["time"].where(rows["status"] == COMPETING).groupby(rows["patient"]).min()
    forestalled = competing < first_event.fillna(np.inf)
    time[earliest] = first_event.fillna(last_seen).mask(forestalled, competing)
    status[earliest] = np.where(forestalled, COMPETING, with_event)
    later_rows = np.isin(patients, first_event.index)
    later_rows[earliest] = False
    if fatal:
        contradictory = np.isin(patients, outlived.index[outlived])
    return time, status, later_rows, contradictory
