"""``survival``: one signature, or one for each endpoint and each value of ``--by``."""

from dataclasses import replace

import pandas as pd

from panelsmith import progress
from panelsmith.atomic import distinct_name
from panelsmith.clinical import canonical, known
from panelsmith.cohort import Cohort, as_list
from panelsmith.describe.inspection import summary
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.options.commands import SurvivalOptions
from panelsmith.outcomes.survival.outcome import SurvivalOutcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.build import build_panel
from panelsmith.pipeline.outputs import Output
from panelsmith.resampling.estimate import as_columns
from panelsmith.resampling.splits import MIN_CASES
from panelsmith.results.common import Run
from panelsmith.results.data import Data
from panelsmith.results.survival import Entry, Overview, Survival

MAX_STRATA = 50  # more is an identifier or a measurement, not a subtype


def survival(cohort: Cohort, options: SurvivalOptions, run: Run, pool: Pool) -> Output:
    """Build one signature or, for several endpoints or strata, each of them and an overview."""
    if options.by is None and len(as_list(options.endpoint)) <= 1:
        outcome = SurvivalOutcome.read(cohort.sheet_only(), options)
        return build_panel(cohort, outcome, options, run, pool)

    planned = _plan(cohort, options)
    outcomes = [each for each in planned if isinstance(each, SurvivalOutcome)]
    analyses = sum(each.task.strata(each.y).sum() >= MIN_CASES for each in outcomes)
    entries: list[Entry] = []
    parts: dict[str, Output] = {}
    taken: set[str] = set()
    with progress.step("Analyses", len(outcomes)) as advance:
        for each in planned:
            if isinstance(each, Entry):
                entries.append(each)
                continue
            try:
                part = build_panel(cohort, each, options, run, pool, n_analyses=analyses)
            except NotEstimableError as error:
                data = each.with_counts(_account(cohort, each.sheet), each.y)
                entries.append(
                    Entry(endpoint=each.name, stratum=each.stratum, reason=str(error), data=data)
                )
            else:
                folder = distinct_name(f"{each.name}_{each.stratum or ''}", taken, "analysis")
                parts[folder] = part
                entries.append(_entry(part, folder))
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
    return Output(record, {"overview": pd.DataFrame(map(_row, entries))}, parts=parts)


def _plan(cohort: Cohort, options: SurvivalOptions) -> list[SurvivalOutcome | Entry]:
    """Read each endpoint in each stratum, or give the entry that says why it cannot be analysed."""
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
    """Count the samples of an analysis that could not be run."""
    return replace(summary(sheet), n_features=len(cohort.features), n_events=0)


def _strata(sheet: Cohort, by: str | None) -> dict[str | None, Cohort]:
    """Split the sheet by the values of ``--by``."""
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
    column = column.dropna()
    reason = f"another value of {column.name!r}"
    return {str(value): sheet.without(column != value, reason) for value in values}


def _entry(part: Output, folder: str) -> Entry:
    """Summarise a finished analysis for the overview."""
    found = part.record
    assert isinstance(found, Survival)
    return Entry(
        endpoint=found.endpoint,
        stratum=found.stratum,
        folder=folder,
        data=found.data,
        metrics=found.metrics,
        optimistic=found.optimistic,
        gain=found.gain,
        p=found.permutation.p,
        log_rank_p=found.log_rank.p,
        features=[marker.feature for marker in found.panel],
    )


def _row(entry: Entry) -> dict[str, object]:
    """Give an analysis's row of ``overview.tsv``."""
    row: dict[str, object] = {"endpoint": entry.endpoint, "stratum": entry.stratum}
    row |= {"n_samples": entry.data.n_samples, "n_events": entry.data.n_events}
    row |= as_columns("c_index", entry.metrics.get("c_index"))
    row |= {"p": entry.p, "log_rank_p": entry.log_rank_p, "features": "; ".join(entry.features)}
    row |= {"folder": entry.folder, "not_estimable": entry.reason}
    for name in ("c_index_clinical", "c_index_combined"):
        row |= as_columns(name, entry.metrics.get(name))
    return row | as_columns("gain", entry.gain)
