"""Survival: Harrell's C as merit, and a baseline hazard learned from inner held-out scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.concordance import count_pairs
from panelsmith.learners.families import Cox
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.resampling import ranking
from panelsmith.resampling.task import Measured
from panelsmith.stats.cox import baseline_survival, cox_fit
from panelsmith.stats.survival import censoring_survival, censoring_weights

_LEAST_UNCENSORED = 0.1  # Uno's C ends where weights would pass 100


@dataclass(frozen=True)
class TimeToEvent:
    """``y`` has rows of (time, event)."""

    horizon: float
    unit: str | None = None
    family = Cox()
    headline = "c_index"

    @property
    def strata_names(self) -> list[str]:
        return ["censored", "event"]

    def strata(self, y: Floats) -> Ints:
        return y[:, 1].astype(np.int64)

    def tally(self, y: Floats, scores: Floats) -> Floats:
        return count_pairs(scores, _levels(y), y[..., 1], np.ones(y.shape[:-1]))

    def decide(self, y: Floats, inner_scores: Floats) -> SurvivalDecision:
        time, event = y[:, 0], y[:, 1] > 0
        spread = inner_scores.std() or 1.0
        # As in Platt's scaling, a score that did worse than chance is flattened, not turned round.
        fitted = cox_fit(inner_scores[:, None], time, event).weights[0]
        slope = float(np.clip(fitted * spread, 1e-3, 10) / spread)
        baseline = baseline_survival(slope * inner_scores, time, event)
        steps = baseline.time.tolist(), baseline.hazard.tolist()
        return SurvivalDecision(slope, *steps, float(time.max()), self.horizon, self.unit)

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        time, event = y[:, 0], y[:, 1] > 0
        folds, scores, level = ranking.fold_rows(held), held["score"].to_numpy(), _levels(y)
        seen = event & (censoring_survival(time, event, time, before=True) >= _LEAST_UNCENSORED)
        case, control = at_horizon(y, self.horizon)
        found = {}
        for name, levels, lead, trail in [
            ("c_index", level, y[:, 1], np.ones(len(y))),
            ("c_index_uno", level, seen * censoring_weights(time, event) ** 2, np.ones(len(y))),
            ("auc", (control > 0).astype(np.int64), case, control),
        ]:
            share = ranking.pooled_concordance(
                folds, scores, levels, weights * lead, weights * trail
            )
            if share is not None:
                counts = (len(np.unique(groups[side > 0])) for side in (lead, trail))
                found[name] = Measured(share, ranking.effective_pairs(*counts))
        return found


def at_horizon(y: Floats, horizon: float) -> tuple[Floats, Floats]:
    """Each sample's weight as an event by ``horizon``, and as one known to be free of it then."""
    weight = censoring_weights(y[:, 0], y[:, 1] > 0, horizon)
    return weight * (y[:, 0] <= horizon), weight * (y[:, 0] > horizon)


def _levels(y: Floats) -> Ints:
    """An event comes before every later time, and before a censoring at its own."""
    rank = np.unique(y[..., 0], return_inverse=True)[1].reshape(y.shape[:-1])
    return 2 * rank + (y[..., 1] == 0)
