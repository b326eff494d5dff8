"""One linear model a feature, on classes or an amount, with variances moderated as in limma."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from scipy import special

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import NotEstimableError
from panelsmith.kernels.least_squares import fit_features
from panelsmith.kernels.status import CONSTANT, OK, TOO_MISSING, Statuses, status_names
from panelsmith.stats.shared import Blocks, feature_blocks, run, standardised_terms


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

    Raises
    ------
    NotEstimableError
        If the blocks and covariates determine the class, or leave no residual variation.
    """
    levels = np.unique(classes)
    if len(levels) < 2:
        raise NotEstimableError("A comparison needs two classes or more, but there is only one.")
    indicators = np.asarray(classes)[:, None] == levels[1:]
    return terms_scan(values, 1.0 * indicators, blocks=blocks, covariates=covariates, pool=pool)


def terms_scan(
    values: Blocks,
    terms: Floats,
    *,
    blocks: Ints | None = None,
    covariates: Floats | None = None,
    pool: Executor | None = None,
) -> LinearScan:
    """As ``linear_scan``, for any ``terms`` (samples, terms); an effect is for one unit of each."""
    n_features, n = values.shape
    q = terms.shape[1]
    contrasts, spread = standardised_terms(terms, n)
    design = np.vstack([standardised_terms(covariates, n)[0], contrasts]) / np.sqrt(n)
    names, block = np.unique(np.zeros(n) if blocks is None else blocks, return_inverse=True)
    if len(block) != n:
        raise ValueError(f"Expected a block for each of {n} samples, not {len(block)}.")

    def fit(rows: Floats) -> tuple[Floats, Floats]:
        tested, summary = np.empty((2, len(rows), q)), np.empty((4, len(rows)))
        rows = np.ascontiguousarray(rows, np.float32)
        fit_features(rows, design, block.astype(np.uint32), len(names), tested, summary)
        return tested, summary

    (_, complete), (_, complete_df, _, _) = fit(np.zeros((1, n)))
    if np.isnan(complete).any():
        raise NotEstimableError(
            "The outcome cannot be told apart from the groups and covariates, which determine "
            "it; leave out the one that repeats it."
        )
    if complete_df[0] < 1:
        raise NotEstimableError(f"{n} samples are too few for this many classes, groups and terms.")

    parts = run(lambda part: fit(values[part]), feature_blocks(*values.shape), pool)
    (coefficient, unscaled), (residual, df, explained, different) = (
        np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)
    )
    codes = np.select([np.isnan(unscaled[:, 0]), different == 0], [TOO_MISSING, CONSTANT], OK)
    variance = np.divide(residual, df, out=np.full(n_features, np.nan), where=df > 0)
    prior_df, prior_variance = _variance_prior(variance[df > 0], df[df > 0])
    moderated = np.full(n_features, prior_variance)
    if np.isfinite(prior_df):
        total = np.where(df + prior_df > 0, df + prior_df, np.nan)
        moderated = (np.where(df > 0, residual, 0) + prior_df * prior_variance) / total
    codes[np.isnan(moderated)] = TOO_MISSING
    blank = np.where(codes == OK, 1.0, np.nan)

    scale = blank[:, None] / (spread * np.sqrt(n))
    effect, se = coefficient * scale, np.sqrt(unscaled * moderated[:, None]) * scale
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has an infinite F
        t, ordinary_f = effect / se, blank * explained / q / variance
    # Like limma, take the effects' correlation from the complete design even for features with
    # gaps, and limit t's degrees of freedom, but not F's, to those of all features together.
    f = np.einsum("fa,ab,fb->f", t, _precision(design, block, q), t) / q
    total = np.minimum(df + prior_df, df.sum()) if q == 1 else df + prior_df
    tails = run(lambda s: _f_tail(f[s], q, total[s]), feature_blocks(n_features, 16), pool)
    return LinearScan(
        effect=effect,
        se=se,
        t=t,
        f=f,
        p=np.concatenate(tails),
        ordinary_f=ordinary_f,
        df_residual=df,
        status=status_names(codes),
        prior_df=prior_df,
        prior_variance=prior_variance,
    )


def _precision(design: Floats, block: Ints, q: int) -> Floats:
    """The inverse of the correlation matrix of the last ``q`` terms' coefficients."""
    means = np.array([np.bincount(block, term) for term in design]) / np.bincount(block)
    centred = design - means[:, block]
    covariance = np.linalg.pinv(centred @ centred.T, rcond=1e-12, hermitian=True)[-q:, -q:]
    spread = np.sqrt(np.diag(covariance))
    return np.linalg.inv(covariance / np.outer(spread, spread))


def _f_tail(f: Floats, q: int, df: Floats) -> Floats:
    return special.chdtrc(q, q * f) if np.isinf(df).any() else special.fdtrc(q, df, f)


def _variance_prior(variance: Floats, df: Floats) -> tuple[float, float]:
    """Degrees of freedom and scale of the prior, by the moments of log variances (Smyth 2004)."""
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
