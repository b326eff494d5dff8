"""Pictures of all samples. They describe; they validate nothing."""

from collections.abc import Iterator

import numpy as np

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart
from panelsmith.report.extras.landscape import figures
from panelsmith.report.extras.landscape.marker_values import marker_values
from panelsmith.report.figures import bars
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.scan import Scan

_MOST_MARKERS = 8  # with a panel of their own values
_MOST_STRIPS = 60  # in all those panels; each has one for every class


def samples(record: PanelAnalysis | Scan) -> Iterator[Block]:
    """Draw the samples by their top features: heatmap, values by class, and components."""
    found = record.landscape
    beta = assays.of(record.data).fractions
    if found is None:
        return
    presenter = presenter_of(record)
    classes = presenter.class_order(found.labels)
    codes = np.array([classes.index(label) for label in found.labels])
    some = ""
    if len(codes) < record.data.n_samples:
        some = f" A random {len(codes):,} samples stand for all."
    pairs = np.array(found.pairs, int).reshape(-1, 2)
    joined = " Lines join the samples of one patient." if len(pairs) else ""
    if heatmap := found.heatmap:
        bold = " The panel's markers are in bold." if len(set(heatmap.in_panel)) > 1 else ""
        strips = "the strip on top shows their outcomes"
        if found.tracks:
            strips = "the clusters should follow the strip of outcomes, and not those of batches"
        yield Chart(
            "heatmap",
            "Clustered heatmap of the top features",
            f"Columns are samples, clustered without their labels; {strips}. "
            f"Grey cells are missing.{bold} These features were chosen for separating these very "
            f"samples, so such a heatmap shows separation even on noise.{some}",
            Basis.DESCRIPTIVE,
            figures.heatmap(heatmap, codes, classes, beta, found.tracks),
        )
        chosen = min(sum(heatmap.in_panel), _MOST_MARKERS, max(_MOST_STRIPS // len(classes), 1))
        if chosen and record.data.classes:
            yield Chart(
                "marker-values",
                "The leading markers by class",
                f"One point for each sample, and an axis for each marker.{joined} A marker suits a "
                "simple assay when the classes barely overlap. These were chosen for their gap, "
                f"so it is somewhat overstated.{some}",
                Basis.DESCRIPTIVE,
                marker_values(heatmap, chosen, codes, classes, _unit(record), pairs),
            )
    if found.pca:
        yield Chart(
            "pca",
            "Principal components",
            "The main variation among the most variable features, found without the labels. "
            f"Clusters that ignore the colours may be batches or other biology.{joined}{some}",
            Basis.DESCRIPTIVE,
            figures.components(found.pca, codes, classes, pairs),
        )
    if found.regions:
        yield Chart(
            "regions",
            "Top features by region",
            "Where the heatmap's features lie in relation to genes, and which way they differ in "
            f"{presenter.higher}. Counts are not corrected for how many probes a region has.",
            Basis.DESCRIPTIVE,
            bars.regions(found.regions),
        )


def _unit(record: PanelAnalysis | Scan) -> str:
    """Name the scale of the features' values."""
    assay = assays.of(record.data)
    if not isinstance(record, Scan) and record.final_scale.harmonize:
        return "Harmonised value"
    if record.data.reference:
        return "Value relative to the reference genes"
    return assay.scale or words.capital(assay.unit)
