"""A backbone's features of images and of their close-ups. Each is computed once and cached."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image

from panelsmith import atomic
from panelsmith.arrays import Floats
from panelsmith.cohort.images import ImageFile
from panelsmith.io.archives.addresses import cache_folder
from panelsmith.io.images import marks
from panelsmith.io.images.backbone import SIDE, Backbone, Embed, on_grid
from panelsmith.io.images.files import open_image
from panelsmith.model.lesion import Window

LAYOUT = 2
"""Raised when an image's embedding, or the erasing of its marks, changes between releases."""

_CLOSE_UP_SIDE = 154  # pixels; the lesion is then five patches long, and costs half a whole image


@dataclass(frozen=True, eq=False)
class Embedder:
    """Gives patches (rows, columns, channels) as float16, to several threads at once."""

    name: str
    erased: bool
    running: Callable[[], Embed]

    def whole(self, file: ImageFile) -> Floats:
        return self._cached(file, "whole", lambda image: self.running()(image, SIDE))

    def close_up(self, file: ImageFile, window: Window) -> Floats:
        view = "-".join(map(str, window))
        return self._cached(
            file, view, lambda image: self.running()(image.crop(window), _CLOSE_UP_SIDE)
        )

    def on_grid(self, file: ImageFile) -> Floats:
        return self._cached(file, "grid", lambda image: on_grid(self.running()(image, SIDE)))

    def _cached(
        self, file: ImageFile, view: str, compute: Callable[[Image.Image], Floats]
    ) -> Floats:
        """Give one view of an image from the cache, or compute and keep it."""
        erases = self.erased and file.strokes.any()
        name = "-".join([file.sha256[:32], view, "erased" if erases else "plain"])
        path = cache_folder() / "embeddings" / self.name / f"{name}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path))
        image = open_image(file.path)
        # Rounded now, so that a first run equals one from the cache.
        patches = compute(marks.erased(image) if erases else image).clip(-6e4, 6e4)
        patches = patches.astype(np.float16, order="C")
        # The cache only saves time, so it need not be writable.
        with suppress(OSError), atomic.new_file(path) as partial, partial.open("wb") as stream:
            np.save(stream, patches)
        return patches


@contextmanager
def embedder(
    backbone: Backbone, layers: tuple[int, ...], *, erased: bool, device: str | None
) -> Iterator[Embedder]:
    """Make an embedder that loads the backbone when it first meets something that is not cached."""
    lock = threading.Lock()
    loaded: list[Embed] = []

    def running() -> Embed:
        with lock:
            if not loaded:
                loaded.append(stack.enter_context(backbone.running(layers, device)))
        return loaded[0]

    with ExitStack() as stack:
        name = "-".join(map(str, [backbone.sha256[:16], LAYOUT, *layers]))
        yield Embedder(name, erased, running)
