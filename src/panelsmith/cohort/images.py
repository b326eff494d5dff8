"""Where a sample's image is, and what was drawn on it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True, kw_only=True)
class ImageFile:
    """An image, with the SHA-256 of its bytes and its ``size`` as width and height.

    Attributes
    ----------
    strokes
        How much of burned-in marks lies in each cell of a grid.
    masks, box
        What outlines its lesions: files, or the left, top, right and bottom that a sheet gives.
    emptiness
        Why it can show nothing, if that is so.
    values
        What a saved model measures in it, once it is aligned to that model.
    """

    path: Path
    sha256: str
    size: tuple[int, int]
    strokes: np.ndarray = field(compare=False, repr=False)
    masks: tuple[Path, ...] = ()
    box: tuple[float, ...] | None = None
    emptiness: str | None = None
    values: np.ndarray | None = field(default=None, compare=False, repr=False)
