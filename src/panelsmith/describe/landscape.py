"""The samples as their top markers and principal components show them."""

from collections import Counter

import numpy as np
from scipy.linalg import eigh

from panelsmith.arrays import Floats, Ints
from panelsmith.describe.loci import Loci
from panelsmith.describe.markers import Correlations
from panelsmith.describe.tracks import batch_tracks, paired_samples
from panelsmith.prepare.stages import Prepared
from panelsmith.results.markers import Components, Heatmap, Landscape, Located

TOP_MARKERS = 20
_MOST_SAMPLES = 1_000


def describe_landscape(
    prepared: Prepared, loci: Loci, correlations: Correlations, leading: Ints
) -> Landscape:
    """``leading`` features come first among the top markers."""
    rng = np.random.default_rng(0)
    rows = np.sort(rng.permutation(len(prepared.samples))[:_MOST_SAMPLES])
    chosen = dict.fromkeys([*leading[:TOP_MARKERS], *correlations.strongest(TOP_MARKERS)])
    top = np.array(list(chosen)[:TOP_MARKERS], np.uint32)
    located = [Located(**fields) for fields in loci.located(top)]
    counts = Counter(
        (place.region, loci.direction(correlations.association[j]))
        for j, place in zip(top, located, strict=True)
    )
    regions: dict[str, dict[str, int]] = {}
    if any(region for region, _ in counts):
        for (region, direction), count in counts.items():
            regions.setdefault(region or "not annotated", {})[direction] = count
    x, names, heatmap = prepared.x, prepared.problem.task.strata_names, None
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
        tracks=batch_tracks(prepared, rows),
        pairs=paired_samples(prepared, rows),
    )


def components(profile: Floats) -> Components | None:
    """The first two principal components of samples (rows)."""
    n = len(profile)
    if min(profile.shape) < 2:
        return None
    centred = (profile - profile.mean(axis=0)).astype(float)
    gram = centred @ centred.T
    variances, vectors = eigh(gram, subset_by_index=(n - 2, n - 1))
    variances, vectors = np.maximum(variances[::-1], 0), vectors[:, ::-1]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])  # the sign is arbitrary
    x, y = (vectors * np.sqrt(variances)).round(3).T.tolist()
    return Components(x, y, (variances / np.trace(gram)).round(4).tolist())


def _linkage(points: Floats) -> list[list[float]]:
    from scipy.cluster.hierarchy import linkage

    return linkage(points.astype(float), "ward").round(4).tolist() if len(points) > 1 else []
