"""Smooth departures from a straight line in the normal scores, where the cohort shows them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints, spans
from panelsmith.kernels.selection import regress_hinges
from panelsmith.learners.normal_scores import N_KNOTS, NormalScores

SPLINE_KNOTS = tuple(range(2, N_KNOTS - 1))  # where a nonlinear marker's curve may turn
MIDDLE_KNOT = (N_KNOTS // 2,)  # the one hinge that selection tries
_LEAST_SAMPLES = 150  # effective ones; a smaller cohort gets straight lines
_CONVINCING = 3.3  # standard errors, which 20 straight markers reach about 1 time in 15
_SUGGESTIVE = 1.0  # standard errors
_LEAST_CORRELATION = 0.025  # in a vast cohort, a slighter turn is certain but not worth its time
_STRAIGHT = 1e-2  # a hinge of a marker with two values leaves only rounding beside the line


def effective_samples(residuals: Floats) -> Floats:
    """Return the size of a balanced cohort that says as much, for each row of ``residuals``.

    Rare cases or events count for the most.
    """
    squares = residuals**2
    return np.asarray(squares.sum(axis=1) ** 2 / np.maximum((squares**2).sum(axis=1), 1e-300))


def enough_for_hinges(residuals: Floats) -> Bools:
    """Tell for each outcome whether the cohort is large enough to fit curves."""
    return effective_samples(residuals) >= _LEAST_SAMPLES


@dataclass(frozen=True, eq=False)
class Hinges:
    """Each feature's normal score above some knots, less what its straight line explains.

    ``z`` (features, hinges, rows) is standardised, or 0 where a feature has no hinge. ``heights``
    (features, hinges, knots) are the same functions at the knots.
    """

    z: Floats
    heights: Floats

    @classmethod
    def of(cls, scores: NormalScores, knots: tuple[int, ...]) -> Self:
        n_features, n_rows = scores.z.shape
        every = np.arange(n_features, dtype=np.uint32)[None]
        regressions = _regressions(scores, every, knots, np.zeros((1, n_rows)))
        means, slopes, variances, _ = regressions[:, 0, :, :, None]
        sds = np.where(variances < _STRAIGHT**2, np.inf, np.sqrt(variances))
        corners = scores.heights[:, knots, None].astype(np.float32)

        def hinges(line: Floats) -> Floats:
            found = np.empty((n_features, len(knots), line.shape[2]), line.dtype)
            for span in spans(line[:, 0]):
                part = np.maximum(line[span], corners[span], out=found[span])
                part -= means[span]
                part -= slopes[span] * line[span]
                part /= sds[span]
            return found

        return cls(hinges(scores.z[:, None]), hinges(scores.heights[:, None]))


def nonlinear_markers(scores: NormalScores, places: Ints, residuals: Floats) -> Bools:
    """Mark the markers whose hinges go with the straight model's residuals, by a score test.

    ``places`` (outcomes, markers) are in ``scores``. Once one of an outcome's markers is
    convincingly nonlinear, the others need only suggest it.
    """
    _, _, variances, statistics = _regressions(scores, places, SPLINE_KNOTS, residuals)
    evidence = np.where(variances < _STRAIGHT**2, 0, np.abs(statistics)).max(axis=2)
    convinced = evidence.max(axis=1, keepdims=True) >= _CONVINCING
    least = max(_SUGGESTIVE, _LEAST_CORRELATION * np.sqrt(residuals.shape[1]))
    return np.asarray(convinced & (evidence > least))


def _regressions(
    scores: NormalScores, places: Ints, knots: tuple[int, ...], residuals: Floats
) -> Floats:
    """Return what `regress_hinges` finds for the hinges at ``knots`` of the features ``places``."""
    corners = np.ascontiguousarray(scores.heights[places][:, :, knots], np.float32)
    out = np.empty((4, *corners.shape), np.float32)
    regress_hinges(scores.z, places, corners, residuals.astype(np.float32), out)
    return out
