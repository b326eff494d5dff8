"""Whether predicted risks can be acted on: their calibration and net benefit at the horizon."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.describe.calibration import smooth_calibration
from panelsmith.kernels.risk_sets import CENSORED, EVENT, survival_factors
from panelsmith.model.decisions import risk_by_horizon
from panelsmith.outcomes.survival.task import at_horizon
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.survival import AtHorizon
from panelsmith.stats.survival import as_recorded, kaplan_meier

_HUNDREDTHS = np.arange(1, 100)
_SPANS = (0.1, 0.2, 0.5, 1.0)  # of the thresholds; nobody waits for a risk that nobody has
_DECIMALS = 8


def assess(
    y: Floats,
    held: pd.DataFrame,
    groups: Ints,
    horizon: float,
    clinical: pd.DataFrame | None = None,
) -> AtHorizon | None:
    """Compute calibration and net benefit at the horizon, from one prediction a sample.

    None unless an event precedes the horizon and someone passes it. ``clinical`` holds the
    predictions of the covariates alone, for the same rows.
    """
    case, control = at_horizon(y, horizon)
    if not (case.any() and control.any()):
        return None
    risk = risk_by_horizon(held)
    observed = observed_risk(y, horizon)
    mix = population_mix(y, horizon)
    expected = float(mix @ risk)
    span = next(each for each in _SPANS if each >= float(np.quantile(risk, 0.99)))
    thresholds = (_HUNDREDTHS * span / 100).round(_DECIMALS)
    alone = None if clinical is None else risk_by_horizon(clinical)
    return AtHorizon(
        observed=observed,
        expected=expected,
        observed_to_expected=_observed_over(observed, expected),
        null_brier=observed.value * (1 - observed.value),
        smooth_calibration=smooth_calibration(risk, 1.0 * (case > 0), groups, case + control),
        thresholds=thresholds.tolist(),
        net_benefit=net_benefit(risk, y, horizon, thresholds),
        net_benefit_all=((observed.value - thresholds) / (1 - thresholds)).tolist(),
        net_benefit_clinical=None if alone is None else net_benefit(alone, y, horizon, thresholds),
    )


def observed_risk(y: Floats, horizon: float) -> Estimate:
    survival, low, high = map(float, kaplan_meier(*as_recorded(y)).at(horizon))
    return Estimate(1 - survival, 1 - high, 1 - low)


def population_mix(y: Floats, horizon: float) -> Floats:
    """Each sample's share of the population at time 0.

    Those who entered late are survivors, at lower risk than the patients they stand for.
    """
    weights = np.ones(len(y))
    if as_recorded(y)[2] is not None:
        weights = np.sum(at_horizon(y, horizon), axis=0)
    return np.asarray(weights / (weights.sum() or 1.0))


def net_benefit(risk: Floats, y: Floats, horizon: float, thresholds: Floats) -> list[float | None]:
    """The net benefit of acting on those whose risk reaches each threshold (Vickers, 2008).

    None where none of them is followed to the horizon, so that their fate is unknown.
    """
    reached = np.searchsorted(thresholds, risk, "right")
    share = _from_the_top(np.bincount(reached, population_mix(y, horizon), len(thresholds) + 1))
    incidence, known = _incidence_by_threshold(reached, len(thresholds), y, horizon)
    benefit = share * (incidence - thresholds) / (1 - thresholds)
    known |= thresholds > risk.max()
    return [float(value) if sure else None for value, sure in zip(benefit, known, strict=True)]


def _incidence_by_threshold(
    reached: Ints, n_thresholds: int, y: Floats, horizon: float
) -> tuple[Floats, Bools]:
    """Estimate the risk by the horizon among those who reach each threshold, in one pass."""
    time, status, entry = as_recorded(y)
    ending = (status != CENSORED) & (time <= horizon)
    times = np.unique(time[ending])
    width = len(times) + 1

    def counts(steps: Ints, among: Floats | None = None) -> np.ndarray:
        table = np.bincount(reached * width + steps, among, (n_thresholds + 1) * width)
        return _from_the_top(table.reshape(-1, width))

    passed = np.searchsorted(times, time, "right")
    missed = 0 * passed if entry is None else np.searchsorted(times, entry, "right")
    at_risk = np.cumsum(counts(missed) - counts(passed), axis=1)[:, :-1]
    ended = counts(passed, 1.0 * ending)[:, 1:]
    events = counts(passed, 1.0 * (ending & (status == EVENT)))[:, 1:]
    free = np.cumprod(survival_factors(at_risk, ended, times, entry), axis=1)
    before = np.column_stack([np.ones(n_thresholds), free[:, :-1]])
    hazard = np.where(free < before, events / np.maximum(at_risk, 1), 0.0)
    present = (time >= horizon) & (True if entry is None else entry < horizon)
    followed = _from_the_top(np.bincount(reached, present, n_thresholds + 1)) > 0
    return (before * hazard).sum(axis=1), followed | (free[:, -1] == 0)


def _from_the_top(by_band: np.ndarray) -> np.ndarray:
    """For each threshold, the total of the bands that reach it."""
    return np.cumsum(by_band[::-1], axis=0)[::-1][1:]


def _observed_over(observed: Estimate, expected: float) -> Estimate | None:
    if not expected > 0:
        return None
    return Estimate(observed.value / expected, observed.low / expected, observed.high / expected)
