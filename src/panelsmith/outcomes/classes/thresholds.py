"""Rules for the probability above which a sample is called positive."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from panelsmith.arrays import Floats
from panelsmith.errors import InputError
from panelsmith.resampling.ranking import called


@dataclass(frozen=True)
class Threshold:
    """``youden``, a ``fixed`` probability, a ``cost``, a ``sensitivity`` or a ``specificity``."""

    rule: str = "youden"
    value: float = 0.0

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
        sensitivity, alarms = (np.r_[0, c / c[-1]] for c in called(probability, y, 1 - y))
        if self.rule == "youden":
            gain = sensitivity - alarms
            best = np.flatnonzero(gain >= gain.max() - 1e-12)
            return float(cuts[best[len(best) // 2]])
        if self.rule == "sensitivity":
            return float(cuts[sensitivity >= self.value - 1e-12][0])
        return float(cuts[1 - alarms >= self.value - 1e-12][-1])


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
