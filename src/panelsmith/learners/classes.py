"""Several classes, as each against the rest: to a learner, just a larger batch of outcomes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.auto import Auto
from panelsmith.learners.base import (
    Candidates,
    Frozen,
    Learner,
    MethodContext,
    Screen,
    Shortlist,
    Train,
)
from panelsmith.learners.curves import CurveCandidates
from panelsmith.learners.evidence import BEST_GUESSES
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.selection import Ranking
from panelsmith.model.classes import ClassScorers


@dataclass(frozen=True, eq=False)
class ClassCandidates:
    """One outcome's candidates for every class. Scores gain a last axis, of classes."""

    classes: Sequence[Candidates]

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return np.stack([each.scores(x, covariates) for each in self.classes], axis=-1)

    def freeze(self, setting: int) -> Frozen:
        return joined([each.freeze(setting) for each in self.classes])


def joined(frozen: list[Frozen]) -> Frozen:
    """Merge the classes' models into one panel, whose markers they give in turn."""
    panel = _in_turn([each.features.tolist() for each in frozen])
    place = {feature: k for k, feature in enumerate(panel)}
    columns = [[place[feature] for feature in each.features.tolist()] for each in frozen]
    scorers: list[Any] = [each.scorer for each in frozen]
    return Frozen(np.array(panel, np.uint32), ClassScorers(columns, scorers))


def used_features(candidates: Candidates, setting: int) -> Ints:
    """Return the features of one setting's model, in any order, if possible without freezing."""
    if isinstance(candidates, ClassCandidates):
        each = [used_features(one, setting) for one in candidates.classes]
        return np.unique(np.concatenate(each))
    if isinstance(candidates, CurveCandidates):
        model = candidates.models[setting]
        return np.asarray(model.features[np.ptp(model.points, axis=1) > 0])
    return candidates.freeze(setting).features


def with_rows(candidates: Candidates, rows: Callable[[], Matrix | None]) -> Candidates:
    """Give candidates the training rows that ``freeze`` may need, or take them away.

    Rows are a window on the whole cohort, which must not travel with every fit from a worker or
    into a checkpoint.
    """
    if isinstance(candidates, ClassCandidates):
        return ClassCandidates([with_rows(each, rows) for each in candidates.classes])
    if isinstance(candidates, CurveCandidates):
        return replace(candidates, x=rows())
    return candidates


def by_outcome(candidates: Iterator[Candidates], outputs: int) -> Iterator[Candidates]:
    """Gather each run of ``outputs`` candidates into one."""
    while group := list(islice(candidates, outputs)):
        yield ClassCandidates(group) if outputs > 1 else group[0]


@dataclass(frozen=True)
class SharedPanel:
    """A limit on the markers of all classes together.

    The classes take turns to name the markers that ``chooser`` gave them until the panel is full;
    then ``final`` fits every class on the whole panel.
    """

    name: str
    screen: Screen
    chooser: Learner
    final: Learner
    max_panel: int

    @property
    def settings(self) -> Sequence[str]:
        return self.final.settings

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        panels = []
        for panel in self._panels(train, kept):
            features = np.array(panel[: self.max_panel], np.uint32)
            panels += [train.x.in_id_order(features)] * train.outputs
        return self.final.fit(train, panels)

    def _panels(self, train: Train, kept: Shortlist) -> Iterator[list[int]]:
        """Yield each labelling's markers, in the order in which its classes name them."""
        if isinstance(self.chooser, Auto):
            rankings = self.chooser.rankings(train, kept)
            while classes := list(islice(rankings, train.outputs)):
                yield _shared_markers(classes, self.chooser)
            return
        fullest = len(self.chooser.settings) - 1
        chosen = (each.freeze(fullest).features for each in self.chooser.fit(train, kept))
        while choices := [each.tolist() for each in islice(chosen, train.outputs)]:
            yield _in_turn(choices)

    def method(self, context: MethodContext) -> str:
        text = f"Each class first chose its own markers, as follows. {context.of(self.chooser)}"
        if type(self.final) is not type(self.chooser):
            text += f" Their shared panel was then fitted as follows. {context.of(self.final)}"
        return text

    def cost(self, n_rows: int, n_features: int) -> float:
        return self.chooser.cost(n_rows, n_features) + self.final.cost(n_rows, self.max_panel)


def _shared_markers(classes: list[Ranking], chooser: Auto) -> list[int]:
    """Merge the classes' earned markers, and for a filled panel their others after those.

    A class without an established marker names one best guess. Where no class has one, the panel
    is the first choices of the classes that came nearest.
    """

    def choices(ranking: Ranking, count: int) -> list[int]:
        return list(ranking.features[: min(count, chooser.max_panel)].tolist())

    earned = _in_turn([choices(one, one.n_earned if one.established else 1) for one in classes])
    if not any(one.established for one in classes):
        nearest = sorted(classes, key=lambda one: one.q[:1].tolist())
        earned = _in_turn([choices(one, one.n_earned) for one in nearest])[:BEST_GUESSES]
    if not chooser.filled:
        return earned
    others = _in_turn([choices(one, len(one.places)) for one in classes])
    return list(dict.fromkeys(earned + others))


def _in_turn(lists: list[list[int]]) -> list[int]:
    """Merge lists by taking the first of each, then the second of each; repeats are dropped."""
    return list(dict.fromkeys(j for turn in zip_longest(*lists) for j in turn if j is not None))
