"""Finding images that show one view twice. No label is looked at."""

from math import isqrt

import numpy as np
from scipy.ndimage import gaussian_filter

from panelsmith.arrays import Floats

_LEAST, _ALWAYS = 0.45, 0.95
_DEVIATIONS = 6
_BLOCK = 1_000


def twin_pairs(thumbnails: Floats) -> list[tuple[int, int]]:
    """Pairs of square thumbnails (pixels, images) whose fine texture correlates.

    A twin is often the next frame, or a copy with calipers drawn on it, so bytes and hashes
    differ. The cut-off rises where unrelated images are alike too.
    """
    if thumbnails.shape[1] < 2:
        return []
    side = isqrt(len(thumbnails))
    texture = _texture(thumbnails.T.reshape(-1, side, side))
    some = texture[:: -(-len(texture) // _BLOCK)]
    chance = (some @ some.T)[np.triu_indices(len(some), 1)]
    low, middle = np.quantile(chance, [0.1587, 0.5])  # the lower half holds no twins
    cut = np.clip(middle + _DEVIATIONS * (middle - low), _LEAST, _ALWAYS)
    pairs = []
    for start in range(0, len(texture), _BLOCK):
        alike = texture[start : start + _BLOCK] @ texture[start:].T > cut
        pairs += [(int(a), int(b)) for a, b in np.argwhere(np.triu(alike, 1)) + start]
    return pairs


def _texture(thumbnails: Floats) -> Floats:
    """Band-passed and of unit length, without what all the images share, such as a frame."""
    x = np.asarray(thumbnails, np.float32)
    x = gaussian_filter(x, (0, 0.6, 0.6)) - gaussian_filter(x, (0, 3, 3))
    # Evening out the contrast keeps one bright line or caption from deciding the match.
    x /= np.sqrt(gaussian_filter(x * x, (0, 4, 4)) + 0.1 * x.var((1, 2), keepdims=True) + 1e-10)
    x = x.reshape(len(x), -1)
    x -= x.sum(axis=0) / (len(x) + 2)  # shrunk, or a pair on its own would cancel
    x -= x.mean(axis=1, keepdims=True)
    return np.asarray(x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-10))
