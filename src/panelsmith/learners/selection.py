"""Forward selection of markers among normal scores, and the model of the first few."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from panelsmith.arrays import Floats, Ints
from panelsmith.kernels.losses import evaluate, new_state
from panelsmith.kernels.panels import forward
from panelsmith.learners import bends
from panelsmith.learners.curves import Curves
from panelsmith.learners.families import Baseline
from panelsmith.learners.normal_scores import NormalScores
from panelsmith.learners.paths import RidgePath, fit_path

LONGEST = 50  # markers are ranked this far at once, for all points of the size curve

# These lie on broad plateaus of held-out performance, in real and in simulated cohorts.
_PRIOR = 20.0  # the best marker's ridge penalty in selection is this over its squared z statistic
_REFIT = 0.25  # the share of that penalty in the final fit, where the lasso shrinks too
_LASSO = 0.6  # standard errors, for the best marker
_LEAST_PROMISE = 0.6  # a marker that helps only beside others must still be able to enter
_BEND_PROMISE = 0.5
_BROAD_RIDGE = 1e-3  # a feature
_BROAD_PRIOR = 0.5  # the best marker's ridge penalty when the target is the broad score

_SAMPLES_A_FEATURE = 5  # with fewer, a regression on all features is unstable
_ROOMY_RELIEF = 0.75  # the share of the final penalties that a very tall cohort does without
_PLAIN_SIGNAL = 10.0  # a z statistic that leaves enough to learn every marker's curve from
_STANDING_OUT = 1.6  # noise and diffuse signals give about 1, and a few true markers 2 or more
_LEADERS = 20
_GRAM_SPEED = 10  # a whole Gram matrix gives its entries so much faster than a row at a time
_USUAL_STEPS = 20
_NEGLIGIBLE = 2e-4  # of concordance


@dataclass(frozen=True, eq=False)
class Ranking:
    """Markers in their order of entry.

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
    promise: Floats
    explained: Floats
    ridge: float = 0.0
    room: float = 0.0
    broad: Floats | None = None

    def panel(self, baseline: Baseline, limit: int) -> Curves:
        """The model of the first markers: ``limit`` of them, or fewer where fewer do as well."""
        size = min(limit, len(self.promise))
        if not size:
            return Curves.straight(self.scores, np.empty(0), baseline.coefficients)
        if self.broad is None:
            return _fit(self.take(slice(_enough(self.explained[:size]))), baseline).curves
        scores = self.scores.take(slice(size))
        n_rows = len(self.broad)
        system = scores.z @ scores.z.T / n_rows + np.diag(self.ridge / self.promise[:size] ** 2)
        weights = np.linalg.solve(system, scores.z @ self.broad / n_rows)
        return Curves.straight(scores, weights, baseline.coefficients)

    def take(self, places: Ints | slice) -> "Ranking":
        return replace(
            self,
            scores=self.scores.take(places),
            promise=self.promise[places],
            explained=self.explained[places],
        )


def rank(
    scores: NormalScores, baseline: Baseline, depth: int, *, borrows: bool, sharers: int = 1
) -> Ranking:
    """At least the first ``depth`` markers, if there are so many.

    ``borrows`` is as in ``Auto``, and ``sharers`` counts the outcomes that have these ``scores``.
    """
    n_features, n_rows = scores.z.shape
    if not n_features:
        return Ranking(scores, np.empty(0), np.empty(0))
    samples = bends.effective_samples(baseline.residual)
    room = max(1 - _SAMPLES_A_FEATURE * n_features / max(samples, 1), 0.0)
    bending = room > 0 and bends.can_bend(baseline.residual)
    terms = scores.z
    if bending:  # so that a U shape can be found
        terms = np.vstack([terms, bends.Hinges.of(scores, bends.MIDDLE).z[:, 0]])
        depth = max(depth, LONGEST)
    target = (baseline.residual / (baseline.residual.std() or 1.0)).astype(np.float32)
    pull = (terms @ target / n_rows).astype(float)
    best = max(np.abs(pull).max(), 1e-6)
    promise = np.maximum(np.abs(pull) / best, max(_LEAST_PROMISE, room))
    ridge = _PRIOR / (n_rows * best**2)

    broad = None
    if borrows and not room and not _few_stand_out(pull):
        broad = _broad_score(scores.z, baseline)
        pull = (terms @ broad / n_rows).astype(float)
        ridge = _BROAD_PRIOR
    steps = depth * len(terms) // n_features
    gram: Floats = np.empty((0, 0), np.float32)
    if bending:
        gram = terms @ terms.T if len(terms) <= _GRAM_SPEED * steps else gram
    elif n_features <= _GRAM_SPEED * _USUAL_STEPS * sharers:
        gram = scores.gram
    entered, gains = forward(terms, gram, pull, ridge / promise**2, steps)

    # The best of so many useless terms explains about this much; where there is room, it can tell.
    luck = room * 2 * np.log(len(terms)) * (1 - gains.cumsum()) / n_rows
    owners = entered % n_features
    entries = np.sort(np.unique(owners, return_index=True)[1])[:depth]
    explained = (gains - np.minimum(luck, gains)).cumsum()
    explained = explained[np.r_[entries[1:] - 1, entries[-1]]]
    order = owners[entries]
    ranking = Ranking(scores.take(order), promise[order], explained, ridge, room, broad)
    if bending and best * np.sqrt(n_rows) >= _PLAIN_SIGNAL:
        return _by_curves(ranking, baseline)
    return ranking


