"""What it takes to order an assay: each marker's place, surroundings and sequence."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stretch:
    """A stretch of one chromosome; both ends count, from 1."""

    start: int
    end: int
    name: str = ""


@dataclass(frozen=True)
class GenomeSequence:
    """The forward strand from ``start``, and the base on either side, which may complete a CpG."""

    start: int
    bases: str
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class Locus:
    """One marker within 1 kb of its genome.

    ``values`` has a row for each of the measured ``positions``, and in it a value for each of the
    bench's ``labels``. ``unmeasured`` are the annotated probes without usable values. A gene spans
    the probes that are annotated to it, and so does an island whose bounds are not given.
    ``background`` has the mean of ``--background`` at each position, if it measures any.
    """

    feature: str
    chromosome: str
    window: Stretch  # an amplicon, centred on the marker; a wider marker is its own
    view: Stretch
    positions: list[int]
    values: list[list[float | None]]
    unmeasured: list[int]
    genes: list[Stretch]
    islands: list[Stretch]
    sequence: GenomeSequence | None = None
    background: list[float | None] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Bench:
    """The first 50 markers that have a place. Of a larger cohort, 200 samples stand for all."""

    build: str | None
    amplicon: int
    classes: list[str]  # for survival "censored" and "event"
    labels: list[int]  # each sample's place in those
    loci: list[Locus] = field(default_factory=list)
    sequenced: bool = False  # every CpG is measured, so the views are close around the amplicons
