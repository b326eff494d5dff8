"""What each other column of the sample sheet achieves alone, and which of them rival the panel."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.roles import describes_baseline, read_column
from panelsmith.cohort import Cohort
from panelsmith.errors import Notice
from panelsmith.prepare.association import Residuals, level_means
from panelsmith.prepare.features import source_columns
from panelsmith.prepare.outcome import Observed
from panelsmith.resampling.task import Problem, merit
from panelsmith.results.confounding import ColumnAlone

_FOLDS = 5
_STREAM = 3
_LEAST_SAMPLES = 20
_BANDS = 4  # in which an amount is tested
_RESTATING = 0.98  # of the variance of the outcome
_RIVAL_SHARE = 0.75  # of the panel's lead over chance
_RIVAL_LEAST = 0.1  # above chance
_RIVAL_P = 0.01  # a sheet has many columns, so 0.05 would cry wolf
_MOST_NAMED = 4


def columns_alone(
    cohort: Cohort,
    samples: pd.DataFrame,
    outcome: Observed,
    problem: Problem,
    covariates: Collection[str],
) -> list[ColumnAlone]:
    """The best first. A table's features, identifiers and follow-up are not among them."""
    features = set(source_columns(cohort)) - set(covariates) if assays.of(cohort).tabular else set()
    others = [name for name in samples if name not in {*outcome.columns, *features}]
    names = [name for name in others if describes_baseline(name)]
    if not names:
        return []
    residuals = Residuals.of(outcome, problem.y, problem.groups)
    folds = _folds(problem, residuals.strata)
    found = filter(None, (_alone(samples[name], problem, residuals, folds) for name in names))
    return sorted(found, key=lambda each: (-each.score, each.column))


def rival_notices(
    alone: list[ColumnAlone], headline: float, allowed_for: Collection[str], chance: float
) -> Iterator[Notice]:
    """``allowed_for`` are the covariates and batches, of which the answer speaks already."""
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
            "markers may only reflect that; building with --covariates tests what they add."
        )
        yield Notice("rival-column", message)


def _folds(problem: Problem, strata: Ints) -> Ints:
    """Groups are dealt in turn, one stratum after another."""
    first = np.unique(problem.groups, return_index=True)[1]
    shuffled = np.random.default_rng([problem.seed, _STREAM]).random(len(first))
    place = np.argsort(np.lexsort((shuffled, strata[first])))
    return place[problem.groups] % _FOLDS


def _alone(
    column: pd.Series, problem: Problem, residuals: Residuals, folds: Ints
) -> ColumnAlone | None:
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
    """Each cell's category or band, -1 if it is unknown; and for amounts their normal scores."""
    read = read_column(column)
    if read.numbers is None or len(read.values) <= 2:  # two numbers have no order to use
        return read.codes, None
    each = pd.Series(read.numbers)
    shares = ((each.rank() - 0.5) / each.count()).to_numpy()
    return np.where(np.isnan(shares), -1, shares * _BANDS).astype(np.int64), ndtri(shares)
