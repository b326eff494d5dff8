"""Observed against predicted amounts."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.model.amounts import HIGH, LOW, PREDICTED, AmountDecision
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.regression import Agreement
from panelsmith.results.utility import SmoothCurve
from panelsmith.stats.shared import Z_95, redundant
from panelsmith.stats.splines import natural_spline, spline_knots

_MOST_POINTS = 2_000  # more would only ink the figure in
_DRAWN = (0.01, 0.99)  # quantiles of the predictions
_POINTS = 60  # at which the curve is drawn
_LEAST_FOR_LINE = 5  # patients
_LEAST_FOR_CURVE = 30  # patients: ten for each of a spline's terms


def agreement(y: Floats, held: pd.DataFrame, groups: Ints, decision: AmountDecision) -> Agreement:
    """Set observed against predicted amounts. ``y`` and ``groups`` follow the rows of ``held``."""
    shown = shown_rows(held)
    predicted, low, high = held[[PREDICTED, LOW, HIGH]].to_numpy(float).T
    return Agreement(
        coverage=decision.coverage,
        observed=y[shown].tolist(),
        predicted=predicted[shown].tolist(),
        covered=((low <= y) & (y <= high))[shown].tolist(),
        width=float(np.median(high - low)),
        smooth=_smooth_calibration(y, predicted, groups),
    )


def shown_rows(held: pd.DataFrame) -> Ints:
    """Choose the predictions that a figure draws."""
    first = np.flatnonzero(held["repeat"] == held["repeat"].min())
    return np.sort(np.random.default_rng(0).permutation(first)[:_MOST_POINTS])


def linear_effects(terms: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Fit standardised terms beside an intercept; return their weights and standard errors."""
    x = np.column_stack([np.ones(len(y)), terms])
    solver = np.linalg.pinv(x)
    weights = solver @ y
    repeats = redundant(x)
    freedom = len(y) - np.count_nonzero(~repeats)
    variance = np.sum((y - x @ weights) ** 2) / freedom if freedom else np.nan
    errors = np.where(repeats, np.nan, np.sqrt(variance * (solver**2).sum(axis=1)))
    return weights[1:], errors[1:]


def calibration_metrics(y: Floats, held: pd.DataFrame, groups: Ints) -> Metrics:
    """The slope of observed on predicted, and the mean of predicted less observed."""
    predicted = held[PREDICTED].to_numpy(float)
    if len(np.unique(groups)) < _LEAST_FOR_LINE:
        return {}
    ones = np.ones((len(y), 1))
    found = {"bias": _last_coefficient(*_least_squares(ones, predicted - y, groups))}
    if np.ptp(predicted):
        terms = np.column_stack([ones, predicted - predicted.mean()])
        found["calibration_slope"] = _last_coefficient(*_least_squares(terms, y, groups))
    return found


def _smooth_calibration(y: Floats, predicted: Floats, groups: Ints) -> SmoothCurve | None:
    patients = len(np.unique(groups))
    if patients < _LEAST_FOR_CURVE or not np.ptp(predicted):
        return None
    knots = spline_knots(predicted, patients)
    lowest, highest = np.quantile(predicted, _DRAWN)
    grid = np.linspace(lowest, highest, _POINTS)
    terms, drawn = (
        np.column_stack([np.ones(len(x)), natural_spline(x, knots) - knots[0]])
        for x in (predicted, grid)
    )
    weights, covariance = _least_squares(terms, y, groups)
    centre = drawn @ weights
    half = Z_95 * np.sqrt(np.maximum(((drawn @ covariance) * drawn).sum(axis=1), 0))
    return SmoothCurve(
        predicted=grid.tolist(),
        observed=centre.tolist(),
        low=(centre - half).tolist(),
        high=(centre + half).tolist(),
    )


def _least_squares(terms: Floats, y: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """The weights and their sandwich covariance, in which each group counts once."""
    sizes = np.maximum(np.abs(terms).max(axis=0), 1e-300)  # whatever the target's unit
    solver = np.linalg.pinv(terms / sizes) / sizes[:, None]
    weights = solver @ y
    by_group = np.array([np.bincount(groups, row) for row in solver * (y - terms @ weights)])
    patients = len(np.unique(groups))
    return weights, by_group @ by_group.T * patients / (patients - len(weights))


def _last_coefficient(weights: Floats, covariance: Floats) -> Estimate:
    value = float(weights[-1])
    half = Z_95 * float(np.sqrt(covariance[-1, -1]))
    return Estimate(value, value - half, value + half)
