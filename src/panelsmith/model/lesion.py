"""A lesion's geometry: where it lies, the window of its close-up, its regions and its shape.

A lesion is a mask over the whole image, at any resolution. A backbone's ``patches`` have the shape
(rows, columns, channels).
"""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit

from panelsmith.arrays import Bools, Floats

Window = tuple[int, int, int, int]
"""The left, top, right and bottom of a part of an image, in pixels."""

SHAPES = {
    "orientation": "height over width, as a logarithm",
    "margin": "the length of the convex hull over that of the outline",
}
"""The features of BI-RADS that an outline gives, and how each is measured."""

_CONTEXT = 2.0  # a close-up's side, in lengths of the lesion: room for its rim and its shadow
_SMALLEST_STEP = -5  # close-ups shrink by steps of the root of 2, down to a sixth of the image
_STEPS_A_SIDE = 4  # and move by this share of their side
_STEEPNESS = 8  # turns the finder's estimate of a patch's share of lesion into a probability
_SMOOTHING, _ZOOM = 0.6, 4  # of the finder's map, in patches, before it is cut into a mask


def lesion_probability(patches: Floats, finder: Floats) -> Floats:
    """Estimate for each patch whether it shows a lesion. The finder's last weight is a constant."""
    return np.asarray(expit(_STEEPNESS * (patches @ finder[:-1] + finder[-1] - 0.5)))


def sharpened(probability: Floats) -> Floats:
    """Cube the odds, so that the many doubtful patches do not outweigh a small lesion."""
    return np.asarray(probability**3 / (probability**3 + (1 - probability) ** 3))


def likeliest_lesion(probability: Floats) -> Bools:
    """Cut a map at half its peak, and keep the connected part with the most evidence."""
    smooth = ndimage.gaussian_filter(probability.astype(np.float32), _SMOOTHING)
    size = _ZOOM * smooth.shape[1], _ZOOM * smooth.shape[0]
    fine = np.asarray(Image.fromarray(smooth).resize(size, Image.Resampling.BILINEAR))
    return heaviest_part(fine >= fine.max() / 2, fine**3)


def heaviest_part(mask: Bools, weights: Floats) -> Bools:
    """Keep the connected part of a mask with the largest sum of ``weights``."""
    parts = ndimage.label(mask)[0]
    return np.asarray(parts == 1 + np.bincount(parts.ravel(), weights.ravel())[1:].argmax())


def bounds(lesion: Bools) -> Window:
    """Give the smallest window around a lesion's mask."""
    rows = np.flatnonzero(lesion.any(axis=1))
    columns = np.flatnonzero(lesion.any(axis=0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def close_up(lesion: Bools, size: tuple[int, int], *, snapped: bool = False) -> Window:
    """Frame a lesion in a square, as far as an image of this ``size`` allows.

    A ``snapped`` window has one of a few sizes and places. The finders of different folds then
    mostly ask for the same one, which is embedded once.
    """
    first, last = np.reshape(bounds(lesion), (2, 2)) * size / lesion.shape[::-1]
    centre = (first + last) / 2
    steps = max(2 * np.log2(_CONTEXT * max(last - first) / max(size)), _SMALLEST_STEP)
    side = max(size) * 2 ** ((round(steps) if snapped else steps) / 2)
    if snapped:
        centre = np.round(centre * _STEPS_A_SIDE / side) * side / _STEPS_A_SIDE
    sides = np.minimum(np.ceil(side), size)
    left, top = np.round(np.clip(centre - sides / 2, 0, size - sides)).astype(int).tolist()
    return left, top, left + int(sides[0]), top + int(sides[1])


def lesion_shares(
    lesion: Bools, grid: tuple[int, ...], size: tuple[int, int], window: Window | None = None
) -> Floats:
    """Give the lesion's share of each cell of a grid over a window, or over the whole image."""
    left, top, right, bottom = np.divide(window or (0, 0, *size), size * 2) * (
        lesion.shape[::-1] * 2
    )
    mask = Image.fromarray(lesion.astype(np.float32))
    cells = mask.resize((grid[1], grid[0]), Image.Resampling.BOX, (left, top, right, bottom))
    return np.asarray(cells)


def lesion_and_rim(patches: Floats, shares: Floats) -> Floats:
    """Average the channels over a lesion, and then over the patches around it."""
    rim = ndimage.maximum_filter(shares, 3) - shares
    weights = np.stack([shares.ravel(), rim.ravel()]) + 1e-6
    weights /= weights.sum(axis=1, keepdims=True)
    return np.ravel(weights.astype(np.float32) @ patches.reshape(-1, patches.shape[-1]))


def shape_features(lesion: Bools, *, traced: bool) -> Floats:
    """Measure the ``SHAPES``. A box is not ``traced``, and says nothing of the margin."""
    from scipy.spatial import ConvexHull

    left, top, right, bottom = bounds(lesion)
    orientation = np.log((bottom - top) / (right - left))
    if not traced:
        return np.array([orientation, np.nan])
    inside = np.pad(lesion[top:bottom, left:right], 5)
    edge = np.argwhere(inside & ~ndimage.binary_erosion(inside))
    corners = np.vstack([edge + step for step in np.ndindex(2, 2)])
    # The blur keeps the pixels' own steps from counting as length.
    outline = np.hypot(*np.gradient(ndimage.gaussian_filter(inside.astype(float), 1))).sum()
    return np.array([orientation, ConvexHull(corners).area / outline])
