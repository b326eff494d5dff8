"""Who took part: the sample sheet by outcome, which a paper calls its Table 1."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical.columns.roles import (
    SampleColumn,
    describes_baseline,
    is_demographic,
    read_column,
)
from panelsmith.cohort import Cohort
from panelsmith.describe.findings import Findings
from panelsmith.outcomes.base import Outcome
from panelsmith.prepare.features import source_columns
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table
from panelsmith.report.extras.base import Extra, Predicted
from panelsmith.report.extras.subgroups import subgroup_columns
from panelsmith.resampling.task import Problem
from panelsmith.results.common import Analysis
from panelsmith.results.extras import Characteristic, Participants

_MOST_COLUMNS = 12  # beside those that the analysis used; more would not fit a page
_MOST_VALUES = 8  # with a row of their own
_QUARTILES = (0.25, 0.5, 0.75)
_LEAST_A_VALUE = 3  # samples on average; with fewer, the values are free text
_MOST_OUTCOMES = 6  # side by side on a printed page
_INDENT = "\N{EM SPACE}"


def compute(predicted: Predicted) -> Findings:
    """Describe the samples that were scored."""
    used = [name for name in predicted.covariates if name in predicted.samples]
    used += subgroup_columns(predicted)
    about = predicted.cohort, predicted.samples, predicted.outcome, predicted.problem
    return Findings({"participants": describe_participants(*about, used, predicted.markers)})


def describe_participants(
    cohort: Cohort,
    samples: pd.DataFrame,
    outcome: Outcome,
    problem: Problem,
    used: Collection[str],
    markers: Floats | None = None,
) -> Participants:
    """Summarise the sheet's columns by outcome. Those that the analysis ``used`` always appear.

    ``samples`` follows the problem's rows, and ``markers`` has the shape (markers, rows).
    """
    strata = problem.task.strata(problem.y)
    present = np.unique(strata)
    parts = [*(strata == k for k in present), np.ones(len(strata), bool)]
    own = [
        _of_amounts(f"{outcome.name}, {name}", values, parts)
        for name, values in outcome.observed_columns(problem.y).items()
        if np.asarray(values).dtype.kind == "f"
    ]
    own += _pooled(samples, outcome, parts)
    names = _candidates(cohort, samples, outcome, used)
    described = list(_characteristics(samples[names], parts, used))
    shown = max(_MOST_COLUMNS, len(used))
    lacking = []
    if markers is not None and len(markers):
        lacking = _counts(np.isnan(markers).sum(axis=0) > 0, parts)
    return Participants(
        outcomes=[problem.task.strata_names[k] for k in present],
        n_samples=[int(part.sum()) for part in parts],
        n_patients=[len(pd.unique(problem.groups[part])) for part in parts],
        lacking_markers=lacking,
        characteristics=[*own, *described[:shown]],
        n_omitted=len(described[shown:]),
    )


def _pooled(samples: pd.DataFrame, outcome: Outcome, parts: list[Bools]) -> list[Characteristic]:
    """Count the outcome's columns that tell more than its classes, such as the types of cancer."""
    columns = {name: read_column(samples[name]) for name in outcome.columns if name in samples}
    return [
        _of_categories(name, column, parts)
        for name, column in columns.items()
        if column.amounts is None and len(column.values) >= len(parts)
    ]


def _candidates(
    cohort: Cohort, samples: pd.DataFrame, outcome: Outcome, used: Collection[str]
) -> list[str]:
    """Order the columns: those used, demographics, then the rest but for a table's features."""
    features = set(source_columns(cohort)) if assays.of(cohort).tabular else set()
    others = [name for name in samples if name not in {*outcome.columns, *used}]
    baseline = [name for name in others if describes_baseline(name)]
    demographic = [name for name in baseline if is_demographic(samples[name])]
    rest = [name for name in baseline if name not in features]
    return list(dict.fromkeys([*used, *demographic, *rest]))


def _characteristics(
    samples: pd.DataFrame, parts: list[Bools], used: Collection[str]
) -> Iterator[Characteristic]:
    """Summarise each column as amounts or as categories, within each of ``parts``."""
    for name in samples:
        column = read_column(samples[name])
        n_known = int(np.count_nonzero(column.codes >= 0))
        if column.amounts is not None:
            yield _of_amounts(name, column.amounts, parts)
        elif name in used or _worth_counting(samples[name], len(column.values), n_known):
            yield _of_categories(name, column, parts)


