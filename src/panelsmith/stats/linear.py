"""One linear model a feature, on classes or an amount, with variances moderated as in limma.

Shares of sequencing reads get a quasi-binomial form of it, in which each value counts by its reads.

A beta on n reads has the weight n / (1 + phi (n - 1)), with one dispersion phi for all sites, and a
mutation call counts as one read. No variance is put below what the draw of reads alone causes.
Moderation has neither limma's trend nor its robust option.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import NotEstimableError
from panelsmith.kernels.least_squares import fit_features, fit_shares
from panelsmith.kernels.status import CONSTANT, OK, TOO_MISSING, Statuses, status_names
from panelsmith.stats.shared import Blocks, feature_blocks, run, standardized_terms

_SITES_FOR_DISPERSION = 8192  # enough to fix one number to a few percent
_DISPERSIONS = (1e-4, 0.9)  # from reads of one molecule pool, to samples that are all or nothing
_LEAST_VARIANCE = 0.1  # of the reads' own; less is the luck of few reads, and has no logarithm
# Shallow sites hide how far dispersions differ, so the prior seems surer than it is. Without this
# limit, 18% of the even shuffles of real RRBS samples gave a discovery; with it, none did.
_MOST_PRIOR_DF = 10.0

_Fits = tuple[Floats, Floats]
"""The kernels' ``tested`` and ``summary``."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearScan:
    """Each feature's test. Numbers are NaN where ``status`` is not ``ok``.

    Attributes
    ----------
    effect, se, t : arrays of shape (features, classes - 1)
        Each class minus the first, adjusted; its moderated standard error; their ratio.
    f, p : arrays of shape (features,)
        The moderated F for any difference, and its p. With two classes they are t's square and p.
    ordinary_f, df_residual : arrays of shape (features,)
        The analysis-of-variance F and its denominator's degrees of freedom; NaN where those are 0.
    status : array of str
        ``ok``, ``constant`` or ``too-missing``.
    prior_df, prior_variance
        The distribution of variances across features; ``prior_df`` is infinite if they agree.
    """

    effect: Floats
    se: Floats
    t: Floats
    f: Floats
    p: Floats
    ordinary_f: Floats
    df_residual: Floats
    status: Statuses
    prior_df: float
    prior_variance: float

    @property
    def ordinary_p(self) -> Floats:
        """The p of ``ordinary_f``."""
        return special.fdtrc(self.effect.shape[1], self.df_residual, self.ordinary_f)


def linear_scan(
    values: Blocks,
    classes: Ints,
    *,
    blocks: Ints | None = None,
    covariates: Floats | None = None,
    reads: Blocks | None = None,
    pool: Executor | None = None,
) -> LinearScan:
    """Fit ``value ~ block + covariates + class`` to each feature, on the samples that have it.

    Parameters
    ----------
    values : array of shape (features, samples)
        Taken as float32.
    classes : array of shape (samples,)
        Integers or booleans; the lowest is the reference.
    blocks : array of shape (samples,), optional
        Samples with one label, such as a patient's, share a fixed intercept.
    covariates : array of shape (samples, terms), optional
        Complete. Terms that the blocks or earlier terms determine are ignored.
    reads : array of shape (features, samples), optional
        The values are shares of so many reads. Each is weighted by n / (1 + dispersion (n - 1)),
        with one dispersion for all sites, and a site's variance is never below that of its reads.

    Raises
    ------
    NotEstimableError
        If the blocks and covariates determine the class, or leave no residual variation.
    """
    levels = np.unique(classes)
    if len(levels) < 2:
        raise NotEstimableError("A comparison needs two classes or more, but there is only one.")
    indicators = np.asarray(classes)[:, None] == levels[1:]
    terms = 1.0 * indicators
    return terms_scan(values, terms, blocks=blocks, covariates=covariates, reads=reads, pool=pool)


def terms_scan(
    values: Blocks,
    terms: Floats,
    *,
    blocks: Ints | None = None,
    covariates: Floats | None = None,
    reads: Blocks | None = None,
    pool: Executor | None = None,
) -> LinearScan:
    """Scan as ``linear_scan`` does, for any ``terms`` (samples, terms); effects are per unit."""
    design = _Design.of(terms, blocks, covariates, values.shape[1])
    if reads is None:
        fits = _fit_all(lambda part: design.fit(values[part]), values, pool)
        return _moderated(design, fits, pool)
    dispersion = _common_dispersion(design, values, reads)
    fits = _fit_all(
        lambda part: design.fit_shares(values[part], reads[part], dispersion), values, pool
    )
    return _moderated_shares(design, fits, pool)


