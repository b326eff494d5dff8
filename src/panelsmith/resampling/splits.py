"""Stratified folds that keep groups whole, and which folds each training set leaves out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.kernels.dealing import deal

CASES_PER_FOLD = 5  # of the scarcest kind, so that each fold has pairs to compare
MIN_CASES = 3 * CASES_PER_FOLD  # nesting needs three folds
_WORTH_COMPILING = 5_000  # groups times strata; fewer are dealt sooner in Python
_MOST_LEFT_OUT_ALONE = 10  # studies; of more, four fifths teach nearly what all but one do
_MOST_REPEATS = 10  # samples of one patient; a larger group is taken for a site or a study

LeftOut = tuple[int, ...]
"""A training set, named by the folds that it leaves out, in rising order."""


@dataclass(frozen=True, eq=False)
class Split:
    """Each row's fold for tuning, and the fold in which it is tested (-1 if it never is).

    In cross-validation the two are the same: the inner folds of a test fold are the other folds,
    so the training set that leaves out two folds serves both of them. A holdout or a study is a
    further fold, numbered after the others, that cuts across them. The test folds of each set in
    ``together`` share a model, so a training set that leaves out one of them leaves out all.
    """

    fold: Ints
    test: Ints
    by_study: bool = False  # each test fold is a study, to which its model may be adapted
    together: tuple[LeftOut, ...] = ()

    @cached_property
    def n_folds(self) -> int:
        return int(self.fold.max()) + 1

    @cached_property
    def tested(self) -> list[LeftOut]:
        """The training sets of the test folds."""
        return [(int(fold),) for fold in np.unique(self.test[self.test >= 0])]

    def whole(self, left_out: LeftOut) -> LeftOut:
        """Name a training set by all the folds that it leaves out."""
        others = [fold for folds in self.together if set(folds) & set(left_out) for fold in folds]
        return tuple(sorted({*left_out, *others}))

    def rows(self, left_out: LeftOut, fold: int) -> Ints:
        """Return the rows of one of the folds that a training set leaves out."""
        return np.flatnonzero(self._labels(left_out) == fold)

    def training(self, left_out: LeftOut) -> Ints:
        """Return the rows of a training set."""
        return np.flatnonzero(~self._among(left_out)[self._labels(left_out)])

    def inner(self, outer: LeftOut) -> list[tuple[LeftOut, int]]:
        """List the training sets that tune ``outer``'s model, each with its validation fold."""
        left = ~self._among(outer)
        folds = np.flatnonzero(self._meets[left].any(axis=0) & left[: self.n_folds]).tolist()
        return [(tuple(sorted((*outer, fold))), fold) for fold in folds]

    def needed(self, outers: Iterable[LeftOut]) -> list[LeftOut]:
        """List the distinct training sets behind the models of ``outers``, largest first."""
        sets = {each for outer in outers for each in (outer, *dict(self.inner(outer)))}
        return sorted(set(map(self.whole, sets)), key=lambda left_out: (len(left_out), left_out))

    def _labels(self, left_out: LeftOut) -> Ints:
        """Return each row's test fold if that is left out, and otherwise its fold for tuning."""
        return np.where(self._among(left_out)[self.test], self.test, self.fold)

    def _among(self, left_out: LeftOut) -> Bools:
        """Mark the folds ``left_out`` among all folds."""
        among = np.zeros(len(self._meets), bool)
        among[list(self.whole(left_out))] = True
        return among

    @cached_property
    def _meets(self) -> Bools:
        """Whether some row has each test fold and each fold. The last test fold is that of -1."""
        meets = np.zeros((max(self.test.max() + 1, self.n_folds) + 1, self.n_folds), bool)
        meets[self.test, self.fold] = True
        return meets


def supported_folds(asked: int, cases: int, what: str) -> int:
    """Limit the folds so that each has five of the scarcest ``cases``; ``what`` names those."""
    if asked < 3:
        raise InputError(f"--folds must be at least 3, so that inner folds remain; got {asked}.")
    if cases < MIN_CASES:
        raise NotEstimableError(
            f"There are only {cases} {what}, and a cross-validated estimate needs {MIN_CASES}. "
            "Add samples, or pool classes with --merge."
        )
    return min(asked, cases // CASES_PER_FOLD)


def cross_validation(strata: Ints, groups: Ints, folds: int, rng: np.random.Generator) -> Split:
    """Deal the groups into equal folds, each of which is tested in turn."""
    fold = _deal(strata, groups, np.full(folds, 1 / folds), rng)
    return Split(fold, fold)


def holdout(
    strata: Ints, groups: Ints, folds: int, test_size: float, rng: np.random.Generator
) -> Split:
    """Set aside the share ``test_size`` for testing, and deal the rest into folds for tuning."""
    part = _deal(strata, groups, np.array([1 - test_size, test_size]), rng) - 1
    return leave_out(part, strata, groups, folds, rng)


def leave_out(
    part: Ints, strata: Ints, groups: Ints, folds: int, rng: np.random.Generator
) -> Split:
    """Test each ``part`` from 0 up in turn; no group may span two parts.

    Each part is dealt alone, so that a tested part's outcomes cannot move the others' inner folds.
    It starts at a fold of its own, which spreads the remainders. Many parts are left out several at
    a time, so that time grows with their number and not with its square.
    """
    fold = np.empty(len(part), np.int64)
    for number, each in enumerate(np.unique(part)):
        own = part == each
        numbered = np.unique(groups[own], return_inverse=True)[1]
        fold[own] = (cross_validation(strata[own], numbered, folds, rng).fold + number) % folds
    together: tuple[LeftOut, ...] = ()
    tested, sizes = np.unique(part[part >= 0], return_counts=True)
    if len(tested) > max(_MOST_LEFT_OUT_ALONE, folds):
        by_size = folds + tested[np.argsort(-sizes, stable=True)]
        together = tuple(tuple(by_size[first::folds].tolist()) for first in range(folds))
    return Split(fold, np.where(part < 0, -1, folds + part), together=together)


def _deal(strata: Ints, groups: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """Give each group, largest first, to the fold that most lacks its strata."""
    counts = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(counts, (groups, strata), 1)
    sizes = counts.sum(axis=1)
    # A patient measured twice is one case, so folds are balanced in groups and not in samples.
    if sizes.max() <= _MOST_REPEATS:
        counts = np.minimum(counts, 1)
    parts = counts / np.maximum(counts.sum(axis=0), 1)
    shuffled = rng.permutation(len(counts))
    held = np.zeros((len(shares), counts.shape[1]))
    total = np.zeros(len(shares))
    fold = np.empty(len(counts), np.int64)
    order = shuffled[np.argsort(-counts.sum(axis=1)[shuffled], stable=True)]
    run = deal if parts.size > _WORTH_COMPILING else cast(Any, deal).py_func
    run(order, parts, sizes, shares, held, total, fold)
    return fold[groups]
