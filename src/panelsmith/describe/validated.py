"""A procedure once it has been validated: its held-out predictions and the model that ships."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.learners.base import Frozen, Learner
from panelsmith.learners.classes import used_features
from panelsmith.prepare.planning import Plan
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.nesting import Tuned
from panelsmith.resampling.permutation import Reruns
from panelsmith.resampling.task import Problem
from panelsmith.resampling.validator import Validation


@dataclass(frozen=True, eq=False)
class Validated:
    """``learners`` compete for the headline; ``validation`` also holds those fitted beside them.

    Attributes
    ----------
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
    plan: Plan
    learners: list[Learner]
    sized: dict[int, list[Learner]]
    unlimited: list[Learner]
    usable: Ints
    validation: Validation
    shipped: Tuned
    fold_models: dict[tuple[int, int], Tuned]
    held: pd.DataFrame

    @property
    def problem(self) -> Problem:
        return self.prepared.problem

    @property
    def n_usable(self) -> int:
        return len(self.usable)

    def headline(self, among: Sequence[Learner]) -> tuple[Estimate, intervals.Resampled]:
        """Of other learners on the same folds, with the draws that pair it with another's.

        Learners without inner folds take the corrections of the main model's interval.
        """
        key = tuple(among)
        if key not in self._headlines:
            task = self.problem.task
            scored = self.validation.rankings if task.by_rank else self.validation.predictions
            held = scored(among)
            found = intervals.measure(self.problem, held)[task.headline]
            if held["unsettled"].isna().any():
                held = self.held
            self._headlines[key] = intervals.corrected(task.headline, found, held), found
        return self._headlines[key]

    @cached_property
    def _headlines(self) -> dict[tuple[Learner, ...], tuple[Estimate, intervals.Resampled]]:
        return {}

    @cached_property
    def frozen(self) -> Frozen:
        return self.shipped.freeze()

    @cached_property
    def fold_panels(self) -> dict[tuple[int, int], Ints]:
        models = self.fold_models.items()
        return {key: used_features(one.candidates, one.setting) for key, one in models}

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
