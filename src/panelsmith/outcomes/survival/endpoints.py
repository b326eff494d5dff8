"""A survival outcome, and the patients whose follow-up can be used."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import known, statuses
from panelsmith.clinical.cells import spellings
from panelsmith.clinical.columns.follow_up import (
    names_vital_status,
)
from panelsmith.clinical.columns.names import letters_of
from panelsmith.cohort import Cohort
from panelsmith.errors import NotEstimableError, Notice
from panelsmith.kernels.risk_sets import EVENT
from panelsmith.options.survival import FollowUp
from panelsmith.outcomes.survival import visits
from panelsmith.outcomes.survival.columns import says_alive
from panelsmith.outcomes.survival.recorded import Endpoint
from panelsmith.outcomes.survival.studies import read_across_studies
from panelsmith.prepare.outcome import LostSamples

_DATE_OF_DEATH = re.compile(
    r".*((date|days?|months?|years?|time|age)(of|to|at)death|death(date|dt|year|daysto))|dthdt"
)


def with_endpoint(
    cohort: Cohort, asked: FollowUp, whole: Cohort | None = None, study: str | None = None
) -> tuple[Cohort, Endpoint]:
    """Read the endpoint, and leave out by name the samples whose follow-up cannot be used.

    If ``cohort`` is a part of ``whole``, what the columns mean is read from that: one stratum may
    lack a kind of event, or a date that tells the order of day and month. ``study`` names
    the column of studies within one file.

    Raises
    ------
    InputError
        If the columns cannot be found, or do not hold times and statuses.
    NotEstimableError
        If no usable sample has an event.
    """
    samples = cohort.samples
    recorded, notices = read_across_studies(whole or cohort, asked, study)
    rows = (whole or cohort).samples.index.get_indexer(samples.index)
    name = recorded.name
    times = recorded.time[rows]
    status = recorded.status[rows]
    entry = np.zeros(len(rows)) if recorded.entry is None else recorded.entry[rows]

    fatal = all(_is_death(samples[column]) for column in recorded.status_columns)
    patients = visits.patient_codes(samples)
    times, status, later_rows, outlived = visits.merge_visits(patients, times, status, fatal=fatal)
    if later_rows.any():
        message = (
            "Some patients have several rows of follow-up. Each counts once, with the markers of "
            "the earliest row, and the first event or else the latest time."
        )
        notices.append(Notice("follow-up-rows", message))
    cohort = cohort.noting(notices)
    contradicted = np.zeros(len(samples), bool)
    for column in recorded.status_columns:
        own = samples[column].notna().to_numpy()
        contradicted |= own & _alive_with_death(samples, column, status)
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
