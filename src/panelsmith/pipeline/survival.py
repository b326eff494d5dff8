"""``survival``: one signature, or one for each endpoint and each value of ``--by``."""

from dataclasses import replace

from panelsmith import progress
from panelsmith.clinical import canonical, known
from panelsmith.cohort import Cohort, as_list
from panelsmith.describe.inspection import summary
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.options.commands import SurvivalOptions
from panelsmith.outcomes.survival.outcome import SurvivalOutcome
from panelsmith.parallel import Pool
from panelsmith.pipeline import overview
from panelsmith.pipeline.build import build_panel
from panelsmith.pipeline.outputs import Output
from panelsmith.resampling.splits import MIN_CASES
from panelsmith.results.common import Run
from panelsmith.results.data import Data
from panelsmith.results.survival import Entry, Overview

MAX_STRATA = 50  # more is an identifier or a measurement, not a subtype


def survival(cohort: Cohort, options: SurvivalOptions, run: Run, pool: Pool) -> Output:
    if options.by is None and len(as_list(options.endpoint)) <= 1:
        outcome = SurvivalOutcome.read(cohort.sheet_only(), options)
        return build_panel(cohort, outcome, options, run, pool)

    planned = _plan(cohort, options)
    outcomes = [each for each in planned if isinstance(each, SurvivalOutcome)]
    analyses = sum(each.task.strata(each.y).sum() >= MIN_CASES for each in outcomes)
    entries: list[Entry] = []
    parts: dict[str, Output] = {}
    with progress.step("Analyses", len(outcomes)) as advance:
        for each in planned:
            if isinstance(each, Entry):
                entries.append(each)
                continue
            try:
                part = build_panel(cohort, each, options, run, pool, n_analyses=analyses)
            except NotEstimableError as error:
                data = each.counted(_account(cohort, each.sheet), each.y)
                entries.append(
                    Entry(endpoint=each.name, stratum=each.stratum, reason=str(error), data=data)
                )
            else:
                folder = overview.folder_name([each.name, each.stratum], list(parts))
                parts[folder] = part
                entries.append(overview.entry_of(part, folder))
            advance(1)
    if not parts:
        raise NotEstimableError(f"No analysis is estimable. {entries[0].reason}")
    record = Overview(
        data=summary(cohort),
        warnings=list(cohort.notices),
        run=run,
        by=options.by,
        analyses=entries,
    )
    return Output(record, {"overview": overview.table(entries)}, parts=parts)


def _plan(cohort: Cohort, options: SurvivalOptions) -> list[SurvivalOutcome | Entry]:
    """Each endpoint in each stratum, or the entry that says why it cannot be analysed."""
    whole = cohort.sheet_only()
    strata = _strata(whole, options.by)
    planned: list[SurvivalOutcome | Entry] = []
    endpoints: list[str | None] = [*as_list(options.endpoint)]
    for endpoint in endpoints or [None]:
        for stratum, sheet in strata.items():
            try:
                outcome = SurvivalOutcome.read(sheet, replace(options, endpoint=endpoint), whole)
            except NotEstimableError as error:
                name = str(endpoint or options.event or "outcome")
                data = _account(cohort, sheet)
                planned.append(Entry(endpoint=name, stratum=stratum, reason=str(error), data=data))
            else:
                planned.append(replace(outcome, stratum=stratum))
    return planned


def _account(cohort: Cohort, sheet: Cohort) -> Data:
    return replace(summary(sheet), n_features=len(cohort.features), n_events=0)


def _strata(sheet: Cohort, by: str | None) -> dict[str | None, Cohort]:
    if by is None:
        return {None: sheet}
    column = canonical(sheet.column(by, "--by"))
    column = column.where(known(column))
    values = sorted(column.dropna().unique())
    if not 0 < len(values) <= MAX_STRATA:
        raise InputError(
            f"--by {by!r} has {len(values):,} values, and from 1 to {MAX_STRATA} are possible; "
            "choose another column, or pool values with --merge."
        )
    sheet = sheet.without(column.isna(), f"no value in {column.name!r}")
    column, reason = column.dropna(), f"another value of {column.name!r}"
    return {str(value): sheet.without(column != value, reason) for value in values}
