"""Amounts: correlation as merit, and a line and intervals learned from inner held-out scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.families import Gaussian
from panelsmith.model.amounts import HIGH, LOW, PREDICTED, AmountDecision
from panelsmith.outcomes.amounts.decision import learn_decision
from panelsmith.prepare.association import level_means
from panelsmith.resampling.ranking import WITHIN
from panelsmith.resampling.task import Measured

_LEAST_PATIENTS = 4  # with fewer, the spread that R squared divides by may be nearly nothing
_TINY = 1e-300


@dataclass(frozen=True)
class Amount:
    """The task of an amount. Folds are balanced in the values up to ``cut`` and those above it.

    ``coverage`` is that of the prediction intervals.
    """

    name: str
    cut: float
    coverage: float = 0.9
    family = Gaussian()
    headline = "r2"
    by_rank = False

    @classmethod
    def of(cls, name: str, y: Floats, coverage: float = 0.9) -> Self:
        """Make the task, cut as nearly in half as ties allow: many a target is 0 in most."""
        values, counts = np.unique(y, return_counts=True)
        imbalance = np.abs(counts.cumsum() - len(y) / 2)
        return cls(name, float(values[imbalance.argmin()]), coverage)

    @property
    def strata_names(self) -> list[str]:
        return [f"{self.name} up to {self.cut:.4g}", f"{self.name} above {self.cut:.4g}"]

    def strata(self, y: Floats) -> Ints:
        return (y > self.cut).astype(np.int64)

    def tally(self, y: Floats, scores: Floats) -> Floats:
        """The squares that the best line through the scores explains, and all squares.

        Scores are not yet calibrated, so their scale must not count. One that runs the wrong way
        counts against the model, so that noise averages 0.
        """
        if not y.shape[1]:
            return np.zeros((*scores.shape[:2], 2))
        y = _centred(y)
        scores = _centred(scores.astype(float))
        shared = np.einsum("bn,bsn->bs", y, scores)
        explained = shared * np.abs(shared) / np.maximum((scores**2).sum(axis=2), _TINY)
        total = np.broadcast_to((y**2).sum(axis=1, keepdims=True), explained.shape)
        return np.stack([explained, total], axis=-1)

    def decide(self, y: Floats, inner_scores: Floats) -> AmountDecision:
        return learn_decision(self.name, y, inner_scores, self.coverage)

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        predicted = held[PREDICTED].to_numpy(float)
        patients = len(np.unique(groups))
        errors = y - predicted
        covered = (held[LOW].to_numpy(float) <= y) & (y <= held[HIGH].to_numpy(float))
        truth, guess = _centred(np.array([y, predicted]))
        missed = errors
        if WITHIN in held:  # what differs between batches is neither to be explained nor a merit
            both = np.column_stack([truth, guess])
            truth, guess = (both - level_means(both, held[WITHIN].to_numpy())).T
            missed = truth - guess
        terms = [errors**2, np.abs(errors), covered, missed**2]
        terms += [truth, guess, truth**2, guess**2, truth * guess]
        means = np.array(terms) @ weights.T / weights.sum(axis=1)
        squared, absolute, coverage, unexplained, t, g, tt, gg, tg = means
        found = {}
        if patients >= _LEAST_PATIENTS and np.ptp(truth) > 1e-9 * np.ptp(y):
            variance = np.maximum(tt - t**2, _TINY)
            spreads = np.sqrt(variance) * np.sqrt(np.maximum(gg - g**2, _TINY))
            found["r2"] = Measured(1 - unexplained / variance, patients, ideal=1.0)
            correlation = np.clip((tg - t * g) / spreads, -1, 1)
            found["correlation"] = Measured(correlation, patients, ideal=1.0)
        found["rmse"] = Measured(np.sqrt(squared), patients, ideal=0.0)
        found["mae"] = Measured(absolute, patients, ideal=0.0)
        found["interval_coverage"] = Measured(coverage, patients)
        return found


class Correlated(Amount):
    """The task of a score that is not in the amount's unit, and so can only go with it."""

    headline = "correlation"

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        as_predicted = held.assign(**dict.fromkeys([PREDICTED, LOW, HIGH], held["score"]))
        found = super().measure(y, as_predicted, groups, weights)
        return {name: each for name, each in found.items() if name == self.headline}


def _centred(values: Floats) -> Floats:
    shifted = values - values[..., :1]  # so that a constant centres to exactly 0
    return np.asarray(shifted - shifted.mean(axis=-1, keepdims=True))
