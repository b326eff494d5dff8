"""The least cohort in which to develop a model, by the criteria of Riley and others.

The formulas are those of pmsampsize (Statistics in Medicine 2019, parts I and II). Each function
gives the patients that each criterion needs. ``r2`` is Cox and Snell's R-squared as expected in new
patients; None stands for a model of unknown strength.
"""

import numpy as np
from scipy.special import xlogy

from panelsmith.stats.sample_size import binormal_log_odds, least_size
from panelsmith.stats.shared import Z_95

# The authors' own targets.
_SHRINKAGE = 0.9
_OPTIMISM = 0.05  # of Nagelkerke's R-squared
_RISK_MARGIN = 0.05
_UNKNOWN_STRENGTH = 0.15  # of the largest R-squared that the outcome allows
_RESIDUAL_DEGREES = 234  # give the residual SD to within 10%

_BEST = 1 - 1e-6  # a perfect AUC has infinite log-odds


def for_classes(parameters: int, prevalence: float, r2: float | None) -> dict[str, float]:
    """Size a model of two classes."""
    max_r2 = 1 - np.exp(-2 * _entropy(prevalence))
    overall = (Z_95 / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)
    return _against_overfitting(parameters, r2, max_r2) | {"overall_risk": overall}


def for_survival(
    parameters: int, rate: float, follow_up: float, horizon: float, r2: float | None
) -> dict[str, float]:
    """Size a survival model, from the events per unit of time and the mean time under watch."""
    events = rate * follow_up
    max_r2 = 1 - np.exp(2 * events * (np.log(events) - 1))
    # The risk's interval is that of the rate, and is wider on the side of the lower rate.
    margin = np.log1p(_RISK_MARGIN * np.exp(min(rate * horizon, 100))) / horizon
    overall = rate / follow_up * (Z_95 / margin) ** 2
    return _against_overfitting(parameters, r2, max_r2) | {"overall_risk": float(overall)}


def for_amounts(parameters: int, r2: float | None) -> dict[str, float]:
    """Size a model of a continuous outcome, whose ``r2`` is the usual one."""
    unexplained = 1 - min(_UNKNOWN_STRENGTH if r2 is None else r2, _BEST)

    def short_of_target(n: float) -> float:
        ratio = -n * np.log(unexplained * (n - parameters - 1) / (n - 1))
        return float((parameters - 2) / ratio - (1 - _SHRINKAGE))

    # Just above the parameters a model fits anything, which the formula takes for strength.
    least = parameters + 2
    dips = [n for n in least * 2.0 ** np.arange(40) if short_of_target(n) > 0]
    shrinkage = least_size(lambda n: short_of_target(n) <= 0, dips[-1]) if dips else least
    return {
        "shrinkage": float(shrinkage),
        "optimism": 1 + parameters * unexplained / _OPTIMISM,
        "residual_sd": parameters + _RESIDUAL_DEGREES,
    }


def r2_of_auc(auc: float, prevalence: float) -> float:
    """Convert an AUC to Cox and Snell's R-squared, for a score that is normal in either class."""
    odds, share = binormal_log_odds(min(auc, _BEST), prevalence)
    case = np.exp(-np.logaddexp(0, -odds))
    remaining = share @ (np.logaddexp(0, odds) - case * odds)
    return float(1 - np.exp(2 * (remaining - _entropy(prevalence))))


def r2_of_c_index(c_index: float, share_of_events: float) -> float:
    """Convert a C index to Cox and Snell's R-squared, by way of Royston's D and O'Quigley's."""
    lead = c_index - 0.5
    separation = 5.5 * lead + 10.26 * lead**3  # Jinks, Royston and Parmar's fitted relation
    variance = np.pi / 8 * separation**2
    return float(1 - (1 + variance) ** -share_of_events)


def _against_overfitting(parameters: int, r2: float | None, max_r2: float) -> dict[str, float]:
    """Return the sizes that keep the shrinkage and the optimism within their targets."""
    expected = _UNKNOWN_STRENGTH * max_r2 if r2 is None else min(r2, max_r2)
    shrinkages = {"shrinkage": _SHRINKAGE, "optimism": expected / (expected + _OPTIMISM * max_r2)}
    return {
        name: float(parameters / ((kept - 1) * np.log1p(-expected / kept)))
        for name, kept in shrinkages.items()
    }


def _entropy(share: float) -> float:
    return float(-xlogy(share, share) - xlogy(1 - share, 1 - share))
