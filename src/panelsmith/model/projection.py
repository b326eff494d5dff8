"""An image as a few numbers, so that it can stand beside other data types."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.model.encoders import Embedding, Encoder
from panelsmith.model.grid_scorer import REGIONS, pooled
from panelsmith.model.scorers import Stored


def component_ids(count: int) -> list[str]:
    return [f"component {k:02}" for k in range(1, count + 1)]


class Projection(Stored, frozen=True, tag="projection"):
    """Reduces an image's features to a few components.

    ``loadings @ features + offsets``. An ``Embedding`` is first pooled by ``finder``.
    """

    encoder: Encoder
    loadings: np.ndarray
    offsets: np.ndarray
    finder: np.ndarray | None = None

    def __post_init__(self) -> None:
        width = self.encoder.n_features
        if isinstance(self.encoder, Embedding):
            width = REGIONS * self.encoder.channels
            if self.finder is None or self.finder.shape != (self.encoder.channels + 1,):
                raise ValueError("the lesion finder does not fit the backbone")
        if self.offsets.ndim != 1 or self.loadings.shape != (len(self.offsets), width):
            raise ValueError("the components do not fit the encoder")

    def apply(self, encoded: Floats) -> Floats:
        """Project the encoder's output (features, images) onto the components."""
        if isinstance(self.encoder, Embedding):
            assert self.finder is not None
            encoded = pooled(encoded, self.finder)
        return np.asarray(self.loadings @ encoded + self.offsets[:, None], np.float32)
