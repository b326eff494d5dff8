"""The chance of finding a tumour in plasma, where few molecules are drawn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri, gammaincinv, pdtrc

from panelsmith.arrays import Floats

GENOMES_PER_NG = 303  # a haploid human genome weighs 3.3 pg
SPECIFICITY = 0.98
LEAST_MOLECULES = 2  # one alone is not trusted at the bench

_QUANTILES = (np.arange(400) + 0.5) / 400  # of the healthy, over which a chance is averaged
_BY_CHANCE = 0.05


@dataclass(frozen=True, eq=False)
class MoleculeCount:
    """A test that adds up a panel's tumour-like molecules, and is positive from ``least`` on.

    ``genomes`` copies of each marker are read. ``healthy`` has quantiles of the share of molecules
    that are tumour-like without any tumour, summed over the markers.
    """

    genomes: float
    healthy: Floats
    least: int

    @classmethod
    def against(cls, genomes: float, healthy: Floats) -> Self:
        """Set the lowest cut-off that keeps the specificity, by bisection."""
        low = LEAST_MOLECULES - 1
        high = int(2 * genomes * healthy.max()) + 20
        while high - low > 1:
            middle = (low + high) // 2
            if pdtrc(middle - 1, genomes * healthy).mean() > 1 - SPECIFICITY:
                low = middle
            else:
                high = middle
        return cls(genomes, healthy, high)

    def detects(self, tumours: Floats, fraction: float) -> Floats:
        """Give each tumour's chance at a tumour ``fraction``, from its summed shares."""
        shares = fraction * tumours[:, None] + (1 - fraction) * self.healthy
        return np.asarray(pdtrc(self.least - 1, self.genomes * shares).mean(axis=1))


def healthy_shares(shares: Floats, reads: Floats | None) -> Floats:
    """Give quantiles of the summed ``shares`` (markers, samples), as a gamma distribution.

    A sample's reads are a draw too. Their variance is taken off that between the samples, and what
    is left counts only if it is beyond chance.
    """
    means = np.nanmean(shares, axis=1, keepdims=True)
    totals = np.where(np.isnan(shares), means, shares).sum(axis=0)
    free = len(totals) - 1
    variance = totals.var(ddof=1) if free else 0.0
    if reads is not None and free:
        of_reads = (means * (1 - means) / np.where(reads > 0, reads, np.inf)).sum(axis=0).mean()
        beyond_chance = free * variance > of_reads * chdtri(free, _BY_CHANCE)
        variance = variance - of_reads if beyond_chance else 0.0
    mean = totals.mean()
    if variance <= 1e-9 * mean**2:
        return np.array([mean])
    return np.asarray(gammaincinv(mean**2 / variance, _QUANTILES) * variance / mean)
