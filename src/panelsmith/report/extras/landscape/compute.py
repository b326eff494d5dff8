"""The samples as their top markers and principal components show them."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.batches import batchings, is_technical
from panelsmith.describe.loci import Loci
from panelsmith.describe.markers import Correlations
from panelsmith.prepare.stages import Prepared
from panelsmith.results.markers import Heatmap, Landscape, Located, PrincipalComponents

_TOP_MARKERS = 20  # rows of the heatmap
_MOST_SAMPLES = 1_000  # drawn at random to stand for a larger cohort
_MOST_TRACKS = 3  # strips of batches above the heatmap
_MOST_BATCHES = 12  # as many as colours can tell apart
_MOST_SPECIMENS = 4  # a larger group is a family or a hospital, and no patient


def describe_landscape(
    prepared: Prepared, loci: Loci, correlations: Correlations, leading: Ints
) -> Landscape:
    """Cluster the samples by the top features, of which the ``leading`` ones come first."""
    rng = np.random.default_rng(0)
    rows = np.sort(rng.permutation(len(prepared.samples))[:_MOST_SAMPLES])
    chosen = dict.fromkeys([*leading[:_TOP_MARKERS], *correlations.strongest(_TOP_MARKERS)])
    top = np.array(list(chosen)[:_TOP_MARKERS], np.uint32)
    located = [Located(**fields) for fields in loci.located(top)]
    counts = Counter(
        (place.region, loci.direction(correlations.association[j]))
        for j, place in zip(top, located, strict=True)
    )
    regions: dict[str, dict[str, int]] = {}
    if any(region for region, _ in counts):
        for (region, direction), count in counts.items():
            regions.setdefault(region or "not annotated", {})[direction] = count
    x = prepared.x
    names = prepared.problem.task.strata_names
    heatmap = None
    if len(top):
        z = x.standardized(top)[0][:, rows]
        heatmap = Heatmap(
            features=located,
            in_panel=np.isin(top, leading).tolist(),
            values=np.ma.masked_invalid(x.raw(top)[:, rows].astype(float).round(4)).tolist(),
            feature_linkage=_linkage(z),
            sample_linkage=_linkage(z.T),
        )
    return Landscape(
        samples=list(prepared.samples.index[rows]),
        labels=[names[k] for k in prepared.strata[rows]],
        heatmap=heatmap,
        pca=components(prepared.profile[rows]),
        regions=regions,
        tracks=_batch_tracks(prepared, rows),
        pairs=_paired_samples(prepared, rows),
    )


def components(profile: Floats) -> PrincipalComponents | None:
    """Compute the first two principal components of samples (rows)."""
    n = len(profile)
    if min(profile.shape) < 2:
        return None
    centred = (profile - profile.mean(axis=0)).astype(float)
    gram = centred @ centred.T
    variances, vectors = eigh(gram, subset_by_index=(n - 2, n - 1))
    variances = np.maximum(variances[::-1], 0)
    vectors = vectors[:, ::-1]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])  # the sign is arbitrary
    x, y = (vectors * np.sqrt(variances)).round(3).T.tolist()
    return PrincipalComponents(x, y, (variances / np.trace(gram)).round(4).tolist())


def _linkage(points: Floats) -> list[list[float]]:
    """Cluster the rows by Ward's method."""
    from scipy.cluster.hierarchy import linkage

    return linkage(points.astype(float), "ward").round(4).tolist() if len(points) > 1 else []


def _batch_tracks(prepared: Prepared, rows: Ints) -> dict[str, list[str | None]]:
    """Give each technical column's value in these rows, those that the analysis heeded first."""
    samples = prepared.samples.iloc[rows]
    heeded = [*prepared.batches.columns, *filter(None, [prepared.batch, prepared.study])]
    recognised = [name for name in samples if is_technical(samples[name])]
    tracks = {}
    for name in dict.fromkeys([*heeded, *recognised]):
        cells = _batches(samples[name])
        if 1 < cells.nunique() <= (len(rows) if name in heeded else _MOST_BATCHES):
            tracks[name] = [None if pd.isna(cell) else str(cell) for cell in cells]
    return dict(list(tracks.items())[:_MOST_TRACKS])


def _batches(column: pd.Series) -> pd.Series:
    """Group dates by the shortest period that leaves few batches; keep anything else as written."""
    for period, cells in batchings(column):
        if period is None:
            return column.where(cells.notna())
        if cells.nunique() <= _MOST_BATCHES:
            break
    return cells


def _paired_samples(prepared: Prepared, rows: Ints) -> list[tuple[int, int]]:
    """Find the places among ``rows`` of one patient's samples that differ in outcome."""
    groups = prepared.problem.groups[rows]
    strata = prepared.strata[rows]
    order = np.lexsort((strata, groups))
    small = np.bincount(prepared.problem.groups)[groups] <= _MOST_SPECIMENS
    first, second = order[:-1], order[1:]
    paired = (groups[first] == groups[second]) & (strata[first] != strata[second]) & small[first]
    return list(zip(first[paired].tolist(), second[paired].tolist(), strict=True))