def _worth_counting(column: pd.Series, n_values: int, n_known: int) -> bool:
    """Reject free text, and constants other than that all patients are of one sex or stage."""
    if n_values == 1:
        return is_demographic(column)
    return 1 < n_values <= n_known / _LEAST_A_VALUE


def _of_amounts(name: str, values: Floats, parts: list[Bools]) -> Characteristic:
    known = ~np.isnan(values)
    each = (values[part & known] for part in parts)
    quartiles = [np.quantile(own, _QUARTILES).tolist() if len(own) else None for own in each]
    return Characteristic(name=name, missing=_counts(~known, parts), quartiles=quartiles)


def _of_categories(name: str, column: SampleColumn, parts: list[Bools]) -> Characteristic:
    """Count the commonest values, and the rarer ones together."""
    known = column.codes >= 0
    sizes = np.bincount(column.codes[known], minlength=len(column.values))
    shown = _MOST_VALUES + (len(sizes) == _MOST_VALUES + 1)  # one rarer value keeps its name
    common: Ints = np.sort(np.argsort(-sizes, stable=True)[:shown])
    counts = {column.values[k]: _counts(column.codes == k, parts) for k in common}
    if n_rarer := len(sizes) - len(common):
        rarer = known & ~np.isin(column.codes, common)
        counts[f"rarer values ({n_rarer:,})"] = _counts(rarer, parts)
    return Characteristic(name=name, missing=_counts(~known, parts), counts=counts)


def _counts(members: Bools, parts: list[Bools]) -> list[int]:
    """Count the ``members`` within each part."""
    return [int(np.count_nonzero(members & part)) for part in parts]


def section(record: Analysis) -> Iterator[Block]:
    """Tabulate the participants, a few outcomes to a table."""
    if (found := record.participants) is None:
        return
    rows = list(_table_rows(found))
    heads = [*(words.short(name, 24) for name in found.outcomes), "All"]
    note = "Counts and shares are of samples."
    if any(each.quartiles for each in found.characteristics):
        note += " Amounts are medians, with the quartiles under them."
    if not found.characteristics:
        note += " The sample sheet says nothing else of them; reviewers will ask for age and sex."
    if found.n_omitted:
        note += f" The sheet has {words.count(found.n_omitted, 'more column')}."
    for start in range(0, len(found.outcomes), _MOST_OUTCOMES):
        last = start + _MOST_OUTCOMES >= len(found.outcomes)
        columns = slice(start, None if last else start + _MOST_OUTCOMES)
        yield Table(
            "Participants by outcome" + (", continued" if start else ""),
            ["Characteristic", *heads[columns]],
            [[row[0], *row[1:][columns]] for row in rows],
            note if last else "",
            Basis.DESCRIPTIVE,
        )


def _table_rows(found: Participants) -> Iterator[Row]:
    yield [Cell("Samples", strong=True), *(f"{n:,}" for n in found.n_samples)]
    if found.n_patients != found.n_samples:
        yield [Cell("Independent patients", strong=True), *(f"{n:,}" for n in found.n_patients)]
    for each in found.characteristics:
        yield from _characteristic_rows(each, found.n_samples)
    if found.lacking_markers:
        name = Cell("Missing any marker of the panel", strong=True)
        yield [name, *_share_cells(found.lacking_markers, found.n_samples)]


def _characteristic_rows(found: Characteristic, sizes: list[int]) -> Iterator[Row]:
    """Give one column's rows: its median or its values, then what is missing."""
    name = Cell(words.short(found.name, 48), strong=True)
    if found.quartiles:
        yield [name, *map(_median_cell, found.quartiles)]
    else:
        yield [name, *("" for _ in sizes)]
    for value, counts in found.counts.items():
        yield [_INDENT + words.short(value, 48), *_share_cells(counts, sizes)]
    if any(found.missing):
        yield [f"{_INDENT}missing", *_share_cells(found.missing, sizes)]


def _median_cell(quartiles: list[float] | None) -> str | Cell:
    if quartiles is None:
        return words.ABSENT
    low, median, high = map(words.amount, quartiles)
    return Cell(median, f"{low} to {high}")


def _share_cells(counts: list[int], sizes: list[int]) -> Row:
    pairs = zip(counts, sizes, strict=True)
    return [f"{n:,} ({words.percent(n / size)})" if n else "0" for n, size in pairs]


EXTRA = Extra("Participants", section, compute, compute)
