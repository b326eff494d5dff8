"""One ROC curve for all held-out samples, and the sensitivities that are read from it.

A fold of 11 controls knows nothing of a specificity above 91%, so an average of the folds' curves
flatters that end. The samples are pooled here by their margin: the log-odds by which each passed
the threshold of the model that scored it. A margin of 0 is then the operating point, which lies on
the curve exactly.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.classes.thresholds import samples_needed
from panelsmith.resampling import ranking
from panelsmith.resampling.task import Measured, Problem
from panelsmith.results.classification import SPECIFICITIES
from panelsmith.results.curves import Curve

MARGIN = "margin"
_TOP_TIER = 250  # controls; each further tier is twice as large


@dataclass(frozen=True)
class _AtSpecificities(Binary):
    """Measures ``held[MARGIN]`` at each specificity that the controls can support."""

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        n_cases = ranking.count_groups(groups[y == 1])
        n_controls = ranking.count_groups(groups[y == 0])
        if not n_cases or ranking.WITHIN in held:  # one cut for all batches is confounded
            return {}
        true_positives, false_positives = ranking.called(
            held[MARGIN].to_numpy(), weights * y, weights * (1 - y)
        )
        found = {}
        for name, specificity in SPECIFICITIES.items():
            if n_controls >= samples_needed(specificity):
                allowed = false_positives <= (1 - specificity + 1e-9) * false_positives[:, -1:]
                found[name] = Measured(
                    (true_positives * allowed).max(axis=1) / true_positives[:, -1], n_cases
                )
        return found

    def tiers(self, y: Floats, held: pd.DataFrame) -> Ints:
        """Band the controls by rank, for the bootstrap: the few highest place the cut."""
        controls = np.flatnonzero(y == 0)
        falling = controls[np.argsort(-held[MARGIN].to_numpy()[controls], stable=True)]
        tiers = np.zeros(len(y), np.int64)
        tiers[falling] = 1 + np.log2(1 + np.arange(len(falling)) // _TOP_TIER)
        return tiers


def at_specificities(problem: Problem) -> Problem:
    """The same rows, measured by their sensitivity at each of ``SPECIFICITIES``.

    Every bootstrap draw finds its own cut, so the intervals allow for the controls' scatter too.
    """
    return replace(problem, task=_AtSpecificities("", ""))


def pooled_roc(y: Floats, margins: Floats) -> Curve | None:
    """The curve's corners, thinned where there are many, and its point at a margin of 0."""
    true_positives, false_positives = (
        np.r_[0, total] for total in ranking.called(margins, y, 1 - y)
    )
    if not (true_positives[-1] and false_positives[-1]):
        return None
    sensitivity = true_positives / true_positives[-1]
    false_positive_rate = false_positives / false_positives[-1]
    operating = len(np.unique(margins[margins > 0]))
    kept = [0, operating, len(true_positives) - 1]
    for rate in (false_positive_rate, sensitivity):
        last_within = np.searchsorted(rate, ranking.GRID + 1e-9) - 1
        kept += [*last_within, *np.minimum(last_within + 1, len(rate) - 1)]
    points = np.unique(kept)
    return Curve(
        false_positive_rate[points].round(6).tolist(), sensitivity[points].round(6).tolist()
    )
