"""Whether a frozen classifier's calls failed in a new cohort, however well it ranks."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.outcomes.classes.thresholds import Threshold
from panelsmith.resampling.estimate import Metrics

_LOPSIDED = 0.5  # between sensitivity and specificity; a cut-off that holds leaves them alike
_NEAR_ZERO = 0.1  # even a rule that gives up one rate for the other is not meant to go so far
_FAR_SHORT = 0.15  # of the rate that the rule aimed at
_PILED_UP = 0.3  # the share of all samples by which one class is called too often
_LEAST_EXCESS = 6  # so many errors all go one way by chance in under 2% of cohorts


def of_two(classes: list[str], threshold_rule: str | None, metrics: Metrics) -> str | None:
    """Say, as a clause, how the cut-off failed; None if it held."""
    if not {"sensitivity", "specificity"} <= metrics.keys():
        return None
    rule = Threshold.parse(threshold_rule or "youden")
    given_up = {"specificity": "sensitivity", "sensitivity": "specificity"}.get(rule.rule)
    if rule.rule == "cost":
        given_up = "specificity" if rule.value > 1 else "sensitivity"
    for name, other, called in [
        ("specificity", "sensitivity", classes[1]),
        ("sensitivity", "specificity", classes[0]),
    ]:
        rate = metrics[name]
        # The interval must show that the class is not just too small to judge.
        if name == given_up:
            failed = rate.value < _NEAR_ZERO and rate.high < 0.5
        else:
            lopsided = rate.value < metrics[other].value - _LOPSIDED
            failed = lopsided and rate.high < metrics[other].low and rate.value < 0.5
        if name == rule.rule:
            failed |= rate.value < rule.value - _FAR_SHORT and rate.high < rule.value
        if failed:
            return (
                f"its cut-off failed: the {name} is only {rate.value:.2f}, as too many samples "
                f"are called {called!r}"
            )
    return None


def of_several(classes: list[str], observed: Ints, calls: pd.Series) -> str | None:
    """Say, as a clause, which class took most of the calls; None if none did."""
    n = len(calls)
    n_called = calls.value_counts().reindex(classes, fill_value=0).to_numpy()
    n_observed = np.bincount(observed, minlength=len(classes))
    k = int(np.argmax(n_called - n_observed))
    excess = n_called[k] - n_observed[k]
    piled_up = excess > _PILED_UP * n or (n_called[k] > (1 - _NEAR_ZERO) * n and excess > 0)
    if not (piled_up and excess >= _LEAST_EXCESS):
        return None
    accuracy = np.mean(calls.to_numpy() == np.array(classes)[observed])
    return (
        f"its calls failed: {n_called[k]:,} of {n:,} samples are called {classes[k]!r} where "
        f"{n_observed[k]:,} are that, and the accuracy is {accuracy:.2f}"
    )
