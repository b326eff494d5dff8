"""Logistic regression on a few terms, and the damped Newton's method that calibrations share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from panelsmith.arrays import Floats
from panelsmith.stats.shared import redundant

_LONGEST_STEP = 1.0  # in log-odds: further than that, the quadratic no longer fits the likelihood
MOST_STEPS = 200  # a limit, which only a fit without a maximum should reach
_STEPS_TO_ANY_MAXIMUM = 30  # no standardised term has log-odds that take more
_STILL_MOVING = 1e-4  # a weight whose next step is so long has no finite estimate
_CONVERGED = 1e-8  # the longest change of any coefficient in a last step


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """The coefficients (``weights``), their covariance, and whether the fit reached its maximum."""

    weights: Floats
    covariance: Floats
    converged: bool


def logistic_fit(
    x: Floats,
    y: Floats,
    start: Floats,
    offset: Floats | float = 0.0,
    weights: Floats | float = 1.0,
    most_steps: int = MOST_STEPS,
) -> LogisticFit:
    """Maximise the likelihood of ``y``, which may be soft, on ``x`` (samples, terms)."""

    def covariance(p: Floats) -> Floats:
        return np.linalg.pinv((x.T * (weights * p * (1 - p))) @ x, hermitian=True)

    def step(point: Floats) -> Floats:
        p = expit(x @ point + offset)
        return covariance(p) @ (x.T @ (weights * (y - p)))

    best, converged = damped_newton(step, start, most_steps)
    return LogisticFit(best, covariance(expit(x @ best + offset)), converged)


def logistic_effects(terms: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Fit standardised terms beside an intercept; return their weights and standard errors.

    A term that separates the classes, or repeats earlier ones, has an error of NaN.
    """
    x = np.column_stack([np.ones(len(y)), terms])
    fit = logistic_fit(x, y, np.zeros(x.shape[1]), most_steps=_STEPS_TO_ANY_MAXIMUM)
    fitted = expit(x @ fit.weights)
    moving = np.abs(fit.covariance @ (x.T @ (y - fitted))) > _STILL_MOVING
    errors = np.where(moving | redundant(x), np.nan, np.sqrt(np.abs(fit.covariance.diagonal())))
    return fit.weights[1:], errors[1:]


def damped_newton(
    full_step: Callable[[Floats], Floats], start: Floats, most_steps: int = MOST_STEPS
) -> tuple[Floats, bool]:
    """Find an optimum by steps of limited length; return it, and whether it was reached.

    ``full_step`` gives Newton's step from a point.
    """
    point = start
    for _ in range(most_steps):
        step = full_step(point)
        length = np.abs(step).max()
        point = point + step / max(1.0, length / _LONGEST_STEP)
        if length < _CONVERGED:
            return point, True
    return point, False
