"""Descriptions of features, and of the points that they score. None of it is an estimate."""

import re
from dataclasses import dataclass, field
from typing import Literal

Evidence = Literal["its own", "beside others", "best guess", "none"]
"""What a marker's place in the panel rests on."""

# Ids that tell a reader nothing: Entrez's, Ensembl's, and coordinates.
_OPAQUE = re.compile(r"\d+|ENS[A-Z]*\d+(\.\d+)?|(?i:chr)?[\dXYM]{1,2}[:_]\d+.*")


def label_of(feature: str, gene: str | None) -> str:
    """Label a feature for a reader, with its symbol first if the id says nothing."""
    if not gene or gene == feature:
        return feature
    if gene in feature.split("|"):
        return gene
    return f"{gene} ({feature})" if _OPAQUE.fullmatch(feature) else f"{feature} ({gene})"


@dataclass(frozen=True, kw_only=True)
class Located:
    """A feature and where it lies, as far as the annotation tells."""

    feature: str
    gene: str | None = None
    region: str | None = None
    island: str | None = None
    chromosome: str | None = None
    position: int | None = None
    build: str | None = None
    flags: list[str] = field(default_factory=list)  # reasons to distrust the probe
    end: int | None = None  # of a region, whose first base is ``position``
    n_sites: int | None = None  # that a region pools
    name: str | None = None  # of a region, in its BED file

    @property
    def interval(self) -> tuple[int, int]:
        """The first and the last base of a feature that has a place; a CpG has two."""
        assert self.position is not None
        return self.position, self.end or self.position + 1


@dataclass(frozen=True)
class Substitute:
    """A feature outside the panel that tracks a marker."""

    feature: str
    correlation: float
    gene: str | None = None
    chromosome: str | None = None
    position: int | None = None

    @property
    def place(self) -> str | None:
        return f"{self.chromosome}:{self.position}" if self.chromosome and self.position else None


@dataclass(frozen=True)
class Composition:
    """Pearson's r of a marker with a column of purity or cell fractions, over ``n`` samples."""

    column: str
    n: int
    correlation: float
    within: float | None  # among samples of one class; for survival, of one status


@dataclass(frozen=True, kw_only=True)
class Marker(Located):
    """One row of ``panel.tsv``.

    ``direction`` is that of the positive class, or of high risk, from the values and not from the
    coefficient. Neighbours are the sites and annotated probes within 1 kb; a measured one agrees if
    its association with the outcome has the marker's sign and at least half its strength. Where a
    marker has a curve, its coefficient is the slope of a straight line that spreads the samples'
    scores as widely.
    """

    coefficient: float | None  # per unit of the feature; None for a model without coefficients
    standardized_coefficient: float | None  # per standard deviation
    selection_frequency: float
    direction: str  # "hypermethylated" or "hypomethylated"; for other assays "higher" or "lower"
    classes: list[str]  # of several, those whose scores use it; the other fields are the first's
    class_means: dict[str, float]  # empty for survival
    delta: float | None  # the positive class's mean less the negative's
    background_mean: float | None
    neighbours: int | None = None
    neighbours_measured: int | None = None
    neighbours_agreeing: int | None = None
    substitutes: list[Substitute]  # sought for the first 50 markers
    composition: list[Composition] = field(default_factory=list)
    data_type: str | None = None  # where the panel has several
    q: float | None = None  # the false discovery rate, among all features that were searched
    false_probability: float | None = None  # that it has no association with the outcome
    evidence: Evidence | None = None
    study_effects: dict[str, float | None] = field(default_factory=dict)  # correlations, by study


@dataclass(frozen=True, kw_only=True)
class Heatmap:
    """The top 20 markers: the panel's heaviest, filled up with the strongest other features.

    Rows and samples are clustered without the labels (Ward's method, standardised values); the
    linkages are SciPy's, and index the lists as they stand here, the heaviest marker first.
    """

    features: list[Located]
    in_panel: list[bool]
    values: list[list[float | None]]  # a row for each feature, a value for each Landscape sample
    feature_linkage: list[list[float]]  # empty for a single feature
    sample_linkage: list[list[float]]


@dataclass(frozen=True)
class PrincipalComponents:
    """The samples on the first two principal components of the most variable features."""

    x: list[float]
    y: list[float]
    explained: list[float]


@dataclass(frozen=True, kw_only=True)
class Landscape:
    """The samples by their markers. Of a larger cohort, 1,000 samples stand for all."""

    samples: list[str]
    labels: list[str]  # the class; for survival "event" or "censored"
    heatmap: Heatmap | None
    pca: PrincipalComponents | None
    regions: dict[str, dict[str, int]]  # the heatmap's markers by region, then by direction
    tracks: dict[str, list[str | None]] = field(default_factory=dict)  # each sample's batches
    pairs: list[tuple[int, int]] = field(default_factory=list)  # places of one patient's samples


@dataclass(frozen=True, kw_only=True)
class MarkerPoints:
    """A marker earns ``points`` at ``values``: straight between them, and level beyond."""

    feature: str
    values: list[float]
    points: list[float]
    if_missing: float  # the value to use


@dataclass(frozen=True, kw_only=True)
class PairPoints:
    """A pair counts 1 if the marker ``higher`` is above ``lower``, and a half for a tie."""

    higher: str
    lower: str
    if_missing: float  # what it counts


@dataclass(frozen=True, kw_only=True)
class TotalPoints:
    """What ``predict`` says of a patient with this ``total``: probabilities by column, and a call.

    ``count`` is the number of pairs that gives the total, where nothing else enters it.
    """

    total: float
    probabilities: dict[str, float]
    call: str
    count: int | None = None


@dataclass(frozen=True, kw_only=True)
class PointsTable:
    """A score that can be added up by hand.

    ``base``, plus each marker's points, plus each covariate term times its weight.

    A model of ``pairs`` earns ``per_pair`` for each that counts. The total is calibrated: log-odds,
    a log hazard ratio or, for the class ``name`` among several, the input of the softmax.
    ``totals`` turn the first two into probabilities.
    """

    name: str | None
    base: float
    markers: list[MarkerPoints]
    covariates: dict[str, float]
    pairs: list[PairPoints] = field(default_factory=list)
    per_pair: float = 0.0
    totals: list[TotalPoints] = field(default_factory=list)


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

    @property
    def n_tested(self) -> int:
        return self.status.get("ok", 0)
