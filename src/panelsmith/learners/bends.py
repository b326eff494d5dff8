"""Smooth departures from a straight line in the normal scores, where the cohort shows them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith.arrays import Bools, Floats
from panelsmith.learners.normal_scores import N_KNOTS, NormalScores

HINGES = tuple(range(2, N_KNOTS - 1))
MIDDLE = (N_KNOTS // 2,)
_LEAST_SAMPLES = 150
_CONVINCING = 3.3  # standard errors, which 20 straight markers reach about 1 time in 15
_SUGGESTIVE = 1.0  # standard errors
_LEAST_CORRELATION = 0.025  # in a vast cohort, a slighter bend is certain but not worth its time
_STRAIGHT = 1e-2  # a hinge of a marker with two values leaves only rounding beside the line


def effective_samples(residual: Floats) -> float:
    """The size of a balanced cohort that says as much: rare cases or events count for the most."""
    squares = residual**2
    return float(squares.sum() ** 2 / max(squares @ squares, 1e-300))


def can_bend(residual: Floats) -> bool:
    return effective_samples(residual) >= _LEAST_SAMPLES


@dataclass(frozen=True, eq=False)
class Hinges:
    """Each feature's normal score above some knots, less what its straight line explains.

    ``z`` (features, hinges, rows) is standardised, or 0 where a feature cannot bend. ``heights``
    (features, hinges, knots) are the same functions at the knots.
    """

    z: Floats
    heights: Floats

    @classmethod
    def of(cls, scores: NormalScores, knots: tuple[int, ...]) -> Self:
        n_rows = scores.z.shape[1]
        line = scores.z[:, None]
        corners = scores.heights[:, knots, None].astype(np.float32)
        z = np.maximum(line, corners)
        means = z.mean(axis=2, keepdims=True)
        z -= means
        slopes = z @ scores.z[:, :, None] / n_rows
        z -= slopes * line
        sds = np.sqrt(np.einsum("fhr,fhr->fh", z, z) / n_rows)[:, :, None]
        sds[sds < _STRAIGHT] = np.inf
        z /= sds
        heights = scores.heights[:, None]
        return cls(z, (np.maximum(heights, corners) - means - slopes * heights) / sds)

    def shown(self, residual: Floats) -> Bools:
        """The features whose hinges go with what the straight model left, by a robust score test.

        Once one feature is convincingly bent, the others need only suggest it.
        """
        residual = residual.astype(np.float32)
        errors = np.sqrt(self.z**2 @ residual**2) + 1e-30
        evidence = (np.abs(self.z @ residual) / errors).max(axis=1)
        if evidence.max() < _CONVINCING:
            return np.zeros(len(evidence), bool)
        return np.asarray(evidence > max(_SUGGESTIVE, _LEAST_CORRELATION * np.sqrt(len(residual))))
