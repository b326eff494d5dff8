"""Images as their leading principal components. No label is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.lesion import lesion_features
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned
from panelsmith.model.encoders import Embedding, Encoder
from panelsmith.model.projection import Projection

N_COMPONENTS = 20  # later ones hold little but noise in cohorts of a few hundred images
_NEGLIGIBLE = 1e-6  # of the first component's variance: float32's rounding


@dataclass(frozen=True, eq=False)
class Components:
    """``encoded`` holds every row's image; for a backbone, as ``training_views`` gives it."""

    encoder: Encoder
    encoded: Matrix
    seed: int

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        seen = self.encoded.rows(training)
        if isinstance(self.encoder, Embedding):
            finder, features = lesion_features(seen, self.encoder.channels, self.seed)
        else:
            finder, features = np.zeros(1, np.float32), seen[:].astype(float)
        projection = Projection(self.encoder, finder, *_leading(features))
        plain = self.encoded.only(self.encoded.features[: self.encoder.n_features])
        values = projection.apply(plain)
        return Projected(x.holding(x.features, values[x.features]), projection)


@dataclass(frozen=True, eq=False)
class Projected(Learned):
    projection: Projection


def _leading(features: Floats) -> tuple[Floats, Floats]:
    """Loadings and offsets of the components of standardised ``features`` (features, images)."""
    means = features.mean(axis=1)
    sds = features.std(axis=1)
    sds[sds <= _NEGLIGIBLE * np.abs(means)] = np.inf
    z = (features - means[:, None]) / sds[:, None]
    wide = len(z) > z.shape[1]
    gram = z.T @ z if wide else z @ z.T
    count = min(N_COMPONENTS, len(gram))
    variances, vectors = eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    real = np.flatnonzero(variances > _NEGLIGIBLE * variances[-1])[::-1]
    axes = (z @ vectors[:, real] / np.sqrt(variances[real]) if wide else vectors[:, real]).T
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    loadings = np.zeros((N_COMPONENTS, len(z)))
    loadings[: len(axes)] = axes / sds
    return loadings, -loadings @ means
