"""From a score to a predicted amount, with its prediction interval."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.model.decisions import Decision

PREDICTED = "predicted"
LOW = "predicted_low"
HIGH = "predicted_high"


class AmountDecision(Decision, frozen=True, tag="amount"):
    """Predicts the amount ``slope * score + intercept``, kept from ``floor`` to ``ceiling``.

    For a share ``coverage`` of patients, the truth less the prediction lies from ``below`` to
    ``above``. Those are given ``at`` some predictions, and are interpolated in between.
    """

    target: str
    slope: float
    intercept: float
    coverage: float
    at: list[float]
    below: list[float]
    above: list[float]
    floor: float | None = None
    ceiling: float | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.at) == len(self.below) == len(self.above):
            raise ValueError("at, below and above differ in length")
        if (np.diff(self.at) <= 0).any() or np.greater(self.below, self.above).any():
            raise ValueError("the prediction intervals are not in order")
        if not 0 < self.coverage < 1:
            raise ValueError("the coverage is not between 0 and 1")

    def predict(self, scores: Floats) -> Floats:
        return self._bounded(self.slope * scores + self.intercept)

    def apply(self, scores: Floats) -> pd.DataFrame:
        predicted = self.predict(scores)
        return pd.DataFrame(
            {
                PREDICTED: predicted,
                LOW: self._bounded(predicted + np.interp(predicted, self.at, self.below)),
                HIGH: self._bounded(predicted + np.interp(predicted, self.at, self.above)),
                "call": PREDICTED,
            }
        )

    def offset_of(self, y: Floats, scores: Floats) -> float:
        if not self.slope:
            return 0.0
        return float((y.mean() - self.intercept) / self.slope - scores.mean())

    def agree(self, scores: Floats, others: Floats) -> Bools:
        """Whether the other prediction lies within the first one's interval."""
        predicted = self.predict(scores)
        change = self.predict(others) - predicted
        below = np.minimum(np.interp(predicted, self.at, self.below), 0)
        above = np.maximum(np.interp(predicted, self.at, self.above), 0)
        return np.asarray((below <= change) & (change <= above))

    def _bounded(self, values: Floats) -> Floats:
        floor = -np.inf if self.floor is None else self.floor
        ceiling = np.inf if self.ceiling is None else self.ceiling
        return np.clip(values, floor, ceiling)
