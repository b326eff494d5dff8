"""How far studies or batches differ, before and after harmonisation."""

import math
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import numpy as np
import pandas as pd

from panelsmith import assays, progress
from panelsmith.arrays import Floats, Ints
from panelsmith.describe.findings import Findings
from panelsmith.errors import InputError
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.audits import profiles
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Table, filled
from panelsmith.report.extras.base import Extra, TrainingRun
from panelsmith.report.extras.landscape import figures
from panelsmith.report.extras.landscape.compute import components
from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import Axes, Key
from panelsmith.report.figures.curves import LINES
from panelsmith.report.sections.scales import METHODS
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.extras import Studies, View

_MOST_SAMPLES = 1_000  # enough for a picture, and quick to cluster
_MOST_FEATURES = 4_000  # likewise
_BINS = 40  # of each study's histogram
_MOST_ROWS = 50
_MOST_COLUMNS = 8  # of studies, that fit a page
_MOST_COLOURS = 7  # further studies share the last
_BASIS = Basis.DESCRIPTIVE


def require_umap() -> None:
    """Refuse ``--umap`` where its package is not installed."""
    if find_spec("umap") is None:
        raise InputError("--umap needs the package umap-learn: pip install '.[umap]'.")


def compute(trained: TrainingRun) -> Findings:
    """Describe the samples by the column that harmonisation works on: the batch, else the study."""
    prepared = trained.validated.prepared
    umap = trained.validated.options.umap
    samples = prepared.samples
    strata = prepared.strata
    classes = prepared.problem.task.strata_names
    varying = (c for c in (prepared.batch, prepared.study) if c and samples[c].nunique() > 1)
    column = next(varying, None)
    if (column is None and not umap) or prepared.cohort.images:
        return Findings()
    cells = samples[column].fillna("(missing)") if column else pd.Series(dtype=object)
    names = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    study = names.get_indexer(cells)
    counts = np.zeros((len(names), len(classes)), int)
    rows = np.sort(np.random.default_rng(0).permutation(len(samples))[:_MOST_SAMPLES])
    if column:
        np.add.at(counts, (study, strata), 1)
        study = study[rows]
    features = prepared.x.in_id_order(prepared.x.features)
    features = features[:: math.ceil(len(features) / _MOST_FEATURES)]
    mixed_units = assays.of(prepared.data).tabular
    rescaled = bool(prepared.harmonizer) or prepared.study_scales
    stages = [prepared.problem.x, prepared.x] if rescaled else [prepared.problem.x]
    views = []
    for whole in stages:
        x = Matrix.of(whole.rows(rows).raw(features))
        profile = profiles(x, scaled=mixed_units)
        values = x.standardized(x.features)[0] if mixed_units else x.raw(x.features)
        views.append(_view(values, profile, strata[rows], study, len(names)))
    studies = Studies(
        column=column,
        names=list(names),
        classes=classes,
        counts=counts.tolist(),
        study=study.tolist(),
        label=strata[rows].tolist(),
        before=views[0],
        after=views[1] if rescaled else None,
        umap=_embedding(profile) if umap else None,
    )
    return Findings({"studies": studies})


