"""How many missing values a feature may have, and the account of those that cannot be used."""

from dataclasses import dataclass

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.errors import Notice, listing
from panelsmith.learners.matrix import MAX_MISSING, Matrix
from panelsmith.options.commands import PanelOptions, Scope
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.features import FeatureFilter, is_wide, source_columns

_IN_A_NARROW_TABLE = 0.5  # a clinical column has no neighbour that could stand in for it
_ALL_BUT_EMPTY = 1 - 1e-9  # a feature without any value has no median
_INFORMATIVE_P = 0.01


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


def check_gaps(
    offer: FeatureFilter, cohort: Cohort, x: Matrix, residuals: Residuals, scope: Scope
) -> None:
    """Name the features that are kept despite many gaps.

    Filling gaps that go with the outcome would hand the outcome to the model, so such a feature
    is left out, unless the user named it or set the limit.
    """
    if not isinstance(scope, PanelOptions):  # a scan fills nothing in, so has no limit unasked
        if scope.max_missing is not None:
            over = offer.kept[_missing_shares(x.only(offer.kept)) > scope.max_missing]
            offer.withdraw(np.isin(np.arange(len(offer.keep)), over), "missing past --max-missing")
        return
    if not (scope.features or _is_narrow_table(cohort)):
        return
    absent = np.isnan(x.raw(offer.kept))
    shares = absent.mean(axis=1)
    patchy = np.flatnonzero((shares > MAX_MISSING) & (shares <= x.max_missing))
    telling = [
        k for k in patchy if residuals.association(absent[k].astype(np.int64)).p < _INFORMATIVE_P
    ]
    filled = np.setdiff1d(patchy, telling)
    if len(filled):
        names = _with_shares(cohort, offer.kept[filled], shares[filled])
        message = f"Many values are missing, and were filled with training medians: {names}."
        offer.notices.append(Notice("many-missing", message))
    if not telling:
        return
    names = _with_shares(cohort, offer.kept[telling], shares[telling])
    if scope.features or scope.max_missing is not None:
        message = f"Kept as asked, though whether a value is missing tells the outcome: {names}."
    else:
        message = (
            f"Left out, since whether a value is missing tells the outcome: {names}. "
            f"--max-missing {_IN_A_NARROW_TABLE} keeps them."
        )
        unwanted = np.isin(np.arange(len(offer.keep)), offer.kept[telling])
        offer.withdraw(unwanted, "missing in a way that tells the outcome")
    offer.notices.append(Notice("informative-missing", message))


def unusable_features(cohort: Cohort, x: Matrix, usable: Ints, named: bool) -> Unusable:
    """Why each feature of ``x`` is not ``usable``; by name in a table, or if the user named it."""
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
        message = f"Left out as {too_missing}: {columns}. --max-missing sets the limit."
        notices.append(Notice("too-missing", message))
    if named and (useless := failed.features[~lost]).size:
        ids = listing(cohort.features.index[useless], 20)
        notices.append(Notice("unusable", f"Of --features, these are empty or constant: {ids}."))
    return Unusable(counts, names, notices)


def _missing_shares(x: Matrix) -> Floats:
    parts = [np.isnan(x.raw(block)).mean(axis=1) for block in x.blocks()]
    return np.concatenate([np.empty(0), *parts])


def _is_narrow_table(cohort: Cohort) -> bool:
    return assays.of(cohort).tabular and not is_wide(cohort)


def _with_shares(cohort: Cohort, features: Ints, shares: Floats) -> str:
    columns = dict(zip(source_columns(cohort)[features], shares, strict=True))
    return listing((f"{name} ({share:.0%})" for name, share in columns.items()), 20)
