"""How many missing values a feature may have, and the account of those that cannot be used."""

from dataclasses import dataclass

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.errors import Notice, listing
from panelsmith.learners.matrix import MAX_MISSING, Matrix
from panelsmith.learners.transforms.base import Transform
from panelsmith.options.commands import PanelOptions, Scope
from panelsmith.prepare.features import FeatureFilter, is_wide, source_columns
from panelsmith.prepare.in_fold import InformativeGaps
from panelsmith.prepare.outcome import Modelled

_IN_A_NARROW_TABLE = 0.5  # a clinical column has no neighbour that could stand in for it
_ALL_BUT_EMPTY = 1 - 1e-9  # a feature without any value has no median


@dataclass(frozen=True)
class Unusable:
    """Features that fail quality control on all samples: ``counts`` and a table's ``names``."""

    counts: dict[str, int]
    names: dict[str, list[str]]
    notices: list[Notice]


def missing_limit(cohort: Cohort, scope: Scope) -> float:
    """The share of a training set in which a feature may be missing."""
    if scope.max_missing is not None:
        return min(scope.max_missing, _ALL_BUT_EMPTY)
    if scope.features:
        return _ALL_BUT_EMPTY
    return _IN_A_NARROW_TABLE if _is_narrow_table(cohort) else MAX_MISSING


def apply_max_missing(candidates: FeatureFilter, x: Matrix, scope: Scope) -> None:
    """Apply ``--max-missing`` to a scan, which has no training sets and no limit unasked."""
    if scope.max_missing is not None and not isinstance(scope, PanelOptions):
        over = candidates.kept[_missing_shares(x.only(candidates.kept)) > scope.max_missing]
        candidates.set_aside(candidates.marking(over), "missing past --max-missing")


def check_gaps(
    cohort: Cohort, x: Matrix, modelled: list[Modelled], groups: Ints, scope: Scope
) -> tuple[list[Transform], list[Notice]]:
    """The rule on informative gaps, where it applies, and the cautions on features with many gaps.

    The rule holds for the features of ``x``, unless the user named them or set the limit.
    """
    if not isinstance(scope, PanelOptions) or not (scope.features or _is_narrow_table(cohort)):
        return [], []
    shares = _missing_shares(x)
    if not shares.any():
        return [], []
    rule = InformativeGaps(x.features[shares > 0], modelled, groups)
    telling = np.isin(x.features, rule.learn(x, np.arange(x.n_rows)).features)
    filled = (shares > MAX_MISSING) & (shares <= x.max_missing) & ~telling
    as_asked = bool(scope.features) or scope.max_missing is not None
    notices = []
    if filled.any():
        names = _with_shares(cohort, x.features[filled], shares[filled])
        message = (
            f"Many values are missing, and were filled with training medians: {listing(names)}."
        )
        notices.append(Notice("many-missing", message, names))
    if telling.any():
        names = _with_shares(cohort, x.features[telling], shares[telling])
        if as_asked:
            message = f"Kept as asked, though a missing value tells the outcome: {listing(names)}."
        else:
            message = (
                f"Left out, since whether a value is missing tells the outcome: {listing(names)}. "
                f"--max-missing {_IN_A_NARROW_TABLE} keeps them."
            )
        notices.append(Notice("informative-missing", message, names))
    return [] if as_asked else [rule], notices


def unusable_features(cohort: Cohort, x: Matrix, usable: Ints, named: bool) -> Unusable:
    """Count the features of ``x`` that are not ``usable``, by reason; name those of a table."""
    failed = x.only(x.features[~np.isin(x.features, usable, kind="table")])
    shares = _missing_shares(failed)
    patchy = shares > x.max_missing
    too_missing = f"missing in over {x.max_missing:.0%} of samples"
    if x.max_missing >= _ALL_BUT_EMPTY:
        too_missing = "missing in every sample"
    flat = f"nearly constant (SD below {x.min_sd:g})" if x.min_sd else "constant"
    reasons = {too_missing: failed.features[patchy], flat: failed.features[~patchy]}
    reasons = {reason: features for reason, features in reasons.items() if len(features)}
    counts = {reason: len(features) for reason, features in reasons.items()}
    if not (named or assays.of(cohort).tabular):
        return Unusable(counts, {}, [])

    names = {reason: list(cohort.features.index[at]) for reason, at in reasons.items()}
    notices = []
    if (lost := patchy & (shares < 1)).any():
        columns = _with_shares(cohort, failed.features[lost], shares[lost])
        message = f"Left out as {too_missing}: {listing(columns)}. --max-missing sets the limit."
        notices.append(Notice("too-missing", message, columns))
    if named and (useless := failed.features[~lost]).size:
        ids = tuple(cohort.features.index[useless])
        message = f"Of --features, these are empty or constant: {listing(ids)}."
        notices.append(Notice("unusable", message, ids))
    return Unusable(counts, names, notices)


def _missing_shares(x: Matrix) -> Floats:
    parts = [np.isnan(x.raw(block)).mean(axis=1) for block in x.blocks()]
    return np.concatenate([np.empty(0), *parts])


def _is_narrow_table(cohort: Cohort) -> bool:
    return assays.of(cohort).tabular and not is_wide(cohort)


def _with_shares(cohort: Cohort, features: Ints, shares: Floats) -> tuple[str, ...]:
    columns = dict(zip(source_columns(cohort)[features], shares, strict=True))
    return tuple(f"{name} ({share:.0%})" for name, share in columns.items())
