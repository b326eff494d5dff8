"""``scan --regions``: differentially methylated regions, against any outcome."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logit

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.describe import feature_tests
from panelsmith.describe.loci import Loci
from panelsmith.errors import InputError, Notice
from panelsmith.io.places import begin_cpgs, members
from panelsmith.learners.matrix import Matrix
from panelsmith.options.commands import ScanOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.stages import Prepared
from panelsmith.results.scan import DifferentialRegion, RegionSummary
from panelsmith.stats.regions import MAX_GAP, SITE_P, Regions, region_scan

FWER = 0.05
_SHOWN = 20  # regions in the report, significant or not
_LEAST_MEASURED = 0.5  # the share of samples that must have a site
_PERMUTATIONS = (1_000, 10_000)  # the more, the fewer sites there are
_SITE_PERMUTATIONS = 100_000_000  # sites times shuffles: the work that is spent by default
# Samples differ beyond the noise of their reads, so ever more reads add ever less weight. This is
# a usual beta-binomial dispersion of tissue; it bears on power alone, not on the error rate.
_DISPERSION = 0.1
_CHROMOSOME_STRIDE = 1 << 40  # beyond any position
_LEAST_BETA = 0.01  # nearer to 0 or 1, a logit would only magnify noise


@dataclass(frozen=True, eq=False)
class RegionFindings:
    summary: RegionSummary
    table: pd.DataFrame
    notices: list[Notice]


@dataclass(frozen=True, eq=False)
class _Sites:
    """Features in genome order. The rows of ``x`` are the ``columns`` of ``depths``.

    ``others`` has the feature of each CpG's other strand, or -1.
    """

    x: Matrix
    features: Ints
    others: Ints
    depths: Ints | None
    columns: Ints
    stabilised: bool = False

    def __call__(self, part: slice | Ints) -> tuple[Floats, Floats]:
        """Values and weights, with the strands pooled; a missing value is 0 in both."""
        values, reads = self._strand(self.features[part])
        if len(paired := np.flatnonzero(self.others[part] >= 0)):
            other_values, other_reads = self._strand(self.others[part][paired])
            methylated = values[paired] * reads[paired] + other_values * other_reads
            reads[paired] += other_reads
            values[paired] = methylated / np.maximum(reads[paired], 1)
        weights = reads / (1 + _DISPERSION * (reads - 1))
        if self.stabilised:
            values = logit(values.clip(_LEAST_BETA, 1 - _LEAST_BETA))
        return values, weights

    def _strand(self, features: Ints) -> tuple[Floats, Floats]:
        """Values and their reads; without depths, a value counts as one read."""
        values = self.x.raw(features)
        reads = (~np.isnan(values)).astype(np.float32)
        values[reads == 0] = 0
        if self.depths is not None:
            reads *= self.depths[features][:, self.columns]
        return values, reads

    def of_rows(self, rows: Ints) -> "_Sites":
        return replace(self, x=self.x.rows(rows), columns=self.columns[rows])


def require_positions(loci: Loci) -> None:
    if not (loci.mapped and "chromosome" in loci.table and loci.table["chromosome"].notna().any()):
        raise InputError(
            "--regions needs each feature's chromosome and position. Give --annotation a manifest "
            "or a table with chr and position, or name the features as in chr1:10255."
        )


def find_regions(
    prepared: Prepared,
    outcome: Outcome,
    tests: feature_tests.Tests,
    loci: Loci,
    options: ScanOptions,
    pool: Pool,
) -> RegionFindings:
    """Find regions on the samples of the sites' own ``tests``, adjusted as those are."""
    problem = prepared.problem
    cohort = prepared.cohort
    rows, strata, terms = feature_tests.design_of(prepared, tests)
    features, others, firsts = _along_genome(prepared.x.rows(rows), loci)
    columns = cohort.samples.index.get_indexer(prepared.samples.index)
    sites = _Sites(prepared.x, features, others, cohort.depths, columns)
    # Arrays are tested as M-values, whose variance is level. Betas of reads stay as they are:
    # the mean of any transform would depend on the depth, which may differ between classes.
    stabilised = assays.of(cohort).fractions and cohort.depths is None and not prepared.harmonizer
    permutations = options.permutations or _default_permutations(len(features))
    found = region_scan(
        replace(sites, stabilised=stabilised).of_rows(rows),
        firsts,
        Residuals.of(outcome, problem.y[rows], problem.groups[rows]).values,
        terms,
        strata,
        permutations=permutations,
        seed=options.seed,
        pool=pool,
    )
    listed = _worth_listing(found, len(features))
    bounds = found.bounds[listed]
    effects = _effects(prepared, outcome, sites, bounds, pool)
    table = _table(
        loci, features, bounds, effect=effects, p=found.p[listed], fwer=found.fwer[listed]
    )
    shown = table.head(_SHOWN).astype(object)
    summary = RegionSummary(
        n_sites=len(features),
        n_candidates=len(found.mass),
        n_significant=int((table["fwer"] <= FWER).sum()),
        fwer=FWER,
        permutations=permutations,
        max_gap=MAX_GAP,
        site_p=SITE_P,
        weighted=cohort.depths is not None,
        stabilised=stabilised,
        build=loci.build,
        top=[
            DifferentialRegion(**row) for row in shown.where(shown.notna(), None).to_dict("records")
        ],
    )
    return RegionFindings(summary, table, _cautions(found, permutations))


