"""Each marker's amplicon window, its locus as the report draws it, and its sequence."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.describe.loci import Loci
from panelsmith.describe.surroundings import NEIGHBOURHOOD, Neighbourhood
from panelsmith.errors import Notice, listing
from panelsmith.io.fasta import LEAST_CPGS, check_genome, read_stretches
from panelsmith.options.methylation import AMPLICON, Amplicons
from panelsmith.prepare.stages import Prepared
from panelsmith.results.bench import Bench, GenomeSequence, Locus, Stretch
from panelsmith.results.markers import Marker

_MOST_LOCI = 50  # and samples and sites: these three keep results.json small
_MOST_SAMPLES = 200
_MOST_SITES = 60
_FLANK = 50  # bases on either side of the window: enough for a primer to be moved about
_ISLAND = re.compile(r":(\d{1,10})-(\d{1,10})")


def check_places(loci: Loci, options: Amplicons) -> None:
    """Refuse, before any fit, options that need positions the data lacks, or a faulty genome."""
    if not (loci.methylation and loci.mapped):
        options.refuse(
            "places",
            "is for methylation whose positions are known. Give --annotation a manifest or a table "
            "with chr and position, or name the features as in chr1:10255.",
        )
    if options.genome is not None:
        check_genome(Path(options.genome).expanduser(), loci.build)


def describe_bench(
    markers: list[Marker], near: dict[str, Neighbourhood], prepared: Prepared, options: Amplicons
) -> tuple[Bench | None, list[Notice]]:
    """Give each placed marker's amplicon and locus and, with ``--genome``, its sequence."""
    placed = [marker for marker in markers if marker.feature in near][:_MOST_LOCI]
    if not (placed and assays.of(prepared.data).methylation):
        return None, []
    rows = rows_shown(len(prepared.samples))
    amplicon = options.amplicon or AMPLICON
    sequenced = near[placed[0].feature].sequenced
    bench = Bench(
        build=placed[0].build,
        amplicon=amplicon,
        classes=prepared.problem.task.strata_names,
        labels=prepared.strata[rows].tolist(),
        loci=[_locus(marker, near[marker.feature], rows, amplicon) for marker in placed],
        sequenced=sequenced,
    )
    if options.genome is None:
        return bench, []
    return _with_sequences(bench, Path(options.genome).expanduser())


def rows_shown(n_samples: int) -> Ints:
    """Choose the samples that stand for all in the locus plots."""
    return np.sort(np.random.default_rng(0).permutation(n_samples)[:_MOST_SAMPLES])


def _locus(marker: Marker, near: Neighbourhood, rows: Ints, amplicon: int) -> Locus:
    """Centre an amplicon on a marker, and keep the nearest sites for its plot."""
    start, end = marker.interval
    spare = max(amplicon - (end - start + 1), 0)
    first = max(start - spare // 2, 1)
    window = Stretch(first, first + end - start + spare)
    view = Stretch(max(start - NEIGHBOURHOOD, 1), end + NEIGHBOURHOOD)
    if near.sequenced:  # CpGs lie a few bases apart, so the amplicon takes half of the view
        margin = min((window.end - window.start) // 2, NEIGHBOURHOOD)
        view = Stretch(max(window.start - margin, 1), window.end + margin)
    in_view = np.flatnonzero((near.positions >= view.start) & (near.positions <= view.end))
    distances = np.abs(near.positions[in_view] - (start + end) / 2)
    shown = in_view[np.sort(np.argsort(distances, stable=True)[:_MOST_SITES])]
    if len(shown) < len(in_view):  # the view ends where the sites that are shown do
        lowest, highest = near.positions[shown[[0, -1]]].tolist()
        view = Stretch(min(lowest, window.start), max(highest, window.end))
    values = near.values[shown][:, rows].astype(float).round(3)
    background = near.background[shown].round(4)
    return Locus(
        feature=marker.feature,
        chromosome=str(marker.chromosome),
        window=window,
        view=Stretch(min(view.start, window.start), max(view.end, window.end)),
        positions=near.positions[shown].tolist(),
        values=np.ma.masked_invalid(values).tolist(),
        unmeasured=[each for each in near.unmeasured.tolist() if view.start <= each <= view.end],
        background=np.ma.masked_invalid(background).tolist()
        if np.isfinite(background).any()
        else [],
        genes=_genes(near.probes),
        islands=_islands(near.probes),
    )


def _genes(probes: pd.DataFrame) -> list[Stretch]:
    """Give each gene the stretch of its annotated probes."""
    positions: dict[str, list[int]] = {}
    for genes, position in zip(probes["gene"], probes["position"], strict=True):
        for gene in genes.split(";") if isinstance(genes, str) else ():
            positions.setdefault(gene, []).append(int(position))
    return [Stretch(min(own), max(own), gene) for gene, own in positions.items()]


def _islands(probes: pd.DataFrame) -> list[Stretch]:
    """Give the CpG islands' stated bounds, or else the stretch of the probes inside one."""
    named = (_ISLAND.search(name) for name in probes["island_name"].dropna().unique())
    if stated := [Stretch(int(found[1]), int(found[2])) for found in named if found]:
        return stated
    inside = probes["position"][probes["island"] == "island"]
    return [Stretch(int(inside.min()), int(inside.max()))] if len(inside) else []


def _with_sequences(bench: Bench, genome: Path) -> tuple[Bench, list[Notice]]:
    """Add each amplicon's sequence, unless the genome has no CpGs where the sites lie."""
    wanted = [
        (locus.chromosome, max(locus.window.start - _FLANK, 1) - 1, locus.window.end + _FLANK + 1)
        for locus in bench.loci
    ]
    found = read_stretches(genome, wanted)
    loci = []
    cpgs = []
    for locus, stretch in zip(bench.loci, wanted, strict=True):
        text = found.get(stretch, "")
        if not text.strip("N"):
            loci.append(locus)
            continue
        inside = [p for p in locus.positions if locus.window.start <= p <= locus.window.end]
        cpgs += ["CG" in text[p - stretch[1] - 1 : p - stretch[1] + 2] for p in inside]
        sequence = GenomeSequence(stretch[1] + 1, text[1:-1], text[0], text[-1])
        loci.append(replace(locus, sequence=sequence))
    if cpgs and np.mean(cpgs) < LEAST_CPGS:
        message = (
            f"Only {sum(cpgs):,} of the {len(cpgs):,} sites in the amplicons are CpGs in "
            f"{genome.name}, so it is another genome or build, and no sequence is given."
        )
        return bench, [Notice("other-genome", message)]
    lacking = [locus.feature for locus in loci if locus.sequence is None]
    message = f"{genome.name} has no sequence at the place of {listing(lacking)}."
    return replace(bench, loci=loci), [Notice("no-sequence", message)] if lacking else []
