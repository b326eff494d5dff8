"""What preparation needs to know of an outcome, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.resampling.task import Task
from panelsmith.results.data import Data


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

    name: str
    sheet: Cohort
    y: Floats
    task: Task
    columns: tuple[str, ...]

    @property
    def outputs(self) -> int:
        """The scores that a model gives each sample."""
        return 1

    @property
    @abstractmethod
    def scarce(self) -> dict[int, str]:
        """The strata that every training set needs, each as words: "OS events"."""

    @abstractmethod
    def counted(self, data: Data, y: Floats) -> Data:
        """``data`` with the counts of these outcomes."""

    def follow_up(self, y: Floats) -> Floats | None:
        """How long each sample was followed, if that is part of the outcome."""
        return None

    def amounts(self, y: Floats) -> Floats | None:
        """The outcomes, if they are measurements that a feature could repeat in another unit."""
        return None

    def of(self, ids: pd.Index) -> Floats:
        """The outcomes of these samples."""
        return np.asarray(self.y[self.sheet.samples.index.get_indexer(ids)])

    def without(self, ids: pd.Index, reason: str) -> Self:
        unwanted = self.sheet.samples.index.isin(ids)
        return replace(self, sheet=self.sheet.without(unwanted, reason), y=self.y[~unwanted])
