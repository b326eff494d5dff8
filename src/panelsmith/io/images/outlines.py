"""The lesion that someone has marked on an image: by mask files, or by a box in the sheet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.ndimage import binary_fill_holes

from panelsmith.arrays import Bools
from panelsmith.clinical.cells import known, numbers
from panelsmith.clinical.columns.names import letters_of
from panelsmith.cohort import Cohort
from panelsmith.cohort.images import ImageFile
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.images.files import open_mask
from panelsmith.io.images.folders import is_of_another_lesion
from panelsmith.model.lesion import bounds, heaviest_part

NO_OUTLINE = "no lesion is marked on the image"
OUTLINED = Notice(
    "outlines",
    "The model is given each lesion's outline. Whoever drew it may have known the diagnosis, and "
    "have drawn a cancer more ragged, so outlines that are drawn blind may do worse.",
)
HOW_TO_OUTLINE = (
    "Mark each lesion by a file NAME_mask.png, or by a box in the sheet's columns x_min, y_min, "
    "x_max and y_max."
)

_SIDE = 256  # pixels of an outline's longer side, so that its roughness has one scale
_BY_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_BY_SIZE = (("x", "y", "width", "height"), ("x", "y", "w", "h"), ("left", "top", "width", "height"))
_PREFIXES = ("", "box", "bbox", "roi")
_LEAST_BOX = 2  # pixels; smaller numbers are shares of the image
_RECTANGLE = 0.98  # a mask that fills so much of its bounds is a box


@dataclass(frozen=True, eq=False)
class Outline:
    """One lesion as a mask over the image. Unless ``traced``, it is the ellipse within a box."""

    inside: Bools
    traced: bool


def with_boxes(cohort: Cohort, ids: pd.Index) -> list[ImageFile]:
    """Give the images of the samples ``ids``, each with its box if the sheet has one."""
    images = [cohort.images[sample] for sample in ids]
    spelled = {letters_of(name): name for name in cohort.samples}
    for names in (*_BY_CORNERS, *_BY_SIZE):
        for prefix in _PREFIXES:
            if all(prefix + name in spelled for name in names):
                cells = cohort.samples.loc[ids, [spelled[prefix + name] for name in names]]
                return _boxed(images, cells, by_size=names in _BY_SIZE)
    return images


def _boxed(images: Sequence[ImageFile], cells: pd.DataFrame, *, by_size: bool) -> list[ImageFile]:
    """Read and check the boxes. Empty cells, or zeros, say that an image has none."""
    boxes = np.column_stack([numbers(cells[name]) for name in cells]).astype(float)
    given = np.any([known(cells[name]) for name in cells], axis=0) & boxes.any(axis=1)
    if by_size:
        boxes[:, 2:] += boxes[:, :2]
    corners = np.sort(boxes.reshape(-1, 2, 2), axis=1)
    sizes = np.array([image.size for image in images])[:, None]
    within = corners.clip(0, sizes)
    sides = np.ptp(within, axis=1)
    fits = (sides >= np.maximum(_LEAST_BOX, np.ptp(corners, axis=1) / 2)).all(axis=1)
    if (wrong := given & ~fits).any():
        raise InputError(
            f"The boxes of {listing(cells.index[wrong], 3)} are incomplete, empty or outside their "
            f"images. Give {listing(cells.columns)} in pixels of each image, from its upper left."
        )
    return [
        replace(image, box=tuple(box.ravel().tolist())) if has_box else image
        for image, box, has_box in zip(images, within, given, strict=True)
    ]


def outline_of(image: ImageFile) -> Outline | None:
    """Give the image's main lesion: the largest in its masks, or else that in its box."""
    size = _reduced_size(image.size)
    inside = open_mask([path for path in image.masks if not is_of_another_lesion(path)], size)
    if inside.any():
        inside = binary_fill_holes(inside)  # an outline may be drawn as a line
        inside = heaviest_part(inside, inside.astype(float))
        left, top, right, bottom = box = bounds(inside)
        if inside[top:bottom, left:right].mean() < _RECTANGLE:
            return Outline(inside, traced=True)
        return Outline(_ellipse(box, size), traced=False)
    if image.box:
        return Outline(
            _ellipse(np.multiply(image.box, size[0] / image.size[0]), size), traced=False
        )
    return None


def all_lesions(image: ImageFile) -> Bools | None:
    """Give everything that is marked as a lesion; None if the image has no mask and no box."""
    if not (image.masks or image.box):
        return None
    inside = open_mask(image.masks, _reduced_size(image.size))
    if main := outline_of(image):
        left, top, right, bottom = bounds(main.inside)
        if not main.traced:
            inside[top:bottom, left:right] = False
        inside |= main.inside
    return inside


def _reduced_size(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(round(side * _SIDE / max(size)), 1) for side in size)
    return width, height


def _ellipse(box: Sequence[float] | np.ndarray, size: tuple[int, int]) -> Bools:
    left, top, right, bottom = box
    rows, columns = np.ogrid[: size[1], : size[0]]
    across = (2 * columns + 1 - left - right) / max(right - left, 2)
    down = (2 * rows + 1 - top - bottom) / max(bottom - top, 2)
    return np.asarray(across**2 + down**2 <= 1)
