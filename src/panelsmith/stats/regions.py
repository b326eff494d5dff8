"""Regions of any width in which neighbouring sites go with an outcome, tested by permutation.

A site's evidence is its partial correlation with the outcome. A region's mass is the sum of what
its sites have beyond the correlation that is significant at 5%, and a region is a stretch of two
sites or more whose mass no site could add to. The whole search is repeated on shuffled outcomes,
which keeps the correlation between neighbours; each shuffle's highest mass gives the family-wise p.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg, special

from panelsmith import progress
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import NotEstimableError
from panelsmith.kernels.segments import advance_highest, find_stretches

MAX_GAP = 1000
"""Bases between two sites of a region; methylation is seldom correlated over more."""

SITE_P = 0.05  # a site adds to a region's mass only what it has beyond this level
_SITES_PER_UNIT = 8192  # of work on the pool
_CELLS_AT_ONCE = 1 << 19  # of the evidence for all shuffles, which should stay in a core's cache
_POOLED_CELLS = 10_000_000  # sites times shuffles whose every stretch is kept, for `p`
_TIE = 1e-4  # relative; the same sum in single precision may be added up in two ways
_FLAT = 1e-5  # a residual this short is only rounding

SiteReader = Callable[[slice], tuple[Floats, Floats]]
"""Gives the values and the weights (sites, samples) of a run of sites; missing ones weigh 0."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Regions:
    """Candidates by falling mass. ``bounds`` holds each one's first site and its last plus 1.

    ``p`` is the share of all candidates on shuffled outcomes that have as much mass, and ``fwer``
    the share of shuffles that have any such. ``least_fwer`` is the share of shuffles that only
    repeat the outcome.
    """

    bounds: Ints
    mass: Floats
    p: Floats
    fwer: Floats
    least_fwer: float


