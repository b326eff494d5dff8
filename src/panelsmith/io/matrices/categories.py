"""A clinical table's text columns as features: one indicator, ``column=level``, for each level."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats
from panelsmith.assays.columns import COLUMN
from panelsmith.clinical.cells import numbers, one_spelling, spellings, strays
from panelsmith.clinical.columns.names import names_rows
from panelsmith.clinical.columns.roles import has_few_levels
from panelsmith.cohort import Cohort, by_key, column_key, value_key


def indicators(column: pd.Series, wanted: Iterable[str] = ()) -> dict[str, Floats]:
    """Make a 0/1 feature of each level, NaN if missing. ``wanted`` levels keep their spelling."""
    keys = np.array(spellings(column), object)
    missing = np.equal(keys, np.array(None))
    spelled = one_spelling(column[~missing]).unique()
    levels = {value_key(level): level for level in [*spelled, *wanted]}
    return {
        f"{column.name}={levels[key]}": np.where(missing, np.nan, keys == key)
        for key in (sorted(levels) if len(levels) > 1 or wanted else ())
    }


def with_identifiers(cohort: Cohort, wanted: Iterable[str]) -> Cohort:
    """Make features of the ``wanted`` columns that a table's reader took for identifiers."""
    if not assays.of(cohort).tabular or COLUMN not in cohort.features:
        return cohort
    keys = set(map(column_key, wanted)) - set(by_key(cohort.features[COLUMN]))
    made = []
    for name in (name for name in cohort.samples if column_key(name) in keys and names_rows(name)):
        column = cohort.samples[name]
        if not strays(column, values := numbers(column)):
            made.append((name, name, values))
        elif has_few_levels(column):
            made += [(feature, name, values) for feature, values in indicators(column).items()]
    return _with_features(cohort, np.ones(len(cohort.features), bool), made) if made else cohort


def reencoded(cohort: Cohort, wanted: Sequence[str] = ()) -> Cohort:
    """Make the indicators anew, after their columns were renamed, pooled or filtered.

    Those among the ids ``wanted`` are made even where no sample has that level.
    """
    if not assays.of(cohort).tabular or COLUMN not in cohort.features:
        return cohort
    origin = cohort.features[COLUMN]
    encoded = origin.isin(cohort.samples.columns) & (origin != origin.index)
    levels: dict[str, list[str]] = {column: [] for column in origin[encoded]}
    known = by_key(cohort.samples)
    for name, _, level in (feature.partition("=") for feature in wanted):
        if level and (column := known.get(column_key(name))):
            levels.setdefault(column, []).append(level)
    if not levels:
        return cohort
    made = [
        (feature, column, values)
        for column, more in levels.items()
        for feature, values in indicators(cohort.samples[column], more).items()
    ]
    return _with_features(cohort, ~encoded.to_numpy(), made)


def _with_features(cohort: Cohort, kept: Bools, made: list[tuple[str, str, Floats]]) -> Cohort:
    """The ``kept`` features, and after them new ones, each as its id, its column and its values."""
    ids = pd.Index([feature for feature, _, _ in made], dtype=object, name="feature")
    added = pd.DataFrame({COLUMN: [column for _, column, _ in made]}, ids, dtype=object)
    rows = [cohort.values[kept], *(values for _, _, values in made)]
    features = pd.concat([cohort.features[kept], added])
    return replace(cohort, values=np.vstack(rows, dtype=np.float32), features=features)
