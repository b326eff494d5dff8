"""Logistic regression on a few terms, for calibration."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from panelsmith.arrays import Floats
from panelsmith.stats.newton import damped_newton


@dataclass(frozen=True, eq=False)
class LogisticFit:
    weights: Floats
    covariance: Floats
    converged: bool


def logistic_fit(x: Floats, y: Floats, start: Floats, offset: Floats | float = 0.0) -> LogisticFit:
    """Maximum likelihood on ``x`` (samples, terms); y may be soft."""

    def covariance(p: Floats) -> Floats:
        return np.linalg.pinv((x.T * (p * (1 - p))) @ x, hermitian=True)

    def step(weights: Floats) -> Floats:
        p = expit(x @ weights + offset)
        return covariance(p) @ (x.T @ (y - p))

    weights, converged = damped_newton(step, start)
    return LogisticFit(weights, covariance(expit(x @ weights + offset)), converged)
