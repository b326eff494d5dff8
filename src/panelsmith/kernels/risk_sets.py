"""Risk sets other than "everyone followed at least this long": late entry and competing events.

The Cox kernels sum over that plain risk set, and then amend the sums. A patient who entered late
is taken out for the events before their entry. One who had a competing event is put back for the
events after it, at a weight that fades as their follow-up would have (Fine and Gray, 1999).
"""

from typing import NamedTuple

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.jit import inner

CENSORED, EVENT, COMPETING = range(3)
"""The statuses that follow-up can end in."""


class Amendments(NamedTuple):
    """The changes to plain risk sets: a row for each kind of change, so none for plain survival.

    For each event k from ``first[a, i]`` up to ``past[a, i]``, sample i counts a further
    ``weight[a, i] * factor[a, k]`` times. Samples and events are in the order of the kernel.
    """

    first: Ints
    past: Ints
    weight: Floats
    factor: Floats


_NO_PLACES = np.empty((0, 0), np.uint32)
_NO_WEIGHTS = np.empty((0, 0))
PLAIN = Amendments(_NO_PLACES, _NO_PLACES, _NO_WEIGHTS, _NO_WEIGHTS)


def amendments(
    time: Floats, status: Floats, entry: Floats | None, *, falling: bool = False
) -> Amendments:
    """Lay out late entry and competing events as amendments.

    Samples are in the order given, and events in rising or ``falling`` time.
    """
    competing = status == COMPETING
    if entry is None and not competing.any():
        return PLAIN
    event_times = np.sort(time[status == EVENT])
    n = len(time)
    events = len(event_times)
    rows: list[tuple[Ints, Ints, Floats, Floats]] = []
    if entry is not None:
        missed = np.searchsorted(event_times, entry, "right")
        rows.append((np.zeros(n, int), missed, np.full(n, -1.0), np.ones(events)))
    if competing.any():
        probability = observation_probability(
            time, status != CENSORED, entry, np.r_[time, event_times]
        )
        outlasted = np.where(competing, np.searchsorted(event_times, time, "right"), events)
        rows.append((outlasted, np.full(n, events), competing / probability[:n], probability[n:]))
    if falling:
        rows = [(events - past, events - first, w, f[::-1]) for first, past, w, f in rows]
    first, past, weight, factor = map(np.array, zip(*rows, strict=True))
    return Amendments(first.astype(np.uint32), past.astype(np.uint32), weight, factor)


def n_at_risk(time: Floats, entry: Floats | None, at: Floats) -> Ints:
    """Count who entered before each of the times ``at``, and was followed at least until then."""
    entered = len(time) if entry is None else np.searchsorted(np.sort(entry), at)
    return np.asarray(entered - np.searchsorted(np.sort(time), at))


def survival_factors(at_risk: Ints, events: Ints, times: Floats, entry: Floats | None) -> Floats:
    """Return the factors of the product-limit estimate at each of ``times``.

    Early on, the one patient who has entered may have an event. That step would end the curve at 0
    for everybody still to enter, so it is left out (Lai and Ying, 1991).
    """
    factors = 1 - events / np.maximum(at_risk, 1)
    if entry is not None:
        factors[(factors == 0) & (times <= entry.max())] = 1.0
    return np.asarray(factors)


def observation_probability(time: Floats, ended: Bools, entry: Floats | None, at: Floats) -> Floats:
    """Return the chance, up to a constant, that an event at each time ``at`` would be seen.

    It is the share at risk over the share event-free just before (Geskus, 2011). Without late entry
    that is the Kaplan-Meier chance of being uncensored, in which events come first.
    """
    times, events = np.unique(time[ended], return_counts=True)
    factors = survival_factors(n_at_risk(time, entry, times), events, times, entry)
    event_free = np.r_[1.0, np.cumprod(factors)][np.searchsorted(times, at)]
    return np.asarray(
        n_at_risk(time, entry, at) / len(time) / np.where(event_free > 0, event_free, 1.0)
    )


@inner
def amend(amended: Amendments, values: Floats, sums: Floats, steps: Floats) -> None:
    """Amend each event's sum of the samples' ``values``. ``steps`` is scratch for events + 1."""
    events = amended.factor.shape[1]
    for a in range(len(amended.factor)):
        for k in range(events + 1):
            steps[k] = 0.0
        for i in range(amended.weight.shape[1]):
            if amended.first[a, i] < amended.past[a, i]:
                steps[amended.first[a, i]] += amended.weight[a, i] * values[i]
                steps[amended.past[a, i]] -= amended.weight[a, i] * values[i]
        total = 0.0
        for k in range(events):
            total += steps[k]
            sums[k] += amended.factor[a, k] * total


@inner
def amend_transposed(amended: Amendments, per_event: Floats, sums: Floats, steps: Floats) -> None:
    """Amend each sample's sum over the events whose risk sets hold it."""
    for a in range(len(amended.factor)):
        total = steps[0] = 0.0
        for k in range(amended.factor.shape[1]):
            total += amended.factor[a, k] * per_event[k]
            steps[k + 1] = total
        for i in range(amended.weight.shape[1]):
            span = steps[amended.past[a, i]] - steps[amended.first[a, i]]
            sums[i] += amended.weight[a, i] * span


@inner
def restrict(amended: Amendments, kept: Bools, event: Floats) -> Amendments:
    """Return the amendments of the ``kept`` samples, whose events are in the samples' order."""
    kinds = len(amended.factor)
    n = 0
    events = 0
    place = np.zeros(len(kept) + 1, np.uint32)  # the kept events before each event
    k = 0
    for i in range(len(kept)):
        n += kept[i]
        if event[i] > 0:
            events += kept[i]
            k += 1
            place[k] = events
    first = np.empty((kinds, n), np.uint32)
    past = np.empty((kinds, n), np.uint32)
    weight = np.empty((kinds, n))
    factor = np.empty((kinds, events))
    for a in range(kinds):
        m = 0
        for i in range(len(kept)):
            if kept[i]:
                first[a, m] = place[amended.first[a, i]]
                past[a, m] = place[amended.past[a, i]]
                weight[a, m] = amended.weight[a, i]
                m += 1
        for e in range(k):
            if place[e] < place[e + 1]:
                factor[a, place[e]] = amended.factor[a, e]
    return Amendments(first, past, weight, factor)
