"""An image as a few numbers, so that it can stand beside other data types."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.model.encoders import Embedding, Encoder
from panelsmith.model.lesion import REGIONS, Tokens, pooled
from panelsmith.model.scorers import Stored


def component_ids(count: int) -> list[str]:
    return [f"component {k:02}" for k in range(1, count + 1)]


class Projection(Stored, frozen=True, tag="projection"):
    """``loadings @ features + offsets``. A backbone's features are first pooled by ``finder``."""

    encoder: Encoder
    finder: np.ndarray
    loadings: np.ndarray
    offsets: np.ndarray

    def __post_init__(self) -> None:
        width = self.encoder.n_features
        if isinstance(self.encoder, Embedding):
            width = REGIONS * self.encoder.channels
            if self.finder.shape != (self.encoder.channels + 1,):
                raise ValueError("the lesion finder does not fit the backbone")
        if self.offsets.ndim != 1 or self.loadings.shape != (len(self.offsets), width):
            raise ValueError("the components do not fit the encoder")

    def apply(self, encoded: Tokens) -> Floats:
        """Project the encoder's output (features, images) onto the components."""
        by_backbone = isinstance(self.encoder, Embedding)
        features = pooled(encoded, self.finder) if by_backbone else encoded[:]
        return np.asarray(self.loadings @ features + self.offsets[:, None], np.float32)
