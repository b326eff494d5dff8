"""The genome around a marker, and its two strands after bisulfite."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from panelsmith.arrays import Bools
from panelsmith.io.fasta import Stretch
from panelsmith.msp.bisulfite import converted, reverse_complement
from panelsmith.msp.targets import Target

LONGEST_PRODUCT = 400  # bases; bisulfite leaves few longer pieces, whatever --amplicon allows
_WIDEST_SEARCH = 1_000  # bases of a region; a wider one is searched around its middle site


@dataclass(frozen=True, eq=False)
class Template:
    """One strand as PCR meets it. ``bases`` read from 5' to 3', and the masks follow them.

    Attributes
    ----------
    cpgs
        The C of each CpG, which tells the two states apart.
    converted
        Every other C, which tells converted from unconverted DNA.
    own, discordant
        The CpGs of the marker, and those that were measured and do not follow it.
    blocked
        Bases that no oligo may cover: unknown ones, and variants.
    """

    strand: str
    first: int  # the lowest position in the genome
    bases: str
    cpgs: Bools
    converted: Bools
    own: Bools
    discordant: Bools
    blocked: Bools

    def in_genome(self, start: int, stop: int) -> tuple[int, int]:
        """The lowest and the highest position of ``bases[start:stop]``."""
        if self.strand == "-":
            start, stop = len(self.bases) - stop, len(self.bases) - start
        return self.first + start, self.first + stop - 1


def stretch_of(target: Target) -> Stretch:
    """The part of the genome in which a marker's product may lie."""
    assert target.chromosome
    start, end = target.start, target.end
    if end - start > _WIDEST_SEARCH:
        middle = target.sites[len(target.sites) // 2] if target.sites else (start + end) // 2
        start = middle - _WIDEST_SEARCH // 2
        end = middle + _WIDEST_SEARCH // 2
    return target.chromosome, max(start - LONGEST_PRODUCT, 1), end + LONGEST_PRODUCT


@dataclass(frozen=True, eq=False)
class Window:
    """The top strand of ``stretch_of(target)``, and the positions that ``variants`` change."""

    target: Target
    bases: str
    variants: list[int] = field(default_factory=list)

    @cached_property
    def first(self) -> int:
        return stretch_of(self.target)[1]

    @cached_property
    def _letters(self) -> np.ndarray:
        return np.array(list(self.bases))

    @cached_property
    def cpgs(self) -> Bools:
        """The C of each CpG."""
        return np.append((self._letters[:-1] == "C") & (self._letters[1:] == "G"), False)

    @cached_property
    def own(self) -> Bools:
        """The marker's CpGs; for a region whose sites are not known, all that lie in it."""
        target = self.target
        return self.cpgs_at(target.sites or range(target.start, target.end + 1))

    @property
    def has_variant_at_marker(self) -> bool:
        return bool((self.own & self.cpgs_at(self.variants)).any())

    def cpgs_at(self, positions: Iterable[int]) -> Bools:
        """The CpGs whose C or G lies at one of these positions."""
        marked = self._mask_of(positions)
        return self.cpgs & (marked | np.roll(marked, -1))

    def are_cpgs(self, positions: Iterable[int]) -> Bools:
        """For each of the positions that lie in the window, whether it is part of a CpG."""
        return (self.cpgs | np.roll(self.cpgs, 1))[self._mask_of(positions)]

    def templates(self) -> Iterator[Template]:
        """Convert each strand to the marker's state. The two are then no longer complementary."""
        lost = self.cpgs_at(self.variants)  # a variant of either base undoes a CpG
        blocked = self._mask_of(self.variants) | lost | np.roll(lost, 1)
        blocked |= ~np.isin(self._letters, list("ACGT"))
        blocked[[0, -1]] = True  # either may be half of a CpG
        masks = [self.cpgs, self.own, self.cpgs_at(self.target.discordant)]
        yield self._template("+", self.bases, masks, blocked)
        mirrored = [np.roll(mask, 1)[::-1] for mask in masks]  # this strand's C faces the G
        yield self._template("-", reverse_complement(self.bases), mirrored, blocked[::-1])

    def _template(self, strand: str, bases: str, masks: list[Bools], blocked: Bools) -> Template:
        cpgs, own, discordant = masks
        return Template(
            strand=strand,
            first=self.first,
            bases=converted(bases, methylated=self.target.methylated),
            cpgs=cpgs,
            converted=(np.array(list(bases)) == "C") & ~cpgs,
            own=own,
            discordant=discordant,
            blocked=blocked,
        )

    def _mask_of(self, positions: Iterable[int]) -> Bools:
        return np.isin(self.first + np.arange(len(self.bases)), np.fromiter(positions, np.int64))
