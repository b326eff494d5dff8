"""Finding and erasing what was burned into an image: calipers, text and Doppler boxes.

Echoes are smeared from side to side, so tissue has no upright stroke that is only a pixel or two
wide. Every drawn cross, letter and box has one.
"""

import numpy as np
from PIL import Image

from panelsmith.arrays import Bools, Floats, Ints

_GRID = 16
_OF_THE_SCREEN = 0.85  # the share of a study's images; a class is seldom as large
_SIDE = 256  # pixels of the longer side, for which the sizes below hold
# A stroke is narrower than the first number, as tall as the second, and brighter than its
# surroundings by the third. Set on three hospitals' images, two of which list their marks.
_STROKES = ((2, 1, 32), (2, 2, 18), (4, 3, 55))
_OVER_TEXTURE = 4  # times the contrast of the image's own fine texture, which a stroke must exceed
_LEAST_PIXELS = 3  # of strokes; a speck, which may be a calcification, is no mark
_UPRIGHT_LINE, _LEVEL_LINE, _LINE_CONTRAST = 21, 41, 5  # the sides of a box
_GLYPH, _GLYPH_CONTRAST = (7, 13), 25  # the rest of a cross or a letter, around its strokes


def stroke_counts(image: Image.Image) -> np.ndarray:
    """Count the pixels of strokes in each cell of a square grid."""
    strokes = _strokes(_thumbnail(image))
    rows, columns = np.nonzero(strokes)
    counts = np.zeros((_GRID, _GRID), np.uint16)
    np.add.at(counts, (rows * _GRID // len(strokes), columns * _GRID // strokes.shape[1]), 1)
    return counts


def marked(counts: np.ndarray, studies: Ints) -> Bools:
    """Tell, from their ``stroke_counts``, which images have marks beyond their scanner's screen.

    That is what nearly all of a study's images have in one place, such as a logo or a scale. The
    very corners hold the sign for the probe's orientation.
    """
    found = np.zeros(len(counts), bool)
    for study in np.unique(studies):
        own = counts[studies == study]
        screen = _dilated((own > 0).mean(axis=0) > _OF_THE_SCREEN, 3, 3)
        screen[:: _GRID - 1, :: _GRID - 1] = True
        found[studies == study] = own[:, ~screen].sum(axis=1) > _LEAST_PIXELS
    return found


def erased(image: Image.Image) -> Image.Image:
    """Fill the marks in from the tissue around them. An image without marks is returned as is."""
    x = _thumbnail(image)
    strokes = _strokes(x)
    if not strokes.any():
        return image
    bright = x - _opened(x, 5, 5) > _GLYPH_CONTRAST
    marks = strokes | (bright & _dilated(strokes, *_GLYPH))
    if _lines(x, _UPRIGHT_LINE).any():  # skin and fascia are level lines too, so a box must show
        marks |= _lines(x.T, _LEVEL_LINE).T
    marks = _dilated(marks, 3, 1) | _dilated(marks, 1, 3)
    filling = Image.fromarray(_filled(x, marks).round().astype(np.uint8))
    return Image.composite(
        filling.resize(image.size, Image.Resampling.BICUBIC),
        image,
        Image.fromarray(marks).resize(image.size, Image.Resampling.NEAREST),
    )


def _thumbnail(image: Image.Image) -> np.ndarray:
    small = image.copy()
    small.thumbnail((_SIDE, _SIDE), Image.Resampling.LANCZOS, reducing_gap=None)
    return np.asarray(small)


def _strokes(x: np.ndarray) -> Bools:
    """Mark the thin upright strokes and the long upright lines."""
    found = _lines(x, _UPRIGHT_LINE)
    for width, height, least in _STROKES:
        contrast = _opened(x - _opened(x, 1, width), height, 1)
        texture = np.searchsorted(np.bincount(contrast.ravel()).cumsum(), 0.97 * x.size)
        found |= contrast > max(least, _OVER_TEXTURE * int(texture))
    found[:2] = found[:, :2] = found[:, -2:] = False  # the frame, and the probe's face
    return found if np.count_nonzero(found) >= _LEAST_PIXELS else np.zeros_like(found)


def _lines(x: np.ndarray, length: int) -> Bools:
    """Mark the thin, bright and exactly upright lines of at least this length."""
    return _opened(x - _opened(x, 1, 3) > _LINE_CONTRAST, length, 1)


def _filled(x: np.ndarray, marks: Bools) -> Floats:
    """Replace the marks by a weighted mean of the other pixels, mostly those beside them."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    def spread(values: Floats) -> Floats:
        return np.asarray(gaussian_filter(values, (1, 2)) + 1e-3 * uniform_filter(values, 25))

    kept = (~marks).astype(np.float32)
    return np.where(marks, spread(x * kept) / np.maximum(spread(kept), 1e-9), x).clip(0, 255)


def _opened(x: np.ndarray, tall: int, wide: int) -> np.ndarray:
    """Lower whatever is bright and smaller than a rectangle. SciPy's takes ten times as long."""
    edges = (tall - 1, tall - 1), (wide - 1, wide - 1)
    eroded = _swept(np.pad(x, edges, "symmetric"), np.minimum, tall, wide)
    return _swept(eroded, np.maximum, tall, wide)


def _dilated(marks: Bools, tall: int, wide: int) -> Bools:
    edges = (tall // 2, tall // 2), (wide // 2, wide // 2)
    return _swept(np.pad(marks, edges), np.maximum, tall, wide)


def _swept(x: np.ndarray, extreme: np.ufunc, tall: int, wide: int) -> np.ndarray:
    """Take the extreme of every rectangle that lies within the array."""
    for _ in range(tall - 1):
        x = extreme(x[1:], x[:-1])
    for _ in range(wide - 1):
        x = extreme(x[:, 1:], x[:, :-1])
    return x
