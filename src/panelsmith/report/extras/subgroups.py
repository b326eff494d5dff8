"""Performance within each value of a sample column, and whether it differs by sex or site."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, permutations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from panelsmith.arrays import Bools, Floats
from panelsmith.clinical import canonical
from panelsmith.clinical.columns.batches import is_site
from panelsmith.clinical.columns.roles import read_column
from panelsmith.clinical.columns.sex import names_sex
from panelsmith.cohort import find_column
from panelsmith.describe.findings import Findings
from panelsmith.errors import Notice
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Table, Text, filled
from panelsmith.report.extras.base import Extra, Predicted
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.common import PanelAnalysis, Subgroup
from panelsmith.results.external import External
from panelsmith.results.extras import Gap
from panelsmith.stats.shared import Z_95

_MOST_VALUES = 20  # values with a row of their own
_QUARTILES = (0.25, 0.5, 0.75)
_LEAST_SAMPLES = 20  # of a value; fewer can show nothing, and would only dilute the test
_MOST_COLUMNS = 3  # a sheet may hold a site's name, its code and its address
_CALLS = ("sensitivity", "specificity")  # one threshold can fail a group that is ranked well
_NAMES = {"auc": "ROC AUC", "c_index": "C-index"}
_GAP_P = 0.05  # after allowing for every comparison within the column
_LEAST_GAP = 0.05  # in a biobank, far smaller gaps are significant


def compute(predicted: Predicted) -> Findings:
    """Estimate performance in the subgroups that were asked for, and by sex and site."""
    groups = [
        group
        for name in subgroup_columns(predicted)
        for group in _subgroups(predicted, name, predicted.estimates)
    ]
    gaps: list[Gap] = []
    for name in _sexes_and_sites(predicted):
        # The same models scored every subgroup, so the intervals need no allowance for training.
        each = _subgroups(predicted, name, intervals.of_frozen)
        large = [group for group in each if group.n >= _LEAST_SAMPLES]
        gaps += _surest_gap(name, large, [predicted.problem.task.headline, *_CALLS])
    return Findings({"subgroups": groups, "gaps": gaps}, notices=list(_gap_notices(gaps)))


def subgroup_columns(predicted: Predicted) -> list[str]:
    """Name the columns that were asked for, then those of sex and site."""
    asked = [find_column(predicted.samples, name, "--subgroup") for name in predicted.subgroups]
    return list(dict.fromkeys([*asked, *_sexes_and_sites(predicted)]))


def _subgroups(
    predicted: Predicted, name: str, estimates: Callable[[Problem, pd.DataFrame], Metrics]
) -> Iterator[Subgroup]:
    """Estimate the metrics within each value or band of a column. A study's number is a name."""
    problem = predicted.problem
    held = predicted.held
    column = predicted.samples[name]
    amounts = None if name == predicted.study else read_column(column).amounts
    parts = _values(canonical(column)) if amounts is None else _bands(amounts)
    for value, members in parts:
        part = held[members[held["row"]]].reset_index(drop=True)
        if len(rows := part["row"].unique()):
            cases = int(np.count_nonzero(problem.task.strata(problem.y[rows])))
            yield Subgroup(name, value, len(rows), cases, estimates(problem, part))


def _bands(values: Floats) -> Iterator[tuple[str, Bools]]:
    """Cut a number into quarters as nearly as ties allow, each named by its range."""
    missing = np.isnan(values)
    band = np.searchsorted(np.nanquantile(values, _QUARTILES), values)
    for k in np.unique(band[~missing]):
        members = (band == k) & ~missing
        low = values[members].min()
        high = values[members].max()
        yield f"{low:g} to {high:g}" if low < high else f"{low:g}", members
    yield "no number", missing


def _values(cells: pd.Series) -> Iterator[tuple[str, Bools]]:
    """Give the members of each common value, then those of the others together."""
    counts = cells.value_counts().sort_index()
    common = sorted(counts.nlargest(_MOST_VALUES).index)
    for value in common:
        yield str(value), (cells == value).to_numpy()
    rarer = cells.notna() & ~cells.isin(common)
    yield f"rarer values ({len(counts) - len(common):,})", rarer.to_numpy()


