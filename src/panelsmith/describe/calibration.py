"""The smooth calibration curve of any predicted probability."""

import numpy as np
from scipy.special import expit, logit

from panelsmith.arrays import Floats, Ints
from panelsmith.results.utility import SmoothCurve
from panelsmith.stats.logistic import LogisticFit, logistic_fit
from panelsmith.stats.shared import Z_95
from panelsmith.stats.splines import natural_spline, spline_knots

_EDGE = 1e-6  # nearer to 0 or 1, log-odds would only stretch the spline's tails
_LEAST_OF_EACH = 5  # patients with and without the outcome
_DRAWN = (0.01, 0.99)  # quantiles of the predictions; beyond them a few samples bend the curve
_POINTS = 60  # of the drawn curve
_MOST_STEPS = 40  # of up to 1 in log-odds a standard deviation; a curve that needs more runs away


def smooth_calibration(
    probability: Floats, y: Floats, groups: Ints, weights: Floats | None = None
) -> SmoothCurve | None:
    """Regress ``y`` (0 or 1) on a restricted cubic spline of the predicted log-odds.

    Rows of one group count as one patient, as a patient's predictions in several repeats must.
    ``weights`` are for censoring. None where the outcomes are too few, or do not overlap.
    """
    if weights is None:
        weights = np.ones(len(y))
    used = weights > 0
    y = 1.0 * y[used]
    groups = groups[used]
    weights = weights[used]
    odds = logit(np.clip(probability[used], _EDGE, 1 - _EDGE))
    rarer = min(len(np.unique(groups[y == value])) for value in (0, 1))
    if rarer < _LEAST_OF_EACH or not classes_overlap(odds, y):
        return None
    spread = odds.std()
    x = (odds - odds.mean()) / spread
    lowest, highest = expit(np.quantile(odds, _DRAWN))
    grid = np.linspace(lowest, highest, _POINTS)
    # A tail that holds one outcome only lets a spline run away; a stiffer curve may still stand.
    for knots in (spline_knots(x, rarer), spline_knots(x, 0), x[:0]):
        terms = _spline_terms(x, knots)
        start = np.zeros(terms.shape[1])
        fit = logistic_fit(terms, y, start, weights=weights, most_steps=_MOST_STEPS)
        if fit.converged:
            drawn = _spline_terms((logit(grid) - odds.mean()) / spread, knots)
            centre = drawn @ fit.weights
            half = Z_95 * np.sqrt(_variances(fit, terms, y, groups, weights, drawn))
            observed, low, high = expit([centre, centre - half, centre + half]).round(5).tolist()
            return SmoothCurve(
                predicted=grid.round(6).tolist(), observed=observed, low=low, high=high
            )
    return None


def classes_overlap(scores: Floats, y: Floats) -> bool:
    """Tell whether the classes' scores overlap; if not, a logistic fit has no finite slope."""
    cases = scores[y > 0]
    others = scores[y == 0]
    return bool(cases.min() < others.max() and others.min() < cases.max())


def _spline_terms(x: Floats, knots: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), natural_spline(x, knots)])


def _variances(
    fit: LogisticFit, terms: Floats, y: Floats, groups: Ints, weights: Floats, drawn: Floats
) -> Floats:
    """Return the curve's variance at each drawn point.

    It is the larger of the sandwich and the model's own, since rare errors collapse the first.
    """
    residuals = weights * (y - expit(terms @ fit.weights))
    by_group = np.array([np.bincount(groups, residuals * term) for term in terms.T])
    sandwich = fit.covariance @ by_group @ by_group.T @ fit.covariance
    own = fit.covariance * len(groups) / len(np.unique(groups))
    variances = [((drawn @ covariance) * drawn).sum(axis=1) for covariance in (sandwich, own)]
    return np.asarray(np.maximum(*variances))
