"""What a transform is, and a list of them applied in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort
from panelsmith.errors import Notice
from panelsmith.learners.matrix import Matrix
from panelsmith.model.measurement import Step
from panelsmith.options.commands import Scope


@dataclass(frozen=True, eq=False)
class TransformContext:
    """What decides whether an analysis needs a transform.

    ``cohort`` is as measured, ``samples`` follows the problem's rows, and ``batch`` names one of
    its columns. ``studies`` numbers the rows' studies, if several are to be told apart, and
    ``classes`` their classes, which is 0 for an outcome without any. The features are
    ``adaptable`` if each study may have a scale of its own.
    """

    cohort: Cohort
    samples: pd.DataFrame
    options: Scope
    batch: str | None
    studies: Ints | None
    classes: Ints
    adaptable: bool


@dataclass(frozen=True, eq=False)
class Learned:
    """What a transform made of one training set. ``x`` has every row, as the next stage sees it.

    Features keep the cohort's numbers: one that stands for several takes the number of one of
    them. A transform that changes values subclasses this, to say how new samples get the same.
    """

    x: Matrix

    def freeze(self, ids: pd.Index, wanted: list[str]) -> Step | None:
        """Return the step that gives the features ``wanted``; None if they pass unchanged."""
        return None

    def notices(self, ids: pd.Index) -> list[Notice]:
        return []


class Transform(Protocol):
    """Plain data, since it travels to workers with the problem."""

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints]) -> Learned:
        """Learn from the rows ``training`` alone. Each set of ``held`` rows is treated apart."""


@dataclass(frozen=True, eq=False)
class Transformed:
    """The matrix ``x`` after every transform, and what each of them learned."""

    x: Matrix
    learned: list[Learned]

    def freeze(self, ids: pd.Index, panel: Ints) -> list[Step]:
        """Return the steps from a new cohort's values to those of the ``panel``, in order."""
        steps: list[Step] = []
        wanted = list(ids[panel])
        for learned in reversed(self.learned):
            if (step := learned.freeze(ids, wanted)) is not None:
                steps.insert(0, step)
                wanted = step.inputs(wanted)
        return steps

    def notices(self, ids: pd.Index) -> list[Notice]:
        return [notice for learned in self.learned for notice in learned.notices(ids)]


def transformed(
    transforms: Sequence[Transform],
    x: Matrix,
    training: Ints | None = None,
    held: Sequence[Ints] = (),
) -> Transformed:
    """Learn each transform in turn on the rows ``training``, by default all, and apply it."""
    rows = np.arange(x.n_rows) if training is None else training
    learned = []
    for transform in transforms:
        learned.append(transform.learn(x, rows, held))
        x = learned[-1].x
    return Transformed(x, learned)
