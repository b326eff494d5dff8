"""The limits of blank and of detection of a test that is positive or negative, as in CLSI EP17."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, log_ndtr, ndtr, ndtri

from panelsmith.arrays import Floats, Ints
from panelsmith.stats.logistic import damped_newton
from panelsmith.stats.shared import Z_95

HIT_RATE = 0.95
"""The share of replicates that are detected at the limit of detection."""
_BLANKS_BELOW = 0.95  # the limit of blank


@dataclass(frozen=True, eq=False)
class Probit:
    """The hit rate is Phi(intercept + slope * log10(level)).

    ``p_fit`` is of Pearson's test of that curve; None for two levels, which any curve fits.
    """

    intercept: float
    slope: float
    covariance: Floats
    p_fit: float | None

    def log_limit(self) -> tuple[float, float, float]:
        """Log10 of the limit of detection, and its 95% interval by the delta method."""
        limit = (ndtri(HIT_RATE) - self.intercept) / self.slope
        gradient = np.array([1, limit]) / self.slope
        margin = Z_95 * np.sqrt(gradient @ self.covariance @ gradient)
        return float(limit), float(limit - margin), float(limit + margin)


def fit_probit(levels: Floats, hits: Ints, trials: Ints) -> Probit | None:
    """Fit the hits at levels above 0 by Fisher scoring; None if no finite curve fits best.

    That is so unless some miss lies above some hit, and some hit above some miss.
    """
    with_hit = levels[hits > 0]
    with_miss = levels[hits < trials]
    if not (len(with_hit) and len(with_miss)):
        return None
    if with_miss.max() <= with_hit.min() or with_hit.max() <= with_miss.min():
        return None
    centre = np.log10(levels).mean()
    x = np.column_stack([np.ones(len(levels)), np.log10(levels) - centre])

    def score_and_information(weights: Floats) -> tuple[Floats, Floats]:
        eta = x @ weights
        log_density = -(eta**2 + np.log(2 * np.pi)) / 2
        # The density over either tail, in logs: far out, both are too small to divide.
        of_hit = np.exp(log_density - log_ndtr(eta))
        of_miss = np.exp(log_density - log_ndtr(-eta))
        score = x.T @ (hits * of_hit - (trials - hits) * of_miss)
        return score, (x.T * (trials * of_hit * of_miss)) @ x

    def step(weights: Floats) -> Floats:
        score, information = score_and_information(weights)
        return np.linalg.pinv(information) @ score

    weights, converged = damped_newton(step, np.zeros(2))
    if not converged:
        return None
    uncentre = np.array([[1, -centre], [0, 1]])
    covariance = uncentre @ np.linalg.pinv(score_and_information(weights)[1]) @ uncentre.T
    intercept, slope = (uncentre @ weights).tolist()
    return Probit(intercept, slope, covariance, _p_of_fit(x @ weights, hits, trials))


def _p_of_fit(eta: Floats, hits: Ints, trials: Ints) -> float | None:
    if len(eta) <= 2:
        return None
    variance = np.maximum(trials * ndtr(eta) * ndtr(-eta), np.finfo(float).eps)
    return float(chdtrc(len(eta) - 2, np.sum((hits - trials * ndtr(eta)) ** 2 / variance)))


def limit_of_blank(blanks: Floats) -> float:
    """The blanks' 95th percentile: of B results in order, that of rank 0.5 + 0.95 B."""
    return float(np.quantile(blanks, _BLANKS_BELOW, method="hazen"))
