"""What lies around each marker: measured sites, and annotated probes whether measured or not."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.describe.loci import Loci
from panelsmith.describe.markers import associations
from panelsmith.io import masks
from panelsmith.io.methylation.pooling import unpooled
from panelsmith.io.places import Places, begin_cpgs
from panelsmith.io.positions import are_positions
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.stages import Prepared
from panelsmith.results.markers import Marker

NEIGHBOURHOOD = 1_000  # bases on either side, within which CpGs tend to be methylated alike
_AGREEING = 0.5  # of the marker's own association with the outcome
_LEAST_MEASURED = 0.25  # of the samples, since sparse reads are the usual case


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """One marker's neighbourhood, itself included. A CpG's two strands are one site.

    ``values`` is of shape (sites, samples). ``background`` has that cohort's mean at each site, or
    NaN. Sites are ``sequenced`` if they are named by position, and are not probes.
    """

    positions: Ints
    values: Floats
    unmeasured: Ints
    probes: pd.DataFrame
    background: Floats
    sequenced: bool


def around(
    markers: list[Marker], prepared: Prepared, loci: Loci, background: Cohort | None = None
) -> dict[str, Neighbourhood]:
    """Gather the sites near each marker that has a place. A region's neighbours are sites too."""
    views = {
        marker.feature: (
            marker.chromosome,
            marker.position - NEIGHBOURHOOD,
            (marker.end or marker.position) + NEIGHBOURHOOD,
        )
        for marker in markers
        if marker.chromosome and marker.position
    }
    if not (views and loci.annotation):
        return {}
    measured = Places.of(loci.annotation.table)
    probes = loci.annotation.every_probe({view[0] for view in views.values()})
    annotated = Places.of(probes)
    spans = {feature: measured.within(*view) for feature, view in views.items()}
    rows = np.unique(np.concatenate([measured.rows[span] for span in spans.values()]))
    sites = unpooled(prepared.cohort)
    ids = sites.features.index[rows]
    of_samples = _Calls.of(sites, ids, prepared.samples.index)
    of_background = _Calls.of(unpooled(background), ids) if background else None
    usable = _usable(of_samples.values, ids, prepared) | ids.isin(list(views))
    found = {}
    for feature, span in spans.items():
        at = np.searchsorted(rows, measured.rows[span])
        listed = annotated.within(*views[feature])
        every = np.append(measured.positions(span), annotated.positions(listed))
        positions = measured.positions(span)[usable[at]]
        unmeasured = np.setdiff1d(every, positions)
        at = at[usable[at]]
        firsts = np.arange(len(at))
        if loci.methylation:
            firsts = np.flatnonzero(begin_cpgs(positions))
            unmeasured = np.setdiff1d(unmeasured, [positions - 1, positions + 1])
            unmeasured = unmeasured[begin_cpgs(unmeasured)]
        means = np.full(len(firsts), np.nan)
        if of_background:
            means = of_background.pooled(at, firsts, over_samples=True)[:, 0]
        found[feature] = Neighbourhood(
            positions=positions[firsts],
            values=of_samples.pooled(at, firsts),
            unmeasured=unmeasured,
            probes=probes.iloc[annotated.rows[listed]],
            background=means,
            sequenced=are_positions(ids),
        )
    return found


@dataclass(frozen=True, eq=False)
class _Calls:
    """Values (sites, samples) with the reads behind them; without depths, a value is one read."""

    values: Floats
    reads: Floats

    @classmethod
    def of(cls, cohort: Cohort, ids: pd.Index, samples: pd.Index | None = None) -> Self:
        """Take these sites, which are missing where the cohort lacks them."""
        rows = cohort.features.index.get_indexer(ids)
        measured = rows >= 0
        values = np.full((len(ids), len(cohort.samples)), np.nan, np.float32)
        values[measured] = assays.of(cohort).scaled(cohort.values[rows[measured]], cohort)
        reads = (~np.isnan(values)).astype(np.float32)
        if cohort.depths is not None:
            reads[measured] *= cohort.depths[rows[measured]]
        columns = slice(None) if samples is None else cohort.samples.index.get_indexer(samples)
        return cls(values[:, columns], reads[:, columns])

    def pooled(self, sites: Ints, firsts: Ints, *, over_samples: bool = False) -> Floats:
        """Average, by reads, each run of ``sites`` that begins at one of ``firsts``."""
        reads = self.reads[sites]
        sums = np.add.reduceat([np.nan_to_num(self.values[sites]) * reads, reads], firsts, axis=1)
        if over_samples:
            sums = sums.sum(axis=2, keepdims=True)
        with np.errstate(invalid="ignore"):
            return np.asarray(sums[0] / sums[1])


def _usable(values: Floats, ids: pd.Index, prepared: Prepared) -> Bools:
    """Tell which sites are measured often enough, and are no probes that mislead."""
    usable: Bools = np.mean(~np.isnan(values), axis=1) >= _LEAST_MEASURED
    if assays.of(prepared.cohort).methylation and (probes := masks.ProbeIds(ids)).count:
        flags = probes.flags(prepared.data.platform)
        usable &= ~(flags[masks.CROSS_REACTIVE] | flags[masks.SNP])
    return usable


def with_neighbours(
    markers: list[Marker], near: dict[str, Neighbourhood], prepared: Prepared, classes: list[str]
) -> list[Marker]:
    """Count each marker's neighbours, and those that go its way at least half as strongly."""
    placed = [marker for marker in markers if marker.feature in near]
    if not placed:
        return markers
    panel = prepared.ids.get_indexer([marker.feature for marker in placed])
    own = associations(prepared.problem, prepared.x, panel)
    sites = np.vstack([near[marker.feature].values for marker in placed])
    x = replace(Matrix.of(sites), max_missing=1 - _LEAST_MEASURED)
    ends = np.cumsum([len(near[marker.feature].positions) for marker in placed])
    beside = np.split(associations(prepared.problem, x, x.features), ends[:-1], axis=1)
    counted = {}
    for k, marker in enumerate(placed):
        sites_near = near[marker.feature]
        output = classes.index(marker.classes[0]) if marker.classes else 0
        others = beside[k][output][_outside(marker, sites_near.positions)]
        counted[marker.feature] = replace(
            marker,
            neighbours=len(others) + int(_outside(marker, sites_near.unmeasured).sum()),
            neighbours_measured=len(others),
            neighbours_agreeing=int(np.sum(others / (own[output, k] or 1) >= _AGREEING)),
        )
    return [counted.get(marker.feature, marker) for marker in markers]


def _outside(marker: Marker, positions: Ints) -> Bools:
    """Tell which positions lie outside the marker itself."""
    start, end = marker.interval
    return (positions < start - 1) | (positions > end)  # a marker may be a CpG's second strand
