"""Categories of a clinical table that may be known only after the outcome.

Their names cannot all be listed. So besides those that a name or a wording suggests, any category
that is no known baseline factor is asked about if it predicts the outcome suspiciously well.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaln, logsumexp

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.baseline import is_baseline_factor
from panelsmith.clinical.columns.follow_up import are_outcomes, may_follow_outcome
from panelsmith.cohort import Cohort
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.doubts import Doubt, perhaps_later
from panelsmith.prepare.features import source_columns, text_categories
from panelsmith.prepare.outcome import Modelled
from panelsmith.resampling.task import merit

_BEYOND_CHANCE = 0.001  # a p, after Bonferroni's correction for all columns and levels
_MOST_OF_THE_LEAD = 0.5
_EXCEPTIONS = 0.05  # of those that chance would give; a deciding level may have a mistyped row
_FOLDS = 5
_SCREENED = 20  # features of the quick model, as many as a large panel has
_RIDGE = 0.1  # a row; enough to steady the weights of a category's collinear levels


@dataclass(frozen=True, eq=False)
class _Category:
    """A text column or one of two codes: its features, and each row's level (-1 if unknown)."""

    name: str
    features: Ints
    levels: list[str]
    codes: Ints


def later_doubts(
    cohort: Cohort, x: Matrix, unsettled: Ints, coded: Ints, modelled: list[Modelled], groups: Ints
) -> Iterator[Doubt]:
    """Ask about those of a table's ``unsettled`` features that may follow from the outcome.

    ``x`` has every feature on offer, and the ``coded`` ones hold whole numbers.
    """
    if not assays.of(cohort).tabular:
        return
    columns = source_columns(cohort)
    categories = list(_categories(cohort, x, unsettled, coded))
    named = [
        columns[feature]
        for feature, whole in zip(unsettled, np.isin(unsettled, coded), strict=True)
        if may_follow_outcome(columns[feature], coded=whole)
    ]
    named += [each.name for each in categories if are_outcomes(each.levels)]
    if named:
        yield perhaps_later(named, "by name or by wording, perhaps known only after the outcome")

    n_tests = len(modelled) * sum(len(each.levels) for each in categories)
    for each in categories:
        if each.name in named or is_baseline_factor(each.name, each.levels):
            continue
        findings = (_finding(each, x, one, groups, _BEYOND_CHANCE / n_tests) for one in modelled)
        if finding := next(filter(None, findings), None):
            yield perhaps_later([each.name], f"{finding}, so it may have been known only later")


def _categories(cohort: Cohort, x: Matrix, unsettled: Ints, coded: Ints) -> Iterator[_Category]:
    """The text columns, and the columns of just two whole numbers."""
    ids = cohort.features.index
    columns = source_columns(cohort)
    for features in text_categories(cohort):
        if np.isin(features, unsettled).any():
            name = columns[features[0]]
            levels = [level.partition("=")[2] for level in ids[features]]
            codes = np.nan_to_num(np.arange(len(features)) @ x.raw(features), nan=-1)
            yield _Category(name, features, levels, codes.astype(np.int64))
    for feature in np.intersect1d(unsettled, coded):
        if columns[feature] == ids[feature]:
            codes, values = pd.factorize(x.raw(feature[None])[0], sort=True)
            if len(values) == 2:
                yield _Category(ids[feature], feature[None], [f"{v:g}" for v in values], codes)


def _finding(
    category: _Category, x: Matrix, modelled: Modelled, groups: Ints, largest_p: float
) -> str | None:
    """What is suspicious about the category, in words, if anything is."""
    codes = category.codes[modelled.rows]
    residuals = Residuals.of(modelled, modelled.y, groups[modelled.rows])
    rows = residuals.once_a_patient(codes)
    outcomes = modelled.strata if modelled.amounts is None else modelled.amounts
    if (level := _deciding_level(codes[rows], outcomes[rows], largest_p)) is not None:
        return f"its value {category.levels[level]!r} all but decides {modelled.words}"
    if residuals.association(codes).p >= largest_p:
        return None
    x = x.rows(modelled.rows)
    alone = _lead_over_chance(x.only(category.features), modelled, residuals)
    if alone > _MOST_OF_THE_LEAD * max(_lead_over_chance(x, modelled, residuals), 0):
        return f"it alone gives most of what the table tells of {modelled.words}"
    return None


def _deciding_level(codes: Ints, outcomes: Floats | Ints, largest_p: float) -> int | None:
    """The first level whose rows all but always have one outcome, far beyond chance."""
    known = codes >= 0
    codes = codes[known]
    outcomes = np.unique(outcomes[known], return_inverse=True)[1]
    totals = np.bincount(outcomes)
    for level in np.unique(codes):
        counts = np.bincount(outcomes[codes == level])
        usual = counts.argmax()
        by_chance = counts.sum() * (1 - totals[usual] / len(codes))
        if counts.sum() - counts[usual] <= _EXCEPTIONS * by_chance:
            log_p = _log_fisher_p(counts[usual], counts.sum(), totals[usual], len(codes))
            if log_p < np.log(largest_p):
                return int(level)
    return None


def _log_fisher_p(hits: int, drawn: int, marked: int, total: int) -> float:
    """The log chance of ``hits`` or more marked rows among those drawn: Fisher's exact test.

    Importing ``scipy.stats`` for it would add half a second to every run.
    """

    def log_choose(n: int, k: Ints | int) -> Floats:
        return np.asarray(-np.log(n + 1) - betaln(n - k + 1, k + 1))

    more = np.arange(hits, min(drawn, marked) + 1)
    ways = log_choose(marked, more) + log_choose(total - marked, drawn - more)
    return float(logsumexp(ways) - log_choose(total, drawn))


def _lead_over_chance(x: Matrix, modelled: Modelled, residuals: Residuals) -> float:
    """The cross-validated headline, less chance, of a quick ridge model of the residuals.

    It only decides whether to ask, and nothing of it reaches the analysis.
    """
    z = x.standardized(x.in_id_order(x.features))[0].T
    folds = np.unique(residuals.groups, return_inverse=True)[1] % _FOLDS
    tallies = []
    for fold in np.unique(folds):
        test = folds == fold
        train = z[~test] - z[~test].mean(axis=0)
        covariances = train.T @ residuals.values[~test].astype(np.float32)
        best = np.argsort(-np.abs(covariances).max(axis=1), stable=True)[:_SCREENED]
        gram = train[:, best].T @ train[:, best] + _RIDGE * len(train) * np.eye(len(best))
        scores = z[test][:, best] @ np.linalg.solve(gram, covariances[best])
        scores = scores if modelled.outputs > 1 else scores[:, 0]
        tallies.append(modelled.task.tally(modelled.y[None, test], scores[None, None]))
    return float(merit(np.sum(tallies, axis=0)).item() - modelled.chance)
