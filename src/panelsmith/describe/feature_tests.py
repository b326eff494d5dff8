"""One test for each feature on all samples, as a table and as the figures' points."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.describe.loci import Loci
from panelsmith.errors import Notice, listing
from panelsmith.io.positions import in_genome_order
from panelsmith.kernels.risk_sets import COMPETING
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.association import crossed
from panelsmith.prepare.stages import Prepared
from panelsmith.results.markers import Hit, Points, ScanSummary
from panelsmith.stats.fdr import benjamini_hochberg

if TYPE_CHECKING:
    from panelsmith.stats.linear import LinearScan

FDR = 0.05
_PAIRED = 1 / 3  # with this share of the samples in groups of several classes, tests are paired
_HITS = 20  # that the report lists
_CELLS = 220  # a side of the grid that thins the points
_LEAST_IN_CLASS = 2  # samples with reads; one alone cannot tell a class from a person


@dataclass(frozen=True, eq=False)
class Tests:
    """Each feature's test. ``table`` has scan.tsv's numbers, by the features' places."""

    table: pd.DataFrame
    test: str
    effect: str
    covariates: list[str]
    paired_by: str | None
    notices: list[Notice]


@dataclass(frozen=True, eq=False)
class _Reads:
    """The read depths behind the values of a scan, which it takes a run of features at a time.

    Given ``classes``, a site has no reads unless each class has two samples with some.
    """

    depths: Ints
    features: Ints
    columns: Ints
    classes: Ints | None = None

    @classmethod
    def of(cls, prepared: Prepared, rows: Ints, classes: Ints | None = None) -> Self | None:
        """Gather one data type's reads; None unless its values are shares of reads, or calls."""
        cohort = prepared.cohort
        if (depths := _depths(cohort)) is None:
            return None
        columns = cohort.samples.index.get_indexer(prepared.samples.index[rows])
        return cls(depths, prepared.x.features, columns, classes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.features), len(self.columns)

    def __getitem__(self, part: slice) -> Floats:
        reads = self.depths[self.features[part]].take(self.columns, axis=1).astype(np.float32)
        if self.classes is not None:
            members = (self.classes[:, None] == np.unique(self.classes)).astype(np.float32)
            covered = (reads > 0) @ members
            reads[(covered < np.minimum(members.sum(axis=0), _LEAST_IN_CLASS)).any(axis=1)] = 0
        return reads


def _depths(cohort: Cohort) -> Ints | None:
    """The reads behind each value. A call of 0 or 1 counts as one read."""
    if assays.of(cohort).binary:
        return np.broadcast_to(np.uint8(1), cohort.values.shape)
    return cohort.depths


def scan_classes(prepared: Prepared, pool: Executor, *, adjusted: bool = False) -> Tests:
    """Moderated tests of each feature's differences, ``adjusted`` for covariates and groups."""
    from panelsmith.stats.linear import linear_scan

    rows: Ints = np.arange(len(prepared.strata))
    blocks = None
    notices: list[Notice] = []
    if adjusted:
        rows, blocks, notices = _design(prepared)
    covariates, names = _adjustment(prepared, rows) if adjusted else (None, [])
    classes = prepared.strata[rows]
    test = partial(linear_scan, classes=classes, blocks=blocks, covariates=covariates, pool=pool)
    found, least_p = _linear_tests(prepared, rows, test, classes)
    two = found.effect.shape[1] == 1
    widest = np.arange(len(found.p)), np.nan_to_num(np.abs(found.effect)).argmax(axis=1)
    statistic = found.t[:, 0] if two else found.f
    p = np.maximum(found.p, least_p)
    table = _tests_table(
        prepared, found.effect[widest], found.se[widest], statistic, p, found.status
    )
    return Tests(
        table.assign(f=found.ordinary_f, f_p=found.ordinary_p) if adjusted else table,
        _linear_name(prepared, "t" if two else "F"),
        f"difference in mean {_effect_unit(prepared)}",
        names,
        " and ".join(prepared.grouped_by) if blocks is not None else None,
        notices,
    )


def scan_amounts(prepared: Prepared, pool: Executor, *, adjusted: bool = False) -> Tests:
    """Moderated tests of each feature's slope on the outcome, in one sample of each patient."""
    from panelsmith.stats.linear import terms_scan

    problem = prepared.problem
    rows, notices = _one_of_each(prepared, problem.groups, np.arange(len(problem.y)))
    covariates, names = _adjustment(prepared, rows) if adjusted else (None, [])
    test = partial(terms_scan, terms=problem.y[rows, None], covariates=covariates, pool=pool)
    found, least_p = _linear_tests(prepared, rows, test)
    effect, se, t = (each[:, 0] for each in (found.effect, found.se, found.t))
    table = _tests_table(prepared, effect, se, t, np.maximum(found.p, least_p), found.status)
    name = _linear_name(prepared, "t")
    return Tests(table, name, f"change in mean {_effect_unit(prepared)}", names, None, notices)


