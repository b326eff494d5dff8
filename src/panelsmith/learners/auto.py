"""The default small panel, for any family of outcomes.

Markers enter one at a time, as normal scores, each for what it adds to those before it. A weight
is expected to be about as large as the marker's own association with the outcome, so one dominant
marker stands nearly alone, while many weak ones are averaged. The penalties follow from the
strength of the best marker and the number of rows. Nothing is tuned, because inner folds of a small
cohort choose little better than chance, and a permutation then needs none.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.learners.base import Candidates, Screen, Shortlist, Train
from panelsmith.learners.curves import CurveCandidates, marker_weights
from panelsmith.learners.normal_scores import Shortlists
from panelsmith.learners.panels import Panel, detached, fit_panels
from panelsmith.learners.paths import RidgePath
from panelsmith.learners.selection import LONGEST, rank

_LONGEST_A_CLASS = 11  # what each class asks of the default panel


@dataclass(frozen=True)
class Auto:
    """At most ``max_panel`` markers.

    Attributes
    ----------
    adjusted
        There are covariates, so the weight of the markers beside them is tuned.
    borrows
        The outcome says little about any one feature, as survival times do. Where features are
        many for the events and none stands out, the panel is fitted to a ridge score over all.
    """

    name: str
    screen: Screen
    max_panel: int
    adjusted: bool = False
    borrows: bool = False

    @property
    def settings(self) -> list[str]:
        return [f"a panel of normal scores{words}" for words in marker_weights(self.adjusted)]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        weights = marker_weights(self.adjusted).values()
        for panel, baseline in zip(self._panels(train, kept), train.baselines, strict=True):
            models = [panel.curves.shrunk(weight, baseline) for weight in weights]
            yield CurveCandidates.of(train.x, baseline, models)

    def markers(self, train: Train, kept: Shortlist) -> Iterator[Ints]:
        """Each outcome's panel, the heaviest marker first, without the work of a whole model."""
        return (panel.markers for panel in self._panels(train, kept))

    def _panels(self, train: Train, kept: Shortlist) -> Iterator[Panel]:
        for shortlists in Shortlists.in_runs(train, kept):
            yield from panels(train, shortlists, self.max_panel, self.borrows)

    def cost(self, n_rows: int, n_features: int) -> float:
        broad = RidgePath.cost(n_rows, n_features, 1) if self.borrows else 0.0
        selection = (2e-9 + 1.5e-10 * self.max_panel) * n_rows * n_features
        return 4e-4 + selection + 6e-8 * n_rows * min(self.max_panel, n_features) + broad


def panels(train: Train, shortlists: Shortlists, limit: int, borrows: bool) -> list[Panel]:
    """Each outcome's panel. One ranking of the real outcome serves every ``limit``."""
    baselines = train.baselines[shortlists.outcomes]
    ranked = partial(rank, shortlists, baselines, borrows=borrows, memory=train.spare_memory // 2)
    if len(train.outcomes) > train.outputs:
        return fit_panels(ranked(limit), baselines, limit)

    depth = max(limit, longest(train.outputs))
    rankings = train.once(
        (Auto, depth, borrows, *map(len, shortlists.kept)),
        np.concatenate(shortlists.kept),
        shortlists.outcomes.start,
        lambda: detached(ranked(depth)),
    )
    return fit_panels(rankings, baselines, limit)


def longest(outputs: int) -> int:
    """The most markers that one score needs, unless more are asked for."""
    return LONGEST if outputs == 1 else max(LONGEST // outputs + 2, _LONGEST_A_CLASS)
