"""Survival without a model: Kaplan-Meier curves, the log-rank test and censoring weights."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.stats.shared import Z_95


@dataclass(frozen=True, eq=False, kw_only=True)
class KaplanMeier:
    """A survival curve, with one entry for each distinct time of an event or a censoring.

    ``low`` and ``high`` are a pointwise 95% band, from Greenwood's variance of log survival. Where
    survival has fallen to 0 that is undefined: the band is then from 0 to its last upper end.
    """

    time: Floats
    survival: Floats
    low: Floats
    high: Floats
    n_at_risk: Ints
    n_events: Ints
    n_censored: Ints

    def at(self, times: Floats | float) -> tuple[Floats, Floats, Floats]:
        """Survival and its band at ``times``; past the last follow-up, the last values."""
        passed = np.searchsorted(self.time, times, side="right")
        survival, low, high = (np.r_[1.0, v][passed] for v in (self.survival, self.low, self.high))
        return survival, low, high

    def at_risk(self, times: Floats | float) -> Ints:
        """How many samples are followed for at least each of ``times``."""
        return np.r_[self.n_at_risk, 0][np.searchsorted(self.time, times)]


@dataclass(frozen=True, eq=False)
class LogRankTest:
    """The chi-squared test that groups share one curve, with the events of each group in order."""

    statistic: float
    df: int
    p: float
    observed: Floats
    expected: Floats


def kaplan_meier(time: Floats, event: Bools) -> KaplanMeier:
    """The product-limit estimate of survival."""
    times, at_risk, events, censored = _life_table(time, event)
    left = at_risk - events
    survival = np.cumprod(left / at_risk, dtype=np.float64)
    margin = np.exp(Z_95 * np.sqrt(np.cumsum(events / at_risk / np.maximum(left, 1))))
    high = np.minimum(survival * margin, 1.0)
    return KaplanMeier(
        time=times,
        survival=survival,
        low=survival / margin,
        high=np.where(left > 0, high, np.r_[1.0, high][:-1]),
        n_at_risk=at_risk,
        n_events=events,
        n_censored=censored,
    )


def censoring_survival(time: Floats, event: Bools, at: Floats, *, before: bool = False) -> Floats:
    """The probability G of being still uncensored at the times ``at``, or just ``before`` them.

    An event precedes a censoring at the same time, so it is not at risk of that censoring.
    """
    times, at_risk, events, censored = _life_table(time, event)
    curve = np.r_[1.0, np.cumprod(1 - censored / np.maximum(at_risk - events, 1))]
    return curve[np.searchsorted(times, at, side="left" if before else "right")]


def censoring_weights(time: Floats, event: Bools, horizon: float = np.inf) -> Floats:
    """Inverse-probability-of-censoring weights for each sample's status at ``horizon``.

    An event at ``t <= horizon`` weighs ``1 / G(t-)``, a sample followed beyond the horizon
    ``1 / G(horizon)``, and one censored by then 0. Uno's C weighs pairs by the square.
    """
    time, event = np.asarray(time, np.float64), np.asarray(event, bool)
    beyond = time > horizon
    uncensored = censoring_survival(time, event, time, before=True)
    uncensored[beyond] = censoring_survival(time, event, np.array([horizon]))
    return (event | beyond) / uncensored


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
    """The two-group statistic of each row of arrays (batch, samples); 0 without variance."""
    observed, share, events, weight = _log_rank_terms(time, event, np.asarray(high, bool))
    excess = observed - (share * events).sum(axis=1)
    variance = (weight * share * (1 - share)).sum(axis=1)
    return np.divide(excess**2, variance, out=np.zeros(len(excess)), where=variance > 0)


def _log_rank_terms(time: Floats, event: Bools, member: Bools) -> tuple[Floats, ...]:
    """The members' events; then, at each sample in time order, the members' share of those at
    risk, whether it is an event, and that event's part of the hypergeometric variance factor."""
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


def _life_table(time: Floats, event: Bools) -> tuple[Floats, Ints, Ints, Ints]:
    """The distinct times, and how many are at risk, have the event and are censored at each."""
    times, slot, leaving = np.unique(
        np.asarray(time, float), return_inverse=True, return_counts=True
    )
    events = np.bincount(slot[np.asarray(event, bool)], minlength=len(times))
    return times, np.cumsum(leaving[::-1])[::-1], events, leaving - events
