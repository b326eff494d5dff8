"""The default small panel, for any family of outcomes.

Features that pass a gate on their own association enter one at a time, as normal scores, each for
what it adds to those before it. A weight is expected to be about as large as that association, so
one dominant marker stands nearly alone, while many weak ones are averaged. Nothing is tuned,
because inner folds of a small cohort choose little better than chance, and a permutation then
needs none.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from panelsmith.learners.base import Candidates, MethodContext, Screen, Shortlist, Train
from panelsmith.learners.curves import CurveCandidates, marker_weights
from panelsmith.learners.evidence import Gate
from panelsmith.learners.guesses import cut_to_guesses
from panelsmith.learners.normal_scores import Shortlists
from panelsmith.learners.panels import fit_panels, reranked_by_curves
from panelsmith.learners.selection import RANKING_DEPTH, Ranking, detached, rank_markers

_DEPTH_PER_CLASS = 11  # what each class asks of the default panel


@dataclass(frozen=True)
class Auto:
    """A panel of the markers that earn their place, and at most ``max_panel`` of them.

    Attributes
    ----------
    adjusted
        There are covariates, so the weight of the markers beside them is tuned.
    filled
        The best of the other features fill the panel to its limit.
    gated
        A marker needs an association beyond chance. Not so among markers that have shown one.
    """

    name: str
    screen: Screen
    max_panel: int
    adjusted: bool = False
    filled: bool = False
    gated: bool = True

    @property
    def settings(self) -> list[str]:
        return [f"a panel of normal scores{words}" for words in marker_weights(self.adjusted)]

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        weights = marker_weights(self.adjusted).values()
        for shortlists, rankings in self._ranked_runs(train, kept):
            null_models = train.null_models[shortlists.outcomes]
            panels = fit_panels(rankings, null_models, list(map(self.size, rankings)))
            for panel, null_model in zip(panels, null_models, strict=True):
                models = [panel.shrunk(weight, null_model) for weight in weights]
                yield CurveCandidates.of(train.x, null_model, models)

    def rankings(self, train: Train, kept: Shortlist) -> Iterator[Ranking]:
        """Rank each outcome's markers, without fitting their weights."""
        for _, rankings in self._ranked_runs(train, kept):
            yield from rankings

    def _ranked_runs(
        self, train: Train, kept: Shortlist
    ) -> Iterator[tuple[Shortlists, list[Ranking]]]:
        """Yield each run of outcomes with its rankings."""
        gates: dict[int, Gate] = {}
        if len(train.outcomes) > train.outputs and self.gated and not self.filled:
            kept, gates = cut_to_guesses(train, kept)
        for shortlists in Shortlists.in_runs(train, kept):
            yield shortlists, self.rank(shortlists, gates)

    def rank(self, shortlists: Shortlists, gates: dict[int, Gate]) -> list[Ranking]:
        """Rank a run of outcomes. One ranking of the real outcome serves every size of panel."""
        train = shortlists.train
        if len(train.outcomes) > train.outputs:
            return self._rank(shortlists, self.max_panel, self.filled, gates)
        depth = max(self.max_panel, ranking_depth(train.outputs))
        return train.once(
            (Auto, depth, self.gated, *map(len, shortlists.kept)),
            np.concatenate(shortlists.kept),
            shortlists.outcomes.start,
            lambda: detached(self._rank(shortlists, depth, fill=True, gates={})),
        )

    def _rank(
        self, shortlists: Shortlists, depth: int, fill: bool, gates: dict[int, Gate]
    ) -> list[Ranking]:
        rankings = rank_markers(shortlists, depth, gated=self.gated, fill=fill, gates=gates)
        null_models = shortlists.train.null_models[shortlists.outcomes]
        return list(map(reranked_by_curves, rankings, null_models))

    def size(self, ranking: Ranking) -> int:
        """Return how many of the ranked markers the panel takes."""
        return min(self.max_panel, len(ranking.places) if self.filled else ranking.n_earned)

    def method(self, context: MethodContext) -> str:
        sentences = [
            "Each screened feature was mapped to normal scores by its training quantiles.",
            f"Markers, at most {self.max_panel}, entered by forward selection under a ridge "
            "penalty that was lighter for features with a stronger association of their own, and "
            f"we fitted {context.penalised('that penalty')}, with linear splines where a score "
            "test showed a bend.",
        ]
        if self.filled:
            sentences.append("The panel was filled to its size, with doubtful markers shrunk more.")
        else:
            sentences.append(
                "A marker needed a local false discovery rate under 0.5, or an association beside "
                "the earlier markers that passed Bonferroni's bound; where none passed, the three "
                "strongest features were kept."
            )
        if context.family.noisy:
            sentences.append(
                "Where there were too few events for the number of features, the markers were "
                "instead selected and weighted to reproduce a ridge score of all screened features."
            )
        if self.adjusted:
            sentences.append("A tuned weight shrank the fit towards the covariates-only model.")
        return " ".join(sentences)

    def cost(self, n_rows: int, n_features: int) -> float:
        selection = (2e-9 + 1.5e-10 * self.max_panel) * n_rows * n_features
        return 4e-4 + selection + 6e-8 * n_rows * min(self.max_panel, n_features)


def ranking_depth(outputs: int) -> int:
    """Return the most markers that one score needs, unless more are asked for."""
    return RANKING_DEPTH if outputs == 1 else max(RANKING_DEPTH // outputs + 2, _DEPTH_PER_CLASS)
