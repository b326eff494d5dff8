"""Preparing inputs and dividing work, the same way for every statistic."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from statistics import NormalDist
from typing import Protocol, TypeVar

import numpy as np

from panelsmith.arrays import Bools, Floats

Unit = TypeVar("Unit")
Done = TypeVar("Done")
Z_95 = NormalDist().inv_cdf(0.975)
_COLLINEAR = 1e-6  # of the largest singular value; measurements have no more digits
_BLOCK_CELLS = 1_000_000  # values in one unit of a scan: 4 MB


class Blocks(Protocol):
    """Values of shape (features, samples), in memory or not, that give runs of features."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, part: slice, /) -> Floats: ...


def run(work: Callable[[Unit], Done], units: Iterable[Unit], pool: Executor | None) -> list[Done]:
    """Do each unit of work, on the pool if there is one."""
    return list((pool.map if pool else map)(work, units))


def feature_blocks(n_features: int, n_samples: int) -> list[slice]:
    """Divide a scan into units, at least one. Neither they nor results depend on the pool."""
    size = 64 * max(_BLOCK_CELLS // max(n_samples, 1) // 64, 1)
    return [slice(at, at + size) for at in range(0, max(n_features, 1), size)]


def standardized_terms(columns: Floats | None, n_samples: int) -> tuple[Floats, Floats]:
    """Return columns (samples, terms) as rows of mean 0 and variance 1, and their SDs.

    A constant column becomes zeros, with a standard deviation of 1.
    """
    columns = np.empty((n_samples, 0)) if columns is None else np.asarray(columns, np.float64)
    if columns.ndim != 2 or len(columns) != n_samples:
        raise ValueError(f"Expected terms of shape ({n_samples}, terms), not {columns.shape}.")
    if not np.isfinite(columns).all():
        raise ValueError("Terms must be complete; leave out or impute the samples that lack one.")
    shifted = columns - columns[:1]  # so that a constant centres to exactly 0
    sds = shifted.std(axis=0)
    sds[sds == 0] = 1.0
    return np.ascontiguousarray(((shifted - shifted.mean(axis=0)) / sds).T), sds


def redundant(x: Floats) -> Bools:
    """Mark the standardised columns of ``x`` that earlier ones add up to."""
    ranks = [np.linalg.matrix_rank(x[:, : k + 1], rtol=_COLLINEAR) for k in range(x.shape[1])]
    return np.diff([0, *ranks]) == 0
