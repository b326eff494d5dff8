"""A large table's measurements as sample columns, for those that an option or a model names."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from panelsmith.cohort import Cohort, by_key, column_key

COLUMN = "column"
"""The feature column that names the sample column from which a table's feature came."""


def with_columns(cohort: Cohort, names: Iterable[str]) -> Cohort:
    """Add the named features to the sheet as text, where a table's reader left them out of it."""
    if COLUMN not in cohort.features:
        return cohort
    wanted = set(map(column_key, names)) - set(by_key(cohort.samples))
    added = {}
    for place, (feature, column) in enumerate(cohort.features[COLUMN].items()):
        if feature == column and column_key(column) in wanted:
            numbers = pa.array(cohort.values[np.array([place])][0], from_pandas=True)
            text = numbers.cast(pa.string()).to_numpy(zero_copy_only=False)
            added[column] = pd.Series(text, cohort.samples.index, dtype=object)
    return replace(cohort, samples=cohort.samples.assign(**added)) if added else cohort
