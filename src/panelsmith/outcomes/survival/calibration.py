"""Whether a model's survival probabilities can be taken at face value."""

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.risk_sets import COMPETING
from panelsmith.model.decisions import SurvivalDecision, risk_by_horizon
from panelsmith.outcomes.survival import risk
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.intervals import wald
from panelsmith.results.external import Calibration
from panelsmith.results.survival import AtHorizon
from panelsmith.stats.cox import cox_fit
from panelsmith.stats.survival import as_recorded, had_event

_SLOPE = "calibration_slope"
_LEAST = 1e-300  # keeps a logarithm finite


def metrics(y: Floats, held: pd.DataFrame, groups: Ints, found: AtHorizon | None) -> Metrics:
    """The calibration slope and observed over expected risk, if estimable. Both are ideally 1."""
    fit = cox_fit(held[["risk"]].to_numpy(), *as_recorded(y))
    estimates = {
        _SLOPE: wald(fit.effect[0], fit.se[0] ** 2, groups),
        "observed_to_expected": found and found.observed_to_expected,
    }
    return {name: estimate for name, estimate in estimates.items() if estimate}


def of_frozen(
    name: str, y: Floats, held: pd.DataFrame, decision: SurvivalDecision, measured: Metrics
) -> Calibration:
    """The calibration of a frozen model in a new cohort; ``measured`` is from `metrics`."""
    if (y[:, 1] == COMPETING).any():  # the time at risk of a subdistribution cannot be counted
        ratio = measured.get("observed_to_expected")
        counted = [ratio.value, ratio.low, ratio.high] if ratio else None
    else:
        counted = _events_over_expected(y, held["score"].to_numpy(), decision)
    return Calibration(
        name=name,
        slope=measured.get(_SLOPE),
        intercept=Estimate(*np.log(counted).tolist()) if counted else None,
        bands=list(risk.calibration(risk_by_horizon(held), y, decision.horizon)),
    )


def _events_over_expected(
    y: Floats, scores: Floats, decision: SurvivalDecision
) -> list[float] | None:
    """Observed over expected events by the horizon, with Garwood's Poisson interval."""

    def hazard_by(times: Floats) -> float:
        survival = decision.survival(scores, np.minimum(times, decision.horizon))
        return float(-np.log(np.maximum(survival, _LEAST)).sum())

    time, _, entry = as_recorded(y)
    expected = hazard_by(time) - (0.0 if entry is None else hazard_by(entry))
    observed = np.count_nonzero(had_event(y) & (time <= decision.horizon))
    if not (observed and expected > 0):
        return None
    counts = [observed, *gammaincinv([observed, observed + 1], [0.025, 0.975])]
    return [float(count / expected) for count in counts]
