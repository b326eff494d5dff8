"""What ``scan`` finds."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.results.common import Analysis
from panelsmith.results.markers import Landscape, Located


@dataclass(frozen=True, kw_only=True)
class Hit(Located):
    """One of the features with the smallest p."""

    effect: float
    se: float
    p: float
    fdr: float


@dataclass(frozen=True, kw_only=True)
class Points:
    """Features to draw. Where thousands overlap, one stands for all; the panel's always stay."""

    x: list[float]
    minus_log10_p: list[float]
    names: dict[str, int]  # the position in these lists of the panel's features or the top hits


@dataclass(frozen=True, kw_only=True)
class ScanSummary:
    """One test for each feature."""

    test: str  # as words: "moderated t", "moderated F" or "Cox Wald"
    effect: str  # as words: "difference in mean beta", "log hazard ratio"
    covariates: list[str]
    paired_by: str | None
    status: dict[str, int]  # features by the status column of scan.tsv; "ok" ones were tested
    fdr: float
    n_significant: int
    p_cutoff: float | None  # the largest p that passes the FDR
    p_histogram: list[int]  # 20 equal bins
    hits: list[Hit]
    volcano: Points  # x is the effect
    manhattan: Points | None  # x is the position along the chromosomes laid end to end
    chromosomes: dict[str, float]  # where each ends on that axis, in order


@dataclass(frozen=True, kw_only=True)
class Region:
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
    top: list[Region]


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
