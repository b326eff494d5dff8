"""A published signature as a model: a weighted sum of standardised features."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.errors import InputError
from panelsmith.model.decisions import Decision
from panelsmith.options.survival import Grouping

SCORE = "score"


class ScoreDecision(Decision, frozen=True, tag="score"):
    """Reports the score as it is, and calls it high if it lies above a ``cut_off``.

    It belongs to no kind of outcome. With ``in_cohort``, the features are standardised anew in
    each cohort that is scored.
    """

    cut_off: float | None
    in_cohort: bool

    @property
    def makes_calls(self) -> bool:
        return self.cut_off is not None

    def apply(self, scores: Floats) -> pd.DataFrame:
        calls = np.where(self.is_high(scores), "high", "low") if self.makes_calls else ""
        return pd.DataFrame({SCORE: scores, "call": calls})

    def is_high(self, scores: Floats) -> Bools:
        """Whether each score is above the cut-off or, without one, above the median of these."""
        return np.asarray(scores > (np.median(scores) if self.cut_off is None else self.cut_off))

    def agree(self, scores: Floats, others: Floats) -> Bools:
        if self.cut_off is None:
            return np.ones(len(scores), bool)
        return self.is_high(scores) == self.is_high(others)

    def read_at(self, horizon: float | None, grouping: Grouping | None) -> Decision:
        if grouping:
            raise InputError(
                "A signature predicts no risks to group by. Its groups are those of its cut-off, "
                "or else the halves of each cohort; leave --risk-groups out."
            )
        return self
