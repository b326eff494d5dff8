"""The interface between the validator and a kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.learners.base import SPARE_MEMORY
from panelsmith.learners.families import Family
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Transform
from panelsmith.model.decisions import Decision
from panelsmith.resampling.ranking import WITHIN


@dataclass(frozen=True, eq=False)
class Measured:
    """A metric under each row of sample weights.

    ``effective_n`` is the number of independent yes-or-no trials that it is worth near its bounds,
    where resampling sees no variation. A metric lies in [0, 1], unless it has an ``ideal`` from
    which it may lie any distance, as an error does from 0 and R squared from 1.
    """

    values: Floats
    effective_n: float
    ideal: float | None = None


class Task(Protocol):
    """How predictions of one kind of outcome are fitted, compared, called and measured."""

    @property
    def family(self) -> Family:
        """The loss that learners fit."""

    @property
    def headline(self) -> str:
        """The key of the metric that ``tally`` counts."""

    @property
    def by_rank(self) -> bool:
        """Whether ``measure`` gives the headline of a table that holds scores and no decision."""

    @property
    def strata_names(self) -> list[str]: ...

    def strata(self, y: Floats) -> Ints:
        """Number the kinds of rows that folds are balanced in, as ``strata_names`` names them."""

    def tally(self, y: Floats, scores: Floats) -> Floats:
        """Count the concordant and comparable pairs in one fold.

        y (batch, n, ...) and scores (batch, settings, n) give (batch, settings, 2). Tallies of
        folds add up, and any other merit will do that is a ratio of two such sums.
        """

    def decide(self, y: Floats, inner_scores: Floats) -> Decision:
        """Learn how scores become calls or estimates, from the held-out scores of inner folds."""

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        """Compute the metrics of held-out predictions, leaving out those that they cannot support.

        ``y`` and ``groups`` have a row, and ``weights`` a column, for each prediction.
        """


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything about the rows that the validator needs, rows in the order of their ids.

    Attributes
    ----------
    groups
        Rows with one number stay in one fold.
    replicates
        Rows with one number are one specimen, measured again.
    blocks
        Outcomes are permuted only among rows with one number, such as a study.
    outputs
        How many scores a row gets: 1, or the number of classes where there are more than two.
    transforms
        What each training set learns from ``x`` and does to it, in order, before any learner.
    within
        Where batches go with the outcome, each row's batch. Rows are then ranked, and their
        outcomes permuted, only among those of the same batch.
    find_batches
        Gives ``within`` as some training rows alone would have it. Settings are chosen by that.
    studies
        The ``blocks``, where they are several studies to be told apart. Learners then work within
        each, and rows are ranked only among those of their own.
    adaptable
        For each feature, whether another laboratory's scale is learned for it unasked.
    spare_memory
        As in ``Train``.
    """

    x: Matrix
    y: Floats
    covariates: Floats
    task: Task
    groups: Ints
    replicates: Ints
    blocks: Ints
    seed: int
    outputs: int = 1
    transforms: tuple[Transform, ...] = ()
    within: Ints | None = None
    find_batches: Callable[[Ints], Ints | None] | None = None
    studies: Ints | None = None
    adaptable: Bools | None = None
    spare_memory: int = SPARE_MEMORY

    @classmethod
    def plain(cls, x: Matrix, y: Floats, task: Task, seed: int) -> Self:
        """Make a problem of independent rows without covariates."""
        each = np.arange(len(y))
        return cls(x, y, np.empty((len(y), 0)), task, each, each, np.zeros_like(each), seed)

    @property
    def adapts(self) -> bool:
        """Whether a study that is left out may be adapted to."""
        return self.studies is not None and self.adaptable is not None and any(self.adaptable)

    @cached_property
    def batches(self) -> Ints | None:
        """Each row's batch within its study, if not all rows may be compared."""
        if self.studies is None or self.within is None:
            return self.within if self.studies is None else self.studies
        return np.asarray(self.studies * (self.within.max() + 1) + self.within)

    def tally(self, rows: Ints, y: Floats, scores: Floats) -> Floats:
        """Tally these rows as the task does, over the pairs that share a batch."""
        if self.batches is None or not len(rows):
            return self.task.tally(y, scores)
        batches = self.batches[rows]
        parts = (np.flatnonzero(batches == batch) for batch in np.unique(batches))
        return np.asarray(sum(self.task.tally(y[:, at], scores[:, :, at]) for at in parts))

    def covariates_under(self, permutations: Ints, rows: Ints) -> Floats:
        """Return the covariates of ``rows`` under each permutation: shape (batch, rows, terms).

        Beside markers they move with the outcome, so that the test is of what the markers add.
        Where they are the whole model, they are what is tested, and stay with their rows.
        """
        if len(self.x.features):
            return self.covariates[permutations[:, rows]]
        return np.tile(self.covariates[rows], (len(permutations), 1, 1))

    def with_batches(self, held: pd.DataFrame) -> pd.DataFrame:
        """Add to predictions the column that keeps their rank metrics within batches, if any."""
        if self.batches is None:
            return held
        return held.assign(**{WITHIN: self.batches[held["row"]]})


def merit(tally: Floats) -> Floats:
    """Return the share of concordant pairs, averaged over the classes that have any; else 0.5."""
    wins, pairs = tally[..., 0::2], tally[..., 1::2]
    total = (wins / np.where(pairs > 0, pairs, 1)).sum(axis=-1)
    counted = (pairs > 0).sum(axis=-1)
    return np.where(counted, total / np.maximum(counted, 1), 0.5)
