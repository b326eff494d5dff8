"""Whether the probabilities of a class can be taken at face value."""

import numpy as np
from scipy.special import logit

from panelsmith.arrays import Floats, Ints
from panelsmith.describe.calibration import classes_overlap, smooth_calibration
from panelsmith.outcomes.classes import utility
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.intervals import wald
from panelsmith.results.external import Calibration
from panelsmith.stats.logistic import logistic_fit

SLOPE = "calibration_slope"
_EDGE = 1e-12  # keeps the log-odds finite


def of_class(name: str, y: Floats, probability: Floats, groups: Ints) -> Calibration:
    """The calibration of one class's probabilities, for a frozen model in a new cohort."""
    return Calibration(
        name=name,
        slope=slope_metric(y, probability, groups).get(SLOPE),
        intercept=_first_coefficient(np.ones((len(y), 1)), y, _log_odds(probability), groups),
        bins=list(utility.calibration(y, probability, groups, 1)),
        smooth=smooth_calibration(probability, y, groups),
    )


def slope_metric(y: Floats, probability: Floats, groups: Ints) -> Metrics:
    """The slope of the outcome on the predicted log-odds; empty where it is not finite."""
    odds = _log_odds(probability)
    if not (np.ptp(y) and classes_overlap(odds, y)):
        return {}
    slope = _first_coefficient(np.column_stack([odds, np.ones(len(y))]), y, 0 * odds, groups)
    return {SLOPE: slope} if slope else {}


def _log_odds(probability: Floats) -> Floats:
    return np.asarray(logit(np.clip(probability, _EDGE, 1 - _EDGE)))


def _first_coefficient(x: Floats, y: Floats, offset: Floats, groups: Ints) -> Estimate | None:
    """Fit a logistic model by maximum likelihood. Platt's fit would shrink it and bar a sign."""
    fit = logistic_fit(x, y, np.zeros(x.shape[1]), offset)
    return wald(fit.weights[0], fit.covariance[0, 0], groups) if fit.converged else None
