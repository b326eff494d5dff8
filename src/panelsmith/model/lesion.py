"""A linear score of a backbone's features, pooled over the lesion, its rim and the whole image.

Pooling over the whole image alone makes the score depend on how much tissue is in view, which is
the first thing to change on another scanner.
"""

from typing import Protocol

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import expit

from panelsmith.arrays import Floats
from panelsmith.model.encoders import CELLS, GRID
from panelsmith.model.network import scaled_to_peak
from panelsmith.model.scorers import Stored

REGIONS = 3


class Tokens(Protocol):
    """An embedding (features, samples), read a cell at a time so that it is never copied whole."""

    def __getitem__(self, part: slice, /) -> Floats: ...


def cell(tokens: Tokens, index: int, channels: int) -> Floats:
    """Read one grid cell's features (channels, samples)."""
    return np.asarray(tokens[index * channels : (index + 1) * channels], np.float32)


def lesion_probability(tokens: Tokens, finder: Floats) -> Floats:
    """Give the chance (cells, samples) of a lesion; the ``finder``'s last weight is its bias."""
    logits = [finder[:-1] @ cell(tokens, k, len(finder) - 1) for k in range(CELLS)]
    return np.asarray(expit(np.array(logits) + finder[-1]))


def region_weights(lesion: Floats) -> Floats:
    """Each cell's share in each region: (regions, cells, samples)."""
    grid = lesion.reshape(GRID, GRID, -1)
    rim = (maximum_filter(grid, (3, 3, 1)) - grid).reshape(lesion.shape)
    weights = np.stack([lesion, rim, np.ones_like(lesion)]) + 1e-9
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def pooled(tokens: Tokens, finder: Floats) -> Floats:
    """The regions' mean features: (regions x channels, samples)."""
    weights = region_weights(lesion_probability(tokens, finder))
    total = sum(weights[:, k, None] * cell(tokens, k, len(finder) - 1) for k in range(CELLS))
    return np.reshape(total, (-1, weights.shape[2]))


class LesionScorer(Stored, frozen=True, tag="lesion"):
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

    def maps(self, values: Floats) -> Floats:
        """Where it looked (samples, rows, columns): at the lesion that it found or, without a
        finder, at the cells that move the score most."""
        if self.finder.any():
            return lesion_probability(values, self.finder).T.reshape(-1, GRID, GRID)
        weights = self.weights.reshape(REGIONS, -1).sum(axis=0)
        parts = np.array([weights @ cell(values, k, len(weights)) for k in range(CELLS)])
        return scaled_to_peak((parts - np.median(parts, axis=0)).T.reshape(-1, GRID, GRID))
