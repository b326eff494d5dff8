"""Logistic regression on a few terms, for calibration."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from panelsmith.arrays import Floats


@dataclass(frozen=True, eq=False)
class LogisticFit:
    weights: Floats
    covariance: Floats
    converged: bool


def logistic_fit(x: Floats, y: Floats, start: Floats, offset: Floats | float = 0.0) -> LogisticFit:
    """Maximum likelihood on ``x`` (samples, terms), by Newton steps of at most 1; y may be soft."""
    weights = start
    for _ in range(200):
        p = expit(x @ weights + offset)
        covariance = np.linalg.pinv((x.T * (p * (1 - p))) @ x, hermitian=True)
        step = covariance @ x.T @ (y - p)
        weights = weights + step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            return LogisticFit(weights, covariance, True)
    return LogisticFit(weights, covariance, False)
