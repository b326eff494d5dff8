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
        """From the columns ``chromosome`` and ``position``."""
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

    def runs(self, width: int) -> pd.DataFrame:
        """Intervals of two CpGs or more and at most ``width`` bases, none of which overlap.

        The closest sites are joined first, so a stretch that is too wide parts at its widest gaps.
        An interval reaches to the G of its last CpG.
        """
        span = width - 2
        distances = np.diff(self.keys)
        gaps = np.flatnonzero(distances <= span)
        gaps = gaps[np.argsort(distances[gaps], kind="stable")]
        joined = np.zeros(len(self), bool)
        join_closest(self.keys, gaps, span, np.arange(len(self)), joined)
        lasts = np.flatnonzero(~joined)
        firsts = np.append(0, lasts + 1)[:-1]
        several = self.keys[lasts] - self.keys[firsts] > 1  # not the two strands of one CpG
        firsts = firsts[several]
        lasts = lasts[several]
        # A site on the very next base belongs to the next run.
        touching = np.append(distances, 0)[lasts] == 1
        return pd.DataFrame(
            {
                "chromosome": self.chromosomes[self.keys[firsts] >> _POSITION_BITS],
                "start": self.positions(firsts),
                "end": self.positions(lasts) + ~touching,
            }
        )


def members(bounds: Ints) -> tuple[Ints, Ints]:
    """For ``bounds`` (intervals, 2): their sites one after another, and the interval of each."""
    sizes = bounds[:, 1] - bounds[:, 0]
    interval = np.repeat(np.arange(len(bounds)), sizes)
    return np.arange(sizes.sum()) + (bounds[:, 1] - sizes.cumsum())[interval], interval
