"""The seam between the validator and a kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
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
    @property
    def family(self) -> Family: ...

    @property
    def headline(self) -> str:
        """The key of the metric that ``tally`` counts."""

    @property
    def by_rank(self) -> bool:
        """Whether ``measure`` gives the headline of a table that holds scores and no decision."""

    @property
    def strata_names(self) -> list[str]: ...

    def strata(self, y: Floats) -> Ints: ...

    def tally(self, y: Floats, scores: Floats) -> Floats:
        """Concordant and comparable pairs in one fold: y (batch, n, ...) and scores (batch,
        settings, n) give (batch, settings, 2). Tallies of folds add up, and any other merit will
        do that is a ratio of two such sums."""

    def decide(self, y: Floats, inner_scores: Floats) -> Decision: ...

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        """Metrics of held-out predictions, with one row of ``y``, ``groups`` and one column of
        ``weights`` for each. Those that the rows cannot support are left out."""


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
        The scores a row: 1, or the number of classes where there are more than two.
    transforms
        What each training set learns from ``x`` and does to it, in order, before any learner.
    within
        Where batches go with the outcome, each row's batch. Rows are then ranked, and their
        outcomes permuted, only among those of the same batch.
    find_batches
        Gives ``within`` as some training rows alone would have it. Settings are chosen by that.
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
    spare_memory: int = SPARE_MEMORY

    @classmethod
    def plain(cls, x: Matrix, y: Floats, task: Task, seed: int) -> Self:
        """Independent rows without covariates."""
        each = np.arange(len(y))
        return cls(x, y, np.empty((len(y), 0)), task, each, each, np.zeros_like(each), seed)

    def tally(self, rows: Ints, y: Floats, scores: Floats) -> Floats:
        """``Task.tally`` of these rows, over the pairs that may be compared."""
        if self.within is None or not len(rows):
            return self.task.tally(y, scores)
        batches = self.within[rows]
        parts = (np.flatnonzero(batches == batch) for batch in np.unique(batches))
        return np.asarray(sum(self.task.tally(y[:, at], scores[:, :, at]) for at in parts))

    def covariates_under(self, sources: Ints, rows: Ints) -> Floats:
        """Of ``rows`` in each permutation: shape (batch, rows, terms).

        Beside markers they move with the outcome, so that the test is of what the markers add.
        Where they are the whole model, they are what is tested, and stay with their rows.
        """
        if len(self.x.features):
            return self.covariates[sources[:, rows]]
        return np.tile(self.covariates[rows], (len(sources), 1, 1))

    def with_batches(self, held: pd.DataFrame) -> pd.DataFrame:
        """Predictions with the column that keeps their rank metrics within batches, if any."""
        if self.within is None:
            return held
        return held.assign(**{WITHIN: self.within[held["row"]]})


def merit(tally: Floats) -> Floats:
    """The share of concordant pairs, averaged over the classes that have any; else a half."""
    wins, pairs = tally[..., 0::2], tally[..., 1::2]
    total, counted = (wins / np.where(pairs > 0, pairs, 1)).sum(axis=-1), (pairs > 0).sum(axis=-1)
    return np.where(counted, total / np.maximum(counted, 1), 0.5)
