"""Intervals for held-out metrics.

Reweighting fixed predictions shows only the noise of the test rows. A cross-validated estimate
also varies with its training rows, which the folds share, so that variance is inflated by a factor
set by simulation (benchmarks/honesty.py). The interval is Wilson's at the implied sample size,
which keeps a perfect score's lower bound below 1.
"""

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.validation.estimate import Estimate, Metrics
from panelsmith.validation.task import Measured, Problem

Z = 1.959964
INFLATION = 2.0
_DRAWS = 300
_STREAM = 2


def group_weights(groups: Ints, seed: int) -> Floats:
    """A row of ones, then Bayesian-bootstrap weights, which a group's rows share."""
    draws = np.random.default_rng([seed, _STREAM]).exponential(size=(_DRAWS, groups.max() + 1))
    return np.vstack([np.ones(len(groups)), draws[:, groups]])


def measure(problem: Problem, held: pd.DataFrame) -> dict[str, Measured]:
    """Every repeat of a row gets the same weight, so repeats add no sample size."""
    rows = held["row"].to_numpy()
    weights = group_weights(problem.groups, problem.seed)[:, rows]
    return problem.task.measure(problem.y[rows], held, problem.groups[rows], weights)


def estimates(problem: Problem, held: pd.DataFrame) -> Metrics:
    return {name: estimate(measured) for name, measured in measure(problem, held).items()}


def estimate(measured: Measured, inflation: float = INFLATION) -> Estimate:
    value = float(np.clip(measured.values[0], 0, 1))
    prior = 1 / measured.worth
    variance = np.var(measured.values[1:], ddof=1)
    trials = (value * (1 - value) + prior) / (variance + prior**2) / inflation
    spread = Z**2 / trials
    half = np.sqrt(spread * value * (1 - value) + spread**2 / 4)
    low, high = (value + spread / 2 + np.array([-half, half])) / (1 + spread)
    return Estimate(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def difference(first: Measured, second: Measured, inflation: float = INFLATION) -> Estimate:
    """The paired difference of a metric between two models on the same rows."""
    gaps = first.values - second.values
    half = Z * np.sqrt(inflation * (np.var(gaps[1:], ddof=1) + first.worth**-2))
    return Estimate(float(gaps[0]), float(gaps[0] - half), float(gaps[0] + half))
