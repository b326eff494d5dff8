"""From a score to a statement about a patient."""

from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import InputError
from panelsmith.model.scorers import Stored
from panelsmith.options.survival import Grouping

POPULATION = "population_probability"
SURVIVAL = "survival_probability"
INCIDENCE = "cumulative_incidence"
CENTILES = np.linspace(0, 1, 101)
_MEDIAN = 1e-6  # the training median is 0 but for rounding
_GROUP_NAMES = {
    2: ["low", "high"],
    3: ["low", "intermediate", "high"],
    4: ["low", "low-intermediate", "high-intermediate", "high"],
    5: ["very low", "low", "intermediate", "high", "very high"],
}


class Decision(Stored, frozen=True):
    """What turns a score into a statement about a patient: its calibration and its cut-off."""

    @property
    def makes_calls(self) -> bool:
        """Whether it says more of a patient than the score, which a signature need not."""
        return True

    def apply(self, scores: Floats) -> pd.DataFrame:
        """Give the columns of ``predictions.tsv``; the last one is the call."""
        raise NotImplementedError

    def agree(self, scores: Floats, others: Floats) -> Bools:
        """Whether each pair of scores leads to the same statement."""
        raise NotImplementedError

    def in_unknown_mix(self, shares: list[float]) -> "Decision":
        """Give the decision for a laboratory whose classes need not have training's ``shares``."""
        return self

    def offset_of(self, y: Floats, scores: Floats) -> float:
        """Give what one study's scores lack, where its outcomes have a level of their own."""
        return 0.0

    def class_names(self) -> list[str]:
        """The classes that it calls, if any, in the order of their codes."""
        return []

    def detected_class(self) -> str | None:
        """Name the class that is called above a threshold; only a test of two classes has one."""
        return None

    def calibrations(self) -> list[dict[str, float]]:
        """For each score that it takes, the coefficients that calibrate it, by name."""
        return [
            {name: getattr(self, name) for name in ("slope", "intercept") if hasattr(self, name)}
        ]

    def credible_columns(self, low: Floats, high: Floats) -> dict[str, Floats]:
        """Turn the bounds of each score's credible interval into columns, if it has any."""
        return {}

    def timed_column(self) -> tuple[str, float, str | None] | None:
        """The column that holds a risk at some time, with that time and its unit."""
        return None

    def read_at(self, horizon: float | None, grouping: Grouping | None) -> "Decision":
        """Give the risks at another time, or in other groups."""
        flag = "--risk-groups" if horizon is None else "--horizon"
        raise InputError(f"{flag} is for survival models, and this is not one.")


@dataclass(frozen=True)
class LabelValues:
    """The values of a label that made up each of two classes in training.

    ``rest`` names the class, if any, that the user defined as all the other values.
    """

    cases: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    rest: Literal["cases", "controls"] | None = None


class BinaryDecision(Decision, frozen=True, tag="binary"):
    """Calls a sample positive if ``expit(slope * score + intercept)`` is above ``threshold``.

    That is for the training samples' mix of classes. Adding ``shift`` to the log-odds carries
    it to a population with the given ``prevalence``, and changes no call.

    ``rule`` and ``confidence`` are the options that set the threshold. Formats 1 and 2 record
    neither them nor the ``label_values``.
    """

    positive: str
    negative: str
    slope: float
    intercept: float
    threshold: float
    prevalence: float | None = None
    shift: float = 0.0
    rule: str | None = None
    confidence: float | None = None
    label_values: LabelValues = LabelValues()

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise ValueError("the threshold is not a probability")
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise ValueError("the prevalence is not between 0 and 1")
        if self.positive == self.negative:
            raise ValueError("both classes have one name")

    @property
    def population_threshold(self) -> float:
        """The threshold as a probability in the population of the given prevalence."""
        return float(expit(logit(self.threshold) + self.shift))

    def probability(self, scores: Floats, shift: float = 0.0) -> Floats:
        return np.asarray(expit(self.slope * scores + self.intercept + shift))

    def margin(self, scores: Floats) -> Floats:
        """The log-odds by which each score passes the threshold."""
        edge = np.finfo(float).eps  # a threshold of 0 or 1 has no log-odds
        cut = logit(np.clip(self.threshold, edge, 1 - edge))
        return np.asarray(self.slope * scores + self.intercept - cut)

    def class_names(self) -> list[str]:
        return [self.negative, self.positive]

    def detected_class(self) -> str:
        return self.positive

    def credible_columns(self, low: Floats, high: Floats) -> dict[str, Floats]:
        # Classes called low and high already have columns of the usual names.
        stem = "credible" if {"low", "high"} & set(self.class_names()) else "probability"
        return {f"{stem}_low": self.probability(low), f"{stem}_high": self.probability(high)}

    def agree(self, scores: Floats, others: Floats) -> Bools:
        return (self.margin(scores) > 0) == (self.margin(others) > 0)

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


