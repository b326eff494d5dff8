"""Rules for the probability above which a sample is called positive."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, expit, logit

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.resampling.ranking import called

TARGETS = {"specificity": (0, "controls"), "sensitivity": (1, "cases")}
"""The rules that aim at a rate: the class that it is a rate of, by code and in words."""


@dataclass(frozen=True)
class Threshold:
    """A rule for the cut-off: Youden's, a probability, a cost, a sensitivity or a specificity.

    Attributes
    ----------
    confidence
        The probability with which new patients are to meet the sensitivity or specificity.
    independent
        Patients per sample, in the class that the rule aims at: 0.5 if each was sampled twice.
    """

    rule: str = "youden"
    value: float = 0.0
    confidence: float | None = None
    independent: float = 1.0

    @classmethod
    def parse(cls, text: str | float) -> "Threshold":
        rule, _, number = str(text).replace(" ", "").lower().rpartition(":")
        if (rule, number) == ("", "youden"):
            return cls()
        limits = {"": 1.0, "cost": np.inf, "sensitivity": 1 + 1e-12, "specificity": 1 + 1e-12}
        try:
            if 0 < float(number) < limits[rule]:
                return cls(rule or "fixed", float(number))
        except (KeyError, ValueError):
            pass
        raise InputError(
            f"--threshold {text!r} is not possible. Give youden, a probability such as 0.5, "
            "cost:10 (a cost above 0), sensitivity:0.95 or specificity:0.99 (shares up to 1)."
        )

    def with_confidence(self, confidence: float | None) -> "Threshold":
        if confidence is not None and not (self.rule in TARGETS and self.value < 1):
            raise InputError(
                "--confidence is the probability of meeting a target below 1, so it needs one: "
                "--threshold specificity:0.99 or sensitivity:0.95, say."
            )
        return replace(self, confidence=confidence)

    def for_cohort(self, y: Floats, groups: Ints) -> "Threshold":
        """Count patients and not samples, and refuse a confidence that they cannot give."""
        if self.confidence is None:
            return self
        code, who = TARGETS[self.rule]
        patients = len(np.unique(groups[y == code]))
        needed = samples_needed(self.value, self.confidence)
        if patients < needed:
            reachable = math.floor(1000 * (1 - self.confidence) ** (1 / patients)) / 1000
            raise NotEstimableError(
                f"A {self.rule} of {self.value:g} with --confidence {self.confidence:g} needs "
                f"{needed:,} independent {who}, and there are {patients:,}. These support "
                f"--threshold {self.rule}:{reachable:g}; or leave --confidence out."
            )
        return replace(self, independent=patients / int(np.sum(y == code)))

    def __str__(self) -> str:
        forms = {"youden": "youden", "fixed": f"{self.value:g}"}
        return forms.get(self.rule, f"{self.rule}:{self.value:g}")

    def find(self, y: Floats, probability: Floats, shift: float = 0.0) -> float:
        """Apply the rule to inner held-out probabilities; the cut lies midway between two.

        A fixed or cost threshold is meant for the population whose log-odds are ``shift`` higher,
        and comes back on the scale of ``probability``. No other rule depends on prevalence.
        """
        if self.rule in ("fixed", "cost"):
            cut = self.value if self.rule == "fixed" else 1 / (1 + self.value)
            return float(expit(logit(cut) - shift)) if shift else cut
        falling = np.unique(probability)[::-1]
        cuts = (np.r_[1.0, falling] + np.r_[falling, 0.0]) / 2
        sensitivity, false_positive_rate = (
            np.r_[0, c / c[-1]] for c in called(probability, y, 1 - y)
        )
        if self.rule == "youden":
            gain = sensitivity - false_positive_rate
            best = np.flatnonzero(gain >= gain.max() - 1e-12)
            return float(cuts[best[len(best) // 2]])
        target = self._target(y) - 1e-12
        if self.rule == "sensitivity":
            return float(cuts[sensitivity >= target][0])
        return float(cuts[1 - false_positive_rate >= target][-1])

    def _target(self, y: Floats) -> float:
        """The rate that these samples must show, for new ones to reach ``value``.

        A cut that lets k of n patients err fails the target with the probability that a binomial
        of n trials at the tolerated error rate is at most k, whatever the scores' distribution.
        A training fold that is too small for any k gets the strictest cut, with no error.
        """
        if self.confidence is None:
            return self.value
        patients = max(round(self.independent * int(np.sum(y == TARGETS[self.rule][0]))), 1)
        failing = bdtr(np.arange(patients), patients, 1 - self.value)
        errors = max(int(np.count_nonzero(failing <= 1 - self.confidence)) - 1, 0)
        return 1 - errors / patients


def samples_needed(rate: float, confidence: float = 0.95) -> int:
    """The fewest patients n among whom no error shows ``rate``: rate^n < 1 - confidence."""
    return math.ceil(math.log(1 - confidence) / math.log(rate))


def parse_prevalence(value: str | float | None) -> float | None:
    try:
        if value is None or 0 < float(value) < 1:
            return None if value is None else float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"--prevalence {value!r} is not possible. Give the share of the population that is "
        "positive, above 0 and below 1: 0.005 for 5 in 1,000."
    )