@dataclass(frozen=True, eq=False)
class _Design:
    """The covariates' terms, then the ``n_tested`` ones, as ``rows`` of unit length.

    ``lengths`` turns the tested terms' coefficients back into those for one unit.
    """

    rows: Floats
    block: Ints
    n_tested: int
    lengths: Floats

    @classmethod
    def of(cls, terms: Floats, blocks: Ints | None, covariates: Floats | None, n: int) -> Self:
        """Standardise the terms, and refuse a design that no feature could be fitted to."""
        contrasts, spread = standardized_terms(terms, n)
        rows = np.vstack([standardized_terms(covariates, n)[0], contrasts]) / np.sqrt(n)
        block = np.unique(np.zeros(n) if blocks is None else blocks, return_inverse=True)[1]
        if len(block) != n:
            raise ValueError(f"Expected a block for each of {n} samples, not {len(block)}.")
        design = cls(rows, block.astype(np.uint32), len(contrasts), spread * np.sqrt(n))
        (_, unscaled), (_, df, _, _) = design.fit(np.zeros((1, n)))
        if np.isnan(unscaled).any():
            raise NotEstimableError(
                "The outcome cannot be told apart from the groups and covariates, which determine "
                "it; leave out the one that repeats it."
            )
        if df[0] < 1:
            raise NotEstimableError(
                f"{n} samples are too few for this many classes, groups and terms."
            )
        return design

    def fit(self, values: Floats) -> _Fits:
        """Fit each row of ``values`` by least squares."""
        tested = np.empty((2, len(values), self.n_tested))
        summary = np.empty((4, len(values)))
        values = np.ascontiguousarray(values, np.float32)
        fit_features(values, self.rows, self.block, int(self.block.max()) + 1, tested, summary)
        return tested, summary

    def fit_shares(self, shares: Floats, reads: Floats, dispersion: float) -> _Fits:
        """Fit each row of ``shares``, weighted by its ``reads``."""
        tested = np.empty((2, len(shares), self.n_tested))
        summary = np.empty((6, len(shares)))
        shares = np.ascontiguousarray(shares, np.float32)
        reads = np.ascontiguousarray(reads, np.float32)
        n_blocks = int(self.block.max()) + 1
        fit_shares(shares, reads, dispersion, self.rows, self.block, n_blocks, tested, summary)
        return tested, summary


def _fit_all(fit: Callable[[slice], _Fits], values: Blocks, pool: Executor | None) -> _Fits:
    """Apply ``fit`` to each block of features, and join the results."""
    tested, summary = zip(*run(fit, feature_blocks(*values.shape), pool), strict=True)
    return np.concatenate(tested, axis=1), np.concatenate(summary, axis=1)


def _moderated(design: _Design, fits: _Fits, pool: Executor | None) -> LinearScan:
    """Test each feature with limma's moderated variance."""
    (_, unscaled), (residual, df, _, different) = fits
    codes = np.select([np.isnan(unscaled[:, 0]), different == 0], [TOO_MISSING, CONSTANT], OK)
    prior = _variance_prior(residual[df > 0] / df[df > 0], df[df > 0])
    return _tests(design, fits, codes, _posterior_variances(residual, df, *prior), prior, pool)


def _moderated_shares(design: _Design, fits: _Fits, pool: Executor | None) -> LinearScan:
    """Test by quasi-likelihood (Lund 2012), with the reads' own variance as a floor."""
    (_, unscaled), (residual, df, explained, different, deviance, of_reads) = fits
    lacking = np.isnan(unscaled[:, 0]) | (df < 1)
    codes = np.select([lacking, different == 0], [TOO_MISSING, CONSTANT], OK)
    ok = codes == OK
    variance = np.maximum(residual[ok] / df[ok], _LEAST_VARIANCE * of_reads[ok])
    prior_df, prior_variance = _variance_prior(variance, df[ok])
    prior = min(prior_df, _MOST_PRIOR_DF), prior_variance
    moderated = np.maximum(_posterior_variances(residual, df, *prior), of_reads)
    capped = ok & (deviance < explained)
    moderated[capped] *= explained[capped] / deviance[capped]
    return _tests(design, fits, codes, moderated, prior, pool, exact_f=True)


