"""Nested choice: every model is tuned on folds other than the one that it is judged on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Frozen, Learner
from panelsmith.learners.classes import with_rows
from panelsmith.learners.matrix import Matrix
from panelsmith.model.decisions import Decision
from panelsmith.resampling.fits import LearnerFit, after_transforms, fit_set, training_rows
from panelsmith.resampling.new_laboratory import Placed, place
from panelsmith.resampling.splits import LeftOut, Split
from panelsmith.resampling.task import Problem, merit

ALL_ROWS: LeftOut = ()
# The share of its score that a model of pure noise loses, over the share of rows taken from it. In
# simulations that is about 2.5 for panels and 1 for ridge.
_LOST_BY_CHANCE = 2.0


@dataclass(frozen=True, eq=False)
class Tuned:
    """The learner and setting chosen on one training set, with its fits and its decision.

    ``rows`` makes the training values again, for learners that need them to freeze a model.
    ``inner`` has the rows and the scores from the inner folds that the decision was learned from.
    """

    learner: Learner
    setting: int
    candidates: Candidates
    decision: Decision
    rows: Callable[[], Matrix]
    inner: tuple[Ints, Floats]

    def freeze(self) -> Frozen:
        return with_rows(self.candidates, cache(self.rows)).freeze(self.setting)


class Nest:
    """The fits of one split under one batch of outcomes, each training set fitted once.

    Work starts at once on ``pool``. ``outers`` are the training sets whose models will be asked
    for; ``permutations`` is as in ``training_set``, by default the real outcome alone. Of the
    learners ``ranked``, only the test folds' ``rankings`` will be asked for, and they have nothing
    to tune.
    """

    def __init__(
        self,
        problem: Problem,
        split: Split,
        learners: Sequence[Learner],
        outers: Iterable[LeftOut],
        pool: Executor,
        permutations: Ints | None = None,
        ranked: Sequence[Learner] = (),
    ) -> None:
        self.problem = problem
        self.split = split
        self.learners = list(learners)
        self.permutations = (
            np.arange(len(problem.y))[None] if permutations is None else permutations
        )
        self._tuned: dict[tuple[LeftOut, tuple[Learner, ...]], Tuned] = {}
        self._transformed: dict[LeftOut, Problem] = {}
        self._placed: dict[tuple[int, Learner, int], Placed] = {}
        is_real = permutations is None
        outers = list(dict.fromkeys(map(split.whole, outers)))
        tested = set(map(split.whole, split.tested))
        needs_tuning = is_real or has_choice(learners)  # reruns need no decision
        self._ranked = [one for one in ranked if one not in learners]
        self._fits: dict[LeftOut, Future[list[LearnerFit]]] = {}
        for each in split.needed(outers) if needs_tuning else outers:
            fitted = self.learners + (self._ranked if each in tested else [])
            keep = is_real and each in outers
            self._fits[each] = pool.submit(
                fit_set, problem, split, each, fitted, self.permutations, keep
            )

    def wait(self, advance: Callable[[float], None]) -> None:
        """Wait for every fit, reporting shares of the whole. A failed fit raises here."""
        for future in self._fits.values():
            future.result()
            advance(1 / len(self._fits))

    def choices(self, outer: LeftOut, among: Sequence[Learner]) -> Ints:
        """Choose each outcome's best setting on the inner folds; the first wins a tie.

        Returns its number among all settings of the learners, laid end to end.
        """
        if not has_choice(among):
            return np.zeros(len(self.permutations), np.int64)
        inner = [
            self._tuning_tallies(left_out, fold, among)
            for left_out, fold in self.split.inner(outer)
        ]
        handicaps = [getattr(one, "handicaps", [0.0] * len(one.settings)) for one in among]
        return np.asarray((merit(np.sum(inner, axis=0)) - np.concatenate(handicaps)).argmax(axis=1))

    def held_out(self, fold: int, among: Sequence[Learner]) -> tuple[Floats, Floats]:
        """Return the tuned model's scores (batch, rows) and tally (batch, 2) on a test fold."""
        chosen = (np.arange(len(self.permutations)), self.choices((fold,), among))
        outer = (fold,)
        return self._scores(outer, fold, among)[chosen], self._tallies(outer, fold, among)[chosen]

    def tally(self, left_out: LeftOut, fold: int, among: Sequence[Learner]) -> Floats:
        """Tally a test fold under the model without ``left_out``, at that fold's own setting."""
        return np.asarray(self._tallies(left_out, fold, among)[0, self.choices((fold,), among)[0]])

    def tuned(self, outer: LeftOut, among: Sequence[Learner]) -> Tuned:
        """Return the model of the real outcome, with a decision learned from its inner scores."""
        if (key := (outer, tuple(among))) not in self._tuned:
            self._tuned[key] = self._tune(outer, among)
        return self._tuned[key]

    def _tune(self, outer: LeftOut, among: Sequence[Learner]) -> Tuned:
        choice = int(self.choices(outer, among)[0])
        inner = self.split.inner(outer)
        rows = np.concatenate([self.split.rows(*each) for each in inner])
        scores = np.concatenate([self._scores(*each, among)[0, choice] for each in inner])
        decision = self.problem.task.decide(self.problem.y[rows], scores.astype(float))
        learner, setting = _settings(among)[choice]
        candidates = self._fit(outer, learner).candidates
        assert candidates is not None
        trained_on = partial(training_rows, self.problem, self.split, outer)
        return Tuned(learner, setting, candidates, decision, trained_on, (rows, scores))

    def predictions(self, fold: int, among: Sequence[Learner], markers_only: bool) -> pd.DataFrame:
        """Tabulate a test fold's ``row``, ``fold``, ``score`` (if any) and the decision's columns.

        ``trained`` is the share of all rows that the model learned from, and ``instability`` the
        share of its score that is chance. With ``markers_only`` the covariates are held at their
        training means.
        """
        tuned = self.tuned((fold,), among)
        scores = self.test_scores(fold, tuned.learner, tuned.setting, markers_only)
        decision = tuned.decision
        if self.split.by_study:
            decision = self.placed(fold, tuned.learner, tuned.setting).decision(decision)
        columns = dict(decision.apply(scores))
        if scores.ndim == 1:
            columns["score"] = scores
        instability = 1.0 if markers_only else self._instability(fold, tuned.learner, tuned.setting)
        return self._with_context(columns, fold, instability)

    def rankings(self, fold: int, among: Sequence[Learner]) -> pd.DataFrame:
        """Tabulate ``predictions`` without a decision. ``ranked`` learners get no instability."""
        choice = self.choices((fold,), among)[0]
        learner, setting = _settings(among)[choice]
        scores = self.test_scores(fold, learner, setting)
        instability = (
            np.nan if learner in self._ranked else self._instability(fold, learner, setting)
        )
        return self._with_context({"score": scores}, fold, instability)

    def placed(self, fold: int, learner: Learner, setting: int) -> Placed:
        """Return a test fold's panel as its model sees it; a study is adapted to if need be."""
        if (key := (fold, learner, setting)) not in self._placed:
            if (left_out := self.split.whole((fold,))) not in self._transformed:
                self._transformed[left_out] = after_transforms(self.problem, self.split, left_out)
            problem = self._transformed[left_out]
            training = self.split.training((fold,))
            candidates = self._fit((fold,), learner).candidates
            assert candidates is not None
            frozen = with_rows(candidates, lambda: problem.x.rows(training)).freeze(setting)
            tested = self.split.rows((fold,), fold)
            self._placed[key] = place(problem, training, tested, frozen, adapt=self.split.by_study)
        return self._placed[key]

    def test_scores(
        self, fold: int, learner: Learner, setting: int, markers_only: bool = False
    ) -> Floats:
        """Score a test fold under the real outcome; a study by the route of ``validate``."""
        if self.split.by_study:
            covariates = self.problem.covariates[self.split.rows((fold,), fold)]
            if markers_only:
                covariates[:] = self.problem.covariates[self.split.training((fold,))].mean(axis=0)
            return self.placed(fold, learner, setting).scores(covariates)
        fit = self._fit((fold,), learner)
        if markers_only and fit.marker_scores is not None:
            return np.asarray(fit.marker_scores[setting], float)
        return np.asarray(fit.scores[fold][0, setting], float)

    def _with_context(
        self, columns: Mapping[str, Any], fold: int, instability: float
    ) -> pd.DataFrame:
        """Add the columns that say which rows a test fold's predictions are of, and how made."""
        rows = self.split.rows((fold,), fold)
        trained = len(self.split.training((fold,))) / len(self.problem.y)
        context = {"row": rows, "fold": fold, "trained": trained, "instability": instability}
        return self.problem.with_batches(pd.DataFrame({**columns, **context}))

    def _instability(self, fold: int, learner: Learner, setting: int) -> float:
        """Estimate the share of a model's score that is chance, from 0 to 1.

        It is judged by how a test fold's scores change when their model loses an inner fold too. A
        dense model of noise loses as much of its score as of its rows; a panel loses more.
        """

        def centred(left_out: LeftOut) -> Floats:
            scores = self._fit(left_out, learner).scores[fold][0, setting]
            return np.asarray(scores - scores.mean(axis=0), float).ravel()

        whole = centred((fold,))
        smaller = np.array([centred(left_out) for left_out, _ in self.split.inner((fold,))])
        norms = (smaller**2).sum(axis=1) * (whole @ whole)
        r_squared = np.maximum(smaller @ whole, 0) ** 2 / np.where(norms > 0, norms, np.inf)
        return float(min((1 - r_squared).sum() / _LOST_BY_CHANCE, 1.0))

    def _fit(self, left_out: LeftOut, learner: Learner) -> LearnerFit:
        fits = self._fits[self.split.whole(left_out)].result()
        return fits[[*self.learners, *self._ranked].index(learner)]

    def _scores(self, left_out: LeftOut, fold: int, among: Sequence[Learner]) -> Floats:
        return np.concatenate([self._fit(left_out, one).scores[fold] for one in among], axis=1)

    def _tuning_tallies(self, left_out: LeftOut, fold: int, among: Sequence[Learner]) -> Floats:
        return np.concatenate([self._fit(left_out, one).tuning[fold] for one in among], axis=1)

    def _tallies(self, left_out: LeftOut, fold: int, among: Sequence[Learner]) -> Floats:
        return np.concatenate([self._fit(left_out, one).tallies[fold] for one in among], axis=1)


