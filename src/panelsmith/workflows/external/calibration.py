"""Whether a frozen model's probabilities can be taken at face value in a new cohort."""

import numpy as np
from scipy.special import gammaincinv, logit

from panelsmith.arrays import Floats, Ints
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.results.external import Calibration
from panelsmith.stats.cox import cox_fit
from panelsmith.stats.logistic import logistic_fit
from panelsmith.stats.shared import Z_95
from panelsmith.validation.estimate import Estimate
from panelsmith.workflows import risk, utility

_EDGE = 1e-12


def of_class(name: str, y: Floats, probability: Floats, groups: Ints) -> Calibration:
    odds, ones = logit(np.clip(probability, _EDGE, 1 - _EDGE)), np.ones((len(y), 1))
    cases, others = odds[y > 0], odds[y == 0]
    # Unless the classes overlap, the likeliest slope is infinite.
    overlap = cases.min() < others.max() and others.min() < cases.max()
    return Calibration(
        name=name,
        slope=_logistic(np.column_stack([odds, ones]), y, 0 * odds, groups) if overlap else None,
        intercept=_logistic(ones, y, odds, groups),
        bins=list(utility.calibration(y, probability, groups, 1)),
    )


def of_survival(
    name: str, y: Floats, scores: Floats, decision: SurvivalDecision, groups: Ints
) -> Calibration:
    time, event, horizon = y[:, 0], y[:, 1] > 0, decision.horizon
    fit = cox_fit(decision.slope * scores[:, None], time, event)
    survival = decision.survival(scores, np.minimum(time, horizon))
    expected = -np.log(np.maximum(survival, 1e-300)).sum()
    observed, intercept = np.count_nonzero(event & (time <= horizon)), None
    if observed and expected > 0:  # Garwood's interval for a Poisson count
        counts = [observed, *gammaincinv([observed, observed + 1], [0.025, 0.975])]
        intercept = Estimate(*np.log(np.divide(counts, expected)).tolist())
    return Calibration(
        name=name,
        slope=_wald(fit.effect[0], fit.se[0] ** 2, groups),
        intercept=intercept,
        bands=list(risk.calibration(decision.survival(scores, horizon), y, horizon)),
    )


def _logistic(x: Floats, y: Floats, offset: Floats, groups: Ints) -> Estimate | None:
    """The first coefficient by maximum likelihood: Platt's fit would soften it and bar its sign."""
    fit = logistic_fit(x, y, np.zeros(x.shape[1]), offset)
    return _wald(fit.weights[0], fit.covariance[0, 0], groups) if fit.converged else None


def _wald(value: float, variance: float, groups: Ints) -> Estimate | None:
    """Each group counts as one sample."""
    half = Z_95 * np.sqrt(variance * len(groups) / len(np.unique(groups)))
    return Estimate(*map(float, (value, value - half, value + half))) if half > 0 else None