@dataclass(frozen=True, eq=False)
class _Fit:
    """``earned`` (markers, rows) is each one's part of the training rows' ``predictor``."""

    curves: Curves
    earned: Floats
    predictor: Floats


def _fit(markers: Ranking, baseline: Baseline) -> _Fit:
    """An elastic net in the family's own loss; then again, if markers are shown to bend."""
    scores = markers.scores
    size, n_rows = scores.z.shape
    n_free = len(baseline.free)
    spread = baseline.residual.std() * n_rows
    strictness = 1 - _ROOMY_RELIEF * markers.room
    l1 = np.array([strictness * _LASSO * spread / np.sqrt(n_rows)])
    l2 = np.array([strictness * _REFIT * markers.ridge * spread**2])
    terms = scores.z * markers.promise[:, None].astype(np.float32)
    (path,), (predictor,) = fit_path(terms, baseline, l1, l2, None)

    points = np.zeros(scores.heights.shape)
    earned = np.zeros(scores.z.shape, np.float32)
    if bends.can_bend(baseline.residual):
        hinges = bends.Hinges.of(scores, bends.HINGES)
        if (bent := hinges.shown(_derivatives(baseline, predictor)[0])).any():
            terms = np.vstack([terms, _BEND_PROMISE * hinges.z[bent].reshape(-1, n_rows)])
            (path,), (predictor,) = fit_path(terms, baseline, l1, l2, None)
            weights = _BEND_PROMISE * path[n_free + size :].reshape(-1, 1, len(bends.HINGES))
            points[bent] = (weights @ hinges.heights[bent])[:, 0]
            earned[bent] = (weights.astype(np.float32) @ hinges.z[bent])[:, 0]
    slopes = markers.promise[:, None] * path[n_free : n_free + size, None]
    points += slopes * scores.heights
    earned += slopes.astype(np.float32) * scores.z
    return _Fit(Curves(scores.features, scores.knots, points, path[:n_free]), earned, predictor)


def _by_curves(ranking: Ranking, baseline: Baseline) -> Ranking:
    """Rank again, by how much of the model of all markers each one's own curve reproduces.

    Rows count as they do in that model's loss, so the doubtful samples decide.
    """
    whole = _fit(ranking.take(slice(_enough(ranking.explained, 0.0))), baseline)
    curvature = _derivatives(baseline, whole.predictor)[1]
    centres = whole.earned @ curvature / curvature.sum()
    parts = (whole.earned - centres[:, None]) * np.sqrt(curvature)
    sizes = np.sqrt((parts**2).mean(axis=1))
    used = np.flatnonzero(sizes > 0)
    if not len(used):
        return ranking
    terms = (parts[used] / sizes[used, None]).astype(np.float32)
    pull = terms @ parts.sum(axis=0) / len(curvature)
    order, gains = forward(terms, terms @ terms.T, pull, np.full(len(used), 1e-3), len(used))
    explained = ranking.explained[-1] * gains.cumsum() / gains.sum()
    return replace(ranking.take(used[order]), explained=explained)


def _derivatives(baseline: Baseline, predictor: Floats) -> tuple[Floats, Floats]:
    """The loss's gradient in each row's predictor, and its curvature."""
    gradient = np.empty(len(predictor))
    state = new_state(len(predictor))
    evaluate(baseline.target, predictor, gradient, state)
    return gradient, state[0, :-1]


def _few_stand_out(pull: Floats) -> bool:
    """Whether the strongest features are further ahead than the bulk's own spread explains.

    Squared normal statistics have nearly exponential tails, so the gap from the top to rank k is
    about that from rank k to rank k squared, however many features there were to screen.
    """
    squares = np.sort(pull**2)[::-1]
    k = min(_LEADERS, int(np.sqrt(len(squares) / 2)))
    if k < 3:
        return False
    return bool(squares[:2].mean() - squares[k] > _STANDING_OUT * (squares[k] - squares[k * k]))


def _broad_score(z: Floats, baseline: Baseline) -> Floats:
    """The markers' part of a ridge model of every feature."""
    (path,), (predictor,) = RidgePath(z, 1).fit(baseline, np.array([_BROAD_RIDGE * len(z)]))
    return np.asarray(predictor - path[: len(baseline.free)] @ baseline.free, np.float32)


def _enough(explained: Floats, tolerance: float = _NEGLIGIBLE) -> int:
    """How many markers come within ``tolerance`` of the concordance of all, were scores normal."""
    odds = explained / np.maximum(1 - explained, 1e-9)
    concordance = ndtr(np.sqrt(2 * odds))
    return int(np.argmax(concordance >= concordance[-1] - tolerance)) + 1