def has_choice(learners: Sequence[Learner]) -> bool:
    """Tell whether there are several settings, so that inner folds must choose one."""
    return len(_settings(learners)) > 1


def _settings(learners: Sequence[Learner]) -> list[tuple[Learner, int]]:
    """List every setting of every learner, in the order of ``Nest.choices``."""
    return [(one, k) for one in learners for k in range(len(one.settings))]


def ship(problem: Problem, split: Split, learners: Sequence[Learner], pool: Executor) -> Tuned:
    """Tune and fit the model of all rows, without estimating how well it does."""
    return Nest(problem, split, learners, [ALL_ROWS], pool).tuned(ALL_ROWS, learners)


def shipped_panel(
    problem: Problem, split: Split, learners: Sequence[Learner], pool: Executor
) -> Ints:
    """Return the features of the model of all rows. Inner folds are fitted only for a choice."""
    if has_choice(learners):
        return ship(problem, split, learners, pool).freeze().features
    real = np.arange(len(problem.y))[None]
    (fit,) = pool.submit(fit_set, problem, split, ALL_ROWS, learners, real, True).result()
    assert fit.candidates is not None
    trained_on = cache(partial(training_rows, problem, split, ALL_ROWS))
    return with_rows(fit.candidates, trained_on).freeze(0).features
