"""Learning on a frozen backbone: where a lesion is, from the masks, and then what it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Frozen, Screen, Shortlist, Train
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.ridge import least_squares_ridge
from panelsmith.model.scorers import DenseScorer

# Inner folds would choose weaker penalties, which travel worse. These were set by leaving
# hospitals out, and are per feature.
_PENALTY, _PENALTY_ACROSS_STUDIES = 1.0, 3.0
_FINDER_PENALTY = 0.3  # per patch
_SHAPES_SHARE = 0.02  # the variance that an outline's shapes get, beside the backbone's features
# The patches that an image gives the finder, whatever its lesion's size.
_LESION_PATCHES, _OTHER_PATCHES = 12, 24


@dataclass(frozen=True, eq=False)
class PatchSample:
    """Some of an image's patches (patches, channels), with the share of lesion in each."""

    patches: Floats
    shares: Floats

    @classmethod
    def draw(cls, patches: Floats, shares: Floats, seed: int) -> "PatchSample":
        """Draw from the lesion and from the rest of an image's grid of ``patches``."""
        rng = np.random.default_rng(seed)
        shares = shares.ravel()
        inside = rng.permutation(np.flatnonzero(shares > 0))[:_LESION_PATCHES]
        outside = rng.permutation(np.flatnonzero(shares == 0))[:_OTHER_PATCHES]
        drawn = np.concatenate([inside, outside])
        return cls(patches.reshape(len(shares), -1)[drawn].astype(np.float32), shares[drawn])


def fit_finder(samples: Sequence[PatchSample], channels: int) -> Floats:
    """Regress a patch's share of lesion on its channels; the last weight is the intercept.

    It sees no label. Without any mask it is 0, which makes every lesion the whole image.
    """
    if not samples:
        return np.zeros(channels + 1, np.float32)
    z = np.vstack([each.patches for each in samples]).T
    shares = np.concatenate([each.shares for each in samples])
    means, sds = _standardize(z)
    slopes = least_squares_ridge(z, shares[None] - shares.mean(), _FINDER_PENALTY / channels)[0]
    weights = slopes / sds
    return np.append(weights, shares.mean() - weights @ means).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Fitted:
    """One outcome's score. A batch of outcomes shares the held-out values that it has ``read``."""

    features: Ints
    scorer: DenseScorer
    read: dict[Matrix, Floats]

    def scores(self, x: Matrix, covariates: Floats) -> Floats:
        if x not in self.read:
            self.read[x] = self.scorer.filled(x.raw(self.features))
        return (self.scorer.weights @ self.read[x] + self.scorer.intercept)[None]

    def freeze(self, setting: int) -> Frozen:
        return Frozen(self.features, self.scorer)


@dataclass(frozen=True)
class Pretrained:
    """Ridge regression on a backbone's features, of which the last ``n_shapes`` are an outline's.

    The validator calibrates the scores, so the loss need not be logistic. Least squares serves
    every outcome of a batch with one factorisation. Each study has its own intercept.
    """

    name: str
    screen: Screen
    n_shapes: int = 0
    settings: tuple[str, ...] = ("frozen backbone",)

    def fit(self, train: Train, kept: Shortlist) -> Iterator[Candidates]:
        features = kept[0]
        z, means, sds = train.x.standardized(features)
        scales = np.divide(1, sds, out=np.zeros_like(sds), where=sds > 0)
        if self.n_shapes:
            emphasis = np.sqrt(_SHAPES_SHARE * len(features) / self.n_shapes)
            z[-self.n_shapes :] *= emphasis
            scales[-self.n_shapes :] *= emphasis
        centres = train.outcomes.mean(axis=1)
        penalty = _PENALTY
        if train.studies is not None:
            penalty = _PENALTY_ACROSS_STUDIES
            for study in range(train.studies.max() + 1):
                own = train.studies == study
                z[:, own] -= z[:, own].mean(axis=1, keepdims=True)
        slopes = least_squares_ridge(z, train.outcomes - centres[:, None], penalty / z.shape[1])
        fill = np.nan_to_num(means).astype(np.float32)
        read: dict[Matrix, Floats] = {}
        for weights, centre in zip((slopes * scales).astype(np.float32), centres, strict=True):
            scorer = DenseScorer(fill, sds, weights, float(centre - weights @ fill))
            yield _Fitted(features, scorer, read)
        read.clear()  # or a checkpoint of this fit would hold every image

    def cost(self, n_rows: int, n_features: int) -> float:
        return 2e-10 * n_rows * n_features


def _standardize(x: Floats) -> tuple[Floats, Floats]:
    """Standardise each row in place. A constant row gets an infinite SD, and so no weight."""
    means = x.mean(axis=1)
    x -= means[:, None]
    sds = np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1])
    sds[sds <= 1e-5 * np.abs(means)] = np.inf
    x /= sds[:, None]
    return means, sds
