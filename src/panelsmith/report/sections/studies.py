"""Whether studies or batches differ more than the classes do."""

from collections.abc import Iterator

import numpy as np

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Table, filled
from panelsmith.report.figures import samples
from panelsmith.report.figures import studies as drawn
from panelsmith.report.sections.scales import METHODS
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.studies import Studies, View

_MOST_ROWS, _MOST_COLOURS = 50, 7
_BASIS = Basis.DESCRIPTIVE


def views(record: PanelAnalysis) -> Iterator[Block]:
    if (found := record.studies) is None:
        return
    column, stages = words.short(found.column or "", 30), {"": found.before}
    if found.after and record.procedure.harmonize:
        method = METHODS[record.procedure.harmonize][0]
        stages = {"before harmonisation": found.before, f"after {method}": found.after}
    names = found.names
    if len(names) > _MOST_COLOURS:
        names = [*names[: _MOST_COLOURS - 1], f"{len(names) - _MOST_COLOURS + 1:,} others"]
    study = np.minimum(np.array(found.study, int), len(names) - 1)
    if column:
        yield _mix(found, column)
        yield from _charts(record, found, stages, names)
    if found.umap:
        colourings = {"class": ("class", np.array(found.label), found.classes)}
        colourings |= {"study": (column, study, names)} if column else {}
        for stem, (by, codes, keys) in colourings.items():
            yield Chart(
                f"umap-{stem}",
                f"UMAP by {by}",
                "Samples with like values, as the model sees them, lie together. No label was "
                "used. The sizes of clusters and the gaps between them mean little.",
                _BASIS,
                samples.scatter(found.umap, codes, keys, "UMAP 1", "UMAP 2"),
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
    rows = [
        [words.short(name, 40), *(f"{n:,}" for n in (*counts, sum(counts)))]
        for name, counts in list(zip(found.names, found.counts, strict=True))[:_MOST_ROWS]
    ]
    note = "Where the rows differ in their mix, a model can score by recognising the row."
    if alone := sum(np.count_nonzero(counts) == 1 for counts in found.counts):
        note += f" Rows with only one outcome: {alone:,} of {len(found.names):,}."
    note += f" The largest {_MOST_ROWS} are shown." * (len(rows) < len(found.names))
    heads = [column, *(words.short(name, 20) for name in found.classes), "All"]
    return Table(f"Outcomes by {column}", heads, rows, note, _BASIS)


def _charts(
    record: PanelAnalysis, found: Studies, stages: dict[str, View], names: list[str]
) -> Iterator[Chart]:
    """Before and after stand side by side. The last of ``names`` pools the smallest studies."""
    column, assay, last = words.short(found.column or "", 30), record.data.assay, len(names) - 1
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
            "Curves that part show a shift of the whole distribution. Curves that agree can "
            "still hide shifts of single features.",
            _BASIS,
            drawn.histograms(view.edges, shares, names, unit),
        )
    for stem, (when, view) in named:
        if view.pca:
            yield Chart(
                f"study-pca{stem}",
                f"Principal components by {column} {when}".strip(),
                "Colours that keep apart mean that the main variation follows them, and that a "
                "model may not carry from one to another.",
                _BASIS,
                samples.components(view.pca, np.minimum(found.study, last), names),
            )
