"""Forward selection of markers among normal scores, for a batch of outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.kernels import selection
from panelsmith.learners import bends
from panelsmith.learners.batches import by_shape, in_parts
from panelsmith.learners.families import Baseline
from panelsmith.learners.losses import Losses
from panelsmith.learners.normal_scores import NormalScores, Shortlists
from panelsmith.learners.panels import Ranking, earned, fit_panels
from panelsmith.learners.solvers import covariances, ridge_scores

LONGEST = 50  # markers are ranked this far at once, for all points of the size curve

# These lie on broad plateaus of held-out performance, in real and in simulated cohorts.
_PRIOR = 20.0  # the best marker's ridge penalty in selection is this over its squared z statistic
_LEAST_PROMISE = 0.6  # a marker that helps only beside others must still be able to enter
_BROAD_RIDGE = 1e-3  # a feature
_BROAD_PRIOR = 0.5  # the best marker's ridge penalty when the target is the broad score

_SAMPLES_A_FEATURE = 5  # with fewer, a regression on all features is unstable
_PLAIN_SIGNAL = 10.0  # a z statistic that leaves enough to learn every marker's curve from
_STANDING_OUT = 1.6  # noise and diffuse signals give about 1, and a few true markers 2 or more
_LEADERS = 20
_GRAM_SPEED = 10  # a whole Gram matrix gives its entries so much faster than a row at a time


@dataclass(frozen=True, eq=False)
class Terms:
    """Standardised rows ``z``, or their Gram matrix where that saves time; the other is empty."""

    z: Floats
    gram: Floats

    @classmethod
    def of(cls, lines: Floats, hinges: Floats, entries: int, memory: float) -> Self:
        """For selections that will need so many ``entries`` of the Gram matrix."""
        if (len(lines) + len(hinges)) ** 2 > min(_GRAM_SPEED * entries, memory / lines.itemsize):
            z = np.vstack([lines, hinges]) if len(hinges) else lines
            return cls(z, np.empty((0, 0), np.float32))
        gram = lines @ lines.T
        if len(hinges):  # by blocks, since stacking a tall cohort's rows would double its memory
            across = lines @ hinges.T
            gram = np.block([[gram, across], [across.T, hinges @ hinges.T]])
        return cls(lines[:0], gram)

    def forward(self, places: Ints, pull: Floats, ridge: Floats, steps: int) -> tuple[Ints, Floats]:
        """Each outcome's order of entry among its ``places``, and the variance that each explained.

        ``pull`` holds their covariances with the outcome, and ``ridge`` their penalties.
        """
        batch, width = places.shape
        factor = np.empty((min(steps, width), width))
        chosen = np.empty((batch, len(factor)), np.int64)
        gains = np.empty(chosen.shape)
        selection.forward(self.z, self.gram, places, pull.copy(), 1 + ridge, factor, chosen, gains)
        return chosen, gains


def rank(
    shortlists: Shortlists, baselines: Sequence[Baseline], depth: int, *, borrows: bool, memory: int
) -> list[Ranking]:
    """At least each outcome's first ``depth`` markers, if there are so many.

    ``borrows`` is as in ``Auto``, and a Gram matrix may take ``memory`` bytes.
    """
    scores = shortlists.scores
    residuals = np.array([baseline.residual for baseline in baselines])
    widths = np.array([len(features) for features in shortlists.kept])
    samples = np.maximum(bends.effective_samples(residuals), 1)
    room = np.maximum(1 - _SAMPLES_A_FEATURE * widths / samples, 0.0)
    bending = (widths > 0) & (room > 0) & bends.can_bend(residuals)

    found: dict[int, Ranking] = {}
    for bent, outcomes in by_shape(bending.tolist()).items():
        hinges = scores.z[:0]
        steps = depth
        if bent:  # each feature has a second term, so that a U shape can be found
            hinges = bends.Hinges.of(scores, bends.MIDDLE).z[:, 0]
            steps = 2 * max(depth, LONGEST)
        entries = steps * (1 + bent) * int(widths[outcomes].sum())
        terms = Terms.of(scores.z, hinges, entries, memory)
        for width, alike in by_shape(widths[outcomes].tolist()).items():
            for part in in_parts(outcomes[alike], 4 * (width + scores.z.shape[1])):
                places = shortlists.places(part)
                own = [baselines[b] for b in part]
                rankings = _rank(scores, hinges, terms, places, own, room[part], steps, borrows)
                found.update(zip(part, rankings, strict=True))
    return [found[b] for b in range(len(baselines))]


def _rank(
    scores: NormalScores,
    hinges: Floats,
    terms: Terms,
    places: Ints,
    baselines: Sequence[Baseline],
    room: Floats,
    steps: int,
    borrows: bool,
) -> Iterator[Ranking]:
    """For outcomes whose shortlists, at ``places`` in ``scores``, are equally long."""
    width = places.shape[1]
    if not width:
        yield from (Ranking(scores, none, np.empty(0), np.empty(0)) for none in places)
        return
    n_features, n_rows = scores.z.shape
    bending = len(hinges) > 0
    offered = np.hstack([places, places + n_features]) if bending else places
    residuals = np.array([baseline.residual for baseline in baselines])
    sds = residuals.std(axis=1, keepdims=True)
    scaled = residuals / np.where(sds > 0, sds, 1.0)
    pull = covariances(scores.z, places, scaled)
    if bending:
        pull = np.hstack([pull, covariances(hinges, places, scaled)])
    best = np.maximum(np.abs(pull).max(axis=1), 1e-6)
    promise = np.maximum(np.abs(pull) / best[:, None], np.maximum(_LEAST_PROMISE, room)[:, None])
    ridge = _PRIOR / (n_rows * best**2)

    broad: dict[int, Floats] = {}
    if borrows and len(diffuse := np.flatnonzero((room == 0) & ~_few_stand_out(pull))):
        own = [baselines[b] for b in diffuse.tolist()]
        targets = ridge_scores(scores.z, places[diffuse], own, _BROAD_RIDGE * width)
        pull[diffuse] = covariances(scores.z, places[diffuse], targets)
        ridge[diffuse] = _BROAD_PRIOR
        broad.update(zip(diffuse, targets, strict=True))
    penalties = ridge[:, None] / promise**2
    entered, gains = terms.forward(offered, pull, penalties, steps)

    # Where there is room, the k-th marker's squared z must pass that of the k-th best of so many
    # useless terms, and by 1 to repay the estimate of its weight. Gains are shrunk, so luck is too.
    lucky = 1 + 2 * np.log(offered.shape[1] / np.arange(1, entered.shape[1] + 1))
    shrunk = lucky / (1 + np.take_along_axis(penalties, entered, axis=1))
    luck = room[:, None] * shrunk * (1 - gains.cumsum(axis=1)) / n_rows
    every_explained = (gains - np.minimum(luck, gains)).cumsum(axis=1)
    for b, order in enumerate(entered):
        markers, explained = order, every_explained[b]
        if bending:
            markers, explained = _owners(order % width, explained, steps // 2)
        ranked = places[b, markers], promise[b, markers], explained
        ranking = Ranking(scores, *ranked, ridge[b], room[b], broad.get(b))
        if bending and best[b] * np.sqrt(n_rows) >= _PLAIN_SIGNAL:
            ranking = _by_curves(ranking, baselines[b])
        yield ranking


def _owners(owners: Ints, explained: Floats, depth: int) -> tuple[Ints, Floats]:
    """The first markers to own a term, and all that is explained before the next one enters."""
    entries = np.sort(np.unique(owners, return_index=True)[1])[:depth]
    return owners[entries], explained[np.append(entries[1:] - 1, entries[-1])]


def _by_curves(ranking: Ranking, baseline: Baseline) -> Ranking:
    """Rank again, by how much of the model of all markers each one's own curve reproduces.

    Rows count as they do in that model's loss, so the doubtful samples decide.
    """
    whole = fit_panels([ranking], [baseline], len(ranking.places), tolerance=0.0)[0].curves
    points = earned(ranking.scores.take(ranking.places[: len(whole.points)]), whole.points)
    predictor = points.sum(axis=0) + whole.free @ baseline.free
    (curvature,) = Losses([baseline.target]).at(predictor[None]).curvature
    centres = points @ curvature / curvature.sum()
    parts = (points - centres[:, None]) * np.sqrt(
        np.maximum(curvature, 0)
    )  # rounding may leave less
    sizes = np.sqrt((parts**2).mean(axis=1))
    used = np.flatnonzero(sizes > 0)
    if not len(used):
        return ranking
    z = (parts[used] / sizes[used, None]).astype(np.float32)
    pull = (z @ parts.sum(axis=0) / len(curvature))[None]
    every = np.arange(len(used), dtype=np.uint32)[None]
    (order,), (gains,) = Terms(z, z @ z.T).forward(every, pull, np.full(pull.shape, 1e-3), len(z))
    explained = ranking.explained[-1] * gains.cumsum() / gains.sum()
    return replace(ranking.take(used[order]), explained=explained)


def _few_stand_out(pull: Floats) -> Bools:
    """Whether the strongest features are further ahead than the bulk's own spread explains.

    Squared normal statistics have nearly exponential tails, so the gap from the top to rank k is
    about that from rank k to rank k squared, however many features there were to screen.
    """
    k = min(_LEADERS, int(np.sqrt(pull.shape[1] / 2)))
    if k < 3:
        return np.zeros(len(pull), bool)
    squares = np.sort(pull**2, axis=1).T[::-1]
    lead = squares[:2].mean(axis=0) - squares[k]
    return np.asarray(lead > _STANDING_OUT * (squares[k] - squares[k * k]))
