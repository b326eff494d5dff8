"""A frozen model's own score as a learner, so that only its calibration is learned."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Frozen, MethodContext, Screen, Shortlist, Train
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.screen import KEEP_ALL
from panelsmith.model.classes import by_score
from panelsmith.model.scorers import Scorer


@dataclass(frozen=True, eq=False)
class Fixed:
    """A learner that fits nothing. Feature k of the problem must be the scorer's k-th."""

    scorer: Scorer
    name: str = "unchanged"
    screen: Screen = KEEP_ALL
    settings = ("the saved model's weights",)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        parts = by_score(self.scorer, len(train.x.rank))
        each = [_Scores(np.array(places, np.uint32), scorer) for scorer, places in parts]
        return islice(cycle(each), len(train.outcomes))

    def method(self, context: MethodContext) -> str:
        return "We kept the markers and weights of a saved model, and learned only its calibration."

    def cost(self, n_rows: int, n_features: int) -> float:
        return 1e-4 + 2e-8 * n_rows * n_features


@dataclass(frozen=True, eq=False)
class _Scores:
    """The one candidate of a model that is already fitted."""

    features: Ints
    scorer: Scorer

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return self.scorer.score(self.freeze(0).values(x), covariates)[None]

    def freeze(self, setting: int) -> Frozen:
        return Frozen(self.features, self.scorer)
