"""How an image becomes features. Each image is treated alone, and no label is looked at."""

import re

from panelsmith.model.network import MAX_SIZE, MIN_SIZE
from panelsmith.model.scorers import Stored

GRID = 10
CELLS = GRID**2
"""A backbone's features are kept on a square grid of so many cells, whatever the image's shape."""


class Pixels(Stored, frozen=True, tag="pixels"):
    """The image squeezed into a grey square, row by row."""

    size: int

    def __post_init__(self) -> None:
        if not MIN_SIZE <= self.size <= MAX_SIZE:
            raise ValueError("the image size is out of range")

    @property
    def n_features(self) -> int:
        return self.size**2


class Embedding(Stored, frozen=True, tag="embedding"):
    """A frozen backbone's ``channels`` for each cell of the grid, cell by cell.

    The checksum identifies the backbone. Its name is for people, and is never opened as a path.
    """

    backbone: str
    sha256: str
    channels: int

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{64}", self.sha256) or self.channels < 1:
            raise ValueError("the backbone's checksum or width is malformed")

    @property
    def n_features(self) -> int:
        return CELLS * self.channels


Encoder = Pixels | Embedding
