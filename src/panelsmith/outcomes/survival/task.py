"""Survival: Harrell's C as merit, and a baseline hazard learned from inner held-out scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.risk_sets import COMPETING
from panelsmith.learners.families import Cox
from panelsmith.model.decisions import CENTILES, SurvivalDecision, risk_by_horizon
from panelsmith.options.survival import Grouping
from panelsmith.resampling import ranking
from panelsmith.resampling.task import Measured
from panelsmith.stats import pairs
from panelsmith.stats.cox import baseline_survival, cox_fit
from panelsmith.stats.survival import as_recorded, censoring_weights, follow_up, had_event

_NO_PAIR = 1e-6  # what rounding leaves where every pair is taken back


@dataclass(frozen=True)
class TimeToEvent:
    """The task of survival. ``y`` is as in `stats.survival`; ``competing`` names such an event."""

    horizon: float
    unit: str | None = None
    competing: str | None = None
    risk_groups: Grouping = 2
    family = Cox()
    headline = "c_index"
    by_rank = True

    @property
    def strata_names(self) -> list[str]:
        return ["censored or competing" if self.competing else "censored", "event"]

    def strata(self, y: Floats) -> Ints:
        return had_event(y).astype(np.int64)

    def tally(self, y: Floats, scores: Floats) -> Floats:
        return pairs.tally(pairs.harrell_pairs(*follow_up(y)), scores)

    def decide(self, y: Floats, inner_scores: Floats) -> SurvivalDecision:
        spread = inner_scores.std() or 1.0
        # As in Platt's scaling, a score that did worse than chance is flattened, not turned round.
        fitted = cox_fit(inner_scores[:, None], *as_recorded(y)).weights[0]
        slope = float(np.clip(fitted * spread, 1e-3, 10) / spread)
        baseline = baseline_survival(slope * inner_scores, *as_recorded(y))
        centiles = np.interp(CENTILES, np.linspace(0, 1, len(y)), np.sort(inner_scores))
        decision = SurvivalDecision(
            slope=slope,
            times=baseline.time.tolist(),
            hazard=baseline.hazard.tolist(),
            last=float(y[:, 0].max()),
            horizon=self.horizon,
            unit=self.unit,
            competing=self.competing,
            centiles=np.maximum.accumulate(centiles).tolist(),
        )
        return decision.grouped(self.risk_groups)

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        folds = ranking.fold_rows(held)
        scores = held["score"].to_numpy()
        case, control = at_horizon(y, self.horizon)
        compared = {"c_index": pairs.harrell_pairs(*follow_up(y[None]))}
        if "risk_group" in held:
            event_free = (control > 0).astype(np.int64)
            compared["c_index_uno"] = pairs.uno_pairs(*follow_up(y))
            compared["auc"] = [pairs.Pairs(event_free[None], case[None], control[None])]
        found = {}
        for name, kinds in compared.items():
            tally = np.sum([each.pooled(folds, scores, weights) for each in kinds], axis=0)
            if tally[0, 1] > _NO_PAIR:
                sides = (kinds[0].lead[0], kinds[0].trail[0])
                counts = (ranking.count_groups(groups[side > 0]) for side in sides)
                found[name] = Measured(tally[:, 0] / tally[:, 1], ranking.effective_pairs(*counts))
        if "risk" in held and case.any() and control.any():
            known = case + control
            errors = known * (risk_by_horizon(held) - (case > 0)) ** 2
            brier = weights @ errors / (weights @ known)
            found["brier"] = Measured(brier, ranking.count_groups(groups[known > 0]))
        return found


def at_horizon(y: Floats, horizon: float) -> tuple[Floats, Floats]:
    """Each sample's weight as an event by ``horizon``, and as one known not to have had it then.

    Those with an earlier competing event are among the latter. If nobody is followed beyond the
    horizon, none is.
    """
    time, status, entry = as_recorded(y)
    weight = censoring_weights(time, status, horizon, entry)
    beyond = time > horizon
    event_free = (beyond | (status == COMPETING)) & weight[beyond].any()
    return weight * (had_event(y) & ~beyond), weight * event_free
