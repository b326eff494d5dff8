"""Checks on every run for what makes a good score mean nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import Notice, listing
from panelsmith.learners.matrix import MAX_MISSING, Matrix


@dataclass(frozen=True, eq=False)
class Census:
    """``missing`` is each sample's share among the ``measured`` features: those that any has.

    ``coded`` features hold whole numbers only, so they may be codes and not measurements.
    """

    missing: Floats
    measured: int
    coded: Ints


def take_census(x: Matrix) -> Census:
    missing, measured, coded = np.zeros(x.n_rows), 0, [x.features[:0]]
    for features in x.blocks():
        values = x.raw(features)
        absent = np.isnan(values)
        empty = int(absent.all(axis=1).sum())
        missing += absent.sum(axis=0, dtype=np.int32) - empty
        measured += len(features) - empty
        maybe = np.flatnonzero(~(values[:, 0] % 1 > 0))
        whole = ~(values[maybe] % 1 > 0).any(axis=1) & (values[maybe] > 0).any(axis=1)
        coded.append(features[maybe[whole]])
    return Census(missing / max(measured, 1), measured, np.concatenate(coded))


def failed_samples(shares: Floats, n_features: int) -> Bools:
    """Those that lack far more than the median sample. In a narrow table a few gaps are usual."""
    allowed = MAX_MISSING if n_features >= 100 else 0.5
    return np.asarray((shares > np.median(shares) + allowed) | (shares == 1))


def duplicate_notices(ids: pd.Index, pairs: list[tuple[int, int]], y: Floats) -> list[Notice]:
    conflicts = [(a, b) for a, b in pairs if not np.array_equal(y[a], y[b])]
    return [
        Notice(code, f"{words}: {listing((f'{ids[a]} = {ids[b]}' for a, b in found), 20)}.")
        for code, words, found in [
            ("duplicates", "Samples that look like one specimen were kept in one fold", pairs),
            ("conflicting-duplicates", "Duplicates disagree on the outcome", conflicts),
        ]
        if found
    ]
