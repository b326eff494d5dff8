"""Whether a frozen model's probabilities can be taken at face value in a new cohort."""

import numpy as np
from scipy.special import logit

from panelsmith.arrays import Floats, Ints
from panelsmith.outcomes.classes import utility
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.intervals import wald
from panelsmith.results.external import Calibration
from panelsmith.stats.logistic import logistic_fit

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


def _logistic(x: Floats, y: Floats, offset: Floats, groups: Ints) -> Estimate | None:
    """The first coefficient by maximum likelihood: Platt's fit would soften it and bar its sign."""
    fit = logistic_fit(x, y, np.zeros(x.shape[1]), offset)
    return wald(fit.weights[0], fit.covariance[0, 0], groups) if fit.converged else None
