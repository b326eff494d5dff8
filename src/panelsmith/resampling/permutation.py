"""The whole nested procedure again, on outcomes shuffled within the first repeat's folds."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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
_CHOICES = (1000, 500, 200, 100, 50, 20)
_UNIT_SECONDS = 3.0  # keeps progress moving, and Ctrl-C prompt
_MAX_BATCH = 1_000
_STREAM = 1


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
        folds = [fold for (fold,) in nest.split.tested]
        scores, tallies = zip(*(nest.held_out(fold, learners) for fold in folds), strict=True)
        rows = np.concatenate([nest.split.rows((fold,), fold) for fold in folds])
        y = nest.problem.y[nest.sources[:, rows]]
        return cls(merit(np.sum(tallies, axis=0)), y, np.concatenate(scores, axis=1))


def permute(
    problem: Problem, split: Split, learners: Sequence[Learner], n: int, pool: Pool
) -> Iterator[Reruns]:
    """Yield the reruns of ``n`` permutations, in batches that keep the pool busy and fit in it."""
    if n == 0:
        return
    in_flight = 1 + -(-pool.slots // _training_sets(split, learners))
    limits = [_MAX_BATCH, _UNIT_SECONDS / _fit_cost(problem, learners)]
    limits += [n * _training_sets(split, learners) / (4 * pool.slots)]
    limits += [pool.unit_memory / _fit_bytes(problem, learners)] if pool.unit_memory else []
    size = max(int(min(limits)), 1)
    batches = deque(np.array_split(np.arange(n), -(-n // size)))
    running: deque[Nest] = deque()
    with progress.step(f"Permuting the outcome {n:,} times", n) as advance:
        while batches or running:
            while batches and len(running) < in_flight:
                sources = shuffles(problem, split, batches.popleft())
                running.append(Nest(problem, split, learners, split.tested, pool, sources))
            running[0].wait(lambda share: advance(share * len(running[0].sources)))
            yield Reruns.of(running.popleft(), learners)


def p_value(observed: float, null: Floats) -> float | None:
    """(b + 1) / (n + 1), ties counting towards b."""
    return (int(np.sum(null >= observed - 1e-12)) + 1) / (len(null) + 1) if len(null) else None


def shuffles(problem: Problem, split: Split, numbers: Ints) -> Ints:
    """For each numbered permutation, the row whose outcome each row takes.

    A group with one outcome swaps whole with others of its fold, block and batch. In a group
    with several outcomes, the specimens swap among themselves.
    """
    outcome = np.unique(problem.y, axis=0, return_inverse=True)[1].ravel()
    mixed = pd.Series(outcome).groupby(problem.groups).transform("nunique").to_numpy() > 1
    blocks = problem.blocks if problem.within is None else _codes(problem.blocks, problem.within)
    unit = _codes(problem.groups, blocks, mixed * problem.replicates, outcome)
    pool = _codes(split.fold, split.test, blocks, np.where(mixed, problem.groups, -1))
    first = np.unique(unit, return_index=True)[1]
    slots = np.argsort(pool[first], stable=True)
    sources = np.empty((len(numbers), len(first)), np.int64)
    for b, number in enumerate(numbers):
        keys = np.random.default_rng([problem.seed, _STREAM, number]).random(len(first))
        sources[b, slots] = first[np.lexsort((keys, pool[first]))]
    return sources.take(unit, axis=1)


def default_count(
    problem: Problem, split: Split, learners: Sequence[Learner], analyses: int
) -> int:
    """1,000 permutations where that is quick for so many ``analyses``, and fewer where not."""
    affordable = _BUDGET / (
        analyses * _training_sets(split, learners) * _fit_cost(problem, learners)
    )
    return next((n for n in _CHOICES if n <= affordable), _CHOICES[-1])


def _training_sets(split: Split, learners: Sequence[Learner]) -> int:
    return len(split.needed(split.tested) if has_choice(learners) else split.tested)


def _fit_cost(problem: Problem, learners: Sequence[Learner]) -> float:
    rows, features = int(0.7 * len(problem.y)), len(problem.x.features)
    screen = features * (4e-10 + 2e-11 * rows)
    fits = sum(one.cost(rows, min(one.screen.top, features)) for one in learners)
    return problem.outputs * (screen + fits)


def _fit_bytes(problem: Problem, learners: Sequence[Learner]) -> int:
    """What one outcome holds: nominees, its baseline, and its scores in two batches of folds."""
    nominees = sum(min(2 * one.screen.top, len(problem.x.features)) for one in learners)
    per_row = (
        100 + 32 * problem.covariates.shape[1] + 40 * sum(len(one.settings) for one in learners)
    )
    return problem.outputs * (40 * nominees + per_row * len(problem.y))


def _codes(*keys: Ints) -> Ints:
    return np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
