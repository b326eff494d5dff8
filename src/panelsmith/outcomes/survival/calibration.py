"""Whether a frozen model's survival probabilities can be taken at face value in a new cohort."""

import numpy as np
from scipy.special import gammaincinv

from panelsmith.arrays import Floats, Ints
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.outcomes.survival import risk
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.intervals import wald
from panelsmith.results.external import Calibration
from panelsmith.stats.cox import cox_fit


def of_survival(
    name: str, y: Floats, scores: Floats, decision: SurvivalDecision, groups: Ints
) -> Calibration:
    time, event, horizon = y[:, 0], y[:, 1] > 0, decision.horizon
    fit = cox_fit(decision.slope * scores[:, None], time, event)
    survival = decision.survival(scores, np.minimum(time, horizon))
    expected = -np.log(np.maximum(survival, 1e-300)).sum()
    observed, intercept = np.count_nonzero(event & (time <= horizon)), None
    if observed and expected > 0:  # Garwood's interval for a Poisson count
        counts = [observed, *gammaincinv([observed, observed + 1], [0.025, 0.975])]
        intercept = Estimate(*np.log(np.divide(counts, expected)).tolist())
    return Calibration(
        name=name,
        slope=wald(fit.effect[0], fit.se[0] ** 2, groups),
        intercept=intercept,
        bands=list(risk.calibration(decision.survival(scores, horizon), y, horizon)),
    )
