"""The weights of an outcome's first few ranked markers."""

from collections.abc import Sequence

import numpy as np

from panelsmith.arrays import Bools, Floats
from panelsmith.kernels.knots import interpolate
from panelsmith.learners import bends
from panelsmith.learners.batches import by_shape, in_parts
from panelsmith.learners.curves import Curves
from panelsmith.learners.families import Baseline
from panelsmith.learners.losses import Losses
from panelsmith.learners.normal_scores import NormalScores
from panelsmith.learners.ridge import fit_ridge
from panelsmith.learners.selection import Ranking

# These lie on broad plateaus of held-out performance, in simulations and in half of the league.
_REFIT = 0.5  # the share of the best marker's penalty in selection that the final fit keeps
_BEND_PRIOR_SCALE = 0.25  # the size that a hinge's weight is expected to have


def fit_panels(
    rankings: Sequence[Ranking], baselines: Sequence[Baseline], sizes: Sequence[int]
) -> list[Curves]:
    """Fit each outcome's model of its first ``size`` markers."""
    pairs = zip(rankings, sizes, strict=True)
    shapes = by_shape((one.scores, size, one.smoothed is not None) for one, size in pairs)
    found: dict[int, Curves] = {}
    for (scores, size, smoothed), alike in shapes.items():
        if smoothed or not size:
            found.update((b, _fit_smoothed(rankings[b], baselines[b], size)) for b in alike)
            continue
        for part in in_parts(alike, (size + 4) * scores.z.shape[1]):
            fitted = _fit(scores, [rankings[b] for b in part], [baselines[b] for b in part], size)
            found.update(zip(part, fitted, strict=True))
    return [found[b] for b in range(len(rankings))]


def _fit(
    scores: NormalScores, rankings: Sequence[Ranking], baselines: Sequence[Baseline], size: int
) -> list[Curves]:
    """Fit ridge in the family's own loss, and again where markers are shown to bend."""
    places = np.array([one.places[:size] for one in rankings])
    prior_scales = np.array([one.prior_scale[:size] for one in rankings])
    residuals = np.array([baseline.residual for baseline in baselines])
    information = (residuals.std(axis=1) * residuals.shape[1]) ** 2
    l2 = _REFIT * information * [one.penalty for one in rankings]

    terms = scores.z[places]
    terms *= prior_scales[:, :, None].astype(np.float32)
    coefficients, point = fit_ridge(terms, baselines, l2)
    free, slopes = np.hsplit(coefficients, [len(baselines[0].free)])
    points = (prior_scales * slopes)[:, :, None] * scores.heights[places]
    panels = list(map(Curves, scores.features[places], scores.knots[places], points, free))

    if (able := bends.can_bend(residuals)).any():
        bent = able[:, None] & bends.shown(scores, places, point.gradient)
        for b in np.flatnonzero(bent.any(axis=1)).tolist():
            own = scores.take(places[b])
            panels[b] = _fit_bent(own, prior_scales[b], bent[b], baselines[b], l2[[b]])
    return panels


def _fit_smoothed(ranking: Ranking, baseline: Baseline, size: int) -> Curves:
    """Fit the markers, if any, to the smoothed residuals: one Newton step from the baseline."""
    scores = ranking.scores.take(ranking.places[:size])
    if ranking.smoothed is None:
        return Curves.straight(scores, np.empty(0), baseline.coefficients)
    n_rows = scores.z.shape[1]
    penalties = _REFIT * ranking.penalty / ranking.prior_scale[:size] ** 2
    system = scores.z @ scores.z.T / n_rows + np.diag(penalties)
    slopes = np.linalg.solve(system, ranking.smoothed[:size])
    return Curves.straight(
        scores, slopes / (n_rows * baseline.residual.std()), baseline.coefficients
    )


def _fit_bent(
    scores: NormalScores, prior_scales: Floats, bent: Bools, baseline: Baseline, l2: Floats
) -> Curves:
    """Fit one outcome again, with a linear spline for each of the markers that are ``bent``."""
    size, n_rows = scores.z.shape
    hinges = bends.Hinges.of(scores.take(np.flatnonzero(bent)), bends.HINGES)
    lines = scores.z * prior_scales[:, None].astype(np.float32)
    terms = np.vstack([lines, _BEND_PRIOR_SCALE * hinges.z.reshape(-1, n_rows)])
    (coefficients,), _ = fit_ridge(terms[None], [baseline], l2)
    n_free = len(baseline.free)
    free, slopes, weights = np.split(coefficients, [n_free, n_free + size])
    points = (prior_scales * slopes)[:, None] * scores.heights
    weights = _BEND_PRIOR_SCALE * weights.reshape(-1, 1, len(bends.HINGES))
    points[bent] += (weights @ hinges.heights)[:, 0]
    return Curves(scores.features, scores.knots, points, free)


def reranked_by_curves(ranking: Ranking, baseline: Baseline) -> Ranking:
    """Order the earned markers by how much of their whole model each one's curve reproduces.

    That finds a better few of them where markers bend, but needs a strong signal. Rows count as
    they do in the model's loss, so the doubtful samples decide.
    """
    if not ranking.shows_curves or ranking.earned < 2:
        return ranking
    (whole,) = fit_panels([ranking], [baseline], [ranking.earned])
    scores = ranking.scores.take(ranking.places[: ranking.earned])
    points = interpolate(
        scores.z, scores.heights.astype(np.float32), whole.points.astype(np.float32)
    )
    predictor = points.sum(axis=0) + whole.free @ baseline.free
    (curvature,) = Losses([baseline.loss]).at(predictor[None]).curvature
    centred = points - (points @ curvature / curvature.sum())[:, None]
    covariance = (centred * curvature) @ centred.T

    order: list[int] = []
    for _ in range(ranking.earned):
        variance = np.maximum(covariance.diagonal(), 1e-12)
        gains = covariance.sum(axis=1) ** 2 / variance
        gains[order] = -1
        order.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variance[best]
    return ranking.reordered(np.array([*order, *range(ranking.earned, len(ranking.places))]))
