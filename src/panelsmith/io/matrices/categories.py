"""A clinical table's text columns as features: one indicator, ``column=level``, for each level."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.assays.columns import COLUMN as COLUMN
from panelsmith.clinical.cells import one_spelling, spellings
from panelsmith.cohort import Cohort, by_key, column_key, value_key


def indicators(column: pd.Series, wanted: Iterable[str] = ()) -> dict[str, Floats]:
    """By feature id; NaN where the cell is missing. ``wanted`` levels keep their own spelling."""
    keys = np.array(spellings(column), object)
    missing = np.equal(keys, np.array(None))
    spelled = one_spelling(column[~missing]).unique()
    levels = {value_key(level): level for level in [*spelled, *wanted]}
    return {
        f"{column.name}={levels[key]}": np.where(missing, np.nan, keys == key)
        for key in (sorted(levels) if len(levels) > 1 or wanted else ())
    }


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
    ids = pd.Index([feature for feature, _, _ in made], dtype=object, name="feature")
    added = pd.DataFrame({COLUMN: [column for _, column, _ in made]}, ids, dtype=object)
    rows = [cohort.values[~encoded.to_numpy()], *(values for _, _, values in made)]
    features = pd.concat([cohort.features[~encoded], added])
    return replace(cohort, values=np.vstack(rows, dtype=np.float32), features=features)