def _are_read_shares(prepared: Prepared) -> bool:
    """Whether every value to be tested is still a share of known reads."""
    return _depths(prepared.cohort) is not None and not (prepared.fused or prepared.harmonizer)


def _linear_name(prepared: Prepared, statistic: str) -> str:
    return f"moderated {'quasi-binomial ' if _are_read_shares(prepared) else ''}{statistic}"


def _linear_tests(
    prepared: Prepared, rows: Ints, test: Callable[..., "LinearScan"], classes: Ints | None = None
) -> tuple["LinearScan", Floats | float]:
    """Test every feature, by its reads where it can be; also give the least p that reads allow."""
    x = prepared.x.rows(rows)
    if _are_read_shares(prepared):
        return test(x, reads=_Reads.of(prepared, rows, classes)), 0.0
    return test(x), _least_p(prepared, rows, test, classes)


def _least_p(
    prepared: Prepared, rows: Ints, test: Callable[..., "LinearScan"], classes: Ints | None = None
) -> Floats:
    """The p of each sequenced site's own reads, below which no other test of it may go; else 0."""
    parts = []
    for part in prepared.data_types.values():
        if reads := _Reads.of(part, rows, classes):
            betas = part.problem.x.only(part.x.features).rows(rows)
            parts.append(np.nan_to_num(test(betas, reads=reads).p, nan=1.0))
        else:
            parts.append(np.zeros(len(part.x)))
    return np.concatenate(parts)


def _effect_unit(prepared: Prepared) -> str:
    if prepared.harmonizer:
        return "harmonised value"
    if prepared.data.reference:
        return "value relative to the reference genes"
    return assays.of(prepared.data).unit


def _design(prepared: Prepared) -> tuple[Ints, Ints | None, list[Notice]]:
    """The rows to test and their blocks: groups, if a third of the samples' hold several classes.

    A specimen counts once, and not at all if its copies disagree on the class.
    """
    problem = prepared.problem
    classes = pd.Series(prepared.strata)
    agreed = classes.groupby(problem.replicates).transform("nunique").to_numpy() == 1
    rows, notices = _one_of_each(prepared, problem.replicates, np.flatnonzero(agreed))
    groups = problem.groups[rows]
    mixed = classes[rows].groupby(groups).transform("nunique").to_numpy() > 1
    if not mixed.any() or mixed.mean() < _PAIRED:
        rows, notices = _one_of_each(prepared, problem.groups, rows)
        return rows, None, notices
    message = (
        f"The test is within groups, so the {np.sum(~mixed):,} samples whose group has one class "
        "only say nothing about the difference between classes."
    )
    if not mixed.all():
        notices.append(Notice("unpaired", message))
    return rows, groups, notices


def design_of(prepared: Prepared, tests: Tests) -> tuple[Ints, Ints, Floats]:
    """The rows of adjusted ``tests``, the strata within which they may swap, and their terms."""
    problem = prepared.problem
    if tests.paired_by:
        rows = _design(prepared)[0]
        return rows, problem.groups[rows], _adjustment(prepared, rows)[0]
    rows = _one_of_each(prepared, problem.groups, np.arange(len(problem.y)))[0]
    strata = problem.blocks[rows]
    if problem.within is not None:
        strata = crossed(strata, problem.within[rows])
    if prepared.batch:
        strata = crossed(strata, pd.factorize(prepared.samples[prepared.batch])[0][rows])
    return rows, strata, _adjustment(prepared, rows)[0]


def _one_of_each(prepared: Prepared, groups: Ints, rows: Ints) -> tuple[Ints, list[Notice]]:
    """The first of ``rows`` in each group: counting the others too would make every p too small."""
    rows = np.sort(rows[np.unique(groups[rows], return_index=True)[1]])
    spare = prepared.samples.index.delete(rows)
    message = f"Samples that repeat a patient or a specimen were not tested: {listing(spare)}."
    return rows, [Notice("one-per-group", message)] if len(spare) else []


def _adjustment(prepared: Prepared, rows: Ints) -> tuple[Floats, list[str]]:
    """The covariates' terms, then indicators of the studies and batches; and their names."""
    names = [each.name for each in prepared.covariates]
    terms = [prepared.problem.covariates[rows]]
    if (within := prepared.batches.within) is not None:
        terms.append(pd.get_dummies(within[rows], drop_first=True).to_numpy(float))
        names += [name for name in prepared.batches.columns if name not in names]
    for name in dict.fromkeys([prepared.study, prepared.batch]):
        if name and name not in names and prepared.samples[name].nunique() > 1:
            cells = prepared.samples[name].iloc[rows].fillna("")
            terms.append(pd.get_dummies(cells, drop_first=True).to_numpy(float))
            names.append(name)
    return np.hstack(terms), names


