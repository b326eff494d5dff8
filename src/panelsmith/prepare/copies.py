"""Features that are the outcome in another form, or anything else that is modelled."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.doubts import Doubt, perhaps_later
from panelsmith.prepare.features import source_columns, text_categories
from panelsmith.prepare.outcome import Modelled

_MOST_CODES = 6  # stages 0 to 4, or Gleason 6 to 10 and none; more whole numbers are a measurement
ROWS_A_LEVEL = 5  # with fewer, levels sort the outcomes by chance
_LEAST_MINORITY = 10  # with fewer rows outside the largest class, some mutation copies it by chance
_NEAR_COPY = 1 / 8  # of the errors of guessing the largest class: 94% right with equal classes

_RELATED = 0.5  # even a very skewed amount correlates better with its logarithm
_SAME_ORDER = 0.995  # a rank correlation that no single marker reaches, but rounding leaves
_LEAST_PAIRS = 20  # fewer values may be in the same order by chance


def copy_doubts(
    cohort: Cohort, x: Matrix, coded: Ints, modelled: list[Modelled]
) -> Iterator[Doubt]:
    """Ask about the features of ``x`` that copy anything that is modelled.

    The ``coded`` features hold whole numbers. Outside a table only an exact copy counts.
    """
    if assays.of(cohort).pictured or assays.of(cohort).binary:  # a driver may define a class
        return
    unasked = np.isin(np.arange(len(x.rank)), x.features, kind="table")
    for each in modelled:
        own = x.rows(each.rows)
        copies = _copying_strata(cohort, own, coded[unasked[coded]], each.strata)
        if each.amounts is not None and assays.of(cohort).tabular:
            copies |= in_same_order(own, each.amounts)
        if (copies & unasked).any():
            names = source_columns(cohort)[copies & unasked]
            yield perhaps_later(names, f"nearly or wholly a copy of {each.words}")
        unasked &= ~copies


def in_same_order(x: Matrix, amounts: Floats) -> Bools:
    """Find the features that rank the samples as ``amounts`` do: another unit, or a logarithm."""
    found = np.zeros(len(x.rank), bool)
    target = (amounts - amounts.mean()) / (amounts.std() or 1.0)
    for features in x.blocks():
        correlation = x.standardized(features)[0] @ target.astype(np.float32) / x.n_rows
        for feature in features[np.abs(correlation) > _RELATED]:
            both = pd.DataFrame({"feature": x.raw(feature[None])[0], "outcome": amounts})
            by_rank = both.corr("spearman", min_periods=_LEAST_PAIRS).to_numpy()[0, 1]
            found[feature] = abs(by_rank) >= _SAME_ORDER
    return found


def _copying_strata(cohort: Cohort, x: Matrix, coded: Ints, strata: Ints) -> Bools:
    """Find the categories that give the strata away."""
    share = _NEAR_COPY if assays.of(cohort).tabular else 0.0
    most = max(_MOST_CODES, len(np.unique(strata)))
    found = np.zeros(len(x.rank), bool)
    for features in x.only(coded).blocks():
        found[features] = _predicts_strata(x.raw(features), strata, most, share)
    # The levels of a text column may tell together what none tells alone.
    for levels in text_categories(cohort):
        codes = np.arange(len(levels)) @ x.raw(levels)
        found[levels] |= _predicts_strata(codes[None], strata, len(levels), share)[0]
    return found


def _predicts_strata(values: Floats, strata: Ints, most: int, share: float) -> Bools:
    """Which rows of up to ``most`` levels leave only a ``share`` of a blind guess's errors.

    That share is one less Goodman and Kruskal's lambda.
    """
    member = (strata[:, None] == np.unique(strata)).astype(np.float32)
    totals = ~np.isnan(values) @ member
    present = totals.sum(axis=1)
    right = np.zeros(len(values))
    n_levels = np.zeros(len(values))
    rest = values.copy()
    for _ in range(most):
        level = rest == np.fmin.reduce(rest, axis=1)[:, None]
        right += (level @ member).max(axis=1)
        n_levels += level.any(axis=1)
        rest[level] = np.nan
    blind_errors = present - totals.max(axis=1)
    few = np.isnan(rest).all(axis=1) & (n_levels * ROWS_A_LEVEL <= present)
    enough = (blind_errors >= _LEAST_MINORITY) & (2 * present > len(strata))
    return np.asarray(few & enough & (present - right <= share * blind_errors))
