"""What preparation needs to know of an outcome, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.resampling.task import Task
from panelsmith.results.data import Data


@dataclass(frozen=True, eq=False, kw_only=True)
class Modelled:
    """One thing that an analysis learns to predict. Every guard runs against each of them.

    The first is the outcome itself. A competing event and the origin of cancers are others.

    Attributes
    ----------
    words
        What messages call it.
    rows
        The rows of the analysis that have it, in rising order; ``y`` follows them.
    scarce, outputs, chance
        As in `Observed`.
    second_step
        Whether a model of its own predicts it, and not the outcome's score.
    """

    words: str
    rows: Ints
    y: Floats
    task: Task
    scarce: dict[int, str]
    outputs: int = 1
    chance: float = 0.5
    second_step: bool = False

    @property
    def strata(self) -> Ints:
        return self.task.strata(self.y)

    @property
    def amounts(self) -> Floats | None:
        """Its values, if they are measurements that a feature could repeat in another unit."""
        return None

    def among(self, rows: Ints) -> Self:
        """Restrict it to what these rows of the analysis know of it."""
        inside = np.isin(self.rows, rows, kind="table")
        return replace(self, rows=self.rows[inside], y=self.y[inside])

    def count_patients(self, groups: Ints) -> dict[str, int]:
        """The patients of each ``scarce`` stratum. ``groups`` has every row of the analysis."""
        own = groups[self.rows]
        return {what: len(np.unique(own[self.strata == k])) for k, what in self.scarce.items()}


@dataclass(frozen=True, eq=False)
class LostSamples:
    """Samples with an outcome that one of our own rules left out: the stratum of each.

    ``remedy`` is a sentence that says how to keep them, if there is a way.
    """

    reason: str
    strata: Ints
    remedy: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Observed(ABC):
    """The samples that have an outcome, and that outcome.

    Attributes
    ----------
    name
        The label's column, or the endpoint.
    sheet
        From ``Cohort.sheet_only``; ``y`` has a row for each of its samples.
    columns
        The sample columns that it was read from.
    """

    chance: ClassVar[float] = 0.5
    """The headline of a model that knows nothing."""

    name: str
    sheet: Cohort
    y: Floats
    task: Task
    columns: tuple[str, ...]
    losses: tuple[LostSamples, ...] = ()

    @property
    def outputs(self) -> int:
        """How many scores a model gives each sample."""
        return 1

    @property
    @abstractmethod
    def scarce(self) -> dict[int, str]:
        """The strata that every training set needs, each as words: "OS events"."""

    @abstractmethod
    def with_counts(self, data: Data, y: Floats) -> Data:
        """Add the counts of these outcomes to ``data``."""

    def modelled(self, ids: pd.Index) -> list[Modelled]:
        """Everything that an analysis of these samples learns to predict, the outcome first."""
        own = Modelled(
            words=repr(self.name),
            rows=np.arange(len(ids)),
            y=self.of(ids),
            task=self.task,
            scarce=self.scarce,
            outputs=self.outputs,
            chance=self.chance,
        )
        return [own]

    def follow_up(self, y: Floats) -> Floats | None:
        """How long each sample was followed, if that is part of the outcome."""
        return None

    def of(self, ids: pd.Index) -> Floats:
        """The outcomes of these samples."""
        return np.asarray(self.y[self.sheet.samples.index.get_indexer(ids)])

    def without(self, ids: pd.Index, reason: str) -> Self:
        """Leave out samples that do not belong in the analysis, such as a model's own patients."""
        unwanted = self.sheet.samples.index.isin(ids)
        return replace(self, sheet=self.sheet.without(unwanted, reason), y=self.y[~unwanted])

    def losing(self, ids: pd.Index, reason: str, remedy: str = "") -> Self:
        """Leave out samples that belong in the analysis but cannot be used, and count the loss."""
        lost = self.sheet.samples.index.isin(ids)
        loss = LostSamples(reason, self.task.strata(self.y[lost]), remedy)
        return replace(self.without(ids, reason), losses=(*self.losses, loss))