def scan_survival(prepared: Prepared, pool: Executor, *, adjusted: bool = False) -> Tests:
    """A Cox or Fine-Gray model for each feature, in one sample of each patient."""
    from panelsmith.stats.cox import cox_scan
    from panelsmith.stats.linear import terms_scan
    from panelsmith.stats.survival import follow_up

    problem = prepared.problem
    rows, notices = _one_of_each(prepared, problem.groups, np.arange(len(problem.y)))
    time, status, entry = follow_up(problem.y[rows])
    covariates, names = _adjustment(prepared, rows) if adjusted else (None, [])
    found = cox_scan(prepared.x.rows(rows), time, status, covariates, pool, entry=entry)

    def test_of_reads(betas: Matrix, reads: _Reads) -> "LinearScan":
        null = problem.task.family.null_model(problem.y[rows], np.empty((len(rows), 0)))
        martingale = null.residual[:, None]
        return terms_scan(betas, martingale, covariates=covariates, reads=reads, pool=pool)

    p = np.maximum(found.p, _least_p(prepared, rows, test_of_reads))
    table = _tests_table(prepared, found.effect, found.se, found.z, p, found.status)
    if (status == COMPETING).any():
        effect = "log subdistribution hazard ratio"
        return Tests(table, "Fine-Gray Wald", effect, names, None, notices)
    return Tests(table, "Cox Wald", "log hazard ratio", names, None, notices)


def _tests_table(
    prepared: Prepared, effect: Floats, se: Floats, statistic: Floats, p: Floats, status: object
) -> pd.DataFrame:
    columns = {"effect": effect, "se": se, "statistic": statistic, "p": p}
    columns |= {"fdr": benjamini_hochberg(p)}
    return pd.DataFrame(columns | {"status": status}, prepared.x.features)


def by_evidence(table: pd.DataFrame, ties: Ints) -> Ints:
    """The rows from the smallest p. Where that is too small for a float, the statistic decides."""
    beyond = np.where(table["p"] < np.finfo(float).tiny, table["statistic"].abs(), 0.0)
    return np.lexsort((ties, table["p"], -beyond))


def summarize(tests: Tests, loci: Loci, named: Ints | None, fdr: float = FDR) -> ScanSummary:
    """The counts, top hits and figures of a scan. ``named`` features are marked, else the hits."""
    tested = tests.table[tests.table["p"].notna()]
    strongest = tested.nsmallest(_HITS, "p", keep="all")
    hits = strongest.iloc[by_evidence(strongest, np.arange(len(strongest)))[:_HITS]]
    named = hits.index.to_numpy() if named is None else named[:_HITS]
    passing = tested["p"][tested["fdr"] <= fdr]
    height = -np.log10(tested["p"].clip(lower=1e-300))
    place, ends = _along_genome(loci)
    numbers = hits[["effect", "se", "p", "fdr"]].to_dict("records")
    return ScanSummary(
        test=tests.test,
        effect=tests.effect,
        covariates=tests.covariates,
        paired_by=tests.paired_by,
        status={str(k): int(n) for k, n in tests.table["status"].value_counts().items()},
        fdr=fdr,
        n_significant=len(passing),
        p_cutoff=float(passing.max()) if len(passing) else None,
        p_histogram=np.histogram(tested["p"], 20, (0, 1))[0].tolist(),
        hits=[Hit(**a, **b) for a, b in zip(loci.located(hits.index), numbers, strict=True)],
        volcano=_thinned(tested["effect"].to_numpy(), height, named, loci),
        manhattan=_thinned(place[tested.index], height, named, loci) if ends else None,
        chromosomes=ends,
    )


def _along_genome(loci: Loci) -> tuple[Floats, dict[str, float]]:
    """Each feature's place in megabases, chromosomes end to end, and where each of those ends."""
    if not loci.mapped:
        return np.empty(0), {}
    chromosome, names = pd.factorize(loci.table["chromosome"])
    position = loci.table["position"].to_numpy(float, na_value=np.nan) / 1e6
    order = names.get_indexer(in_genome_order(names))
    lengths = pd.Series(position).groupby(chromosome).max().fillna(0)[order]
    starts = (lengths.cumsum() - lengths).reindex(chromosome).to_numpy()
    ends = {names[k].removeprefix("chr"): round(end, 3) for k, end in lengths.cumsum().items()}
    return starts + position, ends


def _thinned(x: Floats, height: pd.Series, named: Ints, loci: Loci) -> Points:
    """Thin the points to one for each cell of a fine grid, and the named ones."""
    known = np.flatnonzero(~np.isnan(x))
    features = height.index.to_numpy()[known]
    x = x[known]
    y = height.to_numpy()[known]
    if len(x):
        column, row = (((v - v.min()) / (np.ptp(v) or 1) * _CELLS).astype(int) for v in (x, y))
        owner = np.full((_CELLS + 1) ** 2, -1)
        owner[column * (_CELLS + 1) + row] = np.arange(len(x))
        kept = np.union1d(owner[owner >= 0], np.flatnonzero(np.isin(features, named)))
        features = features[kept]
        x = x[kept]
        y = y[kept]
    at = pd.Index(features).get_indexer(named)
    return Points(
        x=[float(f"{value:.5g}") for value in x],
        minus_log10_p=y.round(3).tolist(),
        names={loci.ids[j]: int(k) for j, k in zip(named, at, strict=True) if k >= 0},
    )
