"""The interface between the validator and any model."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeVar, cast, runtime_checkable

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.families import Family, NullModel
from panelsmith.learners.matrix import Matrix
from panelsmith.model.pairs import counts_pairs
from panelsmith.model.scorers import Scorer

T = TypeVar("T")
SPARE_MEMORY = 40_000_000  # bytes; enough for the real outcome, whose shortlists are few


@dataclass(frozen=True, eq=False)
class Train:
    """Training rows only, under a batch of outcomes: the real one, or many permutations.

    ``outcomes`` has the shape (batch, rows, ...) and ``covariates`` (batch, rows, terms). A learner
    that resamples must keep rows with one number in ``groups`` together. With several
    classes, each run of ``outputs`` outcomes is one labelling: each class against the rest.
    A learner may spend ``spare_memory`` bytes on work that the outcomes share. Where there are
    several ``studies``, numbered from 0, the null models give each its own intercept or hazard.
    """

    x: Matrix
    outcomes: Floats
    covariates: Floats
    groups: Ints
    family: Family
    seed: int
    outputs: int = 1
    spare_memory: int = SPARE_MEMORY
    studies: Ints | None = None

    @cached_property
    def null_models(self) -> list[NullModel]:
        """For each outcome, the model without any feature."""
        return [
            self.family.null_model(*pair, self.studies)
            for pair in zip(self.outcomes, self.covariates, strict=True)
        ]

    def of_features(self, x: Matrix) -> "Train":
        """Return the same rows and outcomes with other features, keeping the null models."""
        other = replace(self, x=x)
        vars(other)["null_models"] = self.null_models
        return other

    def once(self, key: Hashable, features: Ints, b: int, compute: Callable[[], T]) -> T:
        """Share the work on outcome ``b`` among learners that differ only in their panel's size."""
        if len(self.outcomes) > self.outputs:  # a batch of permutations has no such learners
            return compute()
        key = key, b, features.tobytes()
        if key not in self._shared:
            self._shared[key] = compute()
        return cast(T, self._shared[key])

    @cached_property
    def _shared(self) -> dict[Hashable, object]:
        return {}


Shortlist = list[Ints]
"""For each outcome, the features that passed the screen, in the order of their ids."""


class Screen(Protocol):
    """Shortlists features for each outcome. Learners with equal screens share one shortlist."""

    @property
    def top(self) -> int:
        """The most features that it keeps."""

    def __call__(self, train: Train) -> Shortlist: ...


@dataclass(frozen=True, eq=False)
class Frozen:
    """One fitted model: its features, and a scorer of their raw values."""

    features: Ints
    scorer: Scorer

    def values(self, x: Matrix) -> Floats:
        """Gather what the scorer takes: the features on one scale or, for pairs, as measured."""
        read = x.measured if counts_pairs(self.scorer) else x.raw
        return read(self.features).astype(float)


class Candidates(Protocol):
    """The models fitted to one outcome, one for each setting."""

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        """Score rows under each setting: (settings, rows). Higher is more positive or at risk."""

    def freeze(self, setting: int) -> Frozen:
        """Return the model of one setting, as it can be saved."""


@runtime_checkable
class Learner(Protocol):
    """A frozen dataclass that fits every setting and chooses none: that is the validator's job.

    It may have ``handicaps``: for each setting, what to take off its inner merit. It may
    have a ``method``, which takes a ``MethodContext`` and says for a paper how it fits.
    """

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> Sequence[str]:
        """A description of each, simplest first."""

    @property
    def screen(self) -> Screen: ...

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        """Fit every setting to each outcome in turn, on that outcome's shortlist."""

    def cost(self, n_rows: int, n_features: int) -> float:
        """Estimate the core-seconds to fit one noise outcome, from the shape alone.

        The formulas are fitted to timings. They size batches and the default number of
        permutations, so they must not depend on the machine.
        """


@dataclass(frozen=True)
class MethodContext:
    """What a learner's sentences in the methods paragraph depend on, beside its own fields."""

    family: Family
    adjusted: bool  # there are covariates
    n_usable: int  # features
    outputs: int  # as in ``Train``

    def penalised(self, penalty: str) -> str:
        """Write "logistic regression under ``penalty``", which leaves any covariates free."""
        text = f"{self.family.regression} under {penalty}"
        return f"{text} that did not apply to the covariates" if self.adjusted else text

    def of(self, learner: Learner) -> str:
        """Return the learner's sentences, or a plain one if it has none."""
        if hasattr(learner, "method"):
            return str(learner.method(self))
        return f"We fitted {learner.name} to the screened features."


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """Shortlisted features, standardised on the training rows."""

    features: Ints
    z: Floats
    means: Floats
    sds: Floats


def designs(x: Matrix, kept: Shortlist) -> Iterator[DesignMatrix]:
    """Yield each outcome's design; outcomes that share a shortlist get the very same object."""
    design = DesignMatrix(np.empty(0, np.uint32), np.empty((0, x.n_rows)), np.empty(0), np.empty(0))
    for features in kept:
        if features is not design.features:
            design = DesignMatrix(features, *x.standardized(features))
        yield design
