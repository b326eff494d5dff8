"""Features that a file leaves out because they are 0: unmutated genes, and absent taxa."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.assays import registry
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import Notice, listing

_MANY_SAMPLES = 20  # among so many, a marker that none has may well not have been looked for
_MARKS_OF_A_SCHEME = re.compile(r"(?i)[|;]|^(?:z?otu|asv|ens)|[a-z]__(?!.*[a-z]__)")


def with_unlisted(cohort: Cohort, wanted: Sequence[str]) -> Cohort:
    """Add the ``wanted`` features that the cohort lacks as 0, if its assay leaves zeros out.

    A name of another scheme than the cohort's, such as another rank's, stays missing.
    """
    if not registry.of(cohort).omits_zeros:
        return cohort
    ids = cohort.features.index
    schemes = set(map(_naming_scheme, ids))
    absent = [name for name, at in zip(wanted, find_features(ids, wanted), strict=True) if at < 0]
    absent = [name for name in absent if not schemes or _naming_scheme(name) in schemes]
    if not absent:
        return cohort
    cohort = over_features(cohort, ids.append(pd.Index(absent, dtype=object)))
    if len(cohort.samples) < _MANY_SAMPLES:
        return cohort
    message = f"No sample has {listing(absent)}; that was taken as 0, and not as unmeasured."
    return cohort.noting([Notice("unlisted-features", message)])


def on_all_features(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """Give each cohort the features that any has, as 0 where it lacked them."""
    every = pd.concat([cohort.features for cohort in cohorts])
    every = every[~every.index.duplicated()]
    return [replace(over_features(cohort, every.index), features=every) for cohort in cohorts]


def over_features(cohort: Cohort, ids: pd.Index) -> Cohort:
    """The cohort with these features, which include its own; the others are 0."""
    values = np.zeros((len(ids), len(cohort.samples)), np.float32)
    values[ids.get_indexer(cohort.features.index)] = np.asarray(cohort.values)
    return replace(cohort, values=values, features=cohort.features.reindex(ids.rename("feature")))


def _naming_scheme(name: str) -> frozenset[str]:
    return frozenset(mark.lower() for mark in _MARKS_OF_A_SCHEME.findall(name))
