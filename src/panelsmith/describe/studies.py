"""How far studies or batches differ, before and after harmonisation."""

import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd

from panelsmith import assays, progress
from panelsmith.arrays import Floats, Ints
from panelsmith.describe.landscape import components
from panelsmith.errors import InputError
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.duplicates import profiles
from panelsmith.prepare.stages import Prepared
from panelsmith.results.studies import Studies, View

_MOST_SAMPLES, _MOST_FEATURES, _BINS = 1_000, 4_000, 40


def require_umap() -> None:
    if find_spec("umap") is None:
        raise InputError("--umap needs the package umap-learn: pip install '.[umap]'.")


def describe_studies(prepared: Prepared, umap: bool) -> Studies | None:
    """By the column that harmonisation works on: the batch if there is one, else the study."""
    samples, strata, classes = prepared.samples, prepared.strata, prepared.problem.task.strata_names
    varying = (c for c in (prepared.batch, prepared.study) if c and samples[c].nunique() > 1)
    column = next(varying, None)
    if (column is None and not umap) or prepared.cohort.images:
        return None
    cells = samples[column].fillna("(missing)") if column else pd.Series(dtype=object)
    names = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    study, counts = names.get_indexer(cells), np.zeros((len(names), len(classes)), int)
    rows = np.sort(np.random.default_rng(0).permutation(len(samples))[:_MOST_SAMPLES])
    if column:
        np.add.at(counts, (study, strata), 1)
        study = study[rows]
    features = prepared.x.in_id_order(prepared.x.features)
    features = features[:: -(-len(features) // _MOST_FEATURES)]
    mixed_units, views = assays.of(prepared.data).tabular, []
    for whole in [prepared.problem.x, prepared.x][: 1 + bool(prepared.harmonizer)]:
        x = Matrix.of(whole.rows(rows).raw(features))
        profile = profiles(x, scaled=mixed_units)
        values = x.standardized(x.features)[0] if mixed_units else x.raw(x.features)
        views.append(_view(values, profile, strata[rows], study, len(names)))
    return Studies(
        column=column,
        names=list(names),
        classes=classes,
        counts=counts.tolist(),
        study=study.tolist(),
        label=strata[rows].tolist(),
        before=views[0],
        after=views[1] if prepared.harmonizer else None,
        umap=_embedding(profile) if umap else None,
    )


def adjusted_rand(first: Ints, second: Ints) -> float:
    """Hubert and Arabie's agreement between two partitions."""
    table = pd.crosstab(first, second).to_numpy(float)
    both, one, other, every = (
        np.sum(n * (n - 1)) / 2 for n in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance, most = one * other / every, (one + other) / 2
    return float((both - chance) / (most - chance)) if most > chance else 1.0


def _distances(profile: Floats) -> Floats:
    """By a matrix product, which is far quicker than SciPy's or UMAP's loop over pairs."""
    gram = profile.astype(float) @ profile.T
    return np.asarray(np.sqrt((gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).clip(min=0)))


def _view(values: Floats, profile: Floats, strata: Ints, study: Ints, n_studies: int) -> View:
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(_distances(profile)[np.triu_indices(len(profile), 1)], "ward")

    def agreement(truth: Ints) -> float:
        return round(adjusted_rand(fcluster(tree, len(np.unique(truth)), "maxclust"), truth), 4)

    span = np.nanquantile(values, [0.001, 0.999]).astype(float)
    edges = np.histogram_bin_edges(span, _BINS)
    each = (np.histogram(values[:, study == k], edges)[0] for k in range(n_studies))
    return View(
        edges=edges.round(6).tolist(),
        histograms=[(counts / max(counts.sum(), 1)).round(5).tolist() for counts in each],
        pca=components(profile),
        class_agreement=agreement(strata),
        study_agreement=agreement(study) if n_studies else None,
    )


def _embedding(profile: Floats) -> list[list[float]]:
    require_umap()
    with progress.step("Computing the UMAP"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of optional packages and of small graphs
        from umap import UMAP  # type: ignore[import-untyped, import-not-found, unused-ignore]

        reducer = UMAP(n_neighbors=min(15, len(profile) - 1), metric="precomputed", random_state=0)
        places = np.nan_to_num(reducer.fit_transform(_distances(profile)))
    return list(places.astype(float).round(3).T.tolist())
