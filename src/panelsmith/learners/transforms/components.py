"""Images as their leading principal components. No label is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import eigh

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned
from panelsmith.model.encoders import Encoder
from panelsmith.model.projection import Projection

N_COMPONENTS = 20  # later ones hold little but noise in cohorts of a few hundred images
_NEGLIGIBLE = 1e-6  # of the first component's variance: float32's rounding


class Encoding(Protocol):
    """Every row's image as features, which may depend on the masks of the training rows."""

    def learned_from(self, training: Ints) -> tuple[Encoder, Floats]:
        """Give the encoder that these rows teach, and its features (features, all rows)."""


@dataclass(frozen=True, eq=False)
class Components:
    """The transform that reduces images to their leading components.

    The transform that puts the components of an ``encoding`` in the place of all features.
    """

    encoding: Encoding

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        encoder, features = self.encoding.learned_from(training)
        projection = Projection(encoder, *_leading(features[:, training].astype(float)))
        values = projection.apply(features)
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
