"""The follow-up of several studies, each in its own columns and its own unit, as one endpoint."""

from dataclasses import dataclass, replace
from itertools import permutations
from shlex import quote
from typing import Literal

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical.columns.follow_up import unit_in_name
from panelsmith.cohort import STUDY, Cohort, as_list, column_key, value_key
from panelsmith.cohort.blocks import about_cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.kernels.risk_sets import CENSORED
from panelsmith.options.cohorts import with_own
from panelsmith.options.survival import FollowUp, time_units
from panelsmith.outcomes.survival.recorded import (
    Endpoint,
    find_columns,
    is_curated,
    read_follow_up,
)
from panelsmith.results.survival import YEAR

# Months and years differ by 12. Among 20 public cohorts of four cancers, no two of one cancer
# differ by over 2.3 in both the length of follow-up and the time for each event.
_MOST_RATIO = 3.0
_LONG = 0.9  # the quantile that stands for the length of follow-up
_DECIMALS = 9  # of a converted time: finer than any record, and coarser than rounding error
_LEAST_PATIENTS = 10  # fewer say too little of a study's unit


@dataclass(frozen=True, eq=False)
class _Study:
    """A study's rows, the options that read them, and their unit.

    The unit is known from the study's ``own`` table or column, from an option ``shared`` by all,
    or by a ``guess``.
    """

    name: str
    rows: Bools
    asked: FollowUp
    unit: str | None = None
    basis: Literal["own", "shared", "guess"] = "guess"


def read_across_studies(
    cohort: Cohort, asked: FollowUp, column: str | None
) -> tuple[Endpoint, list[Notice]]:
    """Read the outcome of every row, in one unit. ``column`` names studies within one file."""
    studies = _studies(cohort, asked, column)
    several = len(studies) > 1 or bool(cohort.own_terms)
    parts = []
    placed = []
    notices = []
    for alike, samples in _read_alike(cohort, studies):
        if len(alike) == len(studies):
            part, said = read_follow_up(samples, alike[0].asked)
        else:
            with about_cohort(alike[0].name):
                part, said = read_follow_up(samples, alike[0].asked)
        parts.append((np.any([each.rows for each in alike], axis=0), part))
        placed += [_with_unit(each, part, cohort, asked, several=several) for each in alike]
        notices += said
    endpoint = _stacked(parts)
    placed.sort(key=lambda study: [each.name for each in studies].index(study.name))
    endpoint, said = _in_one_unit(endpoint, placed, time_units(asked.time_unit).get(None))
    return endpoint, notices + said


def _studies(cohort: Cohort, asked: FollowUp, column: str | None) -> list[_Study]:
    """Each study with its own options; the whole cohort, if it has no column of studies."""
    samples = cohort.samples
    names = pd.Series("", samples.index)
    apart = len(cohort.own_terms) == 1  # one of several, which is analysed on its own
    if apart:
        names = pd.Series(next(iter(cohort.own_terms)), samples.index)
    elif column and not cohort.own_terms:
        names = cohort.column(column, "--study").fillna("")
    elif STUDY in samples:
        names = samples[STUDY].fillna("")
    stated = {value_key(name): name for name in time_units(asked.time_unit) if name}
    known = {value_key(name) for name in (*names.unique(), *cohort.own_terms)}
    if unknown := [name for key, name in stated.items() if not (apart or key in known)]:
        choice = f"choose from {listing(names.unique(), 20)}" if names.any() else "there is one"
        raise InputError(f"--time-unit names the study {listing(unknown)}; {choice}.")
    terms = {value_key(name): own.options for name, own in cohort.own_terms.items()}
    return [
        _Study(name, (names == name).to_numpy(), with_own(asked, terms.get(value_key(name), {})))
        for name in names.unique()
    ]


def _read_alike(cohort: Cohort, studies: list[_Study]) -> list[tuple[list[_Study], pd.DataFrame]]:
    """Group the studies whose follow-up is in the same columns, each group with its samples.

    They are read together, since one study may lack a kind of event, or a date that tells the
    order of day and month. A study without follow-up is in no group, unless it has a table.
    """
    samples = cohort.samples
    if len(studies) == 1:
        return [(studies, samples)]
    tabled = any(own.options for own in cohort.own_terms.values())
    groups: dict[str, list[_Study]] = {}
    for study in studies:
        filled = list(samples.columns[samples[study.rows].notna().any()])
        try:
            with about_cohort(study.name):
                columns = find_columns(filled, study.asked)
        except InputError:
            if tabled:
                raise
            continue
        groups.setdefault(repr([columns, replace(study.asked, time_unit=None)]), []).append(study)
    if len(groups) <= 1 and not tabled:
        return [(studies, samples)]
    return [
        (alike, samples[np.any([each.rows for each in alike], axis=0)].dropna(axis=1, how="all"))
        for alike in groups.values()
    ]


