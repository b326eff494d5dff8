"""The whole nested procedure again, on outcomes shuffled within the first repeat's folds.

A patient with one outcome swaps it whole with another patient. A patient with several has them
shuffled among their own specimens.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith import progress
from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Learner
from panelsmith.parallel import Pool
from panelsmith.resampling.nesting import Nest, has_choice
from panelsmith.resampling.splits import Split
from panelsmith.resampling.task import Problem, merit

LEAST_PERMUTATIONS = 19  # with fewer, p cannot reach 0.05
_BUDGET = 150.0  # core-seconds, by the learners' cost formulas
_DEFAULT_COUNTS = (1000, 500, 200, 100, 50, 20)
_UNIT_SECONDS = 7.0  # keeps progress moving, while a unit's outcomes share their Gram matrix
_MAX_BATCH = 1_000  # permutations in one unit; fewer with several classes
_MOST_SPARE = 300_000_000  # bytes a unit; half holds the Gram matrix of 6,000 features
_STREAM = 1  # keeps these random numbers apart from the others of the run's seed


@dataclass(frozen=True, eq=False)
class Reruns:
    """Held-out results under several outcomes.

    ``merit`` has the shape (outcomes,); ``y`` and ``scores`` have (outcomes, tested rows, ...).
    """

    merit: Floats
    y: Floats
    scores: Floats

    @classmethod
    def of(cls, nest: Nest, learners: Sequence[Learner]) -> "Reruns":
        """Gather the tuned models' results over a nest's test folds."""
        folds = [fold for (fold,) in nest.split.tested]
        scores, tallies = zip(*(nest.held_out(fold, learners) for fold in folds), strict=True)
        rows = np.concatenate([nest.split.rows((fold,), fold) for fold in folds])
        y = nest.problem.y[nest.permutations[:, rows]]
        return cls(merit(np.sum(tallies, axis=0)), y, np.concatenate(scores, axis=1))


def permute(
    problem: Problem,
    split: Split,
    learners: Sequence[Learner],
    n: int,
    pool: Pool,
    expected: Callable[[], int] | None = None,
) -> Iterator[Reruns]:
    """Yield the reruns of ``n`` permutations, in batches that keep the pool busy and fit in it.

    With ``expected``, only as many are started as it says, which is asked after every batch.
    """
    if n == 0:
        return
    memory = pool.unit_memory or math.inf
    problem = replace(problem, spare_memory=int(min(memory / 2, _MOST_SPARE)))
    in_flight = 1 + -(-pool.slots // _n_training_sets(split, learners))
    by_time = _UNIT_SECONDS / _fit_cost(problem, learners)
    by_memory = (memory - problem.spare_memory) / _fit_bytes(problem, learners)
    by_slots = n / (in_flight - 1)
    size = max(int(min(_MAX_BATCH / math.sqrt(problem.outputs), by_time, by_memory, by_slots)), 1)
    started = 0
    running: deque[Nest] = deque()
    with progress.step(f"Permuting the outcome up to {n:,} times", n) as advance:
        while (wanted := expected() if expected else n) > started - _n_permutations(running):
            while started < wanted and len(running) < in_flight:
                batches = -(-(wanted - started) // size)
                numbers = started + np.arange((wanted - started) // batches)
                permutations = shuffles(problem, split, numbers)
                running.append(Nest(problem, split, learners, split.tested, pool, permutations))
                started += len(numbers)
            running[0].wait(lambda share: advance(share * len(running[0].permutations)))
            yield Reruns.of(running.popleft(), learners)


def _n_permutations(nests: Iterable[Nest]) -> int:
    return sum(len(nest.permutations) for nest in nests)


def shuffles(problem: Problem, split: Split, numbers: Ints) -> Ints:
    """Return, for each numbered permutation, the row whose outcome each row takes.

    A group with one outcome swaps whole with others of its fold, block and batch. In a group with
    several outcomes, the specimens swap among themselves.
    """
    outcome = np.unique(problem.y, axis=0, return_inverse=True)[1].ravel()
    mixed = pd.Series(outcome).groupby(problem.groups).transform("nunique").to_numpy() > 1
    blocks = (
        problem.blocks
        if problem.within is None
        else _combination_codes(problem.blocks, problem.within)
    )
    unit = _combination_codes(problem.groups, blocks, mixed * problem.replicates, outcome)
    exchangeable = _combination_codes(
        split.fold, split.test, blocks, np.where(mixed, problem.groups, -1)
    )
    first = np.unique(unit, return_index=True)[1]
    slots = np.argsort(exchangeable[first], stable=True)
    permutations = np.empty((len(numbers), len(first)), np.int64)
    for b, number in enumerate(numbers):
        keys = np.random.default_rng([problem.seed, _STREAM, number]).random(len(first))
        permutations[b, slots] = first[np.lexsort((keys, exchangeable[first]))]
    return permutations.take(unit, axis=1)


def default_count(
    problem: Problem, split: Split, learners: Sequence[Learner], analyses: int
) -> int:
    """Choose how many permutations fit the time budget, which so many ``analyses`` share."""
    n_fits = analyses * _n_training_sets(split, learners)
    affordable = _BUDGET / (n_fits * _fit_cost(problem, learners))
    return next((n for n in _DEFAULT_COUNTS if n <= affordable), _DEFAULT_COUNTS[-1])


def _n_training_sets(split: Split, learners: Sequence[Learner]) -> int:
    """Count the training sets that one permutation is fitted on."""
    outers = set(map(split.whole, split.tested))
    return len(split.needed(outers) if has_choice(learners) else outers)


def _fit_cost(problem: Problem, learners: Sequence[Learner]) -> float:
    """Estimate the core-seconds that one outcome takes in one training set."""
    rows = int(0.7 * len(problem.y))
    features = len(problem.x.features)
    screen = features * (4e-10 + 2e-11 * rows)
    fits = sum(one.cost(rows, min(one.screen.top, features)) for one in learners)
    return problem.outputs * (screen + fits)


def _fit_bytes(problem: Problem, learners: Sequence[Learner]) -> int:
    """Estimate one outcome's memory: its nominees, null model, and scores in two batches."""
    nominees = sum(min(2 * one.screen.top, len(problem.x.features)) for one in learners)
    n_settings = sum(len(one.settings) for one in learners)
    per_row = 100 + 32 * problem.covariates.shape[1] + 40 * n_settings
    return problem.outputs * (40 * nominees + per_row * len(problem.y))


def _combination_codes(*keys: Ints) -> Ints:
    """Number the distinct combinations of the ``keys``, and return each row's number."""
    return np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
