"""Features that would score well and plainly mean nothing: identifiers, provenance, follow-up.

They are left out, with a notice. What only the labels suggest is asked about (`copies`,
`later_columns`), since dropping it would let held-out rows choose the features.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import cells
from panelsmith.clinical.columns.follow_up import is_follow_up
from panelsmith.clinical.columns.names import PROVENANCE, is_gene_symbol, may_name_identifiers
from panelsmith.cohort import Cohort, as_list, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.learners.matrix import Matrix
from panelsmith.options.commands import Scope
from panelsmith.prepare.doubts import settled_by
from panelsmith.prepare.features import FeatureFilter, source_columns

_SAME_TIME = 0.25  # the share of patients in whom two endpoints end at the same visit
_LEAST_ROWS = 10  # a pattern among fewer is chance
_NEARLY_ALL = 0.98  # a few rows may be mistyped
_MOSTLY_DISTINCT = 0.8  # of an identifier's values; a patient may have two rows
_ROUNDING = 0.03  # on the log scale; whole months against days differ by this at three years
_OTHER_TIME = 0.2  # on the log scale; further apart than the window of a closing visit


def vouched_features(cohort: Cohort, scope: Scope, outcome: Iterable[str]) -> Bools:
    """Mark the features of ``--features`` or ``--keep``: none is dropped or asked about."""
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
    candidates: FeatureFilter,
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
            identifiers[features] |= _are_identifiers(
                cohort.features.index[features], x.raw(features)
            )
        later = _named_as_follow_up(columns)
        if time is not None:
            later |= _repeats_time(x, time)
        kinds.append((identifiers, "identifier", "an identifier"))
        kinds.append((later, "follow-up", "known only after follow-up"))
    for found, code, what in kinds:
        unwanted = found & candidates.keep & ~vouched
        if unwanted.any():
            names = tuple(columns[unwanted].unique())
            message = f"Left out as {what}: {listing(names)}. --keep COL uses such a column."
            candidates.notices.append(Notice(code, message, names))
            candidates.set_aside(unwanted, what)


def _named_as_follow_up(columns: pd.Index) -> Bools:
    """Which columns have the name of an endpoint. Among genes, ``EFS`` is a gene."""
    later = np.array([is_follow_up(name) for name in columns], bool)
    if later.any():
        genes = np.array([is_gene_symbol(name) for name in columns], bool)
        if genes.mean() > 0.5:
            later &= ~genes
    return later


def _are_identifiers(names: pd.Index, values: Floats) -> Bools:
    """Which rows of whole numbers count the samples, or are named like an identifier."""
    n = values.shape[1]
    ordered = np.sort(values, axis=1)
    distinct = 1 + (np.diff(ordered, axis=1) > 0).sum(axis=1)
    counts_rows = (distinct == n) & (ordered[:, -1] - ordered[:, 0] == n - 1)
    named = np.array([may_name_identifiers(name) for name in names], bool)
    return np.asarray((distinct >= max(_MOSTLY_DISTINCT * n, _LEAST_ROWS)) & (named | counts_rows))


def _repeats_time(x: Matrix, time: Floats) -> Bools:
    """Find the features that are another endpoint's time, in any unit.

    Both end at the last visit in many patients, who then have one ratio of the two.
    """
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
            found[features[k]] = _is_another_time(values[k], log_time, same)
    return found


def _is_another_time(values: Floats, log_time: Floats, same: Bools) -> bool:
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
