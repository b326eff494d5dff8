"""A Bayesian bootstrap of groups, at a cost in line with the cohort's size.

A tall cohort is dealt into bags, which share the draws between them. In a bag that holds one
patient in k, each stands for k patients, and so gets the sum of k exponential weights. A metric
then varies as it would in the whole cohort (the bag of little bootstraps).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.resampling.ranking import WITHIN, count_groups
from panelsmith.resampling.task import Measured, Task

_DRAWS = 300  # only their variance is used, and so many give its root to about 4%
_LEAST_IN_A_BAG = 100  # trials behind a metric; with fewer, a bag shows too little of its variation
_STREAM = 2  # keeps these random numbers apart from the others of the run's seed
_MOST_WHOLE = 5_000  # groups; the bootstrap of so few takes under a tenth of a second
_BAG = 2_000  # groups, where there are enough of each stratum
_MOST_BAGS = 20  # leaves each one 15 draws
_WEIGHTS_AT_ONCE = 4_000_000  # 32 MB


def draw(
    task: Task,
    y: Floats,
    groups: Ints,
    held: pd.DataFrame,
    seed: int,
    known: dict[str, Measured] | None = None,
) -> dict[str, Measured]:
    """Measure one repeat under every bootstrap draw. ``held["row"]`` indexes y and groups.

    The weights follow from the rows alone, so two models' draws are paired. ``known`` are the
    unweighted metrics, if the caller has them. A task whose metrics hang on a few rows may have
    ``tiers(y, held)``, to deal by in place of its strata.
    """
    n_groups = int(groups.max()) + 1
    y = y[held["row"]]
    groups = groups[held["row"]]

    def in_full() -> dict[str, Measured]:
        parts = [task.measure(y, held, groups, each) for each in _weights(groups, n_groups, seed)]
        return {
            name: replace(first, values=np.concatenate([part[name].values for part in parts]))
            for name, first in parts[0].items()
        }

    if count_groups(groups) <= _MOST_WHOLE or WITHIN in held:  # bags would tear small batches apart
        return in_full()
    known = known or task.measure(y, held, groups, np.ones((1, len(y))))
    strata = task.tiers(y, held) if hasattr(task, "tiers") else task.strata(y)
    bags = _cached_bags(groups.astype(np.int64).tobytes(), strata.astype(np.int64).tobytes(), seed)
    bagged = [task.measure(y[at], held.iloc[at], groups[at], weights) for at, weights in bags]
    found = {
        name: replace(whole, values=whole.values + _deviations([bag[name] for bag in bagged]))
        for name, whole in known.items()
        if all(name in bag and _represents(bag[name], whole) for bag in bagged)
    }
    return found if len(found) == len(known) else in_full() | found


def _weights(groups: Ints, n_groups: int, seed: int) -> Iterator[Floats]:
    """Yield weights (draws, rows), a few draws at a time; a row's draws are adjacent in memory."""
    random = np.random.default_rng([seed, _STREAM])
    step = max(_WEIGHTS_AT_ONCE // n_groups, 1)
    for done in range(0, _DRAWS, step):
        yield random.exponential(size=(min(step, _DRAWS - done), n_groups)).T[groups].T


@lru_cache(2)
def _cached_bags(groups: bytes, strata: bytes, seed: int) -> list[tuple[Ints, Floats]]:
    """Remember a run's bags, which its models share and which are slower to draw than to use."""
    return list(_bags(np.frombuffer(groups, np.int64), np.frombuffer(strata, np.int64), seed))


def _bags(groups: Ints, strata: Ints, seed: int) -> Iterator[tuple[Ints, Floats]]:
    """Yield each bag's rows and weights. Strata are dealt apart; a rare one is in every bag."""
    random = np.random.default_rng([seed, _STREAM])
    stratum = np.full(groups.max() + 1, -1)
    np.maximum.at(stratum, groups, strata)
    kinds = np.unique(stratum[stratum >= 0])
    part_size = max(_BAG // len(kinds), _LEAST_IN_A_BAG)
    n_parts = np.ones(len(stratum), np.int64)  # how many its stratum is dealt into
    part_of = np.zeros(len(stratum), np.int64)
    for kind in kinds:
        members = random.permutation(np.flatnonzero(stratum == kind))
        n_parts[members] = np.clip(len(members) // part_size, 1, _MOST_BAGS)
        part_of[members] = np.arange(len(members)) % n_parts[members]
    n_bags = int(n_parts.max())
    for bag in range(n_bags):
        rows = np.flatnonzero((bag % n_parts == part_of)[groups])
        present, places = np.unique(groups[rows], return_inverse=True)
        weights = random.standard_gamma(n_parts[present, None], (len(present), _DRAWS // n_bags))
        yield rows, weights[places].T


def _represents(bag: Measured, whole: Measured) -> bool:
    """Tell whether a bag has enough of the rows that a metric rests on, such as positive calls."""
    return bag.effective_n >= min(_LEAST_IN_A_BAG, whole.effective_n / 2)


def _deviations(bags: list[Measured]) -> Floats:
    """Centre each bag's draws on their own mean, and widen them for the variance that this took."""
    draws = np.array([bag.values for bag in bags])
    n = draws.shape[1]
    return np.asarray((draws - draws.mean(axis=1, keepdims=True)) * np.sqrt(n / (n - 1))).ravel()