def adjusted_rand(first: Ints, second: Ints) -> float:
    """Compute Hubert and Arabie's agreement between two partitions."""
    table = pd.crosstab(first, second).to_numpy(float)
    both, one, other, every = (
        np.sum(n * (n - 1)) / 2 for n in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance = one * other / every
    most = (one + other) / 2
    return float((both - chance) / (most - chance)) if most > chance else 1.0


def _distances(profile: Floats) -> Floats:
    """Compute Euclidean distances by a matrix product, far quicker than SciPy's loop over pairs."""
    gram = profile.astype(float) @ profile.T
    return np.asarray(np.sqrt((gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).clip(min=0)))


def _view(values: Floats, profile: Floats, strata: Ints, study: Ints, n_studies: int) -> View:
    """Summarise the samples on one scale: histograms, principal components and clustering."""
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
    """Place the samples in two dimensions by UMAP."""
    with progress.step("Computing the UMAP"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of optional packages and of small graphs
        from umap import UMAP  # type: ignore[import-untyped, import-not-found, unused-ignore]

        reducer = UMAP(n_neighbors=min(15, len(profile) - 1), metric="precomputed", random_state=0)
        places = np.nan_to_num(reducer.fit_transform(_distances(profile)))
    return list(places.astype(float).round(3).T.tolist())


def section(record: PanelAnalysis) -> Iterator[Block]:
    """Show whether the samples cluster by study or by class."""
    if (found := record.studies) is None:
        return
    column = words.short(found.column or "", 30)
    stages = {"": found.before}
    if found.after:
        harmonize = record.procedure.harmonize
        method = METHODS[harmonize][0] if harmonize else "scaling each study"
        stages = {"before harmonisation": found.before, f"after {method}": found.after}
    names = found.names
    if len(names) > _MOST_COLOURS:
        names = [*names[: _MOST_COLOURS - 1], f"{len(names) - _MOST_COLOURS + 1:,} others"]
    study = np.minimum(np.array(found.study, int), len(names) - 1)
    if column:
        yield _mix(found, column)
        yield from _effects(record)
        yield from _charts(record, found, stages, names)
    if found.umap:
        colourings = {"class": ("class", np.array(found.label), found.classes)}
        if column:
            colourings["study"] = column, study, names
        for stem, (by, codes, keys) in colourings.items():
            yield Chart(
                f"umap-{stem}",
                f"UMAP by {by}",
                "Samples with similar values, as the model sees them, lie together. No label was "
                "used. The sizes of clusters and the gaps between them mean little.",
                _BASIS,
                figures.scatter(found.umap, codes, keys, "UMAP 1", "UMAP 2"),
            )
    rows = [
        [
            words.capital(when or "as analysed"),
            f"{view.class_agreement:.2f}",
            "" if view.study_agreement is None else f"{view.study_agreement:.2f}",
        ]
        for when, view in stages.items()
    ]
    note = (
        "The adjusted Rand index of Ward's clustering, found without labels and cut into as many "
        "clusters as there are groups to match: 0 is chance and 1 a perfect match. A panel can "
        "work although the classes do not cluster."
    )
    heads = ["Values", "Agreement with class", f"Agreement with {column}"]
    yield filled(Table("What the clusters follow", heads, rows, note, _BASIS))


def _mix(found: Studies, column: str) -> Table:
    """Tabulate the outcomes in each study."""
    rows = [
        [words.short(name, 40), *(f"{n:,}" for n in (*counts, sum(counts)))]
        for name, counts in list(zip(found.names, found.counts, strict=True))[:_MOST_ROWS]
    ]
    note = "Where the mix of outcomes differs, a model can score just by recognising the batch."
    if alone := sum(np.count_nonzero(counts) == 1 for counts in found.counts):
        note += f" Rows with only one outcome: {alone:,} of {len(found.names):,}."
    if len(rows) < len(found.names):
        note += f" The largest {_MOST_ROWS} are shown."
    heads = [column, *(words.short(name, 20) for name in found.classes), "All"]
    return Table(f"Outcomes by {column}", heads, rows, note, _BASIS)


def _effects(record: PanelAnalysis) -> Iterator[Table]:
    """Tabulate each marker's effect in each study."""
    if not (markers := [each for each in record.panel[:_MOST_ROWS] if each.study_effects]):
        return
    names = list(markers[0].study_effects)[:_MOST_COLUMNS]
    rows = [
        [
            words.short(words.named(each), 40),
            *(words.number(each.study_effects[name], "+.2f") for name in names),
        ]
        for each in markers
    ]
    note = (
        "The marker's correlation with the outcome within the study; of several classes, with the "
        "first that uses it. A study of one outcome has none. These studies chose the markers, so "
        "the effects flatter them."
    )
    if len(names) < len(markers[0].study_effects):
        note += " panel.tsv has the other studies."
    heads = ["Feature", *(words.short(name, 16) for name in names)]
    yield Table("Each marker's effect in each study", heads, rows, note, _BASIS)


def _charts(
    record: PanelAnalysis, found: Studies, stages: dict[str, View], names: list[str]
) -> Iterator[Chart]:
    """Draw values and components before and after. The last of ``names`` pools small studies."""
    column = words.short(found.column or "", 30)
    assay = record.data.assay
    last = len(names) - 1
    sizes = np.bincount(found.study, minlength=len(found.names))[last:] + 1e-9
    named = list(zip(("", "-harmonized"), stages.items(), strict=False))
    for stem, (when, view) in named:
        shares = np.array(view.histograms)
        shares = np.vstack([shares[:last], np.average(shares[last:], 0, sizes)])
        unit = "Harmonised value" if stem else assays.named(assay).scale or "Value"
        if assays.named(assay).tabular:
            unit = "Standardised value"
        yield Chart(
            f"study-values{stem}",
            f"Values by {column} {when}".strip(),
            "Curves that lie apart show a shift of the whole distribution. Curves that agree can "
            "still hide shifts of single features.",
            _BASIS,
            _histograms(view.edges, shares, names, unit),
        )
    for stem, (when, view) in named:
        if view.pca:
            yield Chart(
                f"study-pca{stem}",
                f"Principal components by {column} {when}".strip(),
                "If the colours form separate clusters, the main variation in the data is between "
                "these groups, and a model of one may not work in another.",
                _BASIS,
                figures.components(view.pca, np.minimum(found.study, last), names),
            )


def _histograms(edges: Sequence[float], shares: Floats, names: Sequence[str], x: str) -> Axes:
    """Draw each study's values as an outline, so that no study hides another."""
    keys = [
        Key(key.label, key.colour, line=LINES[k % len(LINES)])
        for k, key in enumerate(canvas.class_keys(names))
    ]
    ax = canvas.blank(x, "Values in the bin, %", keys, height=130)
    for key, share in zip(keys, shares, strict=True):
        ax.plot(np.repeat(edges, 2)[1:-1], np.repeat(100 * share, 2), lw=1, **key.look)
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 105 * shares.max() or 1))
    return ax


EXTRA = Extra("Studies and clusters", section, compute)
