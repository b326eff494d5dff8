"""Top-scoring pairs: markers whose order within a sample goes with the outcome.

The screen and the gate see each study on one scale, but pairs are compared as measured. A pair
whose usual order differs between studies is held back, since it would move the cut-off.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.learners.base import (
    Candidates,
    DesignMatrix,
    Frozen,
    MethodContext,
    Screen,
    Shortlist,
    Train,
)
from panelsmith.learners.evidence import CorrelationTest, Gate, count_tests
from panelsmith.learners.families import NullModel
from panelsmith.learners.linear import in_own_units
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.ridge import fit_ridge
from panelsmith.learners.selection import standardized_residuals
from panelsmith.learners.stack import type_numbers
from panelsmith.model.pairs import PairScorer, votes

TOP = 200
"""Screened features. On five collections of studies, 100 and 400 both did a little worse."""

# Both lie on plateaus of the same collections. With disjoint pairs the mean AUC or C is 0.01 lower.
_PAIRS_PER_MARKER = 2
_DISAGREEMENT = 2.0  # of the best covariance, for each unit of a pair's variance between studies
_LEAST_EFFECT = (
    0.5  # of the earlier pairs' mean; an equal vote for less adds more noise than signal
)
_LUCK = 2.5  # standard errors, by which the best of many pairs is flattered
_MOST_LUCK = 0.5  # of the best pair's effect, so that many weak pairs are still averaged
_RIDGE = 1.0  # over the number of samples: only enough to keep a perfect count's weight finite


@dataclass(frozen=True, eq=False)
class PairCandidates:
    """The one model of pairs that is fitted to an outcome."""

    model: Frozen

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        return self.model.scorer.score(self.model.values(x), covariates)[None]

    def freeze(self, setting: int) -> Frozen:
        return self.model


@dataclass(frozen=True)
class TopScoringPairs:
    """Pairs of at most ``max_panel`` markers in all.

    If ``gated``, one marker of each pair must be among those that the default model would admit.
    """

    name: str
    screen: Screen
    max_panel: int
    gated: bool = True
    settings = ("a count of pairs",)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        residuals = standardized_residuals(train.null_models)
        for b, features in enumerate(kept):
            values = train.x.measured(features)
            leaders = np.flatnonzero(self._admitted(train, features, residuals[b]))
            effects = _effects(train, b, values, leaders, residuals[b])
            types = type_numbers(train.x, features)
            effects[types[leaders, None] != types] = 0
            pairs = _choose(effects, leaders, self.max_panel, _LUCK / np.sqrt(train.x.n_rows))
            yield PairCandidates(_weighed(pairs, features, values, train.null_models[b]))

    def _admitted(self, train: Train, features: Ints, residual: Floats) -> Bools:
        """Mark the features whose link with the outcome stands out enough to enter a pair."""
        if not (self.gated and len(features)):
            return np.ones(len(features), bool)
        z = train.x.standardized(features)[0]
        correlations = z @ residual.astype(np.float32) / len(residual)
        every = np.arange(len(features))[None]
        statistics = CorrelationTest([z], train).z(every, correlations[None], residual[None])
        return np.asarray(Gate.of(statistics, count_tests(train.x, features)).admitted[0])

    def method(self, context: MethodContext) -> str:
        return (
            "We ranked pairs of screened features by how their order within a sample went with the "
            "outcome, less a penalty where that order differed between studies, and took the best "
            f"among at most {self.max_panel} markers, each in at most {_PAIRS_PER_MARKER} pairs. "
            "One marker of a pair needed a local false discovery rate under 0.5, or a place among "
            "the three strongest features. The number of pairs in order was the only marker term "
            f"of a {context.family.regression}."
        )

    def cost(self, n_rows: int, n_features: int) -> float:
        return 1.5e-3 + 2e-8 * n_rows * n_features


def _effects(train: Train, b: int, values: Floats, leaders: Ints, residual: Floats) -> Floats:
    """Score each of the ``leaders`` against every feature: positive if it is higher in cases."""
    n = len(residual)
    studies = np.zeros(n, int) if train.studies is None else train.studies
    shares = np.bincount(studies) / n
    means = np.eye(len(shares))[studies] / np.maximum(n * shares, 1)
    weights = np.column_stack([residual / n, means]).astype(np.float32)
    sums = np.zeros((len(leaders), len(values), weights.shape[1]))
    for own, leader in zip(sums, values[leaders], strict=True):
        signs = (leader > values).view(np.int8) - (leader < values).view(np.int8)
        own[:] = signs.astype(np.float32) @ weights
    covariances, levels = sums[..., 0], sums[..., 1:]
    if train.family.of_classes:  # a study's own mix of classes is no disagreement
        labels = train.outcomes[b]
        slopes = covariances / max(residual @ labels / n, 1e-9)
        levels = levels - slopes[..., None] * (labels @ means)
    between = (levels - (levels @ shares)[..., None]) ** 2 @ shares
    strengths = np.abs(covariances)
    merit = strengths - _DISAGREEMENT * strengths.max(initial=0) * between
    # Where every pair is penalised away, the penalty only scales them.
    merit = merit if (merit > 0).any() else strengths / (1 + _DISAGREEMENT * between)
    return np.asarray(np.sign(covariances) * np.maximum(merit, 0))


def _choose(effects: Floats, leaders: Ints, max_panel: int, luck: float) -> list[tuple[int, int]]:
    """Take the strongest pairs in turn, each as the places of its higher and its lower marker.

    ``luck`` is how much of a chosen pair's effect is put down to the search.
    """
    strengths = np.abs(effects)
    luck = min(luck, _MOST_LUCK * strengths.max(initial=0))
    uses = np.zeros(effects.shape[1], int)
    pairs: list[tuple[int, int]] = []
    total = 0.0
    while strengths.size:
        new = (uses == 0).astype(int)
        free = uses < _PAIRS_PER_MARKER
        fits = new[leaders, None] + new <= max_panel - np.count_nonzero(uses)
        open_ = strengths * (fits & free[leaders, None] & free)
        row, partner = map(int, np.unravel_index(open_.argmax(), open_.shape))
        effect = open_[row, partner] - luck
        if not open_[row, partner] or (pairs and effect < _LEAST_EFFECT * total / len(pairs)):
            break
        leader = int(leaders[row])
        pairs.append((leader, partner) if effects[row, partner] > 0 else (partner, leader))
        total += effect
        uses[[leader, partner]] += 1
        strengths[row, partner] = 0
        strengths[leaders == partner, leader] = 0
    return pairs


def _weighed(
    pairs: list[tuple[int, int]], features: Ints, values: Floats, null_model: NullModel
) -> Frozen:
    """Fit the weight of the pairs' count, beside the covariates and the studies' intercepts."""
    panel = list(dict.fromkeys(place for pair in pairs for place in pair))
    higher, lower = np.array(pairs, int).reshape(-1, 2).T
    found = np.ma.masked_invalid(votes(values[higher], values[lower]))
    fill = found.mean(axis=1).filled(0.5)
    count = np.where(found.mask, fill[:, None], found.data).sum(axis=0)
    mean, sd = count.mean(), count.std() or 1.0
    z = ((count - mean) / sd).astype(np.float32)[None]
    path = fit_ridge(z[None], [null_model], np.array([_RIDGE / len(count)]))[0]
    design = DesignMatrix(np.zeros(1, np.uint32), z, np.array([mean]), np.array([sd]))
    weights, covariate_weights, intercepts = in_own_units(design, null_model, path)
    scorer = PairScorer(
        higher=list(map(panel.index, higher.tolist())),
        lower=list(map(panel.index, lower.tolist())),
        fill=fill.tolist(),
        weight=float(weights[0, 0]),
        covariate_weights=covariate_weights[0].tolist(),
        intercept=float(intercepts[0]),
    )
    return Frozen(features[panel], scorer)
