"""The nested procedure over every repeat, and the same with the leak that many papers have."""

from collections.abc import Sequence
from concurrent.futures import Executor
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import progress
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import used_features
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.screen import KEEP_ALL, TopScreen
from panelsmith.resampling.fits import training_set
from panelsmith.resampling.nesting import ALL_ROWS, Nest, Tuned, shipped_panel
from panelsmith.resampling.splits import Split
from panelsmith.resampling.task import Problem


class Validation:
    """Every learner fitted on the same folds; any subset of them can then compete, nested."""

    def __init__(
        self,
        problem: Problem,
        splits: Sequence[Split],
        learners: Sequence[Learner],
        pool: Executor,
        *,
        shipping: bool = True,
        ranked: Sequence[Learner] = (),
    ) -> None:
        """Fit all the nested folds, and with ``shipping`` all rows too; ``Nest`` has ``ranked``."""
        self.problem = problem
        self.splits = splits
        self.pool = pool
        self.learners = learners = list(dict.fromkeys(learners))
        self.nests: list[Nest] = []
        for split in splits:
            outers = [*split.tested, ALL_ROWS] if shipping and not self.nests else split.tested
            self.nests.append(Nest(problem, split, learners, outers, pool, ranked=ranked))
        with progress.step("Fitting the nested folds", len(self.nests)) as advance:
            for nest in self.nests:
                nest.wait(advance)

    def predictions(self, among: Sequence[Learner], markers_only: bool = False) -> pd.DataFrame:
        """Gather ``Nest.predictions`` of every test fold, with its ``repeat``."""
        tables = [
            nest.predictions(fold, among, markers_only).assign(repeat=repeat)
            for repeat, nest in enumerate(self.nests)
            for (fold,) in nest.split.tested
        ]
        return pd.concat(tables, ignore_index=True)

    def rankings(self, among: Sequence[Learner]) -> pd.DataFrame:
        """Gather ``Nest.rankings`` of every test fold, with its ``repeat``."""
        tables = [
            nest.rankings(fold, among).assign(repeat=repeat)
            for repeat, nest in enumerate(self.nests)
            for (fold,) in nest.split.tested
        ]
        return pd.concat(tables, ignore_index=True)

    def fold_models(self, among: Sequence[Learner]) -> dict[tuple[int, int], Tuned]:
        """Return the model that each (repeat, fold) was scored by."""
        return {
            (repeat, outer[0]): nest.tuned(outer, among)
            for repeat, nest in enumerate(self.nests)
            for outer in nest.split.tested
        }

    def shipped(self, among: Sequence[Learner]) -> Tuned:
        """Return the model that is tuned and fitted on all rows."""
        return self.nests[0].tuned(ALL_ROWS, among)

    def leaky(self, among: Sequence[Learner], x: Matrix) -> "Validation":
        """Validate again, as if ``x`` had been prepared and its panel chosen on all rows first."""
        problem = replace(self.problem, x=x, transforms=())
        rows = np.arange(x.n_rows)
        shipped = self.shipped(among)
        screen = shipped.learner.screen
        screened = screen(training_set(problem, rows, rows[None], problem.seed))
        kept = np.unique(np.concatenate(screened))
        among = [replace(shipped.learner, screen=KEEP_ALL)]  # type: ignore[type-var]
        idle = isinstance(screen, TopScreen) and screen.is_idle(x) and len(kept) == len(x)
        if idle and not self.problem.transforms:  # the shipped model learned from just the same
            panel = used_features(shipped.candidates, shipped.setting)
            if len(panel) == len(x):  # and so did each fold's: nothing was chosen, so nothing leaks
                same = copy(self)
                same.learners = [shipped.learner]
                return same
        else:
            panel = shipped_panel(
                replace(problem, x=x.only(kept)), self.splits[0], among, self.pool
            )
        problem = replace(problem, x=x.only(panel))
        return Validation(problem, self.splits, among, self.pool, shipping=False)
