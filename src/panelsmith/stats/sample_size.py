"""How many samples give a 95% interval of a stated width, or one that lies above a goal.

``prevalence`` is the share of cases in the study, and a width is from one end of the interval to
the other. The AUC and calibration follow Riley and others, Statistics in Medicine 2021, 40:4230
(doi:10.1002/sim.9025).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import bdtr, expit, logit, ndtri

from panelsmith.arrays import Floats, Ints
from panelsmith.stats.shared import Z_95

_STUDY_SIZES = (1e-3, 1e15)  # bracket any study
_TAIL = 0.025  # the chance that the truth lies below a 95% interval
_REACH = 20  # Poisson SDs of errors searched around the normal approximation: far more than it errs
_NODES = 200  # of Gauss-Hermite quadrature; near an AUC of 1 the integrand is a narrow bump


def for_proportion(share: float, width: float) -> float:
    """Return the trials needed by Wilson's interval, which unlike Wald's holds near 0 and 1."""

    def wilson(n: float) -> float:
        spread = Z_95**2 / n
        return float(2 * np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread))

    return _size_at(wilson, width)


def for_goal(share: float, goal: float, power: float) -> int:
    """Return the trials from which on the exact interval lies above ``goal``, with this power.

    Exact power rises in a sawtooth. It peaks at each size that first tolerates one more error and
    falls until the next, so the answer is the peak that follows the last trough below ``power``.
    """
    spread = Z_95 * np.sqrt(goal * (1 - goal)) + ndtri(power) * np.sqrt(share * (1 - share))
    approximate = (spread / (share - goal)) ** 2 * (1 - goal)  # errors, by the normal curve
    reach = _REACH * (1 + np.sqrt(approximate))
    errors = np.arange(int(max(approximate - reach, 0)), int(approximate + reach))
    peaks = _first_tolerating(errors, goal)
    at_troughs = bdtr(errors[:-1], peaks[1:] - 1, 1 - share)
    short = np.flatnonzero(at_troughs < power)
    return int(peaks[short.max(initial=-1) + 1])


def _first_tolerating(errors: Ints, goal: float) -> Ints:
    """Return the fewest trials whose exact interval stays above ``goal`` with so many errors."""
    from scipy.stats import nbinom  # slow to load, and the report needs this module

    return errors + 1 + nbinom.ppf(1 - _TAIL, errors + 1, 1 - goal).astype(np.int64)


def for_auc(auc: float, prevalence: float, width: float) -> float:
    """Return the samples needed for the AUC, by Newcombe's variance."""

    def newcombe(n: float) -> float:
        each = (1 - auc) / (2 - auc) + auc / (1 + auc)
        variance = auc * (1 - auc) * (1 + (n / 2 - 1) * each) / (prevalence * (1 - prevalence))
        return float(2 * Z_95 * np.sqrt(variance) / n)

    return _size_at(newcombe, width)


def for_observed_over_expected(prevalence: float, width: float) -> float:
    """Return the samples needed for a ratio of 1, whose interval is symmetric on the log scale."""
    error = np.arcsinh(width / 2) / Z_95
    return float((1 - prevalence) / (prevalence * error**2))


def for_calibration_slope(auc: float, prevalence: float, width: float) -> float:
    """Return the samples needed, for a calibrated model with normal log-odds in either class."""
    odds, share = binormal_log_odds(auc, prevalence)
    information = share * expit(odds) * expit(-odds)
    centre = information @ odds / information.sum()
    return float((2 * Z_95 / width) ** 2 / (information @ (odds - centre) ** 2))


def binormal_log_odds(auc: float, prevalence: float) -> tuple[Floats, Floats]:
    """Return a grid of a calibrated model's log-odds, and the share of all samples at each."""
    sd = np.sqrt(2) * ndtri(auc)
    nodes, weights = _quadrature()
    odds = logit(prevalence) + np.r_[sd * nodes + sd**2 / 2, sd * nodes - sd**2 / 2]
    return odds, np.r_[prevalence * weights, (1 - prevalence) * weights] / weights.sum()


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.hermite_e.hermegauss(_NODES)


def _size_at(width_of: Callable[[float], float], width: float) -> float:
    """Find the sample size at which an interval has this ``width``."""
    return least_size(lambda n: width_of(n) <= width)


def least_size(suffices: Callable[[float], bool], too_few: float = _STUDY_SIZES[0]) -> float:
    """Find the sample size above ``too_few`` from which a study ``suffices``, by bisection.

    SciPy's root finders would add a twentieth to every small analysis, just by being imported.
    """
    enough = _STUDY_SIZES[1]
    while enough > too_few * (1 + 1e-13):
        middle = float(np.sqrt(too_few * enough))
        if suffices(middle):
            enough = middle
        else:
            too_few = middle
    return enough
