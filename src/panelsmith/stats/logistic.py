"""Logistic regression on a few terms, for calibration."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from panelsmith.arrays import Floats
from panelsmith.stats.newton import MOST_STEPS, damped_newton


@dataclass(frozen=True, eq=False)
class LogisticFit:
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
    """Maximum likelihood on ``x`` (samples, terms); y may be soft, and samples have ``weights``."""

    def covariance(p: Floats) -> Floats:
        return np.linalg.pinv((x.T * (weights * p * (1 - p))) @ x, hermitian=True)

    def step(point: Floats) -> Floats:
        p = expit(x @ point + offset)
        return covariance(p) @ (x.T @ (weights * (y - p)))

    best, converged = damped_newton(step, start, most_steps)
    return LogisticFit(best, covariance(expit(x @ best + offset)), converged)
