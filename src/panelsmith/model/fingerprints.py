"""Telling a training sample from another patient who merely bears its id.

A model is shared, and a hash of a few values could be undone by trying them all. So a fingerprint
keeps only four bits of the values: enough to judge a group of samples, and not to recover one.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from panelsmith.arrays import Floats

READINGS = 8
"""How many of the panel's first markers a fingerprint covers."""

BY_CHANCE = 0.1
"""How often another patient's fingerprint matches: one in 16, and a little for equal values."""

_DROPPED_BITS = 10  # of 23, which leaves four digits: the last ones depend on the order of sums


def hashed(ids: Iterable[str]) -> list[str]:
    """Hash ids, in any letter case, so that a model can know them without listing them."""
    return [hashlib.sha256(f"panelsmith:{id.casefold()}".encode()).hexdigest()[:16] for id in ids]


def readings_of(values: Floats) -> list[str]:
    """Each sample's first ``values`` (markers, samples), as one text."""
    first = np.nan_to_num(values[:READINGS].T.astype(np.float32), nan=np.inf)
    coarse = (first.view(np.uint32) + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS
    return [row.tobytes().hex() for row in coarse.astype("<u4")]


def fingerprints(ids: Iterable[str], readings: Iterable[str]) -> list[str]:
    """Hash each id together with four bits of its sample's ``readings``."""
    digits = (hashlib.sha256(reading.encode()).hexdigest()[0] for reading in readings)
    return hashed(f"{id}:{digit}" for id, digit in zip(ids, digits, strict=True))
