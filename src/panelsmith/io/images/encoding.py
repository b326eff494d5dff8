"""From image files to features (features, samples). An image is embedded once, and then cached."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from PIL import Image

from panelsmith import atomic, progress
from panelsmith.arrays import Floats
from panelsmith.cohort.images import ImageFile
from panelsmith.io import limits
from panelsmith.io.archives.addresses import cache_folder
from panelsmith.io.images.backbone import Backbone, find_again
from panelsmith.io.images.distortion import distorted, reframed
from panelsmith.io.images.files import open_image, open_mask, pixels
from panelsmith.model.encoders import CELLS, GRID, Encoder, Pixels
from panelsmith.options.images import BackboneOptions
from panelsmith.parallel import worker_count

LAYOUT = 1
"""Raised when an image's embedding or its distortion changes between releases."""


def encode(
    encoder: Encoder,
    images: Sequence[ImageFile],
    options: BackboneOptions | None = None,
    jobs: int | None = None,
) -> Floats:
    """What a model scores."""
    values = _allocate(encoder.n_features, images)
    if isinstance(encoder, Pixels):
        for k, image in enumerate(images):
            values[:, k] = pixels(open_image(image.path), encoder.size)
    else:
        options = options or BackboneOptions()
        _embed(find_again(encoder, options.backbone), images, False, values, jobs, options.device)
    return values


def training_views(
    backbone: Backbone, images: Sequence[ImageFile], jobs: int | None, device: str | None = None
) -> Floats:
    """The embedding and then the mask's cells, of each image as it is and of a distorted copy."""
    values = _allocate(2 * (backbone.encoder.n_features + CELLS), images)
    plain, other = np.split(values, 2)
    _embed(backbone, images, False, plain[:-CELLS], jobs, device)
    _embed(backbone, images, True, other[:-CELLS], jobs, device)
    plain[-CELLS:] = other[-CELLS:] = np.nan
    for k, image in enumerate(images):
        if image.masks:
            mask = open_mask(image.masks, open_image(image.path).size)
            for view, outline in [(plain, mask), (other, reframed(mask, _seed(image)))]:
                cells = np.asarray(outline.resize((GRID, GRID), Image.Resampling.BOX))
                view[-CELLS:, k] = cells.ravel() / 255
    return values


def _allocate(n_features: int, images: Sequence[ImageFile]) -> Floats:
    limits.require_memory(4 * n_features * len(images), f"Encoding {len(images):,} images")
    return np.empty((n_features, len(images)), np.float32)


def _seed(image: ImageFile) -> int:
    return int(image.sha256[:16], 16)


def _embed(
    backbone: Backbone,
    images: Sequence[ImageFile],
    distort: bool,
    out: Floats,
    jobs: int | None,
    device: str | None,
) -> None:
    folder = cache_folder() / "embeddings" / f"{backbone.encoder.sha256[:16]}-{LAYOUT}"
    paths = [folder / f"{image.sha256[:32]}{'-distorted' * distort}.f16" for image in images]
    missing = []
    for k, path in enumerate(paths):
        if path.is_file() and path.stat().st_size == 2 * len(out):
            out[:, k] = np.fromfile(path, "<f2")
        else:
            missing.append(k)
    if not missing:
        return

    def fill(k: int, embed: Callable[[Image.Image], Floats]) -> None:
        image = open_image(images[k].path)
        found = embed(distorted(image, _seed(images[k])) if distort else image)
        # Rounded now, so that a first run equals one from the cache.
        out[:, k] = rounded = found.clip(-6e4, 6e4).ravel().astype("<f2")
        with suppress(OSError), atomic.new_file(paths[k]) as partial:  # the cache only saves time
            rounded.tofile(partial)

    what = f"Embedding {len(missing):,} {'distorted copies' if distort else 'images'}"
    with (
        backbone.running(device) as embed,
        progress.step(what, len(missing)) as advance,
        ThreadPoolExecutor(worker_count(jobs)) as pool,
    ):
        for _ in pool.map(fill, missing, [embed] * len(missing)):
            advance(1)
