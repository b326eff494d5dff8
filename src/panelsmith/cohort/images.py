"""Where a sample's image is."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ImageFile:
    """An image, the SHA-256 of its bytes, and the masks that outline its lesions.

    ``emptiness`` says why it can show nothing, if that is so.
    """

    path: Path
    sha256: str
    masks: tuple[Path, ...] = ()
    emptiness: str | None = None
