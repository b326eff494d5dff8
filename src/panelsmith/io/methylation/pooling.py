"""A cohort whose features are regions. Each sample's value pools its own sites and no other's."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from panelsmith.arrays import CELLS_AT_ONCE, Bools, Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.io.annotation import Annotation
from panelsmith.io.disk import RowStack
from panelsmith.io.masks import Mask
from panelsmith.io.places import Places, members

_ANNOTATED = ("gene", "region", "island")


@dataclass(frozen=True, eq=False)
class PlacedSites:
    """A cohort's features as places in the genome; only those that ``mask`` keeps are used."""

    cohort: Cohort
    annotation: Annotation
    mask: Mask

    @cached_property
    def places(self) -> Places:
        return Places.of(self.annotation.table, self.mask.keep)

    def bounds(self, intervals: pd.DataFrame) -> Ints:
        """Shape (intervals, 2): where each one's sites begin and stop in ``places``."""
        columns = (intervals[name].to_numpy() for name in ("chromosome", "start", "end"))
        return self.places.bounds(*columns).T


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Cohort):
    """Features are named as in ``chr1:100-180``, and their table holds their annotation.

    ``amplicon`` is the widest that a run may be, or None if the intervals were given.
    """

    sites: PlacedSites = field(kw_only=True)
    amplicon: int | None = field(default=None, kw_only=True)


def unpooled(cohort: Cohort) -> Cohort:
    """Give the sites that a cohort of regions was pooled from, or any other cohort itself."""
    return cohort.sites.cohort if isinstance(cohort, Pooled) else cohort


def pooled(sites: PlacedSites, intervals: pd.DataFrame, amplicon: int | None = None) -> Pooled:
    """The ``intervals`` that hold a site: methylated reads over all reads, or the sites' mean."""
    cohort = sites.cohort
    bounds = sites.bounds(intervals)
    filled: Bools = bounds[:, 1] > bounds[:, 0]
    bounds = bounds[filled]
    stack = RowStack("The regions")
    sites_at_once = max(CELLS_AT_ONCE // len(cohort.samples), 1)
    block = np.cumsum(bounds[:, 1] - bounds[:, 0]) // sites_at_once
    for part in np.split(bounds, np.flatnonzero(np.diff(block)) + 1):
        stack.add(_means(sites, part), len(bounds))
    own = {
        "values": stack.values(),
        "features": _table(sites, intervals[filled], bounds),
        "depths": None,
        "build": sites.annotation.build,
    }
    inherited = {each.name: getattr(cohort, each.name) for each in fields(Cohort)}
    return Pooled(**inherited | own, sites=sites, amplicon=amplicon)


def _means(sites: PlacedSites, bounds: Ints) -> Floats:
    """Each interval's mean over its measured sites, weighted by any read depths."""
    at, interval = members(bounds)
    rows = sites.places.rows[at]
    values = sites.cohort.values[rows]
    missing = np.isnan(values)
    values[missing] = 0
    weights = (~missing).astype(np.float32)
    if sites.cohort.depths is not None:
        weights *= sites.cohort.depths[rows]
    summing = csr_array((np.ones(len(at)), (interval, np.arange(len(at)))), (len(bounds), len(at)))
    with np.errstate(invalid="ignore"):
        return np.asarray((summing @ (values * weights)) / (summing @ weights), np.float32)


def _table(sites: PlacedSites, intervals: pd.DataFrame, bounds: Ints) -> pd.DataFrame:
    """Annotate regions. Each has the gene, and so on, of the first of its sites that has one."""
    table = intervals.rename(columns={"start": "position"})
    table = table.astype({"position": "Int64", "end": "Int64"})
    table["n_sites"] = sites.places.count_cpgs(bounds)
    for name in _ANNOTATED:
        cells = sites.annotation.table[name].to_numpy(object)[sites.places.rows]
        known = np.append(np.flatnonzero(pd.notna(cells)), len(cells))
        first = known[np.searchsorted(known, bounds[:, 0])]
        table[name] = pd.Series(cells.take(first, mode="clip"), table.index).where(
            first < bounds[:, 1]
        )
    return table.set_axis(interval_ids(intervals))


def interval_ids(intervals: pd.DataFrame) -> pd.Index:
    chromosome, start, end = (
        pa.array(intervals[name].to_numpy()).cast(pa.string())
        for name in ("chromosome", "start", "end")
    )
    ids = pc.binary_join_element_wise(chromosome, pc.binary_join_element_wise(start, end, "-"), ":")
    return pd.Index(ids.to_numpy(zero_copy_only=False), name="feature", dtype=object)
