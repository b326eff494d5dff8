"""Features that would score well and mean nothing: identifiers, and the outcome in other forms.

What a name or a column of times makes plain is left out, with a notice. What only the labels
suggest is asked about, since dropping it would let held-out rows choose the features.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import cells
from panelsmith.clinical.columns.follow_up import are_outcomes, is_follow_up, may_follow_outcome
from panelsmith.clinical.columns.names import PROVENANCE, is_gene_symbol, may_name_identifiers
from panelsmith.cohort import Cohort, as_list, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.learners.matrix import Matrix
from panelsmith.options.commands import Scope
from panelsmith.prepare.doubts import Doubt, settled_by, typed
from panelsmith.prepare.features import FeatureFilter, source_columns
from panelsmith.prepare.outcome import Observed

_MOST_CODES = 6  # stages 0 to 4, or Gleason 6 to 10 and none; more whole numbers are a measurement
_ROWS_A_LEVEL = 5  # with fewer, levels sort the outcomes by chance
_LEAST_MINORITY = 10  # with fewer rows outside the largest class, some mutation copies it by chance
_NEAR_COPY = 1 / 8  # of the errors of guessing the largest class: 94% right with equal classes

_RELATED = 0.5  # even a very skewed amount correlates better with its logarithm
_SAME_ORDER = 0.995  # a rank correlation that no single marker reaches, but rounding leaves

_SAME_TIME = 0.25  # the share of patients in whom two endpoints end at the same visit
_LEAST_ROWS = 10
_NEARLY_ALL = 0.98
_ROUNDING = 0.03  # on the log scale; whole months against days differ by this at three years
_OTHER_TIME = 0.2  # on the log scale; further apart than the window of a closing visit


def vouched_features(cohort: Cohort, scope: Scope, outcome: Iterable[str]) -> Bools:
    """Those named in ``--features`` or ``--keep``, which are neither dropped nor asked about."""
    named = {column_key(name) for name in as_list(scope.features)}
    if own := [name for name in outcome if column_key(name) in named]:
        raise InputError(f"--features names {listing(own)}, the outcome itself; leave it out.")
    settled = settled_by(scope.keep, cohort)
    excluded = {column_key(name) for name in as_list(scope.exclude)}
    if both := sorted(name for name in settled if column_key(name) in excluded):
        raise InputError(f"--keep and --exclude both name {listing(both)}; give one of them.")
    if named or not settled:  # beside --features, no other feature is on offer
        return np.full(len(cohort.features), bool(named))
    return np.asarray(cohort.features.index.isin(settled) | source_columns(cohort).isin(settled))


def exclude_leaks(
    offer: FeatureFilter,
    vouched: Bools,
    cohort: Cohort,
    x: Matrix,
    coded: Ints,
    time: Floats | None,
    patients: list[str],
) -> None:
    """Set provenance, identifiers and follow-up aside, unless the user has ``vouched`` for them.

    ``coded`` features hold whole numbers, and the columns ``patients`` name the subjects.
    """
    assay = assays.of(cohort)
    if assay.methylation:
        return
    columns = source_columns(cohort)
    provenance = cells.matching(cells.strings(columns), PROVENANCE)
    kinds = [(provenance, "provenance", "a record of how the image was processed")]
    if assay.tabular:
        identifiers = columns.isin(patients)
        for features in x.only(coded).blocks():
            identifiers[features] |= _identify(cohort.features.index[features], x.raw(features))
        later = _named_as_follow_up(columns)
        if time is not None:
            later |= _repeats_time(x, time)
        kinds.append((identifiers, "identifier", "an identifier"))
        kinds.append((later, "follow-up", "known only after follow-up"))
    for found, code, what in kinds:
        unwanted = found & offer.keep & ~vouched
        if unwanted.any():
            names = listing(columns[unwanted].unique(), 20)
            message = f"Left out as {what}: {names}. --keep COL uses such a column."
            offer.notices.append(Notice(code, message))
            offer.withdraw(unwanted, what)


def leak_doubts(
    unsettled: Bools, cohort: Cohort, x: Matrix, coded: Ints, y: Floats, outcome: Observed
) -> Iterator[Doubt]:
    """Those of the ``unsettled`` features that may follow from the ``outcome``."""
    if assays.of(cohort).pictured:
        return
    columns = source_columns(cohort)
    copies = _copies(cohort, x, coded[unsettled[coded]], outcome.task.strata(y))
    if (amounts := outcome.amounts(y)) is not None and assays.of(cohort).tabular:
        copies |= _in_same_order(x, amounts)
    copies &= unsettled
    named = np.zeros(len(columns), bool)
    if assays.of(cohort).tabular:
        whole = np.isin(np.arange(len(columns)), coded)
        for feature in np.flatnonzero(unsettled & ~copies):
            named[feature] = may_follow_outcome(columns[feature], coded=whole[feature])
        for levels in _categories(cohort):
            words = [name.partition("=")[2] for name in cohort.features.index[levels]]
            named[levels] |= unsettled[levels] & ~copies[levels] & are_outcomes(words)
    for found, finding in [
        (copies, f"nearly or wholly a copy of {outcome.columns[0]!r}"),
        (named, "by name or by wording, perhaps known only after the outcome"),
    ]:
        if names := tuple(columns[found].unique()):
            remedy = (
                f"Give {typed('--exclude', names)}, or {typed('--keep', names)} if it was known "
                "when the sample was taken"
            )
            yield Doubt(names, finding, remedy)


def _named_as_follow_up(columns: pd.Index) -> Bools:
    """Which columns have the name of an endpoint. Among genes, ``EFS`` is a gene."""
    later = np.array([is_follow_up(name) for name in columns], bool)
    if later.any():
        genes = np.array([is_gene_symbol(name) for name in columns], bool)
        if genes.mean() > 0.5:
            later &= ~genes
    return later


def _copies(cohort: Cohort, x: Matrix, coded: Ints, strata: Ints) -> Bools:
    """The categories that give the strata away. Outside a table only an exact copy counts."""
    columns = source_columns(cohort)
    share = _NEAR_COPY if assays.of(cohort).tabular else 0.0
    most = max(_MOST_CODES, len(np.unique(strata)))
    found = np.zeros(len(columns), bool)
    for features in x.only(coded).blocks():
        found[features] = _tell(x.raw(features), strata, most, share)
    # The levels of a text column may tell together what none tells alone.
    for levels in _categories(cohort):
        codes = np.arange(len(levels)) @ x.raw(levels)
        found[levels] |= _tell(codes[None], strata, len(levels), share)[0]
    return found


def _in_same_order(x: Matrix, amounts: Floats) -> Bools:
    """The features that rank the samples as the outcome does: its other unit, or its logarithm."""
    found = np.zeros(len(x.rank), bool)
    target = (amounts - amounts.mean()) / (amounts.std() or 1.0)
    for features in x.blocks():
        correlation = x.standardized(features)[0] @ target.astype(np.float32) / x.n_rows
        for feature in features[np.abs(correlation) > _RELATED]:
            both = pd.DataFrame({"feature": x.raw(feature[None])[0], "outcome": amounts})
            by_rank = both.corr("spearman", min_periods=2 * _LEAST_ROWS).to_numpy()[0, 1]
            found[feature] = abs(by_rank) >= _SAME_ORDER
    return found


def _categories(cohort: Cohort) -> list[Ints]:
    """The features that are the levels of each text column."""
    columns = source_columns(cohort)
    indicators = np.flatnonzero(columns != cohort.features.index)
    return [group.to_numpy() for _, group in pd.Series(indicators).groupby(columns[indicators])]


def _tell(values: Floats, strata: Ints, most: int, share: float) -> Bools:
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
    few = np.isnan(rest).all(axis=1) & (n_levels * _ROWS_A_LEVEL <= present)
    enough = (blind_errors >= _LEAST_MINORITY) & (2 * present > len(strata))
    return np.asarray(few & enough & (present - right <= share * blind_errors))


def _identify(names: pd.Index, values: Floats) -> Bools:
    """Which rows of whole numbers count the samples, or are named like an identifier."""
    n = values.shape[1]
    ordered = np.sort(values, axis=1)
    distinct = 1 + (np.diff(ordered, axis=1) > 0).sum(axis=1)
    counts_rows = (distinct == n) & (ordered[:, -1] - ordered[:, 0] == n - 1)
    named = np.array([may_name_identifiers(name) for name in names], bool)
    return np.asarray((distinct >= max(0.8 * n, _LEAST_ROWS)) & (named | counts_rows))


def _repeats_time(x: Matrix, time: Floats) -> Bools:
    """Another endpoint's time is this one's, in some unit, where both end at the last visit."""
    found = np.zeros(len(x.rank), bool)
    run = max(int(_SAME_TIME * len(time)), _LEAST_ROWS)
    if len(np.unique(time)) < 2 * _LEAST_ROWS:  # so coarse that equal ratios arise by chance
        return found
    log_time = np.log(time)
    for features in x.blocks():
        values = x.raw(features)
        ratios = np.log(np.where(values > 0, values, np.nan)) - log_time
        ordered = np.sort(ratios)
        widths = ordered[:, run:] - ordered[:, :-run]
        for k in np.flatnonzero((widths < _ROUNDING).any(axis=1)):
            first = np.nanargmin(widths[k])
            usual = ordered[k, first + run // 2]
            same = np.abs(ratios[k] - usual) < _ROUNDING / 2
            found[features[k]] = _follows(values[k], log_time, same)
    return found


def _follows(values: Floats, log_time: Floats, same: Bools) -> bool:
    """Whether a column is a time, given the rows in which its ratio to the time is the ``same``.

    Where follow-up was closed on one day, a baseline column has one ratio in many rows too. But
    those rows have one time, and not every patient who reached that day has the same value.
    """
    elsewhere = same & (np.abs(log_time - np.median(log_time[same])) > _OTHER_TIME)
    if len(np.unique(values[elsewhere])) >= _LEAST_ROWS and elsewhere.sum() >= same.sum() / 10:
        return True
    closed = log_time == log_time.max()
    at_ceiling = values == np.nanmax(values)
    graded = len(np.unique(values[values > 0])) > _LEAST_ROWS
    if not graded or closed.sum() < _LEAST_ROWS:
        return False
    # A longer endpoint has its ceiling in all who reached that day, a shorter one in no one else.
    shared = (at_ceiling & closed).sum()
    fewer = min(closed.sum(), at_ceiling.sum())
    return bool(shared >= _NEARLY_ALL * fewer and 2 * shared >= closed.sum())
