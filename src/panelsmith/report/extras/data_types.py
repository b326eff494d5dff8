"""Each data type alone, and all but each, beside the fused panel: is an assay worth its price?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from panelsmith.cohort.blocks import owners
from panelsmith.describe.findings import Findings
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text
from panelsmith.report.extras.base import Extra, TrainingRun
from panelsmith.report.figures import canvas, estimates
from panelsmith.report.figures.canvas import BLUE, Key
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections.scales import assay_name
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate, as_columns
from panelsmith.resampling.validator import Validation
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.extras import DataTypeComparison


def compute(trained: TrainingRun) -> Findings:
    """Validate the procedure again with each data type alone, and without each."""
    validated = trained.validated
    prepared = validated.prepared
    if not prepared.fused:
        return Findings()
    problem = validated.problem
    owner = owners(prepared.cohort, problem.x.features)
    in_panel = owners(prepared.cohort, trained.final.frozen.features)
    fused = validated.headline(validated.learners)[1]

    @cache  # of two types, one alone is all but the other
    def nested(kept: frozenset[int]) -> tuple[Estimate, Estimate]:
        """Return the headline with these types alone, and the fused panel's lead over it."""
        x = problem.x.only(problem.x.features[np.isin(owner, list(kept))])
        validation = Validation(
            replace(problem, x=x),
            validated.plan.splits,
            validated.learners,
            validated.validation.pool,
            shipping=False,
        )
        held = validation.predictions(validated.learners)
        own = intervals.measure(problem, held)[problem.task.headline]
        score = intervals.corrected(problem.task.headline, own, held)
        return score, intervals.difference(fused, own)

    every = frozenset(range(len(prepared.types)))
    compared = []
    for k, name in enumerate(prepared.types):
        alone, lead = nested(frozenset([k]))
        without, added = nested(every - {k})
        row = DataTypeComparison(
            name=name,
            n_markers=int(np.count_nonzero(in_panel == k)),
            alone=alone,
            fused_less_alone=lead,
            without=without,
            added=added,
        )
        compared.append(row)
    return Findings({"fusion": compared}, tables={"data_types": _file(compared)})


def _file(compared: list[DataTypeComparison]) -> pd.DataFrame:
    """Make ``data_types.tsv``."""
    rows = []
    for each in compared:
        row: dict[str, object] = {"data_type": each.name, "markers": each.n_markers}
        for name in ("alone", "fused_less_alone", "without", "added"):
            row |= as_columns(name, getattr(each, name))
        rows.append(row)
    return pd.DataFrame(rows)


def sentences(record: PanelAnalysis) -> Iterator[str]:
    """Say whether the further assays were shown to be worth measuring."""
    if not record.fusion:
        return
    best = max(record.fusion, key=lambda each: each.alone.value)
    yield (
        f"The best single data type, {words.short(best.name)}, reached {best.alone.value:.3f}; "
        f"fusing changed that by {words.interval(best.fused_less_alone, '+.3f')}."
    )
    if adding := [words.short(each.name) for each in record.fusion if each.added.low > 0]:
        yield f"These types were shown to add to the others: {words.series(adding)}."
    else:
        yield "No single type was shown to add to the others."


def section(record: PanelAnalysis) -> Iterator[Block]:
    """Show what each data type achieves alone, and what it adds to the others."""
    if not record.fusion:
        return
    measure = presenter_of(record).measure
    yield Text(" ".join(sentences(record)))
    yield _alone(record, measure)
    names = [words.short(each.name, 30) for each in record.fusion]
    added = [each.added for each in record.fusion]
    key = Key("Paired difference", BLUE, "o")
    axes = estimates.intervals(names, {key: added}, f"Change in {measure}, 95% interval")
    canvas.guide(axes, x=0.0)
    reading = (
        "Each point is the fused panel's score minus that of the same procedure without that "
        "type. An interval right of 0 shows that the type adds to the others; one that ends near "
        "0 shows that it adds little."
    )
    yield Chart("data_types", "What each data type adds", reading, Basis.HELD_OUT, axes)
    if len(record.fusion) > 2:  # of two types, the first table says it all
        yield _without(record, measure)


def _alone(record: PanelAnalysis, measure: str) -> Table:
    """Tabulate each type alone, beside the fused panel."""
    rows: list[Row] = [
        [
            Cell(words.short(each.name, 30), assay_name(account)),
            f"{account.n_features:,}",
            f"{each.n_markers:,}",
            words.interval(each.alone),
            words.interval(each.fused_less_alone, "+.3f"),
        ]
        for each, account in zip(record.fusion, record.data.types, strict=True)
    ]
    fused = Cell(words.interval(verdict.headline(record)), strong=True)
    total = sum(each.n_markers for each in record.fusion)
    rows.append(
        [Cell("Fused", strong=True), f"{record.data.n_features:,}", f"{total:,}", fused, ""]
    )
    note = (
        "Each type alone had the same patients, folds, covariates and limit on its panel. "
        "Differences are paired, and all intervals are 95%. Picking the best row would be "
        "optimistic."
    )
    heads = ["Data type", "Features", "Markers in the fused panel", words.capital(measure)]
    heads.append("Gain from fusing")
    return Table("Each data type alone", heads, rows, note, Basis.HELD_OUT)


def _without(record: PanelAnalysis, measure: str) -> Table:
    """Tabulate the panel without each type."""
    rows = [
        [
            words.short(each.name, 30),
            words.interval(each.without),
            words.interval(each.added, "+.3f"),
        ]
        for each in record.fusion
    ]
    note = (
        "The panel was built again from the other types. Two types that hold the same signal each "
        "add little, yet one of them is needed: drop one at a time."
    )
    heads = ["Data type", f"{words.capital(measure)} without it", "What it adds"]
    return Table("Without each data type", heads, rows, note, Basis.HELD_OUT)


EXTRA = Extra("Data types", section, compute, answer=sentences)