def _sexes_and_sites(predicted: Predicted) -> list[str]:
    """Name the columns of sex or site in which two values are common enough to compare."""
    samples = predicted.samples
    others = [name for name in samples if name not in predicted.outcome.columns]
    sexes = [name for name in others if names_sex(name)]
    sites = [name for name in others if is_site(samples[name])]
    found = [name for name in dict.fromkeys([*sexes, *sites]) if _comparable(samples[name])]
    return found[:_MOST_COLUMNS]


def _comparable(column: pd.Series) -> bool:
    """Tell whether a column holds categories, two of them with enough samples."""
    read = read_column(column)
    sizes = np.bincount(read.codes[read.codes >= 0])
    return read.amounts is None and int(np.count_nonzero(sizes >= _LEAST_SAMPLES)) > 1


def _surest_gap(column: str, groups: Sequence[Subgroup], metrics: list[str]) -> Iterator[Gap]:
    """Find the pair of subgroups and the metric that differ most surely, if any can be compared."""
    compared = [
        (_z(worse.metrics[key], better.metrics[key]), key, worse, better)
        for key in metrics
        for worse, better in permutations(groups, 2)
        if key in worse.metrics and key in better.metrics
    ]
    if not compared:
        return
    z, key, worse, better = max(compared, key=lambda each: each[0])
    p = min(float(ndtr(-z)) * len(compared), 1.0)  # Bonferroni's
    low = worse.metrics[key].value
    high = better.metrics[key].value
    yield Gap(
        column=column,
        metric=key,
        worse=worse.value,
        better=better.value,
        worse_score=low,
        better_score=high,
        p=p,
        clear=p < _GAP_P and high - low >= _LEAST_GAP,
    )


def _z(worse: Estimate, better: Estimate) -> float:
    """Compute a difference's z from the interval ends that face each other (Newcombe's method)."""
    reach = float(np.hypot(worse.high - worse.value, better.value - better.low))
    return Z_95 * (better.value - worse.value) / reach if reach else 0.0


def _gap_notices(gaps: list[Gap]) -> Iterator[Notice]:
    """Warn of each clear gap."""
    for gap in gaps:
        if gap.clear:
            message = (
                f"Performance differs by {gap.column!r}: the {_NAMES.get(gap.metric, gap.metric)} "
                f"is {gap.worse_score:.2f} in {gap.worse!r} and {gap.better_score:.2f} in "
                f"{gap.better!r}. The overall figure holds for neither. A different mix of "
                "patients can cause this, as well as the model."
            )
            yield Notice("performance-gap", message)


def section(record: PanelAnalysis | External) -> Iterator[Block]:
    """Say where performance differs, and tabulate it for each column."""
    if clear := [words.short(gap.column) for gap in record.gaps if gap.clear]:
        yield Text(f"Performance differs by {words.series(clear)}, by more than chance.", "caution")
    if even := [words.short(gap.column) for gap in record.gaps if not gap.clear]:
        yield Text(
            f"No gap in performance by {words.series(even)} was shown. Where the intervals are "
            "wide, a real gap could hide in them."
        )
    studies = {each.name for each in record.cohorts}  # which have a table beside their forest plot
    for column, found in groupby(record.subgroups, lambda group: group.column):
        groups = list(found)
        if {group.value for group in groups} != studies:
            yield _table(record, column, groups)


def _table(record: PanelAnalysis | External, column: str, groups: list[Subgroup]) -> Table:
    """Tabulate the metrics within each of a column's values."""
    presenter = presenter_of(record)
    shown = presenter.subgroup_metrics
    forms = presenter.forms([group.metrics for group in record.subgroups])
    rows = [
        [
            words.short(group.value),
            f"{group.n:,}",
            f"{group.n_cases:,}" if presenter.cases else "",
            *(words.interval(group.metrics.get(key), forms.get(key, ".2f")) for key in shown),
        ]
        for group in groups
    ]
    title = f"By {words.short(column)}"
    heads = ["Subgroup", "Samples", words.short(presenter.cases or "", 24), *shown.values()]
    note = "The whole model, judged within each subgroup, with 95% intervals."
    basis = Basis.EXTERNAL
    if isinstance(record, PanelAnalysis):
        basis = Basis.HELD_OUT
        if {group.value for group in groups} <= {fold.name for fold in record.folds}:
            title = "Each study, left out"
            heads[0] = "Study"
            note = "Each study was scored by a model trained on the others, with 95% intervals."
    note += " A dash means too few samples for an estimate. Small subgroups are very uncertain."
    return filled(Table(title, heads, rows, note, basis))


EXTRA = Extra("Subgroups", section, compute, compute)
