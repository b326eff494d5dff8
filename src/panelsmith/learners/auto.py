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
from panelsmith.learners.families import Baseline
from panelsmith.learners.normal_scores import Shortlisted
from panelsmith.learners.paths import RidgePath
from panelsmith.learners.selection import LONGEST, Ranking, rank

_LONGEST_A_CLASS = LONGEST // 3 + 2  # what each of three classes asks of the longest panel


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
        shortlisted = Shortlisted(train.x, kept)
        weights = marker_weights(self.adjusted).values()
        depth = self.max_panel
        if len(train.outcomes) == train.outputs:  # one ranking then serves the whole size curve
            depth = max(depth, LONGEST if train.outputs == 1 else _LONGEST_A_CLASS)
        for b, baseline in enumerate(train.baselines):
            work = partial(self._rank, shortlisted, b, baseline, depth)
            ranking = train.once((Auto, depth, self.borrows), kept[b], b, work)
            panel = ranking.panel(baseline, self.max_panel)
            models = [panel.shrunk(weight, baseline) for weight in weights]
            yield CurveCandidates.of(train.x, baseline, models)

    def _rank(self, shortlisted: Shortlisted, b: int, baseline: Baseline, depth: int) -> Ranking:
        return rank(shortlisted[b], baseline, depth, borrows=self.borrows)

    def cost(self, n_rows: int, n_features: int) -> float:
        broad = RidgePath.cost(n_rows, n_features, 1) if self.borrows else 0.0
        return 4e-4 + (1e-9 + 6e-11 * self.max_panel) * n_rows * n_features + broad
