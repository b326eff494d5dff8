"""The score of ``pretrained`` models of formats 1 and 2, which no training makes any more.

It is linear in a backbone's features on a fixed grid, pooled over the lesion, its rim and the whole
image.
"""

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import expit

from panelsmith.arrays import Floats
from panelsmith.model.encoders import CELLS, GRID
from panelsmith.model.scorers import Stored

REGIONS = 3


def cell(tokens: Floats, index: int, channels: int) -> Floats:
    """Read one grid cell's features (channels, samples)."""
    return np.asarray(tokens[index * channels : (index + 1) * channels], np.float32)


def lesion_probability(tokens: Floats, finder: Floats) -> Floats:
    """Give the chance (cells, samples) of a lesion; the ``finder``'s last weight is its bias."""
    logits = [finder[:-1] @ cell(tokens, k, len(finder) - 1) for k in range(CELLS)]
    return np.asarray(expit(np.array(logits) + finder[-1]))


def region_weights(lesion: Floats) -> Floats:
    """Each cell's share in each region: (regions, cells, samples)."""
    grid = lesion.reshape(GRID, GRID, -1)
    rim = (maximum_filter(grid, (3, 3, 1)) - grid).reshape(lesion.shape)
    weights = np.stack([lesion, rim, np.ones_like(lesion)]) + 1e-9
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def pooled(tokens: Floats, finder: Floats) -> Floats:
    """The regions' mean features: (regions x channels, samples)."""
    weights = region_weights(lesion_probability(tokens, finder))
    total = sum(weights[:, k, None] * cell(tokens, k, len(finder) - 1) for k in range(CELLS))
    return np.reshape(total, (-1, weights.shape[2]))


class GridScorer(Stored, frozen=True, tag="lesion"):
    """A linear score of the pooled regions. A ``finder`` of zeros makes each the whole image."""

    finder: np.ndarray
    weights: np.ndarray
    intercept: float

    def __post_init__(self) -> None:
        if self.finder.ndim != 1 or self.weights.shape != (REGIONS * (self.finder.size - 1),):
            raise ValueError("the weights do not fit the lesion finder")

    @property
    def shape(self) -> tuple[int, int]:
        return CELLS * (len(self.finder) - 1), 0

    def score(self, values: Floats, covariates: Floats) -> Floats:
        return np.asarray(self.weights @ pooled(values, self.finder) + self.intercept, float)

    def importance(self) -> Floats:
        return np.ones(self.shape[0])
