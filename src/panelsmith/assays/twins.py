"""Finding images that show one view twice. No label is looked at."""

from math import isqrt

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

from panelsmith.arrays import Bools, Floats

# The range of the cut-off. In three hospitals, images of different patients reached 0.35.
_LOWEST_CUT, _HIGHEST_CUT = 0.45, 0.95
_MIRRORED_CUT = 0.6  # a mirrored twin is a copy, and so closer than a neighbouring frame
_DEVIATIONS = 6  # of the correlations of unrelated images, by which the cut-off lies above them
_BLACK = 2 / 255
_BLOCK = 1_000  # images that are compared with all others at once


def twin_pairs(thumbnails: Floats) -> list[tuple[int, int]]:
    """Find pairs of square thumbnails (pixels, images) whose texture correlates, also mirrored.

    A twin is often the next frame, or a copy with calipers drawn on it, so bytes and hashes
    differ. The cut-off rises where unrelated images are alike too.
    """
    if thumbnails.shape[1] < 2:
        return []
    side = isqrt(len(thumbnails))
    plain, mirrored = _textures(np.asarray(thumbnails.T.reshape(-1, side, side), np.float32))
    cut = _cut_off(plain)
    pairs = set()
    for start in range(0, len(plain), _BLOCK):
        block = plain[start : start + _BLOCK]
        alike = (block @ plain.T > cut) | (block @ mirrored.T > max(cut, _MIRRORED_CUT))
        for a, b in (np.argwhere(alike) + np.array([start, 0])).tolist():
            if a != b:
                pairs.add((min(a, b), max(a, b)))
    return sorted(pairs)


def _cut_off(textures: Floats) -> float:
    """Give the correlation that unrelated images do not reach."""
    some = textures[:: -(-len(textures) // _BLOCK)]
    chance = (some @ some.T)[np.triu_indices(len(some), 1)]
    low, middle = np.quantile(chance, [0.1587, 0.5])  # the lower half holds no twins
    return float(np.clip(middle + _DEVIATIONS * (middle - low), _LOWEST_CUT, _HIGHEST_CUT))


def _textures(thumbnails: Floats) -> tuple[Floats, Floats]:
    """Band-pass the tissue of each image, as it is and mirrored, into vectors of unit length.

    What all the images share, such as a logo, is taken out.
    """
    tissue = _tissue(thumbnails).astype(np.float32)

    def smoothed(width: float) -> Floats:
        weights = gaussian_filter(tissue, (0, width, width)) + 1e-6
        return np.asarray(gaussian_filter(thumbnails * tissue, (0, width, width)) / weights)

    texture = (smoothed(0.6) - smoothed(3)) * tissue
    # Evening out the contrast keeps one bright line or caption from deciding the match.
    floor = 0.1 * texture.var((1, 2), keepdims=True) + 1e-10
    texture /= np.sqrt(gaussian_filter(texture**2, (0, 4, 4)) + floor)
    shared = texture.sum(axis=0) / (len(texture) + 2)  # shrunk, or a pair on its own would cancel
    plain = (texture - shared) * tissue
    mirrored = (texture[..., ::-1] - shared) * tissue[..., ::-1]
    return _unit_vectors(plain), _unit_vectors(mirrored)


def _tissue(thumbnails: Floats) -> Bools:
    """Mark what is not the scanner's blank screen or its edge, whose shape many patients share."""
    around = (1, 3, 3)
    even = maximum_filter(thumbnails, around) == minimum_filter(thumbnails, around)
    blank = (thumbnails <= _BLACK) | maximum_filter(even, around)
    tissue = ~maximum_filter(blank, around)
    # A drawing or a very dark image has no other texture than its edges.
    tissue[tissue.mean(axis=(1, 2)) < 0.1] = True
    return np.asarray(tissue)


def _unit_vectors(images: Floats) -> Floats:
    vectors = images.reshape(len(images), -1)
    vectors = vectors - vectors.mean(axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-10))
