"""Checks of the samples' values on every run: their gaps, and their duplicates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import Notice, listing
from panelsmith.learners.matrix import MAX_MISSING, Matrix

FAILED_SAMPLE = "failed sample: too many missing values"
PROFILE_FEATURES = 2_000  # the most variable, by which samples are compared
_LOOKED_AT = 20_000  # evenly spaced features among which those are sought, to bound the time
_NARROW = 100  # features; among fewer, a sample fails only if it lacks far more
_MOST_MISSING_IF_NARROW = 0.5


@dataclass(frozen=True, eq=False)
class Census:
    """The gaps and the codes among some features.

    ``missing`` is each sample's share of the ``measured`` features: those that any sample has.
    ``coded`` features hold whole numbers only, so they may be codes and not measurements.
    """

    missing: Floats
    measured: int
    coded: Ints


def take_census(x: Matrix) -> Census:
    """Count the gaps and find the whole numbers, in one pass over the values."""
    missing = np.zeros(x.n_rows)
    measured = 0
    coded = [x.features[:0]]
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
    """Find the samples whose missing ``shares`` are far above the median sample's."""
    allowed = MAX_MISSING if n_features >= _NARROW else _MOST_MISSING_IF_NARROW
    return np.asarray((shares > np.median(shares) + allowed) | (shares == 1))


def profiles(x: Matrix, *, scaled: bool) -> Floats:
    """Give each sample (row) its most variable features, centred; ``scaled`` evens out units."""
    features = x.in_id_order(x.features)
    features = np.ascontiguousarray(features[:: -(-len(features) // _LOOKED_AT) or 1])
    parts = np.split(features, range(PROFILE_FEATURES, len(features), PROFILE_FEATURES))
    sds = np.concatenate([x.standardized(part)[2] for part in parts])
    kept = np.argsort(-sds, stable=True)[: min(PROFILE_FEATURES, np.count_nonzero(sds))]
    z = x.standardized(features[kept])[0]
    if not scaled:
        z *= sds[kept, None].astype(np.float32)
    return z.T


def duplicate_notices(ids: pd.Index, pairs: list[tuple[int, int]], y: Floats) -> list[Notice]:
    """Count the pairs that look like one specimen, and those of them whose outcomes differ."""

    def about(found: list[tuple[int, int]]) -> tuple[str, tuple[str, ...]]:
        names = tuple(f"{ids[a]} = {ids[b]}" for a, b in found)
        return f"{len(names):,} pair{'s' if names[1:] else ''} ({listing(names, 3)})", names

    notices = []
    if pairs:
        text, names = about(pairs)
        message = f"Samples that look like one specimen were kept in one fold: {text}."
        notices.append(Notice("duplicates", message, names))
    if conflicts := [(a, b) for a, b in pairs if not np.array_equal(y[a], y[b])]:
        text, names = about(conflicts)
        message = f"Duplicates disagree on the outcome: {text}."
        notices.append(Notice("conflicting-duplicates", message, names))
    return notices