class SurvivalDecision(Decision, frozen=True, tag="survival"):
    """Gives the risk ``slope * score``, a log hazard ratio against the median training patient.

    ``hazard`` is that patient's cumulative hazard at each of ``times``; ``last`` is the end of
    follow-up, past which nothing is known. Where ``competing`` names a competing event, the
    hazards are of the subdistribution, and what is predicted is a cumulative incidence.

    ``cuts`` are the scores that part the risk groups; without any, the training median does.
    ``cut_risks`` are the predicted risks that the user set them at, if any.
    ``centiles`` are those of the scores of held-out training patients.
    """

    slope: float
    times: list[float]
    hazard: list[float]
    last: float
    horizon: float
    unit: str | None
    competing: str | None = None
    cuts: list[float] = msgspec.field(default_factory=list)
    centiles: list[float] = msgspec.field(default_factory=list)
    cut_risks: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.times) != len(self.hazard):
            raise ValueError("times and hazard differ in length")
        if any((np.diff([0, *steps]) < 0).any() for steps in (self.times, self.hazard)):
            raise ValueError("the baseline hazard does not rise with time")
        if any((np.diff(scores) < 0).any() for scores in (self.cuts, self.centiles)):
            raise ValueError("the cut-offs of the risk groups do not rise")
        if len(self.centiles) not in (0, len(CENTILES)):
            raise ValueError("some centiles are missing")

    @property
    def column(self) -> str:
        """The name of the column with the probability at the horizon."""
        return INCIDENCE if self.competing else SURVIVAL

    @property
    def group_names(self) -> list[str]:
        """The risk groups, from the lowest risk to the highest."""
        n = max(len(self.cuts), 1) + 1
        return _GROUP_NAMES.get(n, [f"group {k}" for k in range(1, n + 1)])

    def apply(self, scores: Floats) -> pd.DataFrame:
        survival = self.survival(scores, self.horizon)
        return pd.DataFrame(
            {
                "risk": self.slope * scores,
                self.column: 1 - survival if self.competing else survival,
                "risk_group": np.array(self.group_names)[self.groups(scores)],
            }
        )

    def agree(self, scores: Floats, others: Floats) -> Bools:
        return np.asarray(self.groups(scores) == self.groups(others))

    def groups(self, scores: Floats) -> Ints:
        """Each score's place in ``group_names``."""
        return np.searchsorted(self.cuts or [_MEDIAN], scores)

    def survival(self, scores: Floats, time: Floats | float) -> Floats:
        """The probability of not having had the event by ``time``."""
        relative = np.exp(np.minimum(self.slope * scores, 500))  # exp overflows past 709
        return np.asarray(np.exp(-self._hazard_at(time) * relative))

    def timed_column(self) -> tuple[str, float, str | None]:
        return self.column, self.horizon, self.unit

    def read_at(self, horizon: float | None, grouping: Grouping | None) -> "SurvivalDecision":
        if horizon is not None and not 0 < horizon <= self.last:
            raise InputError(
                f"--horizon must be above 0 and at most {self.last:g}, where the training "
                f"follow-up ends; got {horizon:g}."
            )
        moved = msgspec.structs.replace(self, horizon=horizon or self.horizon)
        return moved.grouped(grouping) if grouping else moved

    def grouped(self, asked: Grouping) -> "SurvivalDecision":
        """Part the scores into other risk groups; cut-offs are of the risk by the horizon."""
        if isinstance(asked, tuple):
            typical = max(float(self._hazard_at(self.horizon)), 1e-300)
            cuts = np.log(-np.log1p(-np.array(asked)) / typical) / self.slope
        elif asked == 2:
            cuts = np.empty(0)
        elif self.centiles:
            cuts = np.interp(np.arange(1, asked) / asked, CENTILES, self.centiles) + _MEDIAN
        else:
            raise InputError(
                "This model is from a release that did not keep the spread of its training "
                "risks. Give --risk-groups as cut-offs, such as 0.1,0.3, or train it again."
            )
        risks = asked if isinstance(asked, tuple) else ()
        return msgspec.structs.replace(self, cuts=cuts.tolist(), cut_risks=risks)

    def _hazard_at(self, time: Floats | float) -> Floats:
        return np.asarray(np.r_[0, self.hazard][np.searchsorted(self.times, time, "right")])


def is_high_risk(scores: Floats) -> Bools:
    """Whether each score is above the training median."""
    return scores > _MEDIAN


def risk_by_horizon(table: pd.DataFrame) -> Floats:
    """The predicted probability of the event, from the columns of a `SurvivalDecision`."""
    if INCIDENCE in table:
        return np.asarray(table[INCIDENCE], float)
    return 1 - np.asarray(table[SURVIVAL], float)


def log_odds_of(table: pd.DataFrame, classes: list[str]) -> Floats:
    """Each class's log-odds against the rest (samples, classes), from a classifier's columns."""
    probability = table[[f"probability_{name}" for name in classes]].to_numpy(float)
    own = np.maximum(probability, np.finfo(float).tiny)
    return np.asarray(np.log(own) - np.log(np.maximum(1 - probability, np.finfo(float).epsneg)))
