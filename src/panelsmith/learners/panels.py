"""The model of the first few of an outcome's ranked markers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels.panels import interpolate
from panelsmith.learners import bends
from panelsmith.learners.batches import by_shape, in_parts
from panelsmith.learners.curves import Curves
from panelsmith.learners.families import Baseline
from panelsmith.learners.normal_scores import NormalScores
from panelsmith.learners.solvers import elastic_net

# These lie on broad plateaus of held-out performance, in real and in simulated cohorts.
_REFIT = 0.25  # the share of the selection's ridge penalty that is kept, as the lasso shrinks too
_LASSO = 0.6  # standard errors, for the best marker
_BEND_PROMISE = 0.5

_ROOMY_RELIEF = 0.75  # the share of the final penalties that a very tall cohort does without
_NEGLIGIBLE = 2e-4  # of concordance


@dataclass(frozen=True, eq=False)
class Ranking:
    """Markers in their order of entry: the ``places`` in ``scores``, which outcomes may share.

    Attributes
    ----------
    promise
        The size that each one's weight is expected to have, as a share of the best marker's.
    explained
        The share of the outcome's variance explained by each marker and those before it.
    ridge
        The best marker's penalty, against a variance of 1.
    room
        0 where features are many for the samples, rising to 1 where they are few. Then choosing
        among them flatters no marker, and little need be shrunk.
    broad
        The score that the panel is to reproduce, if not the outcome itself.
    """

    scores: NormalScores
    places: Ints
    promise: Floats
    explained: Floats
    ridge: float = 0.0
    room: float = 0.0
    broad: Floats | None = None

    def take(self, markers: Ints) -> "Ranking":
        return replace(
            self,
            places=self.places[markers],
            promise=self.promise[markers],
            explained=self.explained[markers],
        )


def detached(rankings: Sequence[Ranking]) -> list[Ranking]:
    """Rankings that share scores, with only their markers', so that the others' can be freed."""
    used = np.unique(np.concatenate([one.places for one in rankings]))
    scores = rankings[0].scores.take(used)
    return [
        replace(one, scores=scores, places=used.searchsorted(one.places).astype(np.uint32))
        for one in rankings
    ]


@dataclass(frozen=True, eq=False)
class Panel:
    """``spreads`` holds the standard deviation of each marker's points in the training rows."""

    curves: Curves
    spreads: Floats

    @property
    def markers(self) -> Ints:
        """Those that have any weight, the heaviest first."""
        order = np.argsort(-self.spreads, stable=True)
        return self.curves.features[order[: np.count_nonzero(self.spreads)]]


def fit_panels(
    rankings: Sequence[Ranking],
    baselines: Sequence[Baseline],
    limit: int,
    tolerance: float = _NEGLIGIBLE,
) -> list[Panel]:
    """The model of each outcome's first markers: ``limit``, or fewer where fewer do as well."""
    shapes = by_shape(
        (one.scores, _enough(one, limit, tolerance), one.broad is not None) for one in rankings
    )
    found: dict[int, Panel] = {}
    for (scores, size, broad), alike in shapes.items():
        fit = _fit_broad if broad or not size else _fit
        for part in in_parts(alike, (size + 4) * scores.z.shape[1]):
            markers = _Markers(scores, [rankings[b] for b in part], size)
            found.update(zip(part, fit(markers, [baselines[b] for b in part]), strict=True))
    return [found[b] for b in range(len(rankings))]


def earned(scores: NormalScores, points: Floats) -> Floats:
    """The points (markers, rows) of the training rows."""
    return interpolate(scores.z, scores.heights.astype(np.float32), points.astype(np.float32))


