"""Whether each marker of a frozen model still helps in a new cohort, beside the others.

A marker's own correlation with the outcome cannot tell. A model may use a marker against that
correlation, to correct another marker, or along a curve that has no one direction.
"""

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.describe.markers import contrasts
from panelsmith.model.scorers import Scorer
from panelsmith.prepare.association import level_means
from panelsmith.resampling.task import Problem

_MOST = 50  # the heaviest; each costs a scoring of the cohort
_NOTHING = 1e-9  # of a spread, left over by rounding


def partial_correlations(
    scorer: Scorer, problem: Problem, covariates: Floats, outputs: Ints
) -> dict[int, float]:
    """Each marker's part of the score against the outcome, given the rest of the score.

    It is above 0 where the marker works as the model expects. ``outputs`` names the score that
    each marker is judged in, where there is one for each class.
    """
    values = problem.x.raw(problem.x.features).astype(float)
    batches = np.zeros(len(problem.y), int) if problem.within is None else problem.within
    whole = scorer.score(values, covariates).reshape(len(batches), -1)
    outcomes = contrasts(problem)
    found = {}
    for k in np.argsort(-scorer.importance(), stable=True)[:_MOST]:
        lacking = values.copy()
        lacking[k] = np.nan
        output = outputs[k]
        rest = scorer.score(lacking, covariates).reshape(whole.shape)[:, output]
        trio = np.column_stack([rest, whole[:, output] - rest, outcomes[output]])
        if (r := _partial(trio - level_means(trio, batches))) is not None:
            found[int(k)] = r
    return found


def _partial(centred: Floats) -> float | None:
    """Of the last two columns given the first; None if either has nothing left to correlate."""
    if not np.isfinite(centred).all():
        return None
    given = centred[:, :1]
    pair = centred[:, 1:]
    left = pair - given @ (given.T @ pair) / max(float(np.sum(given**2)), _NOTHING)
    lengths = np.linalg.norm(left, axis=0)
    if (lengths <= _NOTHING * np.maximum(np.linalg.norm(pair, axis=0), 1e-3)).any():
        return None
    return float(left[:, 0] @ left[:, 1] / lengths.prod())
