"""For the bench: where each marker lies, and what is around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Folded, Table, filled
from panelsmith.report.extras.bench.files import bench_files
from panelsmith.report.extras.bench.locus_plot import locus_plot
from panelsmith.results.bench import Bench, Locus
from panelsmith.results.classification import benches_of, markers_to_measure
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.markers import Marker, Substitute

_MOST_ROWS = 50
_MOST_PLOTS = 20
_OF_PROBES = (
    "A thin line is a sample, a thick one a mean. Grey sites are annotated but not measured. "
    "A gene's bar spans its annotated probes."
)
_OF_READS = (
    "A line joins the means of the CpGs, with both strands pooled, and its band holds the middle "
    "half of the samples. Grey CpGs have too few reads."
)
_NOTES = {
    "Amplicon": "An amplicon is a window of {amplicon} bases centred on the marker, or the marker "
    "itself if that is wider. Bases count from 1, on {build}; panel.bed has the markers, and "
    "panelsmith primers designs their oligos.",
    "Sites": "Sites is the number of CpGs that a region pools.",
    "Neighbours agreeing": "Neighbours are the other sites within 1 kb, with every annotated "
    "probe. A measured one agrees if it changes in the same direction as the marker and at least "
    "half as strongly, which suggests a whole region to target.",
    "Substitutes (r)": "Substitutes are features outside the panel that correlate with the "
    "marker. After a swap, refit with --features and --chosen-on these: a list that was "
    "picked on these samples cannot be tested on them.",
}


def loci(record: PanelAnalysis) -> Iterator[Block]:
    """Show the amplicons, loci and sequences of methylation markers that have a place."""
    if not (benches := benches_of(record)):
        return
    every = replace(benches[0], loci=[locus for bench in benches for locus in bench.loci])
    yield from assay_table(markers_to_measure(record), every)
    yield from _plots(record)
    if sequences := bench_files(record).get("panel.fasta"):
        yield Folded("Sequences, before and after bisulfite (panel.fasta)", sequences)


def assay_table(panel: Sequence[Marker], bench: Bench | None) -> Iterator[Table]:
    """Tabulate what an assay designer needs of each marker, leaving out empty columns."""
    placed = {locus.feature: locus for locus in bench.loci} if bench else {}
    heads = ["Feature", "Position", "Build", "Sites", "Amplicon", "Neighbours agreeing"]
    heads += ["Background mean", "Substitutes (r)"]
    rows: list[list[str | Cell]] = [
        [
            _feature_cell(marker),
            "" if marker.n_sites else words.coordinates(marker),
            marker.build or "",
            str(marker.n_sites or ""),
            _window_cell(placed.get(marker.feature)),
            _neighbours(marker),
            "" if marker.background_mean is None else words.number(marker.background_mean, "#.3g"),
            "; ".join(map(_substitute, marker.substitutes)),
        ]
        for marker in panel[:_MOST_ROWS]
    ]
    table = filled(Table("", heads, [row for row in rows if any(row[1:])]))
    if not table.rows:
        return
    note = " ".join(text for head, text in _NOTES.items() if head in table.heads)
    if bench:
        build = bench.build or "the genome of the data, which --build would name"
        note = note.format(amplicon=bench.amplicon, build=build)
    wordy = ["Position", "Build", "Amplicon", "Substitutes (r)"]
    yield Table("For assay design", table.heads, table.rows, note, Basis.DESCRIPTIVE, wordy)


def _feature_cell(marker: Marker) -> str | Cell:
    name = words.short(marker.feature, 40)
    return Cell(name, words.short(marker.name, 40)) if marker.name else name


def _window_cell(locus: Locus | None) -> str:
    return f"{locus.chromosome}:{locus.window.start}-{locus.window.end}" if locus else ""


def _neighbours(marker: Marker) -> str | Cell:
    """Say how many of a marker's neighbours agree with it."""
    if not marker.neighbours:
        return "" if marker.neighbours is None else "none near"
    counted = f"{marker.neighbours_agreeing} of {marker.neighbours}"
    if marker.neighbours_measured in (None, marker.neighbours):
        return counted
    return Cell(counted, f"{marker.neighbours_measured} measured")


def _substitute(other: Substitute) -> str:
    """Name a substitute with its correlation, gene and place."""
    facts = [f"{other.correlation:.2f}"]
    if other.gene and other.gene != other.feature:
        facts.append(words.short(other.gene, 20))
    if other.place and not other.feature.startswith(other.place):
        facts.append(other.place)
    return f"{words.short(other.feature, 30)}\N{NO-BREAK SPACE}({', '.join(facts)})"


def _plots(record: PanelAnalysis) -> Iterator[Chart]:
    """Draw each leading marker's locus."""
    assay = assays.of(record.data)
    markers = {marker.feature: marker for marker in markers_to_measure(record)}
    loci = [
        (locus, bench)
        for bench in benches_of(record)
        for locus in bench.loci
        if locus.feature in markers
    ]
    for number, (locus, bench) in enumerate(loci[:_MOST_PLOTS], 1):
        title = words.short(words.named(markers[locus.feature]))
        reading = _OF_READS if bench.sequenced else _OF_PROBES
        if number > 1:
            reading = "The marker's locus, drawn as the first."
        axes = locus_plot(locus, bench, words.capital(assay.unit), assay.fractions)
        yield Chart(f"locus-{number}", title, reading, Basis.DESCRIPTIVE, axes)