def _default_permutations(n_sites: int) -> int:
    return int(np.clip(round(_SITE_PERMUTATIONS / n_sites, -3), *_PERMUTATIONS))


def _along_genome(x: Matrix, loci: Loci) -> tuple[Ints, Ints, Bools]:
    """The usable sites in order, their other strands, and which have no neighbour before them."""
    measured = np.concatenate([(~np.isnan(x.raw(block))).mean(axis=1) for block in x.blocks()])
    chromosome = pd.factorize(loci.table["chromosome"], sort=True)[0]
    position = loci.table["position"].to_numpy(np.int64, na_value=-1)
    features = x.features[measured >= _LEAST_MEASURED]
    features = features[(chromosome[features] >= 0) & (position[features] >= 0)]
    if not len(features):
        raise InputError(
            "No feature with a position is measured in half of the samples, so there are no "
            "regions to test. Lower --min-depth, or check --annotation."
        )
    features = features[np.lexsort((x.rank[features], position[features], chromosome[features]))]
    keys = chromosome[features] * _CHROMOSOME_STRIDE + position[features]
    begins = begin_cpgs(keys) if loci.methylation else np.ones(len(keys), bool)
    others = np.append(np.where(begins, -1, features.astype(np.int64))[1:], -1)
    apart = np.diff(keys[begins]) > MAX_GAP
    return features[begins], others[begins], np.append(True, apart)


def _worth_listing(found: Regions, n_sites: int) -> Ints:
    """Candidates that stand out at all. Of overlapping ones, as classes give, the best stays."""
    notable = (found.p <= FWER) | (found.fwer <= FWER)
    notable[:_SHOWN] = True
    taken = np.zeros(n_sites, bool)
    for k in np.flatnonzero(notable):
        span = slice(*found.bounds[k])
        notable[k] = not taken[span].any()
        taken[span] |= notable[k]
    return np.flatnonzero(notable)


def _table(loci: Loci, features: Ints, bounds: Ints, **figures: Floats) -> pd.DataFrame:
    """Make ``regions.tsv``: each region's place, then its ``figures``, then its genes."""
    first = loci.table.iloc[features[bounds[:, 0]]]
    last = loci.table.iloc[features[bounds[:, 1] - 1]]
    table = pd.DataFrame(
        {
            "chromosome": first["chromosome"].to_numpy(object),
            "start": first["position"].to_numpy(np.int64),
            "end": last["position"].to_numpy(np.int64),
            "n_sites": bounds[:, 1] - bounds[:, 0],
            **figures,
        }
    )
    sites, region = members(bounds)
    genes = loci.table["gene"].iloc[features[sites]].set_axis(region).dropna()
    if len(genes):
        each = genes.astype(str).str.split(";").explode()
        table["gene"] = each.groupby(level=0).agg(lambda names: ";".join(dict.fromkeys(names)))
    return table


def _effects(
    prepared: Prepared, outcome: Outcome, sites: _Sites, bounds: Ints, pool: Pool
) -> Floats:
    """The scan's own effect, of each region's weighted mean.

    Sites are centred first, so that it does not matter which of them a sample happens to lack.
    """
    if not len(bounds):
        return np.empty(0)
    pooled = np.empty((len(bounds), sites.x.n_rows), np.float32)
    for k, span in enumerate(bounds):
        values, weights = sites(slice(*span))
        centred = values - np.average(values, axis=1, weights=weights)[:, None]
        with np.errstate(invalid="ignore"):
            pooled[k] = (weights * centred).sum(axis=0) / weights.sum(axis=0)
    of_regions = replace(
        prepared,
        cohort=replace(prepared.cohort, depths=None),
        transformed=replace(prepared.transformed, x=Matrix.of(pooled)),
    )
    return np.asarray(outcome.scan(of_regions, pool, adjusted=True).table["effect"])


def _cautions(found: Regions, permutations: int) -> list[Notice]:
    """A notice, if the shuffles are too few for any region to be significant."""
    if found.least_fwer > FWER:
        cause = f"with so few samples, {found.least_fwer:.0%} of shuffles repeat the outcome"
    elif 1 / (permutations + 1) > FWER:
        cause = f"--permutations {permutations} is too few"
    else:
        return []
    return [Notice("few-shuffles", f"No region can reach a family-wise p of {FWER:g}: {cause}.")]
