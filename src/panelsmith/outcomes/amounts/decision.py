"""Calibrating a score to an amount, and conformal intervals from its held-out errors."""

import numpy as np
from scipy.special import ndtr

from panelsmith.arrays import Floats
from panelsmith.model.amounts import AmountDecision

_FLATTEST = 1e-3  # of the correlation; keeps the order of a score that did no better than chance
_NORMAL_SCORES = np.linspace(-2, 2, 9)  # of the predictions at which the interval is set
_NEAREST = 0.2  # the share of the errors that set it at each; in simulation, fewer gained nothing
_LEAST_IN_A_TAIL = 1.5  # errors to be expected beyond each end; with fewer, one sets the width
_CONVINCING = 2.0  # standard errors, below which a trend in the width is taken for noise
_SMALL_ERROR = 0.05  # of the mean error; an error of exactly 0 has no logarithm


def learn_decision(name: str, y: Floats, scores: Floats, coverage: float) -> AmountDecision:
    """Learn the calibration line and the intervals from amounts and inner held-out ``scores``."""
    slope = _slope(y, scores)
    intercept = float(y.mean() - slope * scores.mean())
    # A dose or an age is never negative, and a share never above 1.
    floor = 0.0 if y.min() >= 0 else None
    ceiling = 1.0 if y.min() >= 0 and y.max() <= 1 else None
    line = AmountDecision(name, slope, intercept, coverage, [0.0], [0.0], [0.0], floor, ceiling)
    predicted = line.predict(scores)
    errors = y - predicted
    at, first = np.unique(np.quantile(predicted, ndtr(_NORMAL_SCORES)), return_index=True)
    widths = _widths(predicted, errors, at, _NORMAL_SCORES[first])
    low, high = _local_quantiles(predicted, errors / np.interp(predicted, at, widths), at, coverage)
    below = np.minimum(low, 0.0) * widths
    above = np.maximum(high, 0.0) * widths
    bounds = at.tolist(), below.tolist(), above.tolist()
    return AmountDecision(name, slope, intercept, coverage, *bounds, floor, ceiling)


def _local_quantiles(predicted: Floats, errors: Floats, at: Floats, coverage: float) -> Floats:
    """Both tails' quantiles (2, ``at``) of the errors whose predictions rank nearest to each.

    A line fits a skewed target badly, so its errors change shape as well as size along it.
    """
    tail = (1 - coverage) / 2
    n_nearest = max(_NEAREST * len(errors), _LEAST_IN_A_TAIL / tail)
    ordered = np.sort(predicted)
    ranks = np.searchsorted(ordered, predicted) + np.searchsorted(ordered, predicted, "right")
    quantiles = []
    for centre in np.searchsorted(ordered, at) + np.searchsorted(ordered, at, "right"):
        distance = np.abs(ranks - centre)
        near = distance <= np.quantile(distance, min(n_nearest / len(errors), 1.0))
        # Weibull's positions, k / (n + 1), are the chance that a new error lies below the k-th.
        quantiles.append(np.quantile(errors[near], [tail, 1 - tail], method="weibull"))
    return np.transpose(quantiles)


def _slope(y: Floats, scores: Floats) -> float:
    """The calibration slope. A score worse than chance is flattened, not turned round."""
    if not (np.ptp(scores) and np.ptp(y)):
        return _FLATTEST
    correlation = np.corrcoef(y, scores)[0, 1]
    return float(max(correlation, _FLATTEST) * y.std() / scores.std())


def _widths(predicted: Floats, errors: Floats, at: Floats, normal_scores: Floats) -> Floats:
    """The relative size of the errors ``at`` some predictions, which have these normal scores.

    Errors of a concentration or a count grow with it. The log of their size is taken as straight
    in the prediction's normal score, and that trend is shrunk by how doubtful it is.
    """
    places = np.interp(predicted, at, normal_scores)
    sizes = np.abs(errors) + _SMALL_ERROR * np.abs(errors).mean()
    if np.ptp(places) and np.ptp(sizes):
        logs = np.log(sizes)
        correlation = np.corrcoef(places, logs)[0, 1]
        evidence = correlation**2 * (len(errors) - 2) / max(1 - correlation**2, 1e-12)
        if evidence > _CONVINCING**2:
            trend = (1 - _CONVINCING**2 / evidence) * correlation * logs.std() / places.std()
            return np.asarray(np.exp(trend * normal_scores))
    return np.ones(len(at))
