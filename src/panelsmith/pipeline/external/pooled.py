"""The validations of several cohorts as one record, and as one set of tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort, Exclusion
from panelsmith.describe import pooling
from panelsmith.errors import Notice, listing
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.cohorts import COHORT
from panelsmith.pipeline.external import transfer
from panelsmith.pipeline.outputs import Output
from panelsmith.results.cohorts import CohortResult, MetaAnalysis
from panelsmith.results.data import Data
from panelsmith.results.external import External, Transfer

# These would condemn the whole for one small cohort, so they count only if all cohorts have them.
_OF_THE_WHOLE = ("no-signal", "few-cases")
_AT_HORIZON = "auc"


def pooled_output(
    outputs: Mapping[str, Output],
    as_read: Mapping[str, Cohort],
    cohorts: Sequence[CohortResult],
    meta_analysis: MetaAnalysis | None,
    outcome: Outcome,
) -> Output:
    """Pool the ``outputs`` of those cohorts ``as_read`` that have one."""
    parts = {
        name: each.record for name, each in outputs.items() if isinstance(each.record, External)
    }
    every = list(parts.values())
    first = every[0]
    sizes = [each.data.n_samples for each in every]
    failed = {name: each.failed_calls for name, each in parts.items() if each.failed_calls}
    untouched = []
    if any(each.untouched for each in every):
        untouched = [each.untouched or each.metrics for each in every]
    metrics = pooling.pooled_metrics([each.metrics for each in every])
    if len({each.horizon for each in cohorts if each.score}) > 1:  # a signature brings none
        metrics.pop(_AT_HORIZON, None)
    lacking = list(dict.fromkeys(m.feature for each in every for m in each.panel if not m.coverage))
    record = External(
        data=_data(parts, as_read),
        warnings=list(_warnings(parts, meta_analysis, outcome.chance)),
        run=first.run,
        outcome=first.outcome,
        metrics=metrics,
        gain=pooling.pooled([each.gain for each in every], pooling.PLAIN),
        adapted=[scale for each in every for scale in each.adapted],
        untouched=pooling.pooled_metrics(untouched),
        covariates=first.covariates,
        harmonize=first.harmonize,
        model_simulated=first.model_simulated,
        grouped_by=list(dict.fromkeys(why for each in every for why in each.grouped_by)),
        n_trained_on=sum(each.n_trained_on for each in every),
        no_call=[sample for each in every for sample in each.no_call],
        failed_calls=next((f"in {listing([n])} {how}" for n, how in failed.items()), None),
        coverage=min(each.coverage for each in every),
        panel=[_marker(each, sizes) for each in zip(*(one.panel for one in every), strict=True)],
        subgroups=[],
        signature=first.signature and replace(first.signature, missing=lacking),
        by_cohort=parts,
    )
    tables = {
        stem: _stacked({name: each.tables.get(stem) for name, each in outputs.items()})
        for stem in dict.fromkeys(stem for each in outputs.values() for stem in each.tables)
    }
    if "panel" in tables:
        tables["panel"] = _panel_table(record)
    return Output(record, tables)


def _data(parts: Mapping[str, External], as_read: Mapping[str, Cohort]) -> Data:
    """Add up the accounts of the samples; those of a cohort without a result are left out."""
    every = [each.data for each in parts.values()]
    excluded = [sample for each in every for sample in each.excluded]
    for name, cohort in as_read.items():
        if name not in parts:
            reason = f"the cohort {listing([name])} has no result"
            excluded += [*cohort.excluded, *(Exclusion(s, reason) for s in cohort.samples.index)]
    first = every[0]
    sizes = [each.n_samples for each in every]
    classes = None
    if first.classes:  # by their places, since a signature's cohorts each have their own words
        counts = np.sum([list((each.classes or {}).values()) for each in every], axis=0)
        classes = dict(zip(first.classes, counts.tolist(), strict=True))
    return replace(
        first,
        n_samples=sum(sizes),
        n_features=max(each.n_features for each in every),
        n_groups=sum(each.n_groups for each in every),
        missing_fraction=float(np.average([e.missing_fraction for e in every], weights=sizes)),
        simulated=any(each.simulated for each in every),
        classes=classes,
        n_events=first.n_events and sum(each.n_events or 0 for each in every),
        excluded=excluded,
    )


def _warnings(
    parts: Mapping[str, External], meta_analysis: MetaAnalysis | None, chance: float
) -> Iterator[Notice]:
    """Say each caution once, with the cohorts that it is about unless it is about all."""
    if meta_analysis and meta_analysis.common.low <= chance:
        yield Notice(
            "no-signal", "In these cohorts the model was not shown to do better than chance."
        )
    where: dict[Notice, list[str]] = {}
    for name, record in parts.items():
        for notice in dict.fromkeys(record.warnings):
            where.setdefault(notice, []).append(name)
    if meta_analysis:
        small = [
            name for notice, names in where.items() if notice.code == "few-cases" for name in names
        ]
        if len(small) == len(parts):
            yield Notice(
                "few-cases", "Every cohort is small: read the intervals, not the estimates."
            )
        where = {each: names for each, names in where.items() if each.code not in _OF_THE_WHOLE}
    for notice, names in where.items():
        if len(names) == len(parts):
            yield notice
        else:
            yield replace(notice, message=f"In {listing(names)}: {notice.message}")


def _marker(cohorts: tuple[Transfer, ...], sizes: list[int]) -> Transfer:
    """Pool one marker's effects. Its level belongs to each cohort alone."""
    known = next((each for each in cohorts if each.coverage), cohorts[0])
    effect = pooling.pooled([each.effect for each in cohorts], pooling.FISHER)
    signs = (
        each.effect.value * (1 if each.same_direction else -1) for each in cohorts if each.effect
    )
    expected = next(filter(None, signs), 0.0)  # has the sign of the effect in training
    return replace(
        known,
        coverage=float(np.average([each.coverage for each in cohorts], weights=sizes)),
        mean=None,
        shift=None,
        sd_ratio=None,
        effect=effect,
        same_direction=None if effect is None else effect.value * expected > 0,
        contribution=pooling.pooled([each.contribution for each in cohorts], pooling.FISHER),
        rank=None,
        rediscovered=None,
    )


def _panel_table(record: External) -> pd.DataFrame:
    """Make ``panel.tsv``: the pooled figures, and then each cohort's."""
    tables = {name: transfer.panel_table(part.panel) for name, part in record.by_cohort.items()}
    own = {
        f"{column}_{name}": table[column]
        for column in ("effect", "coverage", "shift")
        for name, table in tables.items()
    }
    table = transfer.panel_table(record.panel).dropna(axis="columns", how="all")
    return table.assign(**{name: cells for name, cells in own.items() if name not in table})


def _stacked(tables: Mapping[str, pd.DataFrame | None]) -> pd.DataFrame:
    """Put the cohorts' tables one below another, with each row's cohort in the second column."""
    named = [table.assign(**{COHORT: name}) for name, table in tables.items() if table is not None]
    table = pd.concat(named, ignore_index=True)
    table.insert(1, COHORT, table.pop(COHORT))
    return table
