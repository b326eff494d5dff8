"""Markers that are quiet in a background such as blood."""

from typing import Any

import numpy as np

from panelsmith import assays, io
from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError

QUIET = 0.2  # a mean beta so near to 0 or 1 leaves room for a tumour's signal


def background_means(cohort: Cohort, background: Any) -> Floats:
    """Each feature's mean beta in the background samples; NaN where they lack it."""
    other = io.read(background)
    if not (assays.of(cohort).fractions and assays.of(other).fractions):
        raise InputError(
            f"--background compares beta values, but the data holds {cohort.assay} values and "
            f"the background {other.assay} values."
        )
    if len(shared := cohort.samples.index.intersection(other.samples.index)):
        raise InputError(
            f"{len(shared):,} background samples, such as {shared[0]!r}, are also in the data, "
            "so held-out samples would choose markers. Give a background of other samples."
        )
    other = assays.of(other).on_scale(other)
    at = other.features.index.get_indexer(cohort.features.index)
    present = np.count_nonzero(~np.isnan(other.values), axis=1)
    means = np.nansum(other.values, axis=1, dtype=float) / np.where(present, present, np.nan)
    return np.where(at >= 0, means[at], np.nan)


def allowed_signs(means: Floats) -> Ints:
    """The direction in which each feature can stand out from its background; 0 if in neither."""
    return (means <= QUIET).astype(np.int8) - (means >= 1 - QUIET)
