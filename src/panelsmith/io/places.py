"""Features in the order of the genome: which lie in an interval, and which form a run."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from panelsmith.arrays import Bools, Ints
from panelsmith.io.positions import in_genome_order
from panelsmith.kernels.segments import join_closest

_POSITION_BITS = 40  # positions have ten digits at most
_POSITION = (1 << _POSITION_BITS) - 1


@dataclass(frozen=True, eq=False)
class Places:
    """The ``rows`` of a table that have a place, by chromosome and position.

    A key is a chromosome's number in ``chromosomes``, and below it a position counted from 1.
    """

    chromosomes: pd.Index
    keys: Ints
    rows: Ints

    @classmethod
    def of(cls, table: pd.DataFrame, wanted: Bools | None = None) -> Self:
        """Index features by their columns ``chromosome`` and ``position``."""
        codes, names = pd.factorize(table["chromosome"])
        chromosomes = pd.Index(in_genome_order(names), dtype=object)
        positions = table["position"].to_numpy(np.int64, na_value=0)
        placed = (codes >= 0) & (positions > 0)
        rows = np.flatnonzero(placed if wanted is None else placed & wanted)
        keys = (chromosomes.get_indexer(names)[codes[rows]] << _POSITION_BITS) + positions[rows]
        order = np.argsort(keys, kind="stable")
        return cls(chromosomes, keys[order], rows[order])

    def __len__(self) -> int:
        return len(self.keys)

    def positions(self, at: slice | Ints) -> Ints:
        return self.keys[at] & _POSITION

    def bounds(self, chromosomes: ArrayLike, starts: ArrayLike, ends: ArrayLike) -> Ints:
        """Where the sites of each interval begin and stop, as two rows. Both ends count."""
        offsets = self.chromosomes.get_indexer(chromosomes) << _POSITION_BITS  # unknown: below all
        begin = np.searchsorted(self.keys, offsets + np.maximum(starts, 0))
        return np.array([begin, np.searchsorted(self.keys, offsets + ends, "right")])

    def within(self, chromosome: str, start: int, end: int) -> slice:
        begin, stop = self.bounds([chromosome], [start], [end])[:, 0].tolist()
        return slice(begin, stop)

    def count_cpgs(self, bounds: Ints) -> Ints:
        """Count the CpGs within ``bounds`` (intervals, 2), none of which may be empty."""
        numbers = np.cumsum(begin_cpgs(self.keys))
        return np.asarray(numbers[bounds[:, 1] - 1] - numbers[bounds[:, 0]] + 1)

    def runs(self, width: int) -> pd.DataFrame:
        """Intervals of two CpGs or more and at most ``width`` bases, none of which overlap.

        The closest sites are joined first, so a stretch that is too wide parts at its widest gaps.
        An interval reaches to the G of its last CpG.
        """
        span = width - 2
        keys = self.keys[begin_cpgs(self.keys)]
        distances = np.diff(keys)
        gaps = np.flatnonzero(distances <= span)
        gaps = gaps[np.argsort(distances[gaps], kind="stable")]
        joined = np.zeros(len(keys), bool)
        join_closest(keys, gaps, span, np.arange(len(keys)), joined)
        lasts = np.flatnonzero(~joined)
        firsts = np.append(0, lasts + 1)[:-1]
        several = lasts > firsts
        starts = keys[firsts[several]]
        return pd.DataFrame(
            {
                "chromosome": self.chromosomes[starts >> _POSITION_BITS],
                "start": starts & _POSITION,
                "end": (keys[lasts[several]] & _POSITION) + 1,
            }
        )


def begin_cpgs(positions: Ints) -> Bools:
    """Tell which of these rising positions begin a CpG, and are not its other strand.

    Files that keep the strands apart have a site at the C and another at the G. Sites on bases in
    a row pair off from the first, as in CGCG.
    """
    steps = np.diff(positions, prepend=positions[:1] - 2)
    first_in_row = np.maximum.accumulate(np.where(steps > 1, np.arange(len(positions)), 0))
    return np.asarray((steps > 0) & ((positions - positions[first_in_row]) % 2 == 0))


def members(bounds: Ints) -> tuple[Ints, Ints]:
    """List the sites of ``bounds`` (intervals, 2) one after another, and the interval of each."""
    sizes = bounds[:, 1] - bounds[:, 0]
    interval = np.repeat(np.arange(len(bounds)), sizes)
    return np.arange(sizes.sum()) + (bounds[:, 1] - sizes.cumsum())[interval], interval
