"""What lies around each marker: measured sites, and annotated probes whether measured or not."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.describe.loci import Loci
from panelsmith.describe.markers import associations
from panelsmith.io import masks
from panelsmith.io.methylation.pooling import Pooled
from panelsmith.io.places import Places
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.stages import Prepared
from panelsmith.results.markers import Marker

NEIGHBOURHOOD = 1_000  # bases on either side, within which CpGs tend to be methylated alike
_AGREEING = 0.5  # of the marker's own association with the outcome
_LEAST_MEASURED = 0.25  # of the samples, since sparse reads are the usual case


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """One marker's neighbourhood, itself included. ``values`` is of shape (sites, samples)."""

    positions: Ints
    values: Floats
    unmeasured: Ints
    probes: pd.DataFrame


def around(markers: list[Marker], prepared: Prepared, loci: Loci) -> dict[str, Neighbourhood]:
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
    values, usable = _values(prepared, rows, list(views))
    found = {}
    for feature, span in spans.items():
        at = np.searchsorted(rows, measured.rows[span])
        listed = annotated.within(*views[feature])
        every = np.append(measured.positions(span), annotated.positions(listed))
        positions = measured.positions(span)[usable[at]]
        found[feature] = Neighbourhood(
            positions,
            values[at[usable[at]]],
            np.setdiff1d(every, positions),
            probes.iloc[annotated.rows[listed]],
        )
    return found


def _values(prepared: Prepared, rows: Ints, own: list[str]) -> tuple[Floats, Bools]:
    """Return the values of these sites, and which of them can be trusted."""
    cohort = prepared.cohort
    if isinstance(cohort, Pooled):
        cohort = cohort.sites.cohort
    assay = assays.of(cohort)
    columns = cohort.samples.index.get_indexer(prepared.samples.index)
    values = assay.scaled(cohort.values[rows], cohort)[:, columns]
    usable = np.mean(~np.isnan(values), axis=1) >= _LEAST_MEASURED
    ids = cohort.features.index[rows]
    if assay.methylation and (probes := masks.ProbeIds(ids)).count:
        flags = probes.flags(prepared.data.platform)
        usable &= ~(flags[masks.CROSS_REACTIVE] | flags[masks.SNP])
    return values, usable | ids.isin(own)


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
    return (positions < start) | (positions > end)
