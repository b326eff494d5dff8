"""How an image becomes features. Each image is treated alone, and no label is looked at."""

import re

import numpy as np

from panelsmith.model.lesion import SHAPES
from panelsmith.model.scorers import Stored
from panelsmith.options.images import MAX_SIZE, MIN_SIZE

GRID = 10
CELLS = GRID**2
"""An ``Embedding`` keeps its features on a square grid of so many cells."""

MIDDLE_LAYERS = (6, 8)
"""Of twelve. They hold texture and margins, and travel better to other scanners than later ones."""

LATER_LAYERS = (6, 9, 12)
"""These do better on a whole image, where no lesion is known."""


class Pixels(Stored, frozen=True, tag="pixels"):
    """The image squeezed into a grey square, row by row.

    Burned-in marks may be ``erased`` first. If ``outlined``, it is the close-up of a marked lesion.
    """

    size: int
    erased: bool = False
    outlined: bool = False

    def __post_init__(self) -> None:
        if not MIN_SIZE <= self.size <= MAX_SIZE:
            raise ValueError("the image size is out of range")

    @property
    def n_features(self) -> int:
        return self.size**2


class BackboneEncoder(Stored, frozen=True):
    """Features from a frozen backbone, which gives each patch of an image so many ``channels``.

    The checksum identifies the backbone. Its name is for people, and is never opened as a path.
    """

    backbone: str
    sha256: str
    channels: int

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{64}", self.sha256) or self.channels < 1:
            raise ValueError("the backbone's checksum or width is malformed")


class Embedding(BackboneEncoder, frozen=True, tag="embedding"):
    """The channels for each cell of the grid, cell by cell, as formats 1 and 2 have them."""

    @property
    def erased(self) -> bool:
        return False

    @property
    def outlined(self) -> bool:
        return False

    @property
    def layers(self) -> tuple[int, ...]:
        return LATER_LAYERS

    @property
    def n_features(self) -> int:
        return CELLS * self.channels


class RegionMeans(BackboneEncoder, frozen=True, tag="region-means"):
    """The channels' means over the whole image and, if a lesion is known, over it and its rim.

    Attributes
    ----------
    erased
        Whether burned-in marks are erased first.
    outlined
        Whether the lesion is the one that was marked on the image.
    finder
        Otherwise, the weights and the intercept that tell a patch of a lesion from any other.
    close_up
        Whether the lesion and its rim are also seen in a crop around them.
    shapes
        Whether the outline's ``SHAPES`` follow.
    """

    erased: bool
    outlined: bool = False
    finder: np.ndarray | None = None
    close_up: bool = False
    shapes: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.finder is not None and (self.outlined or self.finder.shape != (self.channels + 1,)):
            raise ValueError("the lesion finder does not fit the backbone")
        if (self.close_up and not self.has_lesion) or (self.shapes and not self.outlined):
            raise ValueError("the encoder describes a lesion that it cannot know")

    def __repr__(self) -> str:
        return f"RegionMeans(backbone={self.backbone!r}, outlined={self.outlined})"

    @property
    def has_lesion(self) -> bool:
        return self.outlined or self.finder is not None

    @property
    def layers(self) -> tuple[int, ...]:
        return MIDDLE_LAYERS if self.has_lesion else LATER_LAYERS

    @property
    def n_shapes(self) -> int:
        return len(SHAPES) if self.shapes else 0

    @property
    def n_features(self) -> int:
        return self.channels * (1 + 2 * self.has_lesion + 2 * self.close_up) + self.n_shapes


Encoder = Pixels | Embedding | RegionMeans
