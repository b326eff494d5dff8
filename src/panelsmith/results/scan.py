"""What ``scan`` finds."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.results.common import Analysis
from panelsmith.results.markers import Landscape, ScanSummary


@dataclass(frozen=True, kw_only=True)
class DifferentialRegion:
    """A row of ``regions.tsv``; ``start`` and ``end`` are its first and last site, from 1."""

    chromosome: str
    start: int
    end: int
    n_sites: int
    effect: float | None
    p: float
    fwer: float
    gene: str | None = None


@dataclass(frozen=True, kw_only=True)
class RegionSummary:
    """The search for differentially methylated regions."""

    n_sites: int
    n_candidates: int
    n_significant: int
    fwer: float  # the family-wise p that counts as significant
    permutations: int
    max_gap: int  # bases between neighbouring sites
    site_p: float  # a site adds to a region if it is significant at this level
    weighted: bool  # by read depth
    stabilised: bool  # betas were tested as M-values
    build: str | None
    top: list[DifferentialRegion]


@dataclass(frozen=True, kw_only=True)
class Scan(Analysis):
    """A scan of classes (``label``), of survival (``endpoint``) or of an amount (``target``)."""

    kind: Literal["scan"] = "scan"
    label: str | None = None
    endpoint: str | None = None
    target: str | None = None
    positive: str | None = None
    negative: str | None = None
    scan: ScanSummary
    landscape: Landscape
    regions: RegionSummary | None = None
