"""Newton's method with steps of limited length, for the small fits that calibrate a score."""

from collections.abc import Callable

import numpy as np

from panelsmith.arrays import Floats

_LONGEST_STEP = 1.0  # in log-odds: further than that, the quadratic no longer fits the likelihood
MOST_STEPS = 200
_CONVERGED = 1e-8


def damped_newton(
    full_step: Callable[[Floats], Floats], start: Floats, most_steps: int = MOST_STEPS
) -> tuple[Floats, bool]:
    """The optimum, and whether it was reached. ``full_step`` gives Newton's step from a point."""
    point = start
    for _ in range(most_steps):
        step = full_step(point)
        length = np.abs(step).max()
        point = point + step / max(1.0, length / _LONGEST_STEP)
        if length < _CONVERGED:
            return point, True
    return point, False
