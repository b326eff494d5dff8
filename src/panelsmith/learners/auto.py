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

from panelsmith.learners.base import Candidates, Screen, Shortlist, Train
from panelsmith.learners.curves import CurveCandidates, marker_weights
from panelsmith.learners.normal_scores import Shortlisted
from panelsmith.learners.paths import RidgePath
from panelsmith.learners.selection import LONGEST, Ranking, rank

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
        found = rankings(train, kept, Shortlisted(train.x, kept), self.max_panel, self.borrows)
        for ranking, baseline in zip(found, train.baselines, strict=True):
            panel = ranking.panel(baseline, self.max_panel)
            models = [panel.shrunk(weight, baseline) for weight in weights]
            yield CurveCandidates.of(train.x, baseline, models)

    def cost(self, n_rows: int, n_features: int) -> float:
        broad = RidgePath.cost(n_rows, n_features, 1) if self.borrows else 0.0
        selection = (2e-9 + 1.5e-10 * self.max_panel) * n_rows * n_features
        return 4e-4 + selection + 6e-8 * n_rows * min(self.max_panel, n_features) + broad


def rankings(
    train: Train, kept: Shortlist, shortlisted: Shortlisted, depth: int, borrows: bool
) -> Iterator[Ranking]:
    """Each outcome's markers in order. One ranking of the real outcome serves every panel size."""
    if len(train.outcomes) == train.outputs:
        depth = max(depth, longest(train.outputs))

    def ranking(b: int) -> Ranking:
        first = b - b % train.outputs
        sharers = train.outputs if kept[first] is kept[first + train.outputs - 1] else 1
        return rank(shortlisted[b], train.baselines[b], depth, borrows=borrows, sharers=sharers)

    for b, features in enumerate(kept):
        yield train.once((Auto, depth, borrows), features, b, partial(ranking, b))


def longest(outputs: int) -> int:
    """The most markers that one score needs, unless more are asked for."""
    return LONGEST if outputs == 1 else max(LONGEST // outputs + 2, _LONGEST_A_CLASS)
