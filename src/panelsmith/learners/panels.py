"""The weights of an outcome's first few ranked markers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Bools, Floats
from panelsmith.kernels.knots import interpolate
from panelsmith.learners import hinges
from panelsmith.learners.batches import by_shape, in_parts
from panelsmith.learners.curves import Curves
from panelsmith.learners.families import NullModel
from panelsmith.learners.normal_scores import NormalScores
from panelsmith.learners.ridge import BatchLoss, fit_ridge
from panelsmith.learners.selection import Ranking

# These lie on broad plateaus of held-out performance, in simulations and in half of the league.
_REFIT = 0.5  # the share of the best marker's penalty in selection that the final fit keeps
_HINGE_PRIOR_SCALE = 0.25  # the size that a hinge's weight is expected to have


def fit_panels(
    rankings: Sequence[Ranking], null_models: Sequence[NullModel], sizes: Sequence[int]
) -> list[Curves]:
    """Fit each outcome's model of its first ``size`` markers."""
    found: dict[int, Curves] = {}
    shapes = []
    for b, (one, size) in enumerate(zip(rankings, sizes, strict=True)):
        if one.earned_panel and size == one.n_earned:
            found[b] = one.earned_panel
        shapes.append((one.scores, size, one.smoothed is not None, b in found))
    for (scores, size, smoothed, known), alike in by_shape(shapes).items():
        if known:
            continue
        if smoothed or not size:
            found.update((b, _fit_smoothed(rankings[b], null_models[b], size)) for b in alike)
            continue
        for part in in_parts(alike, (size + 4) * scores.z.shape[1]):
            fitted = _fit(scores, [rankings[b] for b in part], [null_models[b] for b in part], size)
            found.update(zip(part, fitted, strict=True))
    return [found[b] for b in range(len(rankings))]


def _fit(
    scores: NormalScores, rankings: Sequence[Ranking], null_models: Sequence[NullModel], size: int
) -> list[Curves]:
    """Fit ridge in the family's own loss, and again with splines where markers are nonlinear."""
    places = np.array([one.places[:size] for one in rankings])
    prior_scales = np.array([one.prior_scale[:size] for one in rankings])
    residuals = np.array([null_model.residual for null_model in null_models])
    information = (residuals.std(axis=1) * residuals.shape[1]) ** 2
    l2 = _REFIT * information * [one.penalty for one in rankings]

    terms = scores.z[places]
    terms *= prior_scales[:, :, None].astype(np.float32)
    coefficients, point = fit_ridge(terms, null_models, l2)
    unpenalized, slopes = np.hsplit(coefficients, [len(null_models[0].unpenalized)])
    points = (prior_scales * slopes)[:, :, None] * scores.heights[places]
    panels = list(map(Curves, scores.features[places], scores.knots[places], points, unpenalized))

    if (enough := hinges.enough_for_hinges(residuals)).any():
        hinged = enough[:, None] & hinges.nonlinear_markers(scores, places, point.gradient)
        for b in np.flatnonzero(hinged.any(axis=1)).tolist():
            own = scores.take(places[b])
            panels[b] = _fit_splines(own, prior_scales[b], hinged[b], null_models[b], l2[[b]])
    return panels


def _fit_smoothed(ranking: Ranking, null_model: NullModel, size: int) -> Curves:
    """Fit the markers, if any, to the smoothed residuals: one Newton step from the null model."""
    scores = ranking.scores.take(ranking.places[:size])
    if ranking.smoothed is None:
        return Curves.straight(scores, np.empty(0), null_model.coefficients)
    n_rows = scores.z.shape[1]
    penalties = _REFIT * ranking.penalty / ranking.prior_scale[:size] ** 2
    system = scores.z @ scores.z.T / n_rows + np.diag(penalties)
    slopes = np.linalg.solve(system, ranking.smoothed[:size])
    return Curves.straight(
        scores, slopes / (n_rows * null_model.residual.std()), null_model.coefficients
    )


def _fit_splines(
    scores: NormalScores, prior_scales: Floats, hinged: Bools, null_model: NullModel, l2: Floats
) -> Curves:
    """Fit one outcome again, with a linear spline for each of the ``hinged`` markers."""
    size, n_rows = scores.z.shape
    basis = hinges.Hinges.of(scores.take(np.flatnonzero(hinged)), hinges.SPLINE_KNOTS)
    lines = scores.z * prior_scales[:, None].astype(np.float32)
    terms = np.vstack([lines, _HINGE_PRIOR_SCALE * basis.z.reshape(-1, n_rows)])
    (coefficients,), _ = fit_ridge(terms[None], [null_model], l2)
    n_free = len(null_model.unpenalized)
    unpenalized, slopes, weights = np.split(coefficients, [n_free, n_free + size])
    points = (prior_scales * slopes)[:, None] * scores.heights
    weights = _HINGE_PRIOR_SCALE * weights.reshape(-1, 1, len(hinges.SPLINE_KNOTS))
    points[hinged] += (weights @ basis.heights)[:, 0]
    return Curves(scores.features, scores.knots, points, unpenalized)


def reranked_by_curves(ranking: Ranking, null_model: NullModel) -> Ranking:
    """Order the earned markers by how much of their whole model each one's curve reproduces.

    That finds a better few of them where markers are nonlinear, but needs a strong signal. Rows
    count as they do in the model's loss, so the doubtful samples decide.
    """
    if not ranking.shows_curves or ranking.n_earned < 2:
        return ranking
    (whole,) = fit_panels([ranking], [null_model], [ranking.n_earned])
    scores = ranking.scores.take(ranking.places[: ranking.n_earned])
    points = interpolate(
        scores.z, scores.heights.astype(np.float32), whole.points.astype(np.float32)
    )
    predictor = points.sum(axis=0) + whole.unpenalized @ null_model.unpenalized
    (curvature,) = BatchLoss([null_model.loss]).at(predictor[None]).curvature
    centred = points - (points @ curvature / curvature.sum())[:, None]
    covariance = (centred * curvature) @ centred.T

    order: list[int] = []
    for _ in range(ranking.n_earned):
        variance = np.maximum(covariance.diagonal(), 1e-12)
        gains = covariance.sum(axis=1) ** 2 / variance
        gains[order] = -1
        best = int(gains.argmax())
        order.append(best)
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variance[best]
    order += range(ranking.n_earned, len(ranking.places))
    return replace(ranking.reordered(np.array(order)), earned_panel=whole)
