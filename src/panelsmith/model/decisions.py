"""From a score to a statement about a patient."""

from typing import Protocol

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from panelsmith.arrays import Bools, Floats
from panelsmith.model.scorers import Stored

POPULATION = "population_probability"


class Decision(Protocol):
    """Calibration and cut-off."""

    def apply(self, scores: Floats) -> pd.DataFrame:
        """The columns of ``predictions.tsv``; the last one is the call."""


class BinaryDecision(Stored, frozen=True, tag="binary"):
    """The probability is ``expit(slope * score + intercept)``; above ``threshold`` is positive.

    Both are for the training samples' mix of classes. Adding ``shift`` to the log-odds carries
    them to a population with the given ``prevalence``, and changes no call.
    """

    positive: str
    negative: str
    slope: float
    intercept: float
    threshold: float
    prevalence: float | None = None
    shift: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise ValueError("the threshold is not a probability")
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise ValueError("the prevalence is not between 0 and 1")
        if self.positive == self.negative:
            raise ValueError("both classes have one name")

    @property
    def population_threshold(self) -> float:
        return float(expit(logit(self.threshold) + self.shift))

    def probability(self, scores: Floats, shift: float = 0.0) -> Floats:
        return np.asarray(expit(self.slope * scores + self.intercept + shift))

    def margin(self, scores: Floats) -> Floats:
        """The log-odds by which each score passes the threshold."""
        edge = np.finfo(float).eps  # a threshold of 0 or 1 has no log-odds
        cut = logit(np.clip(self.threshold, edge, 1 - edge))
        return np.asarray(self.slope * scores + self.intercept - cut)

    def apply(self, scores: Floats) -> pd.DataFrame:
        probability = self.probability(scores)
        shifted = {POPULATION: self.probability(scores, self.shift)} if self.prevalence else {}
        return pd.DataFrame(
            {
                f"probability_{self.positive}": probability,
                f"probability_{self.negative}": 1 - probability,
                **shifted,
                "call": np.where(probability > self.threshold, self.positive, self.negative),
            }
        )


class SurvivalDecision(Stored, frozen=True, tag="survival"):
    """Risk is ``slope * score``, a log hazard ratio against the median training patient.

    ``hazard`` is that patient's cumulative hazard at each of ``times``; ``last`` is the end of
    follow-up, past which nothing is known.
    """

    slope: float
    times: list[float]
    hazard: list[float]
    last: float
    horizon: float
    unit: str | None

    def __post_init__(self) -> None:
        if len(self.times) != len(self.hazard):
            raise ValueError("times and hazard differ in length")
        if any((np.diff([0, *steps]) < 0).any() for steps in (self.times, self.hazard)):
            raise ValueError("the baseline hazard does not rise with time")

    def apply(self, scores: Floats) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "risk": self.slope * scores,
                "survival_probability": self.survival(scores, self.horizon),
                "risk_group": np.where(is_high_risk(scores), "high", "low"),
            }
        )

    def survival(self, scores: Floats, time: Floats | float) -> Floats:
        """The probability of being free of the event at ``time``."""
        hazard = np.r_[0, self.hazard][np.searchsorted(self.times, time, "right")]
        return np.asarray(np.exp(-hazard * np.exp(np.minimum(self.slope * scores, 500))))


def is_high_risk(scores: Floats) -> Bools:
    """Above the training median, which is 0 but for rounding."""
    return scores > 1e-6
