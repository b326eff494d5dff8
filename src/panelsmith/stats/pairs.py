"""Which pairs of patients a concordance compares, and what each pair weighs.

Arrays have the shape (batch, samples), and the statuses are those of `kernels.risk_sets`.
"""

from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.concordance import count_pairs
from panelsmith.kernels.risk_sets import CENSORED, COMPETING, EVENT, observation_probability
from panelsmith.stats.survival import censoring_weights

_LEAST_OBSERVABLE = 0.1  # of its greatest; Uno's C ends where weights would pass 100


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs (i, j) with ``level[i] < level[j]``, of weight ``lead[i] * trail[j]``.

    ``trail_level``, if given, stands for ``level[j]``. A negative weight takes a pair back.
    """

    level: Ints
    lead: Floats
    trail: Floats
    trail_level: Ints | None = None

    def pooled(self, folds: list[Ints], scores: Floats, weights: Floats) -> Floats:
        """Count one outcome's pairs within folds, under each row of sample weights: (draws, 2)."""
        total = np.zeros((len(weights), 2))
        for at in folds:
            own = weights[:, at]
            trail_level = None if self.trail_level is None else self.trail_level[:, at]
            part = Pairs(
                self.level[:, at], self.lead[:, at] * own, self.trail[:, at] * own, trail_level
            )
            total += part.count(scores[None, None, at])[:, 0]
        return total

    def count(self, scores: Floats) -> Floats:
        """Return the weight of the concordant pairs and of all pairs, as `count_pairs` does."""
        if self.trail_level is None:
            return count_pairs(scores, self.level, self.lead, self.trail)
        return count_pairs(  # each sample stands twice: once to lead, and once to trail
            np.tile(scores, 2),
            np.hstack([self.level, self.trail_level]),
            np.hstack([self.lead, 0 * self.lead]),
            np.hstack([0 * self.trail, self.trail]),
        )


def tally(pairs: list[Pairs], scores: Floats) -> Floats:
    """Add up the counts of all the kinds of pair."""
    return np.asarray(sum(each.count(scores) for each in pairs))


def status_pairs(status: Floats) -> list[Pairs]:
    """Pair each event with everyone who had none, whenever it came."""
    event = status == EVENT
    return [Pairs((~event).astype(np.int64), 1.0 * event, np.ones(status.shape))]


def harrell_pairs(time: Floats, status: Floats, entry: Floats | None = None) -> list[Pairs]:
    """Pair each event with all who were at risk then and outlasted it.

    After a competing event a patient will never have the event, and outlasts every one (Wolbers and
    others, 2009).
    """
    time = np.where(status == COMPETING, np.inf, time)
    return _at_risk(time, status, entry, 1.0 * (status == EVENT))


def uno_pairs(time: Floats, status: Floats, entry: Floats | None = None) -> list[Pairs]:
    """Weigh Harrell's pairs of one outcome by the inverse chance of observing each.

    With competing events this is the concordance of Wolbers and others (2014).
    """
    probability = observation_probability(time, status != CENSORED, entry, time)
    weight = censoring_weights(time, status, entry=entry)
    cases = (
        weight
        * (status == EVENT)
        * (probability >= (_LEAST_OBSERVABLE - 1e-12) * probability.max())
    )
    entered = None if entry is None else entry[None]
    # A competing event at the time of an event is counted below, and so not here.
    ended = np.where(status == COMPETING, EVENT, status)
    pairs = _at_risk(time[None], ended[None], entered, (cases * weight)[None])
    if (competing := status == COMPETING).any():
        level = 2 * np.unique(-time, return_inverse=True)[1] + competing
        pairs.append(Pairs(level[None], cases[None], (weight * competing)[None]))
    return pairs


def _at_risk(time: Floats, status: Floats, entry: Floats | None, lead: Floats) -> list[Pairs]:
    """Pair each event with those at risk then, at the event's weight ``lead``.

    An event comes before every later time, and before a censoring or an entry at its own.
    """
    moments = time if entry is None else np.array([time, entry])
    rank = np.unique(moments, return_inverse=True)[1].reshape(-1, *time.shape)
    level = 2 * rank[0] + (status != EVENT)
    everyone = np.ones(time.shape)
    pairs = [Pairs(level, lead, everyone)]
    if entry is not None:
        pairs.append(Pairs(level, lead, -everyone, trail_level=2 * rank[1] + 1))
    return pairs
