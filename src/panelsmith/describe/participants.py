"""The table of participants: the sample sheet by outcome, with what is missing."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical.columns.roles import (
    Column,
    describes_baseline,
    is_demographic,
    read_column,
)
from panelsmith.cohort import Cohort
from panelsmith.prepare.features import source_columns
from panelsmith.prepare.outcome import Observed
from panelsmith.resampling.task import Problem
from panelsmith.results.review import Characteristic, Participants

_MOST_COLUMNS = 12  # beside those that the analysis used; more would not fit a page
_MOST_VALUES = 8  # with a row of their own
_QUARTILES = (0.25, 0.5, 0.75)


def describe_participants(
    cohort: Cohort,
    samples: pd.DataFrame,
    outcome: Observed,
    problem: Problem,
    observed: Mapping[str, Any],
    used: Collection[str] = (),
    markers: Floats | None = None,
) -> Participants:
    """``samples`` follows the problem's rows.

    Parameters
    ----------
    observed
        The outcome's own columns, of which the amounts are described, such as a follow-up time.
    used
        The columns that the analysis was given, which are always described.
    markers
        The panel's values, of shape (markers, rows).
    """
    strata = problem.task.strata(problem.y)
    present = np.unique(strata)
    parts = [*(strata == k for k in present), np.ones(len(strata), bool)]
    own = [
        _of_amounts(f"{outcome.name}, {name}", values, parts)
        for name, values in observed.items()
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


def _pooled(samples: pd.DataFrame, outcome: Observed, parts: list[Bools]) -> list[Characteristic]:
    """The outcome's columns that tell more than its classes do, such as the types of cancer."""
    columns = {name: read_column(samples[name]) for name in outcome.columns if name in samples}
    return [
        _of_categories(name, column, parts)
        for name, column in columns.items()
        if column.amounts is None and len(column.values) >= len(parts)
    ]


def _candidates(
    cohort: Cohort, samples: pd.DataFrame, outcome: Observed, used: Collection[str]
) -> list[str]:
    """Those used, then demographics, then the rest of the sheet but for a table's features."""
    features = set(source_columns(cohort)) if assays.of(cohort).tabular else set()
    others = [name for name in samples if name not in {*outcome.columns, *used}]
    baseline = [name for name in others if describes_baseline(name)]
    demographic = [name for name in baseline if is_demographic(samples[name])]
    rest = [name for name in baseline if name not in features]
    return list(dict.fromkeys([*used, *demographic, *rest]))


def _characteristics(
    samples: pd.DataFrame, parts: list[Bools], used: Collection[str]
) -> Iterator[Characteristic]:
    for name in samples:
        column = read_column(samples[name])
        n_known = int(np.count_nonzero(column.codes >= 0))
        if column.amounts is not None:
            yield _of_amounts(name, column.amounts, parts)
        elif name in used or _worth_counting(samples[name], len(column.values), n_known):
            yield _of_categories(name, column, parts)


def _worth_counting(column: pd.Series, n_values: int, n_known: int) -> bool:
    """Not free text, nor a constant, unless it says that all patients are of one sex or stage."""
    if n_values == 1:
        return is_demographic(column)
    return 1 < n_values <= n_known / 3


def _of_amounts(name: str, values: Floats, parts: list[Bools]) -> Characteristic:
    known = ~np.isnan(values)
    each = (values[part & known] for part in parts)
    quartiles = [np.quantile(own, _QUARTILES).tolist() if len(own) else None for own in each]
    return Characteristic(name=name, missing=_counts(~known, parts), quartiles=quartiles)


def _of_categories(name: str, column: Column, parts: list[Bools]) -> Characteristic:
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
    return [int(np.count_nonzero(members & part)) for part in parts]
