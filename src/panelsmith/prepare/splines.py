"""Letting numeric covariates bend, so that markers are measured against a fair baseline.

Risk seldom rises in a straight line with age or with the number of nodes, and a marker that only
mends the line's misfit would seem to add information. A bent covariate is straight between knots.
The knots are quantiles of its values, and no sample's outcome moves them.
"""

from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.prepare.stages import Prepared

_CASES_A_TERM = 20  # Harrell's rule for a model that is fitted without a penalty
_QUANTILES = {1: (0.5,), 2: (0.25, 0.75), 3: (0.15, 0.5, 0.85)}
_LEAST_VALUES = 10  # fewer make a grade or a score, not a measurement
_LEAST_BEYOND = 20  # samples on either side of a knot, so that both slopes can be estimated


def add_linear_splines(prepared: Prepared) -> Prepared:
    """Give each measured covariate as many knots as the rarest class or the events can carry."""
    problem = prepared.problem
    samples = prepared.samples
    trained = prepared.trained
    numeric = {
        each.name: each.encode(samples[each.name])[trained.rows, 0]
        for each in prepared.covariates
        if each.kind == "number"
    }
    measured = {name: x for name, x in numeric.items() if len(np.unique(x)) >= _LEAST_VALUES}
    if not measured:
        return prepared
    cases = min(trained.count_patients(problem.groups).values())
    spare = cases // _CASES_A_TERM - problem.covariates.shape[1]
    n_knots = min(spare // len(measured), max(_QUANTILES))
    if n_knots < 1:
        return prepared
    covariates = [
        replace(each, knots=_knots(measured[each.name], n_knots)) if each.name in measured else each
        for each in prepared.covariates
    ]
    terms = np.hstack([each.encode(samples[each.name]) for each in covariates])
    return replace(prepared, covariates=covariates, problem=replace(problem, covariates=terms))


def _knots(values: Floats, count: int) -> tuple[float, ...]:
    """Place knots at quantiles of the values between the extremes: half of a count may be 0."""
    inner = values[(values > values.min()) & (values < values.max())]
    quantiles = np.quantile(inner, _QUANTILES[count], method="nearest")
    rounded = sorted({float(f"{each:.4g}") for each in quantiles})  # as the formula prints them
    return tuple(
        knot
        for knot in rounded
        if min(np.sum(values < knot), np.sum(values > knot)) >= _LEAST_BEYOND
    )
