"""Ending a permutation test that can no longer be significant (Besag and Clifford 1991).

A test ends at the rerun that is the h-th to do as well as the real outcome. If that is rerun L,
then p = h / L is exact. Where it ends depends on the numbered permutations alone, not on how they
were batched.
"""

import math

import numpy as np

from panelsmith.arrays import Floats, Ints

ALPHA = 0.05  # a test ends once it cannot be significant at this level
_LEAST_EXCEEDANCES = 20  # p then has a standard error of at most a fifth of itself
_TIE = 1e-12  # statistics this close differ only by rounding
_MARGIN = 1.1  # on a forecast, since a further batch costs more than a few reruns too many


def enough_exceedances(planned: int) -> int:
    """Return the h of a test of ``planned`` permutations: with so many, p is above ``ALPHA``."""
    return max(math.ceil(ALPHA * planned), _LEAST_EXCEEDANCES)


def p_value(observed: float, null: Floats, planned: int | None = None) -> float | None:
    """Return h / L for a test that ended early; else (b + 1) / (n + 1). Ties count in b."""
    if planned and (last := _last_needed(observed, null, planned)) < planned:
        return enough_exceedances(planned) / last
    return (len(_exceedances(observed, null)) + 1) / (len(null) + 1) if len(null) else None


class SequentialTests:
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
        """Forecast the reruns needed in all: those so far, once the tests have ended."""
        done = self.nulls.shape[1]
        enough = enough_exceedances(self._planned)
        fewest = min(
            len(_exceedances(*pair)) for pair in zip(self._observed, self.nulls, strict=True)
        )
        if fewest >= enough:
            return done
        forecast = _MARGIN * done * enough / fewest if fewest else self._planned * bool(done)
        return min(max(math.ceil(forecast), done + _LEAST_EXCEEDANCES), self._planned)


def _exceedances(observed: float, null: Floats) -> Ints:
    """Return the reruns that did as well as the real outcome."""
    return np.flatnonzero(null >= observed - _TIE)


def _last_needed(observed: float, null: Floats, planned: int) -> int:
    """Return the rerun at which a test ends, which is ``planned`` unless it has ended before."""
    exceedances = _exceedances(observed, null)
    enough = enough_exceedances(planned)
    return int(exceedances[enough - 1]) + 1 if len(exceedances) >= enough else planned