def _tests(
    design: _Design,
    fits: _Fits,
    codes: Ints,
    moderated: Floats,
    prior: tuple[float, float],
    pool: Executor | None,
    *,
    exact_f: bool = False,
) -> LinearScan:
    """Work out each feature's effects and tests, given its ``moderated`` variance."""
    (coefficient, unscaled), (residual, df, explained, *_) = fits
    q = design.n_tested
    codes = np.where(np.isnan(moderated) & (codes == OK), TOO_MISSING, codes)
    blank = np.where(codes == OK, 1.0, np.nan)
    scale = blank[:, None] / design.lengths
    effect = coefficient * scale
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has an infinite F
        se = np.sqrt(unscaled * moderated[:, None]) * scale
        t = effect / se
        ordinary_f = blank * explained / q / np.where(df > 0, residual / df, np.nan)
        if exact_f:
            f = blank * explained / q / moderated
        else:  # like limma, with the effects' correlation in the complete design despite any gaps
            f = np.einsum("fa,ab,fb->f", t, _precision(design.rows, design.block, q), t) / q
    # Like limma, limit t's degrees of freedom, but not F's, to those of all features together.
    total = np.minimum(df + prior[0], df.sum()) if q == 1 else df + prior[0]
    tails = run(lambda s: _f_tail(f[s], q, total[s]), feature_blocks(len(f), 16), pool)
    return LinearScan(
        effect=effect,
        se=se,
        t=t,
        f=f,
        p=np.concatenate(tails),
        ordinary_f=ordinary_f,
        df_residual=df,
        status=status_names(codes),
        prior_df=prior[0],
        prior_variance=prior[1],
    )


def _posterior_variances(
    residual: Floats, df: Floats, prior_df: float, prior_variance: float
) -> Floats:
    """Shrink each variance to the prior; NaN where neither has any degrees of freedom."""
    if np.isinf(prior_df):
        return np.full(len(df), prior_variance)
    total = np.where(df + prior_df > 0, df + prior_df, np.nan)
    return (np.where(df > 0, residual, 0) + prior_df * prior_variance) / total


def _common_dispersion(design: _Design, shares: Blocks, reads: Blocks) -> float:
    """Find the dispersion at which Pearson's statistic equals its df (Williams 1982)."""
    from scipy.optimize import brentq  # slow to load, and only read counts need it

    some = slice(None, None, shares.shape[0] // _SITES_FOR_DISPERSION + 1)
    some_shares = shares[some]
    some_reads = reads[some]

    def excess(log_dispersion: float) -> float:
        summary = design.fit_shares(some_shares, some_reads, np.exp(log_dispersion))[1]
        residual, df, _, different, *_ = summary
        return float((residual - df)[(df > 0) & (different > 0)].sum())

    low, high = np.log(_DISPERSIONS)
    if excess(low) <= 0:
        return _DISPERSIONS[0]
    if excess(high) >= 0:
        return _DISPERSIONS[1]
    return float(np.exp(brentq(excess, low, high, xtol=0.01)))


def _precision(design: Floats, block: Ints, q: int) -> Floats:
    """Invert the correlation matrix of the last ``q`` terms' coefficients."""
    means = np.array([np.bincount(block, term) for term in design]) / np.bincount(block)
    centred = design - means[:, block]
    covariance = np.linalg.pinv(centred @ centred.T, rcond=1e-12, hermitian=True)[-q:, -q:]
    spread = np.sqrt(np.diag(covariance))
    return np.linalg.inv(covariance / np.outer(spread, spread))


def _f_tail(f: Floats, q: int, df: Floats) -> Floats:
    """Return the upper tail of F, which is chi-squared's where ``df`` is infinite."""
    return special.chdtrc(q, q * f) if np.isinf(df).any() else special.fdtrc(q, df, f)


def _variance_prior(variance: Floats, df: Floats) -> tuple[float, float]:
    """Estimate the prior's df and scale, by the moments of log variances (Smyth 2004)."""
    if len(variance) < 2:
        return 0.0, 0.0
    floored = np.maximum(variance, 1e-5 * (np.median(variance) or 1.0))  # zero has no logarithm
    counts = np.bincount(df.astype(np.intp))[1:] / len(df)
    half = np.arange(1, len(counts) + 1) / 2
    centred = np.log(floored) - (special.digamma(half) - np.log(half))[df.astype(np.intp) - 1]
    excess = centred.var(ddof=1) - counts @ special.polygamma(1, half)
    if excess <= 0:
        return np.inf, float(floored.mean())
    # The reciprocal of trigamma is nearly straight, so Newton's method on it needs few steps.
    root = 0.5 + 1 / excess
    for _ in range(30):
        trigamma = special.polygamma(1, root)
        root += trigamma * (1 - trigamma / excess) / special.polygamma(2, root)
    return float(2 * root), float(np.exp(centred.mean() + special.digamma(root) - np.log(root)))
