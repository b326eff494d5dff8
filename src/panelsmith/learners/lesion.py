"""Learning on a frozen backbone: where the lesion is, from the masks, and then what it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Frozen, Screen, Shortlist, Train
from panelsmith.learners.matrix import Matrix
from panelsmith.model.encoders import CELLS
from panelsmith.model.lesion import LesionScorer, cell, pooled
from panelsmith.model.network import cross_entropy

# Tuning on undistorted images picks weaker penalties, which travel worse; so these are fixed.
HEAD_PENALTY, _FINDER_PENALTY = 0.5, 0.03
_MOST_CELLS = 8_000  # of lesion, and again of background
_LEAST_MASKS = 5


@dataclass(frozen=True, eq=False)
class _Fitted:
    features: Ints
    scorer: LesionScorer
    pooled_rows: dict[Matrix, Floats]  # shared by a batch of outcomes, as their finder is

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        if x not in self.pooled_rows:
            self.pooled_rows[x] = pooled(x.only(self.features), self.scorer.finder)
        return (self.scorer.weights @ self.pooled_rows[x] + self.scorer.intercept)[None]

    def freeze(self, setting: int) -> Frozen:
        return Frozen(self.features, self.scorer)


@dataclass(frozen=True)
class Pretrained:
    """``screen`` passes one view after another: its embedding, then its mask's share of each cell
    (NaN without a mask). The first view is the image as it is, and all that scoring needs."""

    name: str
    screen: Screen
    channels: int
    settings: tuple[str, ...] = ("frozen backbone",)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        views = kept[0].reshape(-1, CELLS * (self.channels + 1))
        finder, z = lesion_features(train.x.only(kept[0]), self.channels, train.seed)
        means, sds = _standardize(z)
        outcomes = np.tile(train.outcomes, len(views))
        centres = outcomes.mean(axis=1)
        every = _ridge(z, outcomes - centres[:, None], HEAD_PENALTY * len(views) * len(z)) / sds
        shared: dict[Matrix, Floats] = {}
        for weights, centre in zip(every, centres, strict=True):
            scorer = LesionScorer(finder, weights, float(centre - weights @ means))
            yield _Fitted(views[0, :-CELLS], scorer, shared)
        shared.clear()  # or a checkpoint of this fit would hold every image

    def cost(self, n_rows: int, n_features: int) -> float:
        return 2e-9 * n_rows * self.channels  # outcomes share the finder and the factorisation


def lesion_features(x: Matrix, channels: int, seed: int) -> tuple[Floats, Floats]:
    """The finder that the masks in ``x`` teach, and every view's features as it pools them."""
    views = x.features.reshape(-1, CELLS * (channels + 1))
    tokens = [x.only(view[:-CELLS]) for view in views]
    masks = np.array([x.raw(view[-CELLS:]) for view in views])
    finder = _fit_finder(tokens, masks, channels, seed)
    return finder, np.hstack([pooled(view, finder) for view in tokens]).astype(float)


def _fit_finder(tokens: Sequence[Matrix], masks: Floats, channels: int, seed: int) -> Floats:
    """Logistic regression of a cell's share of lesion on its features. It sees no label."""
    from scipy.optimize import minimize

    lesion, background = masks > 0, masks == 0
    if lesion[0].any(axis=0).sum() < _LEAST_MASKS or not background.any():
        return np.zeros(channels + 1, np.float32)
    rates = [min(1.0, _MOST_CELLS / which.sum()) for which in (lesion, background)]
    drawn = np.random.default_rng(seed).random(masks.shape) < np.select([lesion, background], rates)
    x = np.hstack(
        [
            cell(view, k, channels)[:, drawn[v, k]]
            for v, view in enumerate(tokens)
            for k in range(CELLS)
        ]
    )
    y, (means, sds) = masks[drawn], _standardize(x)

    def objective(fit: Floats) -> tuple[float, Floats]:
        weights = fit[:-1]
        logits = weights.astype(np.float32) @ x + fit[-1]
        errors = ((expit(logits) - y) / len(y)).astype(np.float32)
        loss = cross_entropy(logits, y).mean() + _FINDER_PENALTY / 2 * weights @ weights
        return float(loss), np.append(x @ errors + _FINDER_PENALTY * weights, errors.sum())

    start = np.zeros(channels + 1)
    fit = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    weights = fit[:-1] / sds
    intercept = fit[-1] - weights @ means + np.log(rates[1] / rates[0])  # undoes the uneven draw
    return np.append(weights, intercept).astype(np.float32)


def _standardize(x: Floats) -> tuple[Floats, Floats]:
    """In place, row by row. A constant row gets an infinite SD, and so no weight."""
    means, sds = x.mean(axis=1), x.std(axis=1)
    sds[sds <= 1e-5 * np.abs(means)] = np.inf
    x -= means[:, None]
    x /= sds[:, None]
    return means, sds


def _ridge(z: Floats, outcomes: Floats, penalty: float) -> Floats:
    """Least-squares weights for every outcome from one factorisation, of the smaller Gram matrix.

    The validator calibrates the scores, so the loss need not be logistic.
    """
    wide = len(z) > z.shape[1]
    gram = z.T @ z if wide else z @ z.T
    factor = cho_factor(gram + penalty * np.eye(len(gram)))
    solved = z @ cho_solve(factor, outcomes.T) if wide else cho_solve(factor, z @ outcomes.T)
    return np.ascontiguousarray(solved.T)