def region_scan(
    sites: SiteReader,
    firsts: Bools,
    outcome: Floats,
    terms: Floats,
    strata: Ints,
    *,
    permutations: int,
    seed: int,
    pool: Executor,
) -> Regions:
    """Find the regions, and test them.

    Parameters
    ----------
    firsts : array of shape (sites,)
        The sites that have no neighbour before them.
    outcome : array of shape (samples, contrasts)
    terms : array of shape (samples, terms)
        What to adjust for.
    strata : array of shape (samples,)
        Outcomes are shuffled within these, which are adjusted for too.
    """
    indicators = strata[:, None] == np.unique(strata)
    spread = terms.std(axis=0)
    basis = linalg.orth(np.hstack([indicators, terms / np.where(spread, spread, 1)]))
    df = len(outcome) - basis.shape[1] - 1
    contrasts = _unit_residuals(outcome.T, basis)
    if df < 2 or not contrasts.any():
        raise NotEstimableError("The samples are too few, or too alike, to look for regions.")
    t = special.stdtrit(df, 1 - SITE_P / 2)
    threshold = np.float32(t / np.sqrt(t**2 + df))
    shuffled = _unit_residuals(contrasts[:, _shuffles(strata, permutations, seed)], basis)
    # The columns are the contrasts themselves, then those of one shuffle after another.
    columns = np.vstack([contrasts, *shuffled.swapaxes(0, 1)]).T.astype(np.float32, order="C")
    n_contrasts = len(contrasts)
    n_kept = n_contrasts * (1 + int(np.clip(_POOLED_CELLS // len(firsts), 1, permutations)))
    search = _Search(
        sites, firsts, basis.astype(np.float32), columns, threshold, n_contrasts, n_kept
    )

    parts = []
    units = _units(firsts)
    with progress.step(
        f"Looking for regions, and on {permutations:,} shuffles", len(units)
    ) as advance:
        for part in pool.map(search.run, units):
            parts.append(part)
            advance(1)
    bounds, mass, null, highest = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    highest = highest.max(axis=0)[n_contrasts:].reshape(permutations, n_contrasts).max(axis=1)
    order = np.argsort(-mass, kind="stable")
    repeats = np.abs(contrasts @ columns[:, n_contrasts:]).max(axis=0) > 1 - _TIE
    return Regions(
        bounds=bounds[order],
        mass=mass[order],
        p=_share_as_high(null, mass[order]),
        fwer=_share_as_high(highest, mass[order]),
        least_fwer=float(repeats.mean()),
    )


@dataclass(frozen=True, eq=False)
class _Search:
    """The work on one run of sites. Of the first ``n_kept`` columns, every stretch is wanted."""

    sites: SiteReader
    firsts: Bools
    basis: Floats
    columns: Floats
    threshold: np.float32
    n_contrasts: int
    n_kept: int

    def run(self, unit: slice) -> tuple[Ints, Floats, Floats, Floats]:
        """Return the regions' bounds and masses, the shuffles' masses, and each column's peak."""
        firsts = self.firsts[unit]
        state = np.zeros((3, self.columns.shape[1]), np.float32)
        kept = np.empty((self.n_kept, len(firsts)), np.float32)
        step = max(_CELLS_AT_ONCE // self.columns.shape[1], 64)
        for start in range(0, len(firsts), step):
            part = slice(start, min(start + step, len(firsts)))
            evidence = (
                self._scores(slice(unit.start + start, unit.start + part.stop)) @ self.columns
            )
            advance_highest(evidence, firsts[part], self.threshold, state)
            kept[:, part] = evidence[:, : self.n_kept].T
        bounds, mass = self._stretches(kept[: self.n_contrasts], firsts)
        null = self._stretches(kept[self.n_contrasts :], firsts)[1]
        return bounds + unit.start, mass, null, state[2:]

    def _scores(self, part: slice) -> Floats:
        """Return rows whose product with an outcome of length 1 is a weighted correlation."""
        values, weights = self.sites(part)
        means = (weights * values).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        return _unit_residuals(weights * (values - means), self.basis)

    def _stretches(self, evidence: Floats, firsts: Bools) -> tuple[Ints, Floats]:
        """Return the bounds and masses of every row's stretches, in either direction."""
        both = np.concatenate([evidence, -evidence]).ravel()
        most = np.count_nonzero(both > self.threshold)
        bounds = np.empty((most, 2), np.int64)
        sums = np.empty(most, np.float32)
        count = find_stretches(
            both, np.tile(firsts, 2 * len(evidence)), self.threshold, bounds, sums
        )
        bounds = bounds[:count]
        return bounds - bounds[:, :1] // len(firsts) * len(firsts), sums[:count]


def _unit_residuals(rows: Floats, basis: Floats) -> Floats:
    """Return what the basis leaves of each row, at length 1; zeros if it leaves nothing."""
    left = rows - rows @ basis @ basis.T
    length = np.linalg.norm(left, axis=-1, keepdims=True)
    return np.asarray(left / np.where(length > _FLAT, length, np.inf), rows.dtype)


def _shuffles(strata: Ints, count: int, seed: int) -> Ints:
    """Draw ``count`` permutations of the samples within their strata."""
    keys = strata + np.random.default_rng(seed).random((count, len(strata)))
    permutations = np.empty(keys.shape, np.int64)
    permutations[:, np.argsort(strata, kind="stable")] = np.argsort(keys, axis=1)
    return permutations


def _units(firsts: Bools) -> list[slice]:
    """Divide the sites into runs that no region crosses. They never depend on the pool."""
    starts = np.flatnonzero(firsts)
    starts = starts[np.unique(starts // _SITES_PER_UNIT, return_index=True)[1]]
    return [slice(*ends) for ends in pairwise([*starts.tolist(), len(firsts)])]


def _share_as_high(null: Floats, observed: Floats) -> Floats:
    """Return the permutation p of each ``observed`` value against the ``null`` ones."""
    lower = np.searchsorted(np.sort(null), observed * (1 - _TIE))
    return np.asarray((len(null) - lower + 1) / (len(null) + 1))
