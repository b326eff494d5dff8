"""Nested choice: every model is tuned on folds other than the one that it is judged on."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Frozen, Learner
from panelsmith.model.decisions import Decision
from panelsmith.validation.fits import Fit, fit_set
from panelsmith.validation.splits import LeftOut, Split
from panelsmith.validation.task import Problem, merit

ALL_ROWS: LeftOut = ()


@dataclass(frozen=True, eq=False)
class Tuned:
    """The procedure's product on one training set."""

    learner: Learner
    setting: int
    candidates: Candidates
    decision: Decision

    def freeze(self) -> Frozen:
        return self.candidates.freeze(self.setting)


class Nest:
    """The fits of one split under one batch of outcomes, each training set fitted once.

    Work starts at once on ``pool``. ``outers`` are the training sets whose models will be asked
    for; ``sources`` is as in ``training_set``, by default the real outcome alone.
    """

    def __init__(
        self,
        problem: Problem,
        split: Split,
        learners: Sequence[Learner],
        outers: Iterable[LeftOut],
        pool: Executor,
        sources: Ints | None = None,
    ) -> None:
        self.problem, self.split, self.learners = problem, split, list(learners)
        self.sources = np.arange(len(problem.y))[None] if sources is None else sources
        tuning = sources is None or has_choice(learners)  # reruns need no decision
        self._fits: dict[LeftOut, Future[list[Fit]]] = {
            left_out: pool.submit(fit_set, problem, split, left_out, self.learners, self.sources)
            for left_out in (split.needed(outers) if tuning else outers)
        }

    def wait(self, advance: Callable[[float], None]) -> None:
        """Wait for every fit, reporting shares of the whole. A failed fit raises here."""
        for future in self._fits.values():
            future.result()
            advance(1 / len(self._fits))

    def choices(self, outer: LeftOut, among: Sequence[Learner]) -> Ints:
        """For each outcome, the best of the learners' settings, laid end to end; first on a tie."""
        if not has_choice(among):
            return np.zeros(len(self.sources), np.int64)
        inner = [self._tallies(left_out, fold, among) for left_out, fold in self.split.inner(outer)]
        return np.asarray(merit(np.sum(inner, axis=0)).argmax(axis=1))

    def held_out(self, fold: int, among: Sequence[Learner]) -> tuple[Floats, Floats]:
        """The tuned model's scores (batch, rows) and tally (batch, 2) on a test fold."""
        chosen = np.arange(len(self.sources)), self.choices((fold,), among)
        return self._scores((fold,), fold, among)[chosen], self._tallies((fold,), fold, among)[
            chosen
        ]

    def tuned(self, outer: LeftOut, among: Sequence[Learner]) -> Tuned:
        """The model for the real outcome, with a decision learned from its inner scores."""
        choice = int(self.choices(outer, among)[0])
        inner = self.split.inner(outer)
        rows = np.concatenate([self.split.rows(*each) for each in inner])
        scores = np.concatenate([self._scores(*each, among)[0, choice] for each in inner])
        decision = self.problem.task.decide(self.problem.y[rows], scores.astype(float))
        learner, setting = [(one, k) for one in among for k in range(len(one.settings))][choice]
        return Tuned(learner, setting, self._fit(outer, learner).candidates, decision)

    def predictions(self, fold: int, among: Sequence[Learner]) -> pd.DataFrame:
        """A test fold's ``row``, ``fold``, ``score``, ``marker_score`` and the decision's columns.

        ``marker_score`` is the score with the covariates held at their training means;
        ``trained`` is the share of all rows that the model learned from.
        """
        rows, tuned = self.split.rows((fold,), fold), self.tuned((fold,), among)
        marker_score = score = self.held_out(fold, among)[0][0].astype(float)
        if self.problem.covariates.size:
            means = self.problem.covariates[self.split.training((fold,))].mean(axis=0)
            every = tuned.candidates.scores(
                self.problem.x.rows(rows), np.tile(means, (len(rows), 1))
            )
            marker_score = every[tuned.setting].astype(np.float32).astype(float)
        table = tuned.decision.apply(score)
        trained = 1 - len(rows) / len(self.problem.y)
        return table.assign(
            trained=trained, row=rows, fold=fold, score=score, marker_score=marker_score
        )

    def _fit(self, left_out: LeftOut, learner: Learner) -> Fit:
        return self._fits[left_out].result()[self.learners.index(learner)]

    def _scores(self, left_out: LeftOut, fold: int, among: Sequence[Learner]) -> Floats:
        return np.concatenate([self._fit(left_out, one).scores[fold] for one in among], axis=1)

    def _tallies(self, left_out: LeftOut, fold: int, among: Sequence[Learner]) -> Floats:
        return np.concatenate([self._fit(left_out, one).tallies[fold] for one in among], axis=1)


def has_choice(learners: Sequence[Learner]) -> bool:
    return sum(len(learner.settings) for learner in learners) > 1


def ship(problem: Problem, split: Split, learners: Sequence[Learner], pool: Executor) -> Tuned:
    """The procedure on all rows, without an estimate of how well it does."""
    return Nest(problem, split, learners, [ALL_ROWS], pool).tuned(ALL_ROWS, learners)
