"""In-silico PCR of the designs on the whole converted genome, in one pass over its file.

Each cytosine may be methylated or not, so a primer's T matches a genomic C as well as a T.

A design is rejected if it gives another product of up to 1,000 bases with four mismatches or fewer,
on either converted strand. Alternate haplotypes are passed over.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.io.fasta import read_bases
from panelsmith.kernels import priming
from panelsmith.kernels.priming import (
    EXACT_END,
    KETO,
    LONGEST,
    MOST_MISMATCHES,
    SEED,
    SEED_MISMATCHES,
    Sites,
)
from panelsmith.msp.bisulfite import reverse_complement
from panelsmith.msp.designs import Design
from panelsmith.parallel import Pool

# Other versions of a chromosome's stretch, as UCSC and Ensembl name them: no second locus.
_ALTERNATE = re.compile(r"(?i)_(alt|fix|hap\d*|patch)$|^chr_?(HSCHR|HG\d|HLA-)")
_SLIP = 5  # bases by which a primer may slide along its own site
_USUAL_PRODUCTS = 1_024  # in a block; room for more is made when a repeat needs it
_LETTER_BITS = np.array(
    [(letter in b"CTct") | (letter in b"GTgt") << KETO for letter in range(256)], np.uint64
)
# The genomic letters that a site's base stands for, by the strand that is converted.
_MATCHES = {
    "+": {"A": b"A", "C": b"C", "G": b"G", "T": b"TC"},
    "-": {"A": b"AG", "C": b"C", "G": b"G", "T": b"T"},
}


@dataclass(frozen=True, eq=False)
class OtherProducts:
    """The first other place that each design amplifies, for those that have one."""

    places: dict[Design, str]
    bases_searched: int


def other_products(designs: Sequence[Design], genome: Path, pool: Pool) -> OtherProducts:
    """Search both converted strands for products other than each design's own."""
    sites = _sites(designs)
    places: dict[Design, str] = {}
    searched: dict[str, int] = {}

    def collect(chromosome: str, first: int, products: Future[Ints]) -> None:
        for pair, low, high in products.result().tolist():
            design = designs[pair // 2]
            start = first + low
            end = first + high
            near = max(abs(start - design.start), abs(end - design.end)) <= _SLIP
            if not (near and chromosome == design.chromosome):
                places.setdefault(design, f"{chromosome}:{start}-{end}")

    running: deque[tuple[str, int, Future[Ints]]] = deque()
    for chromosome, first, bases in _overlapping_blocks(genome):
        searched[chromosome] = first + len(bases) - 1
        running.append((chromosome, first, pool.submit(_find_products, bases, sites)))
        if len(running) > 2 * pool.slots:  # or the whole genome would wait in memory
            collect(*running.popleft())
    for each in running:
        collect(*each)
    return OtherProducts(places, sum(searched.values()))


def _overlapping_blocks(genome: Path) -> Iterator[tuple[str, int, bytes]]:
    """Give blocks with the position of their first base; every product lies whole in one."""
    tail = b""
    for chromosome, first, bases in read_bases(genome, "Searching the genome for other products"):
        if _ALTERNATE.search(chromosome):
            continue
        if first == 1:
            tail = b""
        block = tail + bases
        yield chromosome, first - len(tail), block
        tail = block[-LONGEST:]


def _find_products(bases: bytes, sites: Sites) -> Ints:
    text = np.frombuffer(bases, np.uint8)
    found = np.empty((_USUAL_PRODUCTS, 3), np.int64)
    n_found = priming.find_products(text, _LETTER_BITS, sites, found)
    if n_found > len(found):
        found = np.empty((n_found, 3), np.int64)
        priming.find_products(text, _LETTER_BITS, sites, found)
    return found[:n_found]


def _sites(designs: Sequence[Design]) -> Sites:
    """Lay out four sites for each design: both primers, with either strand converted.

    If a pair has four mismatches at most, its forward primer has two at most or its reverse one
    has one at most. Seeds with so many changes therefore miss no product.
    """
    of_reverse = MOST_MISMATCHES - SEED_MISMATCHES - 1
    rows: list[tuple[str, str, int]] = []
    for design in designs:
        forward, reverse = design.primers
        rows += [(forward, "+", SEED_MISMATCHES), (reverse, "+", of_reverse)]
        rows += [(reverse, "-", of_reverse), (forward, "-", SEED_MISMATCHES)]
    lengths = np.array([len(primer) for primer, _, _ in rows])
    refused = np.ones((len(rows), lengths.max(), 256), np.uint8)
    words = np.empty(len(rows), np.uint64)
    telling = np.empty(len(rows), np.uint64)
    seeds = []
    for row, (primer, strand, n_changes) in enumerate(rows):
        from_end = reverse_complement(primer) if row % 2 else primer[::-1]
        matches = [_MATCHES[strand][base] for base in from_end]
        for k, letters in enumerate(matches):
            refused[row, k, list(letters + letters.lower())] = 0
        # A word's lowest bit is its highest position in the genome.
        bits = 1 << np.arange(SEED)[:: -1 if row % 2 else 1]
        word = int(bits @ _LETTER_BITS[list(from_end[:SEED].encode())].astype(np.int64))
        kept = int(bits @ [len(letters) == 1 for letters in matches[:SEED]])
        words[row] = word
        telling[row] = int(bits.sum()) | kept << KETO
        seeds.append((word & bits.sum()) ^ (_changes(n_changes) @ bits))
    every = np.concatenate(seeds)
    seeded = np.repeat(np.arange(len(rows)), [len(each) for each in seeds])
    counts = np.bincount(every, minlength=1 << SEED)
    return Sites(
        refused=refused,
        lengths=lengths,
        words=words,
        telling=telling,
        any_seeded=np.packbits(counts > 0, bitorder="little").view("<u8"),
        firsts=np.append(0, counts.cumsum()).astype(np.int32),
        seeded=seeded[np.argsort(every, stable=True)].astype(np.int32),
    )


@cache
def _changes(most: int) -> Ints:
    """Mark, a row for each, the ways to change up to ``most`` bases of a seed, from its 3' end."""
    ways = [way for n in range(most + 1) for way in combinations(range(EXACT_END, SEED), n)]
    return np.array([np.isin(np.arange(SEED), way) for way in ways], np.int64)
