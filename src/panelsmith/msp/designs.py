"""Two primers and a probe that work together, and why a marker may have none.

The product holds the marker and is at most ``--amplicon`` bases long, and never over 400. No oligo
may have a run of nine A or T or of five G or C, a hairpin that melts above 47 degrees C, a dimer
below -9 kcal/mol (-6 at a primer's 3' end), or a variant whose frequency is unknown or at least 1%.
Most qPCR mixes melt a few degrees higher than is calculated here.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, islice

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.msp import oligos
from panelsmith.msp.oligos import Oligos, count_in
from panelsmith.msp.templates import LONGEST_PRODUCT, Template, Window
from panelsmith.msp.thermodynamics import form_dimer, has_hairpin, primes_on

SHORTEST_PRODUCT = 2 * oligos.PRIMER_LENGTHS[0] + oligos.PROBE_LENGTHS[0] + 2
_CLEARANCE = 1  # bases between the probe and either primer
_MOST_TM_DIFFERENCE = 3.0  # degrees C, between the primers
_LEAST_CPGS = 3  # under the three oligos together
# Each further base loses 0.6% of the cell-free fragments, which are about 167 bases long.
_PER_BASE = 0.04
_ALTERNATIVES = 4  # designs of each strand, kept for the checks against the genome and the panel
_USES_OF_A_SITE = 2  # by those designs, so that one repeat or dimer does not spoil them all
_MOST_PAIRS = 300  # tried on each strand
_MOST_PROBES = 10  # tried for each pair


@dataclass(frozen=True)
class Oligo:
    """A primer or a probe.

    ``sequence`` reads from 5' to 3'; ``start`` and ``end`` are its lowest and highest base.
    """

    sequence: str
    start: int
    end: int
    tm: float
    cpgs: int


@dataclass(frozen=True)
class Design:
    """An assay on one converted strand.

    Its oligos may cover a CpG of the marker, and a measured one that does not follow the marker.
    """

    chromosome: str
    strand: str
    forward: Oligo
    reverse: Oligo
    probe: Oligo
    reads_marker: bool
    reads_discordant: bool
    penalty: float

    @property
    def start(self) -> int:
        return min(self.forward.start, self.reverse.start)

    @property
    def end(self) -> int:
        return max(self.forward.end, self.reverse.end)

    @property
    def primers(self) -> tuple[str, str]:
        return self.forward.sequence, self.reverse.sequence

    @property
    def sequences(self) -> tuple[str, str, str]:
        return *self.primers, self.probe.sequence


def best_designs(window: Window, amplicon: int) -> list[Design]:
    """Find a few good assays that differ from each other, on either strand; the best is first."""
    strands = (_designs(window, template, amplicon) for template in window.templates())
    found = [design for designs in strands for design in islice(designs, _ALTERNATIVES)]
    return sorted(found, key=lambda design: design.penalty)


def why_none(window: Window, amplicon: int) -> str:
    """Name the obstacle, by lifting one limit at a time."""
    if window.variants and best_designs(replace(window, variants=[]), amplicon):
        return "Every design would lie on a variant of the VCF."
    if amplicon < LONGEST_PRODUCT and (longer := best_designs(window, LONGEST_PRODUCT)):
        shortest = min(design.end - design.start + 1 for design in longer)
        return f"No product fits in {amplicon} bases; --amplicon {shortest} would give one."
    templates = list(window.templates())
    if any(
        len(_pairs(*_candidate_oligos(each, amplicon), each, amplicon)[0]) for each in templates
    ):
        return "Every design has a hairpin, or a dimer among its own oligos."
    near = np.convolve(window.own, np.ones(min(amplicon, LONGEST_PRODUCT)), "same") > 0
    if (n_cpgs := int((window.cpgs & near).sum())) < _LEAST_CPGS:
        return f"Too few CpGs lie near it: {n_cpgs}, where an assay needs {_LEAST_CPGS}."
    least, _, most = oligos.PRIMER_TM
    return (
        f"No two primers near it end on a CpG, cover {oligos.LEAST_CONVERTED} converted Cs, melt "
        f"at {least:.0f} to {most:.0f} C and leave room for a probe."
    )


def interfere(first: Design, second: Design) -> bool:
    """Whether an oligo of one assay forms a dimer with one of the other."""
    return (
        any(primes_on(primer, other) for primer in first.primers for other in second.sequences)
        or any(primes_on(primer, other) for primer in second.primers for other in first.sequences)
        or any(form_dimer(one, other) for one in first.sequences for other in second.sequences)
    )


def _candidate_oligos(template: Template, amplicon: int) -> tuple[Oligos, Oligos, Oligos]:
    amplicon = min(amplicon, LONGEST_PRODUCT)
    return (
        oligos.primers(template, amplicon, reverse=False),
        oligos.primers(template, amplicon, reverse=True),
        oligos.probes(template, amplicon),
    )


def _designs(window: Window, template: Template, amplicon: int) -> Iterator[Design]:
    """Walk down the ranked pairs. Hairpins and dimers are slow to find, so they are sought last."""
    forwards, reverses, probes = _candidate_oligos(template, amplicon)
    uses: Counter[tuple[str, int]] = Counter()
    n_tried = 0
    for f, r, penalty in zip(*_pairs(forwards, reverses, probes, template, amplicon), strict=True):
        primers = [forwards.sequences[f], reverses.sequences[r]]
        # A primer's site is the CpG nearest to its 3' end.
        sites = [
            ("forward", int(template.cpgs[: forwards.stops[f]].sum())),
            ("reverse", int(template.cpgs[: reverses.starts[r]].sum())),
        ]
        if any(uses[site] >= _USES_OF_A_SITE for site in sites):
            continue
        if not all(_compatible([primer], []) for primer in primers):
            continue
        n_tried += 1
        if n_tried > _MOST_PAIRS:
            return
        if not _compatible(primers, []):
            continue
        between = (probes.starts >= forwards.stops[f] + _CLEARANCE) & (
            probes.stops <= reverses.starts[r] - _CLEARANCE
        )
        tried = np.flatnonzero(between)[:_MOST_PROBES]
        p = next((p for p in tried if _compatible(primers, [probes.sequences[p]])), None)
        if p is None:
            continue
        chosen = [(forwards, f), (reverses, r), (probes, p)]
        forward, reverse, probe = (_oligo(template, *each) for each in chosen)
        if forward.cpgs + reverse.cpgs + probe.cpgs < _LEAST_CPGS:
            continue
        uses.update(sites)
        covered = np.concatenate([np.arange(of.starts[k], of.stops[k]) for of, k in chosen])
        yield Design(
            chromosome=str(window.target.chromosome),
            strand=template.strand,
            forward=forward,
            reverse=reverse,
            probe=probe,
            reads_marker=bool(template.own[covered].any()),
            reads_discordant=bool(template.discordant[covered].any()),
            penalty=float(penalty + probes.penalties[p] - probes.penalties[tried[0]]),
        )


def _pairs(
    forwards: Oligos, reverses: Oligos, probes: Oligos, template: Template, amplicon: int
) -> tuple[Ints, Ints, Floats]:
    """Rank the pairs whose product holds the marker, each with the best probe that fits in it.

    Returns the rows of the two primers, and the penalty of the whole assay.
    """
    lengths = reverses.stops - forwards.starts[:, None]
    differences = np.abs(reverses.tms - forwards.tms[:, None])
    f, r = np.nonzero(
        (lengths >= SHORTEST_PRODUCT)
        & (lengths <= min(amplicon, LONGEST_PRODUCT))
        & (differences <= _MOST_TM_DIFFERENCE)
    )
    best_probe = _best_within(probes, len(template.bases))
    penalties = (
        forwards.penalties[f]
        + reverses.penalties[r]
        + best_probe[forwards.stops[f] + _CLEARANCE, reverses.starts[r] - _CLEARANCE]
        + 0.5 * differences[f, r]
        + _PER_BASE * lengths[f, r]
    )
    product = forwards.starts[f], reverses.stops[r]
    possible = np.flatnonzero(
        np.isfinite(penalties)
        & (count_in(template.own, *product) > 0)
        & (count_in(template.cpgs, *product) >= _LEAST_CPGS)
    )
    order = possible[np.argsort(penalties[possible], stable=True)]
    return f[order], r[order], penalties[order]


def _best_within(probes: Oligos, size: int) -> Floats:
    """Tabulate, by start and stop, the lowest penalty of a probe that lies between them."""
    best = np.full((size + 1, size + 1), np.inf, np.float32)
    best[probes.starts, probes.stops] = probes.penalties
    best = np.minimum.accumulate(best, axis=1)
    return np.asarray(np.minimum.accumulate(best[::-1], axis=0)[::-1])


def _compatible(primers: list[str], probes: list[str]) -> bool:
    """Whether the oligos of one tube are free of hairpins and dimers. A probe is not extended."""
    every = primers + probes
    return not (
        any(has_hairpin(oligo) for oligo in every)
        or any(primes_on(primer, other) for primer in primers for other in every)
        or any(form_dimer(*pair) for pair in combinations_with_replacement(every, 2))
    )


def _oligo(template: Template, found: Oligos, row: int) -> Oligo:
    start = int(found.starts[row])
    stop = int(found.stops[row])
    cpgs = int(template.cpgs[start:stop].sum())
    return Oligo(
        found.sequences[row], *template.in_genome(start, stop), float(found.tms[row]), cpgs
    )
