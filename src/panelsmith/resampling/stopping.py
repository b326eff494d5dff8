"""Ending a permutation test that can no longer be significant (Besag and Clifford 1991).

A test ends at the rerun that is the h-th to do as well as the real outcome. If that is rerun L,
then p = h / L is exact. Where it ends depends on the numbered permutations alone, not on how they
were batched.
"""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints

ALPHA = 0.05
_LEAST_RIVALS = 20  # p then has a standard error of at most a fifth of itself
_TIE = 1e-12
_MARGIN = 1.1  # on a forecast, since a further batch costs more than a few reruns too many


def enough_rivals(planned: int) -> int:
    """The h of a test of ``planned`` permutations: with so many, its p is above ``ALPHA``."""
    return max(math.ceil(ALPHA * planned), _LEAST_RIVALS)


def p_value(observed: float, null: Floats, planned: int | None = None) -> float | None:
    """h / L for a test that ended before ``planned``; else (b + 1) / (n + 1). Ties count in b."""
    if planned and (last := _last_needed(observed, null, planned)) < planned:
        return enough_rivals(planned) / last
    return (len(_rivals(observed, null)) + 1) / (len(null) + 1) if len(null) else None


class Tests:
    """The tests of several ``observed`` statistics, which go on until every one has ended."""

    def __init__(self, observed: Floats, planned: int) -> None:
        self._observed = observed
        self._planned = planned
        self.nulls: Floats = np.empty((len(observed), 0))

    def add(self, statistics: Floats) -> None:
        """Take the next reruns (tests, reruns), as far as any test needs them."""
        nulls = np.hstack([self.nulls, statistics])
        pairs = zip(self._observed, nulls, strict=True)
        self.nulls = nulls[:, : max(_last_needed(*pair, self._planned) for pair in pairs)]

    def expected(self) -> int:
        """How many reruns seem to be needed in all: those so far, once the tests have ended."""
        done = self.nulls.shape[1]
        enough = enough_rivals(self._planned)
        fewest = min(len(_rivals(*pair)) for pair in zip(self._observed, self.nulls, strict=True))
        if fewest >= enough:
            return done
        forecast = _MARGIN * done * enough / fewest if fewest else self._planned * bool(done)
        return min(max(math.ceil(forecast), done + _LEAST_RIVALS), self._planned)


def _rivals(observed: float, null: Floats) -> Ints:
    return np.flatnonzero(null >= observed - _TIE)


def _last_needed(observed: float, null: Floats, planned: int) -> int:
    rivals = _rivals(observed, null)
    enough = enough_rivals(planned)
    return int(rivals[enough - 1]) + 1 if len(rivals) >= enough else planned
