"""Restricted cubic splines, for smooth calibration curves of any outcome."""

import numpy as np

from panelsmith.arrays import Floats

# Harrell's quantiles for three, four and five knots (Regression Modeling Strategies, table 2.3).
_QUANTILES = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95), 5: (0.05, 0.275, 0.5, 0.725, 0.95)}
_EVENTS_PER_KNOT = 30  # so that a small cohort gets a stiff curve


def spline_knots(x: Floats, n_events: int) -> Floats:
    """Place three to five knots, by the number of events (or rarer class). Ties leave fewer."""
    count = int(np.clip(n_events // _EVENTS_PER_KNOT, min(_QUANTILES), max(_QUANTILES)))
    return np.unique(np.quantile(x, _QUANTILES[count]))


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """Return terms (samples, knots - 1) as R's ``rms::rcs`` does: ``x``, then nonlinear ones.

    The curve is straight beyond the outer knots, and everywhere if there are fewer than three.
    """
    if len(knots) < 3:
        return x[:, None]
    cubes = np.maximum(x[:, None] - knots, 0) ** 3 / (knots[-1] - knots[0]) ** 2
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    nonlinear = cubes[:, :-2] - cubes[:, -2:-1] * share + cubes[:, -1:] * (share - 1)
    return np.column_stack([x, nonlinear])
