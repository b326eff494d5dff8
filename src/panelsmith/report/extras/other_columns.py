"""What each other column of the sample sheet achieves alone, and which of them rival the panel."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.roles import describes_baseline, read_column
from panelsmith.describe.composition import estimated_types
from panelsmith.describe.confounding import describe_confounding, pooled_notices
from panelsmith.describe.findings import Findings
from panelsmith.errors import Notice
from panelsmith.prepare.association import Residuals, level_means
from panelsmith.prepare.features import source_columns
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Row, Table
from panelsmith.report.extras.base import Extra, Predicted
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling.task import Problem, merit
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.extras import ColumnAlone

_FOLDS = 5
_STREAM = 3  # keeps these folds' random numbers apart from the validator's
_LEAST_SAMPLES = 20  # that have the column
_BANDS = 4  # in which an amount is tested
_RESTATING = 0.98  # of the variance of the outcome
_RIVAL_SHARE = 0.75  # of the panel's lead over chance
_RIVAL_LEAST = 0.1  # above chance
_RIVAL_P = 0.01  # a sheet has many columns, so 0.05 would cry wolf
_MOST_NAMED = 4  # in the warning
_MOST_ROWS = 25


def compute(predicted: Predicted) -> Findings:
    """Score each other column alone, and the model across any batches that go with the outcome."""
    confounding = describe_confounding(
        predicted.batches, predicted.problem, predicted.held, predicted.estimates
    )
    alone = _columns_alone(predicted)
    notices = [*pooled_notices(confounding), *_rival_notices(alone, predicted)]
    return Findings({"confounding": confounding, "columns_alone": alone}, notices=notices)


def _columns_alone(predicted: Predicted) -> list[ColumnAlone]:
    """Score the columns, the best first. A table's features, ids and follow-up are left out."""
    samples = predicted.samples
    outcome = predicted.outcome
    problem = predicted.problem
    features = set()
    if assays.of(predicted.cohort).tabular:
        features = set(source_columns(predicted.cohort)) - set(predicted.covariates)
    others = [name for name in samples if name not in {*outcome.columns, *features}]
    names = [name for name in others if describes_baseline(name)]
    if not names:
        return []
    residuals = Residuals.of(outcome, problem.y, problem.groups)
    folds = _folds(problem, residuals.strata)
    found = filter(None, (_alone(samples[name], problem, residuals, folds) for name in names))
    return sorted(found, key=lambda each: (-each.score, each.column))


def _rival_notices(alone: list[ColumnAlone], predicted: Predicted) -> Iterator[Notice]:
    """Warn of columns that nearly match the model, but for its own covariates and batches."""
    allowed_for = [*predicted.covariates, *predicted.batches.columns]
    cell_types = estimated_types(predicted.cohort)
    if len(set(cell_types) - set(allowed_for)) == 1:  # the fractions sum to 1
        allowed_for += cell_types
    chance = predicted.outcome.chance
    headline = predicted.headline
    bar = chance + max(_RIVAL_SHARE * (headline - chance), _RIVAL_LEAST)
    rivals = [
        each
        for each in alone
        if each.score >= bar and each.p < _RIVAL_P
        if not each.restates and each.column not in allowed_for
    ]
    if rivals:
        scores = (
            f"{each.column!r} alone reaches {each.score:.2f}" for each in rivals[:_MOST_NAMED]
        )
        message = (
            f"Without any marker, {' and '.join(scores)}, beside the model's {headline:.2f}. The "
            "markers may only reflect that; --covariates tests what they add."
        )
        yield Notice("rival-column", message)


def _folds(problem: Problem, strata: Ints) -> Ints:
    """Deal the groups to folds in turn, one stratum after another."""
    first = np.unique(problem.groups, return_index=True)[1]
    shuffled = np.random.default_rng([problem.seed, _STREAM]).random(len(first))
    place = np.argsort(np.lexsort((shuffled, strata[first])))
    return place[problem.groups] % _FOLDS


def _alone(
    column: pd.Series, problem: Problem, residuals: Residuals, folds: Ints
) -> ColumnAlone | None:
    """Cross-validate one column as the only predictor; None if it cannot be tested."""
    levels, amounts = _read(column)
    rows = np.flatnonzero(levels >= 0)
    n_levels = len(np.unique(levels[rows]))
    if len(rows) < _LEAST_SAMPLES or not 2 <= n_levels <= len(rows) / 2:
        return None
    tallies = []
    for fold in np.unique(folds[rows]):
        test = rows[folds[rows] == fold]
        train = rows[folds[rows] != fold]
        if not len(train):
            return None
        target = residuals.values[train] - residuals.values[train].mean(axis=0)
        if amounts is None:
            means = pd.DataFrame(target).groupby(levels[train]).mean()
            scores = means.reindex(levels[test], fill_value=0.0).to_numpy()
        else:
            scores = np.outer(amounts[test], amounts[train] @ target / len(train))
        scores = scores if problem.outputs > 1 else scores[:, 0]
        tallies.append(problem.task.tally(problem.y[None, test], scores[None, None]))
    tally = np.sum(tallies, axis=0)
    if not tally[..., 1::2].any():
        return None
    known = residuals.values[rows]
    explained = level_means(known, levels[rows]).var(axis=0).sum() / (known.var(axis=0).sum() or 1)
    return ColumnAlone(
        column=str(column.name),
        n=len(rows),
        score=merit(tally).item(),
        p=residuals.association(levels).p,
        restates=bool(amounts is None and explained >= _RESTATING),
    )


def _read(column: pd.Series) -> tuple[Ints, Floats | None]:
    """Return each cell's category or band (-1 if unknown), and for amounts their normal scores."""
    read = read_column(column)
    if read.numbers is None or len(read.values) <= 2:  # two numbers have no order to use
        return read.codes, None
    each = pd.Series(read.numbers)
    shares = ((each.rank() - 0.5) / each.count()).to_numpy()
    return np.where(np.isnan(shares), -1, shares * _BANDS).astype(np.int64), ndtri(shares)


def section(record: PanelAnalysis | External) -> Iterator[Block]:
    """Tabulate what each column achieves alone."""
    if not record.columns_alone:
        return
    presenter = presenter_of(record)
    rows: list[Row] = [
        [
            words.short(each.column) + (" (restates the outcome)" if each.restates else ""),
            f"{each.n:,}",
            words.number(each.score),
            words.p_value(each.p),
        ]
        for each in record.columns_alone[:_MOST_ROWS]
    ]
    note = (
        "Each column of the sample sheet as the only predictor, cross-validated among the samples "
        f"that have it; {presenter.chance:g} is chance. A column that comes close to the "
        "panel may be what the markers really measure."
    )
    if len(record.columns_alone) > _MOST_ROWS:
        note += " The weaker columns are in results.json."
    heads = ["Column", "Samples", words.capital(presenter.merit), "p"]
    yield Table("Each other column alone", heads, rows, note, Basis.HELD_OUT)


EXTRA = Extra("Other columns", section, compute, compute)