def _with_unit(
    study: _Study, part: Endpoint, cohort: Cohort, shared: FollowUp, *, several: bool
) -> _Study:
    """Settle a study's unit. Among several, a column's name outranks a unit given for all."""
    key = value_key(study.name)
    units = time_units(shared.time_unit)
    stated = next((unit for name, unit in units.items() if name and value_key(name) == key), None)
    plain = part.unit
    for name, own in cohort.own_terms.items():
        if value_key(name) == key:
            stated = stated or time_units(own.options.get("time_unit")).get(None)
            former = (own.former.get(column_key(column), "") for column in part.columns[1:])
            plain = next(filter(None, map(unit_in_name, former)), plain)
    if study.asked.start and part.unit:  # the days between dates are days, whatever is said
        return replace(study, unit=part.unit, basis="own")
    if stated in YEAR:
        return replace(study, unit=stated, basis="own")
    if units.get(None) in YEAR and not (plain and several):
        return replace(study, unit=units[None], basis="shared")
    if plain:
        return replace(study, unit=plain, basis="own")
    curated = any(is_curated(column, part.time) for column in part.columns)
    return replace(study, unit="days" if curated else None)


def _stacked(parts: list[tuple[Bools, Endpoint]]) -> Endpoint:
    """One endpoint from those of some rows each; the other rows have none."""
    time, status = np.full((2, len(parts[0][0])), np.nan)
    entry = np.zeros(len(time))
    for rows, part in parts:
        time[rows] = part.time
        status[rows] = part.status
        if part.entry is not None:
            entry[rows] = part.entry
    every = [part for _, part in parts]
    return replace(
        every[0],
        time=time,
        status=status,
        entry=entry if any(part.entry is not None for part in every) else None,
        columns=tuple(as_list([name for part in every for name in part.columns])),
        status_columns=tuple(as_list([part.status_columns[0] for part in every])),
        competing=tuple(as_list([value for part in every for value in part.competing])),
    )


def _in_one_unit(
    endpoint: Endpoint, studies: list[_Study], asked: str | None
) -> tuple[Endpoint, list[Notice]]:
    """Convert to the unit ``asked`` for, or else to that of the first study that has one."""
    units = list(dict.fromkeys(study.unit for study in studies if study.unit))
    unit = asked if asked in YEAR else next(iter(units), None)
    if asked == "same":
        return replace(endpoint, unit=unit if len(units) == 1 else None), []
    unknown = [study for study in studies if study.unit is None]
    if unknown and len(units) > 1:
        raise _units_differ_error(f"some are in {' and some in '.join(units)}", unknown)
    factors = np.ones(len(endpoint.time))
    converted = []
    for study in studies:
        if unit and study.unit and study.unit != unit:
            factors[study.rows] = YEAR[unit] / YEAR[study.unit]
            converted.append(f"{study.name or 'the cohort'} (from {study.unit})")
    entry = None if endpoint.entry is None else _scaled(endpoint.entry, factors)
    endpoint = replace(endpoint, time=_scaled(endpoint.time, factors), entry=entry, unit=unit)
    _require_like_times(endpoint, studies)
    notices = []
    if converted:
        message = f"Times were converted to {unit} for {', '.join(converted)}."
        notices.append(Notice("time-unit", message))
    if unit and unknown:
        names = listing(study.name for study in unknown)
        message = f"The times of {names} were taken to be in {unit} too; if not, give --time-unit."
        notices.append(Notice("time-unit", message))
    return endpoint, notices


def _scaled(times: Floats, factors: Floats) -> Floats:
    """Convert times, and round off the error of that, so that equal times stay tied."""
    return np.where(factors == 1, times, np.round(times * factors, _DECIMALS))


def _require_like_times(endpoint: Endpoint, studies: list[_Study]) -> None:
    """Ask about a study that is followed far longer than another, and has events far slower."""
    paces = {}
    for study in studies:
        timed = study.rows & (endpoint.time > 0) & ~np.isnan(endpoint.status)
        if study.name and timed.sum() >= _LEAST_PATIENTS:
            times = endpoint.time[timed]
            events = max(np.count_nonzero(endpoint.status[timed] != CENSORED), 1)
            paces[study] = np.array([np.quantile(times, _LONG), times.sum() / events])
    for long, short in permutations(paces, 2):
        settled = long.basis == short.basis != "guess"
        if not settled and (paces[long] > _MOST_RATIO * paces[short]).all():
            evidence = (
                f"a tenth of {long.name} is followed beyond {paces[long][0]:.4g}, and of "
                f"{short.name} beyond {paces[short][0]:.4g}"
            )
            raise _units_differ_error(
                evidence, [study for study in studies if study.basis != "own"]
            )


def _units_differ_error(evidence: str, studies: list[_Study]) -> InputError:
    rules = quote(",".join(f"{study.name}=UNIT" for study in studies))
    return InputError(
        f"The studies' time units seem to differ: {evidence}. Give --time-unit {rules} (days, "
        "weeks, months or years; in a study file, time_unit in each cohort's table) to have them "
        "converted, or --time-unit same if they do not differ."
    )
