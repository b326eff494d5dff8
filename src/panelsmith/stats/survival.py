"""Survival without a model: Kaplan-Meier curves, the log-rank test and censoring weights.

An outcome ``y`` has rows of (time, status), or of (time, status, entry) where observation began
after time 0. The statuses are those of `kernels.risk_sets`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.risk_sets import (
    CENSORED,
    EVENT,
    n_at_risk,
    observation_probability,
    survival_factors,
)
from panelsmith.stats.shared import Z_95

Ends = Floats | Bools
"""How each follow-up ended: a status, or true for an event."""


def as_recorded(y: Floats) -> tuple[Floats, Floats, Floats | None]:
    """Split an outcome, or a batch of them, into times, statuses and any entry times."""
    return y[..., 0], y[..., 1], y[..., 2] if y.shape[-1] > 2 else None


def follow_up(y: Floats) -> tuple[Floats, Floats, Floats | None]:
    """Split an outcome for comparing patients: with late entry, a competing event censors.

    Fine and Gray's risk sets keep those who had a competing event. Early entrants had more time to
    have one, so a marker of the entry time would seem to predict. It cannot predict the
    cause-specific hazard.
    """
    time, status, entry = as_recorded(y)
    return time, status if entry is None else np.where(status == EVENT, EVENT, 0.0), entry


def had_event(y: Floats) -> Bools:
    """Tell who had the event of interest, and not a competing one."""
    return np.asarray(y[..., 1] == EVENT)


@dataclass(frozen=True, eq=False, kw_only=True)
class KaplanMeier:
    """A survival curve, with one entry for each distinct time at which a follow-up ends.

    ``low`` and ``high`` are a pointwise 95% band, from Greenwood's variance of log survival. Where
    survival has fallen to 0 that is undefined: the band is then from 0 to its last upper end.

    With competing events, ``survival`` is 1 less the Aalen-Johansen cumulative incidence, and the
    band is made on the log of that incidence.
    """

    time: Floats
    survival: Floats
    low: Floats
    high: Floats
    n_at_risk: Ints
    n_events: Ints

    def at(self, times: Floats | float) -> tuple[Floats, Floats, Floats]:
        """Return survival and its band at ``times``; past the last follow-up, the last values."""
        passed = np.searchsorted(self.time, times, side="right")
        survival, low, high = (np.r_[1.0, v][passed] for v in (self.survival, self.low, self.high))
        return survival, low, high


@dataclass(frozen=True, eq=False)
class LogRankTest:
    """The chi-squared test that groups share one curve, with the events of each group in order."""

    statistic: float
    df: int
    p: float
    observed: Floats
    expected: Floats


def kaplan_meier(time: Floats, event: Ends, entry: Floats | None = None) -> KaplanMeier:
    """Estimate survival by the product limit; with competing events, by Aalen and Johansen."""
    time, status = np.asarray(time, float), np.asarray(event, float)
    times, slot = np.unique(time, return_inverse=True)
    at_risk = n_at_risk(time, entry, times)
    events = np.bincount(slot[status == EVENT], minlength=len(times))
    ended = np.bincount(slot[status != CENSORED], minlength=len(times))
    factors = survival_factors(at_risk, ended, times, entry)
    counted = factors < 1
    event_free: Floats = np.cumprod(factors, dtype=np.float64)
    greenwood = counted * ended / at_risk / np.maximum(at_risk - ended, 1)
    if (events == ended).all():
        survival = event_free
        margin = np.exp(Z_95 * np.sqrt(np.cumsum(greenwood)))
        low = survival / margin
        high = np.minimum(survival * margin, 1.0)
        high = np.where(factors > 0, high, np.r_[1.0, high][:-1])
    else:
        incidence, error = _incidence(event_free, counted * events / at_risk, at_risk, greenwood)
        margin = np.exp(Z_95 * error / np.where(incidence > 0, incidence, 1.0))
        survival = 1 - incidence
        low = np.maximum(1 - incidence * margin, 0.0)
        high = 1 - incidence / margin
    return KaplanMeier(
        time=times, survival=survival, low=low, high=high, n_at_risk=at_risk, n_events=events
    )


def _incidence(
    event_free: Floats, hazard: Floats, at_risk: Ints, greenwood: Floats
) -> tuple[Floats, Floats]:
    """Return the cumulative incidence, and its standard error by the delta method."""
    before = np.r_[1.0, event_free[:-1]]
    incidence = np.cumsum(before * hazard)
    shared = before * hazard / at_risk

    def gained(weights: Floats, power: int) -> Floats:
        """At each time, sum over earlier steps the weight times (the rise since) ** ``power``."""
        first = incidence * np.cumsum(weights) - np.cumsum(weights * incidence)
        if power == 1:
            return np.asarray(first)
        return np.asarray(incidence * first - gained(weights * incidence, 1))

    own = np.cumsum(shared * before * (1 - hazard))
    variance = gained(greenwood, 2) + own - 2 * gained(shared, 1)
    return incidence, np.sqrt(np.maximum(variance, 0.0))


def censoring_weights(
    time: Floats, event: Ends, horizon: float = np.inf, entry: Floats | None = None
) -> Floats:
    """Weigh each sample's status at ``horizon`` by the inverse chance of observing it.

    An event of either kind at ``t <= horizon`` weighs ``1 / G(t-)``, a sample followed beyond the
    horizon ``1 / G(horizon)``, and one censored by then 0. With ``entry``, G is the chance of being
    under observation, and a sample that entered after the horizon weighs 0.
    """
    time, ended = np.asarray(time, np.float64), np.asarray(event, bool)
    beyond = time > horizon
    just_after = np.nextafter(horizon, np.inf)
    probability = observation_probability(time, ended, entry, np.where(beyond, just_after, time))
    known = ended | beyond
    if entry is not None:
        known &= entry <= horizon
    return np.divide(1.0, probability, out=np.zeros(len(time)), where=known)


def log_rank(time: Floats, event: Bools, groups: Ints | Bools) -> LogRankTest:
    """Compare two or more groups. Where nothing can be compared, the statistic is 0 and p is 1."""
    member = np.unique(groups)[:, None] == np.asarray(groups)
    observed, share, events, weight = _log_rank_terms(time, event, member)
    expected = share @ events[0]
    covariance = np.diag(share @ weight[0]) - (share * weight) @ share.T
    roots, axes = np.linalg.eigh(covariance)
    informative = roots > 1e-9
    statistic = float(
        ((observed - expected) @ axes[:, informative]) ** 2 @ (1 / roots[informative])
    )
    df = int(informative.sum())
    p = float(special.chdtrc(df, statistic)) if df else 1.0
    return LogRankTest(statistic, df, p, observed, expected)


def log_rank_statistics(time: Floats, event: Bools, high: Bools) -> Floats:
    """Return the two-group statistic of each row of arrays (batch, samples); 0 without variance."""
    observed, share, events, weight = _log_rank_terms(time, event, np.asarray(high, bool))
    excess = observed - (share * events).sum(axis=1)
    variance = (weight * share * (1 - share)).sum(axis=1)
    return np.divide(excess**2, variance, out=np.zeros(len(excess)), where=variance > 0)


def _log_rank_terms(time: Floats, event: Bools, member: Bools) -> tuple[Floats, ...]:
    """Return the parts of a log-rank test, for each row of ``member``.

    They are the members' events; and then, at each sample in time order, the members' share of
    those at risk, whether it is an event, and that event's part of the hypergeometric variance.
    """
    time, event, member = np.atleast_2d(time, np.asarray(event, bool), member)
    order = np.argsort(-time.astype(np.float64), axis=1)
    time, event, member = (np.take_along_axis(v, order, axis=1) for v in (time, event, member))
    n = time.shape[1]
    ends = np.diff(time, axis=1, append=-np.inf) != 0
    last = np.minimum.accumulate(np.where(ends, np.arange(n), n)[:, ::-1], axis=1)[:, ::-1]
    so_far = np.cumsum(event, axis=1)
    earlier = np.maximum.accumulate(np.where(np.roll(ends, 1, axis=1), so_far - event, 0), axis=1)
    tied: Ints = np.take_along_axis(so_far, last, axis=1) - earlier
    share = np.take_along_axis(np.cumsum(member, axis=1), last, axis=1) / (last + 1)
    weight = event * (last + 1 - tied) / np.maximum(last, 1)
    return (event & member).sum(axis=1, dtype=float), share, event.astype(float), weight
