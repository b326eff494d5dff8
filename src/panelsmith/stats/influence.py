"""A concordance or a correlation, with each sample's influence on it.

The squared influences add up to the variance (the infinitesimal jackknife, as in R's
``concordance``). Those of two scores on the same samples subtract, which pairs a comparison.
Samples are compared only with others of their batch.
"""

from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.stats.pairs import Pairs

_NOTHING = 1e-9  # what rounding leaves of a count of pairs, or of a relative spread


@dataclass(frozen=True, eq=False)
class Influenced:
    """A figure, and its slope in each sample's weight.

    ``trials`` is the number of yes-or-no trials that it is worth where nothing varies, as when a
    score is perfect.
    """

    value: float
    influence: Floats
    trials: float

    def __sub__(self, other: "Influenced") -> "Influenced":
        return Influenced(self.value - other.value, self.influence - other.influence, self.trials)

    def se(self, groups: Ints) -> float:
        """Give the standard error, in which each group of samples counts once."""
        return float(np.linalg.norm(np.bincount(groups, self.influence)))


def mean_of(figures: list[Influenced]) -> Influenced:
    """Average several figures of the same samples."""
    return Influenced(
        float(np.mean([each.value for each in figures])),
        np.mean([each.influence for each in figures], axis=0),
        min(each.trials for each in figures),
    )


def concordance(kinds: list[Pairs], scores: Floats, batches: Ints) -> Influenced | None:
    """Give the share of one outcome's pairs that the scores order rightly; None without pairs."""
    rank = np.unique(scores, return_inverse=True)[1]
    leading = np.zeros((2, len(scores)))
    trailing = np.zeros((2, len(scores)))
    for pairs in kinds:
        level = pairs.level[0]
        behind = level if pairs.trail_level is None else pairs.trail_level[0]
        top = max(level.max(), behind.max())
        leading += pairs.lead[0] * _partners(level, behind, rank, pairs.trail[0], batches)
        turned = top - behind, top - level, rank.max() - rank
        trailing += pairs.trail[0] * _partners(*turned, pairs.lead[0], batches)
    n_right, n_pairs = leading.sum(axis=1)
    if n_pairs < _NOTHING:
        return None
    value = float(n_right / n_pairs)
    right, compared = leading + trailing
    leads, trails = (np.count_nonzero(side[1] > _NOTHING) for side in (leading, trailing))
    trials = 3 * leads * trails / (leads + trails + 1)
    return Influenced(value, (right - value * compared) / n_pairs, trials)


def _partners(level: Ints, others: Ints, rank: Ints, weight: Floats, batches: Ints) -> Floats:
    """Weigh, for each sample, the ``others`` of a higher level: those ranked below it, and all.

    Two levels first differ in one bit, so a sort for each bit meets every pair once.
    """
    n = len(rank)
    n_bits = int(max(level.max(), others.max())).bit_length()
    level = level + (batches << n_bits)
    others = others + (batches << n_bits)
    found = np.zeros((2, n))
    for bit in range(n_bits):
        lower = (level >> bit) % 2 == 0
        upper = (others >> bit) % 2 == 1
        keys = (others[upper] >> (bit + 1)) * n + rank[upper]
        order = np.argsort(keys)
        running = np.r_[0, np.cumsum(weight[upper][order])]
        start = (level[lower] >> (bit + 1)) * n
        edges = [start, start + rank[lower], start + rank[lower] + 1, start + n]
        before, below, up_to, through = running[np.searchsorted(keys[order], edges)]
        found[:, lower] += [(below + up_to) / 2 - before, through - before]
    return found


def correlation(y: Floats, scores: Floats, batches: Ints) -> Influenced | None:
    """Correlate scores with amounts; None if the amounts do not vary within any batch."""
    truth, guess = (_standardised(each, batches) for each in (y, scores))
    if not truth.any():
        return None
    value = float(np.clip(np.mean(truth * guess), -1, 1))
    influence = truth * guess - value * (truth**2 + guess**2) / 2
    return Influenced(value, influence / len(y), len(y))


def _standardised(values: Floats, batches: Ints) -> Floats:
    """Centre the values in each batch, and give them a variance of 1, or else make them 0."""
    means = np.bincount(batches, values) / np.bincount(batches).clip(min=1)
    centred = values - means[batches]
    spread = centred.std()
    return centred / spread if spread > _NOTHING * np.abs(values).max() else 0 * centred