class _Markers:
    """The first ``size`` markers of several rankings, in arrays with a row for each."""

    def __init__(self, scores: NormalScores, rankings: Sequence[Ranking], size: int) -> None:
        self.scores = scores
        self.rankings = rankings
        self.places = np.array([one.places[:size] for one in rankings])
        self.promise = np.array([one.promise[:size] for one in rankings])
        self.ridge = np.array([one.ridge for one in rankings])
        self.room = np.array([one.room for one in rankings])

    def straight(self, weights: Floats, free: Floats) -> Iterator[Panel]:
        """The panels that are linear in the normal scores."""
        points = weights[:, :, None] * self.scores.heights[self.places]
        features = self.scores.features[self.places]
        curves = map(Curves, features, self.scores.knots[self.places], points, free)
        return map(Panel, curves, np.abs(weights))


def _fit(markers: _Markers, baselines: Sequence[Baseline]) -> list[Panel]:
    """An elastic net in the family's own loss; then again, where markers are shown to bend."""
    residuals = np.array([baseline.residual for baseline in baselines])
    n_rows = residuals.shape[1]
    spread = residuals.std(axis=1) * n_rows
    strictness = 1 - _ROOMY_RELIEF * markers.room
    l1 = strictness * _LASSO * spread / np.sqrt(n_rows)
    l2 = strictness * _REFIT * markers.ridge * spread**2
    terms = markers.scores.z[markers.places]
    terms *= markers.promise[:, :, None].astype(np.float32)
    coefficients, point = elastic_net(terms, baselines, l1, l2)
    free, slopes = np.hsplit(coefficients, [len(baselines[0].free)])
    panels = list(markers.straight(markers.promise * slopes, free))

    if (able := bends.can_bend(residuals)).any():
        bent = able[:, None] & bends.shown(markers.scores, markers.places, point.gradient)
        for b in np.flatnonzero(bent.any(axis=1)).tolist():
            own = markers.scores.take(markers.places[b])
            panels[b] = _fit_bent(own, markers.promise[b], bent[b], baselines[b], l1[[b]], l2[[b]])
    return panels


def _fit_bent(
    scores: NormalScores, promise: Floats, bent: Bools, baseline: Baseline, l1: Floats, l2: Floats
) -> Panel:
    """One outcome's net, with hinges for the markers that are ``bent``."""
    size, n_rows = scores.z.shape
    hinges = bends.Hinges.of(scores.take(np.flatnonzero(bent)), bends.HINGES)
    lines = scores.z * promise[:, None].astype(np.float32)
    terms = np.vstack([lines, _BEND_PROMISE * hinges.z.reshape(-1, n_rows)])
    (coefficients,), _ = elastic_net(terms[None], [baseline], l1, l2)
    n_free = len(baseline.free)
    free, slopes, weights = np.split(coefficients, [n_free, n_free + size])
    points = (promise * slopes)[:, None] * scores.heights
    weights = _BEND_PROMISE * weights.reshape(-1, 1, len(bends.HINGES))
    points[bent] += (weights @ hinges.heights)[:, 0]
    spreads = earned(scores, points).std(axis=1, dtype=float)
    return Panel(Curves(scores.features, scores.knots, points, free), spreads)


def _fit_broad(markers: _Markers, baselines: Sequence[Baseline]) -> list[Panel]:
    """Ridge regression of the broad score, if there are any markers."""
    free = np.array([baseline.coefficients for baseline in baselines])
    z = markers.scores.z[markers.places]
    _, size, n_rows = z.shape
    if not size:
        return list(markers.straight(markers.promise, free))
    broad = np.array([one.broad for one in markers.rankings])
    penalties = markers.ridge[:, None] / markers.promise**2
    system = z @ z.transpose(0, 2, 1) / n_rows + penalties[:, None] * np.eye(size)
    weights = np.linalg.solve(system, z @ broad[:, :, None] / n_rows)
    return list(markers.straight(weights[:, :, 0], free))


def _enough(ranking: Ranking, limit: int, tolerance: float) -> int:
    """How many markers come within ``tolerance`` of the concordance of all, were scores normal."""
    explained = ranking.explained[:limit]
    if ranking.broad is not None or not len(explained):
        return len(explained)
    concordance = ndtr(np.sqrt(2 * explained / np.maximum(1 - explained, 1e-9)))
    return int((concordance >= concordance[-1] - tolerance).argmax()) + 1
