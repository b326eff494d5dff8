"""The two products of nested validation: held-out predictions, and the model of all samples."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.describe.loci import Loci
from panelsmith.learners.base import Frozen, Learner
from panelsmith.learners.classes import used_features
from panelsmith.learners.registry import COVARIATES_ALONE
from panelsmith.options.commands import PanelOptions
from panelsmith.prepare.planning import Plan
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.nesting import Tuned
from panelsmith.resampling.permutation import Reruns
from panelsmith.resampling.task import Problem
from panelsmith.resampling.validator import Validation


@dataclass(frozen=True, eq=False)
class FinalFit:
    """The model that ships, fitted to all samples. It holds no held-out prediction.

    Attributes
    ----------
    learners
        Those that competed to be the model.
    fit_best
        Fits the best of the given learners to all samples.
    usable
        The features that pass quality control on all samples.
    loci
        The features' annotation; None where the model is not made of markers.
    """

    prepared: Prepared
    options: PanelOptions
    learners: list[Learner]
    tuned: Tuned
    fit_best: Callable[[Sequence[Learner]], Tuned]
    usable: Ints
    loci: Loci | None

    @cached_property
    def frozen(self) -> Frozen:
        return self.tuned.freeze()


@dataclass(frozen=True, eq=False)
class Validated:
    """A procedure's nested fits and held-out predictions: the source of every reported estimate.

    Attributes
    ----------
    learners
        Those that compete for the headline. ``validation`` also holds the others below.
    sized
        The learners of each point of the panel-size curve.
    unlimited
        The learner that shows what a limit on the panel costs, if there is one to show.
    usable
        The features that pass quality control on all samples.
    fold_models
        The model that scored each (repeat, fold).
    held
        ``Validation.predictions`` of ``learners``.
    """

    prepared: Prepared
    options: PanelOptions
    plan: Plan
    learners: list[Learner]
    sized: dict[int, list[Learner]]
    unlimited: list[Learner]
    usable: Ints
    validation: Validation
    fold_models: dict[tuple[int, int], Tuned]
    held: pd.DataFrame

    @property
    def problem(self) -> Problem:
        return self.prepared.problem

    @property
    def n_usable(self) -> int:
        return len(self.usable)

    @cached_property
    def metrics(self) -> Metrics:
        """The held-out metrics of the procedure."""
        return self.metrics_of(self.validation, self.learners)

    def metrics_of(self, validation: Validation, among: list[Learner]) -> Metrics:
        """Estimate each metric; with covariates, also the headline of each part alone."""
        key = self.problem.task.headline
        found = intervals.estimates(self.problem, validation.predictions(among))
        if self.held_clinical is not None and key in found:
            markers_alone = validation.predictions(among, markers_only=True)
            found[f"{key}_panel"] = intervals.estimates(self.problem, markers_alone)[key]
            found[f"{key}_clinical"] = intervals.estimates(self.problem, self.held_clinical)[key]
        return found

    @cached_property
    def held_clinical(self) -> pd.DataFrame | None:
        """The held-out predictions of the covariates alone, where markers stand beside them."""
        if not self.prepared.adjusted:
            return None
        return self.validation.predictions([COVARIATES_ALONE])

    def headline(self, among: Sequence[Learner]) -> tuple[Estimate, intervals.Resampled]:
        """Estimate these learners' headline; its bootstrap draws serve for paired differences.

        Learners without inner folds take the corrections of the main model's interval.
        """
        key = tuple(among)
        if key not in self._headlines:
            task = self.problem.task
            scored = self.validation.rankings if task.by_rank else self.validation.predictions
            held = scored(among)
            found = intervals.measure(self.problem, held)[task.headline]
            if held["instability"].isna().any():
                held = self.held
            self._headlines[key] = intervals.corrected(task.headline, found, held), found
        return self._headlines[key]

    @cached_property
    def _headlines(self) -> dict[tuple[Learner, ...], tuple[Estimate, intervals.Resampled]]:
        return {}

    @cached_property
    def fold_panels(self) -> dict[tuple[int, int], Ints]:
        """The features of the model that scored each (repeat, fold)."""
        models = self.fold_models.items()
        return {key: used_features(one.candidates, one.setting) for key, one in models}

    @cached_property
    def studies(self) -> np.ndarray:
        """The name of each row's study, where there is a column of studies."""
        return np.array(self.prepared.studies)[self.problem.blocks]

    @cached_property
    def fold_numbers(self) -> dict[int, int]:
        """The test folds, counted from 1 as a reader counts them."""
        return {fold: k for k, (fold,) in enumerate(self.plan.splits[0].tested, 1)}

    @cached_property
    def observed(self) -> Reruns:
        """The first repeat under the real outcome, to set against its permutations."""
        return Reruns.of(self.validation.nests[0], self.learners)

    @cached_property
    def frequencies(self) -> dict[int, float]:
        """The share of the outer folds' panels that hold each feature, the commonest first."""
        counts = Counter(int(j) for panel in self.fold_panels.values() for j in panel)
        order = sorted(counts, key=lambda j: (-counts[j], self.problem.x.rank[j]))
        return {j: counts[j] / len(self.fold_panels) for j in order}
