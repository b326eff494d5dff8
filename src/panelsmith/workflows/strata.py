"""One survival analysis for each endpoint and each value of ``--by``, and their overview."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import progress
from panelsmith.clinical import canonical
from panelsmith.cohort import Cohort, as_list
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.parallel import Pool
from panelsmith.results.common import Run
from panelsmith.results.data import Data
from panelsmith.results.survival import Entry, Overview, Survival
from panelsmith.validation.splits import MIN_CASES
from panelsmith.workflows.inspection import summary
from panelsmith.workflows.outcomes import survival_outcome
from panelsmith.workflows.outputs import Output
from panelsmith.workflows.preparation import prepare
from panelsmith.workflows.survival import (
    SurvivalOptions,
    signature,
    survival_learners,
)

MAX_STRATA = 50


def survival(cohort: Cohort, options: SurvivalOptions, run: Run, pool: Pool) -> Output:
    survival_learners(options)  # a wrong --model is refused before any work
    endpoints: list[str | None] = [*as_list(options.endpoint)] or [None]
    strata = _strata(cohort.sheet_only(), options.by)
    single = len(endpoints) == 1 and options.by is None
    planned, entries = {}, {}
    parts: dict[str, Output] = {}
    for endpoint in endpoints:
        for stratum, sheet in strata.items():
            try:
                planned[endpoint, stratum] = survival_outcome(
                    sheet, endpoint, options.time, options.event, options.horizon
                )
            except NotEstimableError as error:
                if single:
                    raise
                name, data = str(endpoint or options.event), _account(cohort, sheet, 0)
                entries[endpoint, stratum] = Entry(
                    endpoint=name, stratum=stratum, reason=str(error), data=data
                )
    analyses = sum(found.event.sum() >= MIN_CASES for _, found in planned.values())

    with progress.step("Analyses", len(planned)) as advance:
        for key, (outcome, found) in planned.items():
            stratum = key[1]
            data = _account(cohort, outcome.sheet, int(found.event.sum()))
            try:
                prepared = prepare(cohort, outcome, options)
                data = replace(prepared.data, n_events=int(prepared.strata.sum()))
                part = signature(prepared, found, stratum, options, run, pool, analyses)
            except NotEstimableError as error:
                if single:
                    raise
                entries[key] = Entry(
                    endpoint=found.name, stratum=stratum, reason=str(error), data=data
                )
            else:
                if single:
                    return part
                folder = _folder_name([found.name, stratum], list(parts))
                parts[folder], entries[key] = part, _entry(part, folder)
            advance(1)

    ordered = [entries[endpoint, stratum] for endpoint in endpoints for stratum in strata]
    if not parts:
        raise NotEstimableError(f"No analysis is estimable. {ordered[0].reason}")
    record = Overview(
        data=summary(cohort),
        warnings=list(cohort.notices),
        run=run,
        by=options.by,
        analyses=ordered,
    )
    return Output(record, {"overview": pd.DataFrame(map(_row, ordered))}, parts=parts)


def _strata(sheet: Cohort, by: str | None) -> dict[str | None, Cohort]:
    if by is None:
        return {None: sheet}
    column = canonical(sheet.column(by, "--by"))
    values = sorted(column.dropna().unique())
    if not 0 < len(values) <= MAX_STRATA:
        raise InputError(
            f"--by {by!r} has {len(values):,} values, and from 1 to {MAX_STRATA} are possible; "
            "choose another column, or pool values with --merge."
        )
    sheet = sheet.without(column.isna(), f"no value in {column.name!r}")
    column, reason = column.dropna(), f"another value of {column.name!r}"
    return {str(value): sheet.without(column != value, reason) for value in values}


def _folder_name(words: list[str | None], taken: list[str]) -> str:
    """Safe on every file system, whatever the sheet says, and distinct even without case."""
    stem = re.sub(r"[^\w+-]+", "_", "_".join(filter(None, words))).strip("_-")[:60]
    if re.fullmatch(r"(?i)|figures|con|prn|aux|nul|(com|lpt)\d", stem):
        stem = f"analysis_{stem}"
    names = (stem if k == 1 else f"{stem}_{k}" for k in range(1, len(taken) + 2))
    return next(name for name in names if name.lower() not in map(str.lower, taken))


def _entry(part: Output, folder: str) -> Entry:
    found = part.record
    assert isinstance(found, Survival)
    return Entry(
        endpoint=found.endpoint,
        stratum=found.stratum,
        folder=folder,
        data=found.data,
        metrics=found.metrics,
        optimistic=found.optimistic,
        p=found.permutation.p,
        log_rank_p=found.log_rank.p,
        features=[marker.feature for marker in found.panel],
    )


def _account(cohort: Cohort, sheet: Cohort, events: int) -> Data:
    return replace(summary(sheet), n_features=len(cohort.features), n_events=events)


def _row(entry: Entry) -> dict[str, object]:
    row: dict[str, object] = {"endpoint": entry.endpoint, "stratum": entry.stratum}
    row |= {"n_samples": entry.data.n_samples, "n_events": entry.data.n_events}
    for part in ("value", "low", "high"):
        name = "c_index" if part == "value" else f"c_index_{part}"
        row[name] = getattr(entry.metrics.get("c_index"), part, np.nan)
    row |= {"p": entry.p, "log_rank_p": entry.log_rank_p, "features": "; ".join(entry.features)}
    return row | {"folder": entry.folder, "not_estimable": entry.reason}
