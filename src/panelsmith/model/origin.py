"""Naming the origin of the cancers that a model has detected."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools

FIRST = "origin"
SECOND = "second_origin"


def origin_columns(table: pd.DataFrame, origins: list[str], detected: Bools) -> pd.DataFrame:
    """The two likeliest origins and each one's probability, from an origin model's ``table``.

    The model has only seen cancers, so a sample that was not ``detected`` gets none of these.
    """
    probability = table[[f"probability_{name}" for name in origins]].to_numpy(float)
    falling = np.array(origins, object)[np.argsort(-probability, axis=1, stable=True)]
    columns = pd.DataFrame({FIRST: falling[:, 0], SECOND: falling[:, 1]}, table.index)
    columns[[f"origin_probability_{name}" for name in origins]] = probability
    columns.loc[~detected | np.isnan(probability).any(axis=1)] = np.nan
    return columns
