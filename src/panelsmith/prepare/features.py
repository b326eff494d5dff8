"""Which features an analysis may use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith import assays
from panelsmith.arrays import Bools, Ints
from panelsmith.assays.columns import COLUMN
from panelsmith.cohort import Cohort, as_list, find_features
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import masks
from panelsmith.io.features_in import measured_in_all
from panelsmith.learners.matrix import Matrix
from panelsmith.options.commands import PanelOptions, Scope

_NARROW = 100  # columns; up to so many were each measured for a reason


@dataclass(eq=False)
class FeatureFilter:
    """The features still in use, and an account of the others.

    They are ``optional`` where the covariates alone make a model.
    """

    keep: Bools
    masked: dict[str, int]
    notices: list[Notice]
    platform: str | None
    optional: bool = False
    by_reason: dict[str, Ints] = field(default_factory=dict)

    @property
    def kept(self) -> Ints:
        return np.flatnonzero(self.keep)

    def marking(self, features: Ints) -> Bools:
        """A mask over all features that is true of these."""
        return np.isin(np.arange(len(self.keep)), features, kind="table")

    def set_aside(self, unwanted: Bools, reason: str) -> None:
        """Take features out of use, and record why. Stop if none is left."""
        if count := int(np.count_nonzero(self.keep & unwanted)):
            self.masked[reason] = count
            self.by_reason[reason] = np.flatnonzero(self.keep & unwanted)
            self.keep = self.keep & ~unwanted
        if not (self.keep.any() or self.optional):
            raise InputError(
                f"No feature is left once those are set aside that are {reason}. "
                "`panelsmith inspect` names any column that could not be read as numbers."
            )


def whole_matrix(cohort: Cohort, *, named: bool = False) -> Matrix:
    """Make a window on every value. Features that are ``named`` are usable if they vary at all."""
    order = np.asarray(pc.sort_indices(pa.array(cohort.features.index)))
    rank = np.empty(len(order), np.uint32)
    rank[order] = np.arange(len(order))
    least = 0.0 if named else assays.of(cohort).min_sd
    return Matrix.of(cohort.values, rank, least)


def filter_features(
    cohort: Cohort, scope: Scope, reserved: Iterable[str], unwanted: Mapping[str, Bools] = {}
) -> FeatureFilter:
    """Apply the masks and the options that choose features.

    The ``reserved`` sample columns are never features. ``unwanted`` marks more, by reason.
    """
    ids = cohort.features.index
    names = as_list(scope.features)
    if scope.keep_masked and not assays.of(cohort).methylation:
        raise InputError("--keep-masked is for methylation arrays; nothing else is masked.")
    if names or scope.keep_masked:
        candidates = FeatureFilter(np.ones(len(ids), bool), {}, [], masks.platform_of(ids))
    else:
        mask = masks.mask(cohort)
        candidates = FeatureFilter(mask.keep, dict(mask.counts), list(mask.notices), mask.platform)
        if not candidates.keep.any():
            raise InputError("Every probe is masked as unreliable; --keep-masked keeps them.")
    modelled = isinstance(scope, PanelOptions) and bool(scope.covariates)
    candidates.optional = modelled and assays.of(cohort).tabular
    if asks_for_none(cohort, names):
        if not modelled:
            raise InputError("--features none is for a model of --covariates alone; name some.")
        candidates.optional = True
        candidates.set_aside(candidates.keep, "not wanted (--features none)")
    elif names:
        candidates.set_aside(~_named(cohort, names, "--features"), "not named in --features")
    if reference := as_list(scope.reference):
        candidates.set_aside(_named(cohort, reference, "--reference"), "named in --reference")
    if excluded := as_list(scope.exclude):
        candidates.set_aside(_named(cohort, excluded, "--exclude"), "named in --exclude")
    if scope.features_in is not None:
        candidates.set_aside(~measured_in_all(cohort, scope), "not measured in --features-in")
    if assays.of(cohort).tabular:
        taken = source_columns(cohort).isin(list(reserved))
        candidates.set_aside(taken, "used as the outcome, a covariate or a grouping")
    for reason, marked in unwanted.items():
        candidates.set_aside(marked, reason)
    return candidates


def asks_for_none(cohort: Cohort, names: list[str]) -> bool:
    """Whether ``--features`` is the word none, which no feature is called."""
    word = [name.casefold() for name in names] == ["none"]
    return word and bool(find_features(cohort.features.index, names)[0] < 0)


def source_columns(cohort: Cohort) -> pd.Index:
    """Each feature's id, or for a table's indicator the column whose level it is."""
    ids = cohort.features.index
    return pd.Index(cohort.features.get(COLUMN, ids)) if assays.of(cohort).tabular else ids


def is_wide(cohort: Cohort) -> bool:
    """Whether there are too many features for each to have been measured for its own sake."""
    return len(source_columns(cohort).unique()) > _NARROW


def set_aside_names(cohort: Cohort, candidates: FeatureFilter) -> dict[str, list[str]]:
    """A table's features that were set aside, by reason. A matrix has too many to name."""
    if not assays.of(cohort).tabular:
        return {}
    return {reason: list(cohort.features.index[at]) for reason, at in candidates.by_reason.items()}


def category_levels(cohort: Cohort, samples: pd.DataFrame, panel: Ints) -> dict[str, list[str]]:
    """The values that ``samples`` have in each column of which the panel holds an indicator."""
    columns = source_columns(cohort)[panel]
    names = columns[columns != cohort.features.index[panel]].unique()
    return {name: sorted(samples[name].dropna().unique()) for name in names if name in samples}


def _named(cohort: Cohort, names: list[str], option: str) -> Bools:
    """The features with these ids, and every level of the categories with these names."""
    ids = cohort.features.index
    columns = source_columns(cohort)
    distinct = columns.unique() if assays.of(cohort).tabular else ids[:0]
    own = find_features(ids, names)
    whole = find_features(distinct, names)
    if absent := [name for name, a, b in zip(names, own, whole, strict=True) if max(a, b) < 0]:
        raise InputError(
            f"{option} names {listing(absent)}, which the data lacks; its features are "
            f"{listing(ids, 4)}."
        )
    return np.isin(np.arange(len(ids)), own) | columns.isin(distinct[whole[whole >= 0]])


def text_categories(cohort: Cohort) -> list[Ints]:
    """The features that are the levels of each text column."""
    columns = source_columns(cohort)
    indicators = np.flatnonzero(columns != cohort.features.index)
    return [group.to_numpy() for _, group in pd.Series(indicators).groupby(columns[indicators])]
