"""Calibrating a score to an amount, and conformal intervals from its held-out errors."""

import numpy as np
from scipy.special import ndtr

from panelsmith.arrays import Floats
from panelsmith.model.amounts import AmountDecision

_FLATTEST = 1e-3  # of the correlation; keeps the order of a score that did no better than chance
_NORMAL_SCORES = np.linspace(-2, 2, 5)  # of the predictions at which the width is set
_CONVINCING = 2.0  # standard errors, below which a trend in the width is taken for noise
_SMALL_ERROR = 0.05  # of the mean error; an error of exactly 0 has no logarithm


def learn_decision(name: str, y: Floats, scores: Floats, coverage: float) -> AmountDecision:
    """From the amounts ``y`` of the training rows and their inner held-out ``scores``."""
    slope = _slope(y, scores)
    intercept = float(y.mean() - slope * scores.mean())
    # A dose or an age is never negative, and a share never above 1.
    floor = 0.0 if y.min() >= 0 else None
    ceiling = 1.0 if y.min() >= 0 and y.max() <= 1 else None
    line = AmountDecision(name, slope, intercept, coverage, [0.0], [0.0], [0.0], floor, ceiling)
    predicted = line.predict(scores)
    errors = y - predicted
    at, widths = _widths(predicted, errors)
    # Weibull's positions, k / (n + 1), are the chance that a new error lies below the k-th.
    tails = [(1 - coverage) / 2, (1 + coverage) / 2]
    low, high = np.quantile(errors / np.interp(predicted, at, widths), tails, method="weibull")
    below = min(low, 0.0) * widths
    above = max(high, 0.0) * widths
    bounds = at.tolist(), below.tolist(), above.tolist()
    return AmountDecision(name, slope, intercept, coverage, *bounds, floor, ceiling)


def _slope(y: Floats, scores: Floats) -> float:
    """As in Platt's scaling, a score that did worse than chance is flattened, not turned round."""
    if not (np.ptp(scores) and np.ptp(y)):
        return _FLATTEST
    correlation = np.corrcoef(y, scores)[0, 1]
    return float(max(correlation, _FLATTEST) * y.std() / scores.std())


def _widths(predicted: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Some predictions, and the relative size of the errors at each.

    Errors of a concentration or a count grow with it. The log of their size is taken as straight
    in the prediction's normal score, and that trend is shrunk by how doubtful it is.
    """
    at, first = np.unique(np.quantile(predicted, ndtr(_NORMAL_SCORES)), return_index=True)
    places = np.interp(predicted, at, _NORMAL_SCORES[first])
    sizes = np.abs(errors) + _SMALL_ERROR * np.abs(errors).mean()
    if np.ptp(places) and np.ptp(sizes):
        logs = np.log(sizes)
        correlation = np.corrcoef(places, logs)[0, 1]
        evidence = correlation**2 * (len(errors) - 2) / max(1 - correlation**2, 1e-12)
        if evidence > _CONVINCING**2:
            trend = (1 - _CONVINCING**2 / evidence) * correlation * logs.std() / places.std()
            return at, np.exp(trend * _NORMAL_SCORES[first])
    return np.array([np.median(predicted)]), np.ones(1)
