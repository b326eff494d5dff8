"""Intervals for the shipped model's performance, from held-out predictions.

Reweighting fixed predictions shows only the noise of the test rows. Two corrections, sized by
simulation (benchmarks/honesty.py), cover the rest. The variance is inflated, because an estimate
also varies with its training rows, which the folds share. And the favourable end is stretched,
because the shipped model learns from more rows than any fold's did. A stable model needs
neither, so for metrics of the score alone both follow the share of it that is still chance. The
interval itself is Wilson's at the implied sample size, which keeps a perfect score's lower bound
below 1.

For a value v whose bootstrap variance is s^2, the effective sample size is

    (v (1 - v) + 1 / w) / (s^2 + 1 / w^2) / (1 + u)

Here w is the number of cases for a sensitivity, and 3 m n / (m + n + 1) for an AUC of m cases and n
controls. The model's instability u runs from 0 to 1. It is measured by scoring a test fold again
without each inner fold, and is 1 for metrics of a threshold and 0 in ``validate``. The favourable
end is stretched on the probit scale by t^(-1.5 u), where t is the share of rows that a fold trains
on.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from panelsmith.arrays import Floats, Ints
from panelsmith.resampling import bootstrap
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.ranking import WITHIN, comparable
from panelsmith.resampling.task import Problem, Task
from panelsmith.stats.shared import Z_95

INFLATION = 2.0  # on noise, each pair of folds tests the other, so counts twice
LEARNING = 1.5  # the favourable end is stretched by (all rows / a fold's training rows) ** this
_MOST_GAIN = 3.0  # from that stretch, on the probit scale, over the root of the sample size
_LOSSES = ("brier",)  # metrics in [0, 1] that are better when lower
_OF_THE_SCORE = ("auc", "pr_auc", "c_index", "c_index_uno", "r2", "correlation", "rmse", "mae")


@dataclass(frozen=True, eq=False)
class Resampled:
    """A metric over all repeats, and its bootstrap draws (repeats, draws) in each repeat alone."""

    value: float
    draws: Floats
    effective_n: float
    ideal: float | None = None

    @property
    def variance(self) -> float:
        """The variance of a single repeat, since repeats add no sample size."""
        return float(np.var(self.draws, axis=1, ddof=1).mean())


def resample(
    task: Task, y: Floats, groups: Ints, held: pd.DataFrame, seed: int
) -> dict[str, Resampled]:
    """Measure predictions, and bootstrap their groups. ``held["row"]`` indexes y and groups."""
    rows = held["row"].to_numpy()
    overall = task.measure(y[rows], held, groups[rows], np.ones((1, len(rows))))
    if held["repeat"].nunique() == 1:
        repeats = [bootstrap.draw(task, y, groups, held, seed, overall)]
    else:
        repeats = [bootstrap.draw(task, y, groups, one, seed) for _, one in held.groupby("repeat")]
    found = {
        name: Resampled(
            float(np.clip(whole.values[0], 0, 1) if whole.ideal is None else whole.values[0]),
            np.array([each[name].values for each in repeats if name in each]),
            min(each[name].effective_n for each in repeats if name in each),
            whole.ideal,
        )
        for name, whole in overall.items()
    }
    if WITHIN in held and task.headline in found:
        headline = found.pop(task.headline)
        if trials := _comparable_trials(task, y, groups, held):
            found = {task.headline: replace(headline, effective_n=trials)} | found
    return found


def _comparable_trials(task: Task, y: Floats, groups: Ints, held: pd.DataFrame) -> float:
    """Return the headline's effective size, in which a batch of one outcome counts for nothing."""
    rows = held["row"].to_numpy()
    part = held[comparable(held[WITHIN].to_numpy(), y[rows], task.strata(y[rows]))]
    rows = part["row"].to_numpy()
    measured = task.measure(y[rows], part, groups[rows], np.ones((1, len(rows))))
    return measured[task.headline].effective_n if task.headline in measured else 0.0


def measure(problem: Problem, held: pd.DataFrame) -> dict[str, Resampled]:
    """Measure and bootstrap the predictions of a problem's rows."""
    return resample(problem.task, problem.y, problem.groups, held, problem.seed)


def estimates(problem: Problem, held: pd.DataFrame) -> Metrics:
    """Return each metric of cross-validated predictions, with its corrected interval."""
    return {name: corrected(name, each, held) for name, each in measure(problem, held).items()}


def corrected(name: str, found: Resampled, held: pd.DataFrame) -> Estimate:
    """Return a metric's interval with both corrections, as far as the model is unstable.

    ``held`` has the columns ``trained`` and ``instability`` of ``Nest.predictions``. A threshold is
    as uncertain however stable the score is, so its metrics keep both in full.
    """
    share = float(held["instability"].mean()) if name in _OF_THE_SCORE else 1.0
    stretch = float(held["trained"].mean()) ** (-LEARNING * share)
    return estimate(name, found, 1 + (INFLATION - 1) * share, stretch)


def of_frozen(problem: Problem, held: pd.DataFrame) -> Metrics:
    """Return the metrics of a model fixed before these rows were seen, which need no correction."""
    return {name: estimate(name, each) for name, each in measure(problem, held).items()}


def estimate(name: str, found: Resampled, inflation: float = 1.0, stretch: float = 1.0) -> Estimate:
    """Return a metric's interval, with its variance inflated and its favourable end stretched."""
    if found.ideal is not None:
        return _unbounded(found, found.ideal, inflation, stretch)
    value = 1 - found.value if name in _LOSSES else found.value
    prior = 1 / found.effective_n
    trials = (value * (1 - value) + prior) / (found.variance + prior**2) / inflation
    spread = Z_95**2 / trials
    half = np.sqrt(spread * value * (1 - value) + spread**2 / 4)
    low, high = np.clip((value + spread / 2 + np.array([-half, half])) / (1 + spread), 0, 1)
    if 0.5 < high < 1:
        high = ndtr(ndtri(high) + min(ndtri(high) * (stretch - 1), _MOST_GAIN * np.sqrt(prior)))
    if name in _LOSSES:
        low, high = 1 - high, 1 - low
    return Estimate(found.value, float(min(low, found.value)), float(max(high, found.value)))


def _unbounded(found: Resampled, ideal: float, inflation: float, stretch: float) -> Estimate:
    """Make an interval on the log of the distance from the ideal, where errors vary by a share.

    Only the interval's half is stretched here, and not the estimate too, so that is done twice.
    """
    gap = found.value - ideal
    logs = np.log(np.maximum(np.abs(found.draws - ideal), np.finfo(float).tiny))
    variance = replace(found, draws=logs).variance + found.effective_n**-2
    half = Z_95 * np.sqrt(inflation * variance)
    low, high = sorted(ideal + gap * np.exp([-half * stretch**2, half]))
    return Estimate(found.value, float(min(low, found.value)), float(max(high, found.value)))


def difference(first: Resampled, second: Resampled, inflation: float = INFLATION) -> Estimate:
    """Estimate the paired difference of a metric between two models on the same rows."""
    gap = Resampled(first.value - second.value, first.draws - second.draws, first.effective_n)
    half = Z_95 * float(np.sqrt(inflation * (gap.variance + gap.effective_n**-2)))
    return Estimate(gap.value, gap.value - half, gap.value + half)


def wald(value: float, variance: float, groups: Ints) -> Estimate | None:
    """Return a coefficient's Wald interval, in which each group counts as one sample."""
    half = Z_95 * np.sqrt(variance * len(groups) / len(np.unique(groups)))
    return Estimate(*map(float, (value, value - half, value + half))) if half > 0 else None
