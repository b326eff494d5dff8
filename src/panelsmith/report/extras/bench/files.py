"""``panel.bed`` and ``panel.fasta``: the panel as genome browsers and primer tools take it."""

import textwrap
from collections.abc import Iterator

from panelsmith.msp.bisulfite import converted, reverse_complement
from panelsmith.report import words
from panelsmith.results.bench import GenomeSequence, Locus
from panelsmith.results.classification import benches_of, markers_to_measure
from panelsmith.results.common import Analysis, PanelAnalysis

_LINE = 60  # bases, as is usual in FASTA


def bench_files(record: Analysis) -> dict[str, str]:
    """Return the text of each file, by its name."""
    if not (isinstance(record, PanelAnalysis) and (benches := benches_of(record))):
        return {}
    build = _word(benches[0].build or "unknown")
    lines = [f"# build: {build}\n"]
    for marker in markers_to_measure(record):
        if marker.chromosome and marker.position:
            start, end = marker.interval
            name = _word(marker.name or marker.feature)
            lines.append(f"{_word(marker.chromosome)}\t{start - 1}\t{end}\t{name}\n")
    loci = (locus for bench in benches for locus in bench.loci)
    sequences = "".join(entry for locus in loci for entry in _entries(locus, build))
    return {"panel.bed": "".join(lines)} | ({"panel.fasta": sequences} if sequences else {})


def forms(sequence: GenomeSequence) -> dict[str, str]:
    """Give the sequence and its four converted forms, each from 5' to 3'."""
    forward = sequence.before + sequence.bases + sequence.after
    found = {"genomic": sequence.bases}
    for strand, text in [("top", forward), ("bottom", reverse_complement(forward))]:
        found[f"{strand}_methylated"] = converted(text, methylated=True)[1:-1]
        found[f"{strand}_unmethylated"] = converted(text, methylated=False)[1:-1]
    return found


def _entries(locus: Locus, build: str) -> Iterator[str]:
    """Write a locus's FASTA entries, one for each form."""
    if (sequence := locus.sequence) is None:
        return
    chromosome = _word(locus.chromosome)
    place = f"{chromosome}:{sequence.start}-{sequence.start + len(sequence.bases) - 1}"
    window = f"{chromosome}:{locus.window.start}-{locus.window.end}"
    for form, bases in forms(sequence).items():
        heading = f">{_word(locus.feature)}_{form} {place} build={build} window={window}"
        yield f"{heading}\n{textwrap.fill(bases, _LINE)}\n"


def _word(text: str) -> str:
    """Make text one word, as BED and FASTA need."""
    return "_".join(words.printable(text).split())
