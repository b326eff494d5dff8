"""From image files to a model's features, of shape (features, images)."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np

from panelsmith import progress
from panelsmith.arrays import Bools, Floats
from panelsmith.cohort.images import ImageFile
from panelsmith.errors import InputError
from panelsmith.io import limits
from panelsmith.io.images import marks
from panelsmith.io.images.backbone import Backbone, find_again
from panelsmith.io.images.embedding import Embedder, embedder
from panelsmith.io.images.files import open_image, pixels
from panelsmith.io.images.outlines import all_lesions, outline_of
from panelsmith.model import lesion
from panelsmith.model.encoders import Embedding, Encoder, Pixels, RegionMeans
from panelsmith.options.images import BackboneOptions
from panelsmith.parallel import worker_count

T = TypeVar("T")


def encode(
    encoder: Encoder, images: Sequence[ImageFile], options: BackboneOptions, jobs: int | None
) -> Floats:
    """Compute what a model scores. An image that lacks the outline that it needs gets NaN."""
    if isinstance(encoder, Pixels):
        return _features_of_all(partial(_pixels, encoder), images, encoder.n_features, jobs)
    backbone = find_again(encoder, options.backbone)
    if backbone.channels(encoder.layers) != encoder.channels:
        raise InputError(f"The model is damaged: it does not fit the backbone {backbone.name}.")
    return encode_with(backbone, encoder, images, options.device, jobs)


def encode_with(
    backbone: Backbone,
    encoder: Embedding | RegionMeans,
    images: Sequence[ImageFile],
    device: str | None,
    jobs: int | None,
) -> Floats:
    """Encode images as ``encode`` does, with the encoder's backbone at hand."""
    with embedder(backbone, encoder.layers, erased=encoder.erased, device=device) as embed:

        def features(image: ImageFile) -> Floats:
            if isinstance(encoder, Embedding):
                return embed.on_grid(image).ravel()
            return np.ravel(region_means([encoder], image, embed.whole(image), embed))

        return _features_of_all(features, images, encoder.n_features, jobs)


def region_means(
    encoders: Sequence[RegionMeans], image: ImageFile, whole: Floats, embed: Embedder | None
) -> Floats:
    """Compute one image's features, with a row for each of ``encoders`` that differ in the finder.

    ``whole`` holds the patches of the whole image. Only close-ups need ``embed``.
    """
    patches = whole.astype(np.float32)
    everywhere = patches.mean(axis=(0, 1))

    @cache
    def seen_through(window: lesion.Window) -> Floats:
        assert embed
        return embed.close_up(image, window).astype(np.float32)

    def closely(inside: Bools, *, snapped: bool) -> Floats:
        window = lesion.close_up(inside, image.size, snapped=snapped)
        near = seen_through(window)
        shares = lesion.lesion_shares(inside, near.shape, image.size, window)
        return lesion.lesion_and_rim(near, shares)

    def features(encoder: RegionMeans) -> Floats:
        parts = [everywhere]
        if encoder.finder is not None:
            probability = lesion.lesion_probability(patches, encoder.finder)
            parts.append(lesion.lesion_and_rim(patches, lesion.sharpened(probability)))
            if encoder.close_up:
                parts.append(closely(lesion.likeliest_lesion(probability), snapped=True))
        elif encoder.outlined:
            if not (outline := outline_of(image)):
                return np.full(encoder.n_features, np.nan)
            shares = lesion.lesion_shares(outline.inside, patches.shape, image.size)
            parts.append(lesion.lesion_and_rim(patches, shares))
            if encoder.close_up:
                parts.append(closely(outline.inside, snapped=False))
            if encoder.shapes:
                parts.append(lesion.shape_features(outline.inside, traced=outline.traced))
        return np.concatenate(parts)

    return np.array([features(encoder) for encoder in encoders], np.float32)


def lesion_pixels(encoder: Pixels, images: Sequence[ImageFile], jobs: int | None) -> Floats:
    """Give each pixel's share of lesion, as ``encode`` lays them out; NaN without a mask."""

    def shares(image: ImageFile) -> Floats:
        if (inside := all_lesions(image)) is None:
            return np.full(encoder.n_features, np.nan)
        grid = encoder.size, encoder.size
        return lesion.lesion_shares(inside, grid, image.size, window_of(encoder, image)).ravel()

    return _features_of_all(shares, images, encoder.n_features, jobs, "Reading the masks of")


def window_of(encoder: Pixels, image: ImageFile) -> lesion.Window | None:
    """Give the part of an image that the pixels are taken from; None if its outline is lacking."""
    if not encoder.outlined:
        return (0, 0, *image.size)
    outline = outline_of(image)
    return lesion.close_up(outline.inside, image.size) if outline else None


def _pixels(encoder: Pixels, file: ImageFile) -> Floats:
    if not (window := window_of(encoder, file)):
        return np.full(encoder.n_features, np.nan)
    image = open_image(file.path)
    return pixels((marks.erased(image) if encoder.erased else image).crop(window), encoder.size)


def _features_of_all(
    features: Callable[[ImageFile], Floats],
    images: Sequence[ImageFile],
    n_features: int,
    jobs: int | None,
    doing: str = "Encoding",
) -> Floats:
    limits.require_memory(8 * n_features * len(images), f"Encoding {len(images):,} images")
    columns = for_each(features, images, f"{doing} {len(images):,} images", jobs)
    return np.column_stack(columns).astype(np.float32, copy=False)


def for_each(
    work: Callable[..., T], items: Sequence[object], doing: str, jobs: int | None
) -> list[T]:
    """Work on the items in threads, under a progress bar."""
    results = []
    with (
        progress.step(doing, len(items)) as advance,
        ThreadPoolExecutor(worker_count(jobs), initializer=progress.inheriting()) as pool,
    ):
        for result in pool.map(work, items):
            results.append(result)
            advance(1)
    return results
