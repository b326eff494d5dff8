"""A folder of images as a Cohort, whose values are thumbnails.

A model takes its own features from the files: see ``encoding``.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from panelsmith import atomic, progress
from panelsmith.cohort import PATIENT, Assay, Cohort, Source
from panelsmith.cohort.images import ImageFile
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.identifiers import sample_table
from panelsmith.io.images.files import emptiness, is_image, open_image, pixels
from panelsmith.io.images.marks import stroke_counts
from panelsmith.io.parsing.files import source_of
from panelsmith.io.samples.sheets import FILE_NAME

THUMBNAIL = 48
_MASK = re.compile(r"(?i)(.+?)(?:[-_. ](?:mask.*|segmentation)|_tumou?r|_other\d+)|mask[-_. ](.+)")
_OTHER_LESION = re.compile(r"(?i)_other\d+$")
_MASK_FOLDERS = {"mask", "masks"}
_OTHER_PICTURES = {".bmp", ".gif", ".webp", ".heic", ".avif", ".svs", ".ndpi"}


def read_images(source: Path, files: Sequence[Path], assay: Assay | None = None) -> Cohort:
    """Read the images among ``files``, which lie in the folder ``source`` or are that one file."""
    if assay:
        raise InputError(f"{source} holds images, which have no --assay; leave it out.")
    folder = source if source.is_dir() else source.parent
    paths, masks, orphans = _without_masks(folder, [path for path in files if is_image(path)])
    if not paths:
        raise InputError(
            f"{source} holds only masks ({listing((p.name for p in orphans), 3)}); give the images."
        )
    places = [path.relative_to(folder) for path in paths]
    _refuse_empty_classes(folder, places)

    thumbnails = np.empty((THUMBNAIL**2, len(paths)), np.float32)
    images = []
    patients = []
    with progress.step(f"Reading {source.name}", len(paths)) as advance:
        for k, path in enumerate(paths):
            image = open_image(path)
            thumbnails[:, k] = pixels(image, THUMBNAIL)
            images.append(_image_file(path, image, masks[path]))
            patients.append(image.info.get("patient"))
            advance(1)

    samples = _sheet(places, patients)
    features = pd.RangeIndex(len(thumbnails)).map("pixel{}".format).rename("feature")
    return Cohort(
        thumbnails,
        samples,
        pd.DataFrame(index=features),
        "images",
        notices=tuple(_notices(files, orphans)),
        sources=(Source(source.absolute().name, _checksum(images, places)),),
        images=dict(zip(samples.index, images, strict=True)),
    )


def is_of_another_lesion(mask: Path) -> bool:
    """Tell whether a mask is named ``NAME_other1``: of a lesion that the diagnosis is not of."""
    return bool(_OTHER_LESION.search(mask.stem))


def _image_file(path: Path, image: Image.Image, masks: list[Path]) -> ImageFile:
    return ImageFile(
        path=path.absolute(),
        sha256=source_of(path).sha256,
        size=image.size,
        strokes=stroke_counts(image),
        masks=tuple(masks),
        emptiness=emptiness(image),
    )


def _sheet(places: list[Path], patients: list[str | None]) -> pd.DataFrame:
    """Name each image's outermost folder as ``class``, and any deeper one as ``subfolder``."""
    columns = {
        "class": [place.parts[0] if len(place.parts) > 1 else None for place in places],
        "subfolder": [place.parent.name if len(place.parts) > 2 else None for place in places],
        PATIENT: patients,
        FILE_NAME: _shortest_unique([p.name for p in places], [p.as_posix() for p in places]),
    }
    ids = _shortest_unique(
        [_stem(p) for p in places], [(p.parent / _stem(p)).as_posix() for p in places]
    )
    return sample_table(ids, pd.DataFrame(columns, dtype=object).dropna(axis=1, how="all"))


def _checksum(images: list[ImageFile], places: list[Path]) -> str:
    """Hash a folder by its images, their masks and their places in it."""
    listed = "\n".join(
        " ".join([place.as_posix(), image.sha256, *(source_of(m).sha256 for m in image.masks)])
        for image, place in zip(images, places, strict=True)
    )
    return hashlib.sha256(listed.encode(errors="replace")).hexdigest()


def _without_masks(
    folder: Path, paths: list[Path]
) -> tuple[list[Path], dict[Path, list[Path]], list[Path]]:
    """Part the files into samples, the masks of each, and the masks that belong to none."""
    by_stem: dict[str, list[Path]] = defaultdict(list)
    owners = {}
    for path in paths:
        if named := _MASK.fullmatch(path.stem):
            owners[path] = named[1] or named[2]
        elif _MASK_FOLDERS & {part.lower() for part in path.relative_to(folder).parent.parts}:
            owners[path] = path.stem
        else:
            by_stem[path.stem].append(path)
    masks = defaultdict(list)
    orphans = []
    for path, stem in owners.items():
        found = [image for image in by_stem[stem] if image.parent == path.parent] or by_stem[stem]
        if len(found) == 1:
            masks[found[0]].append(path.absolute())
        else:
            orphans.append(path)
    return [path for path in paths if path not in owners], masks, orphans


def _refuse_empty_classes(folder: Path, places: list[Path]) -> None:
    """Stop at a class's folder without images, whose class would vanish unnoticed."""
    if any(len(place.parts) == 1 for place in places):
        return
    filled = {place.parts[0] for place in places}
    for inner in sorted(path for path in folder.iterdir() if path.is_dir()):
        aside = inner.name.startswith((".", "__")) or inner.name.lower() in _MASK_FOLDERS
        if not (aside or inner.name in filled or (inner / atomic.MANIFEST).exists()):
            raise InputError(
                f"The class folder {inner} holds no PNG, JPEG, TIFF or DICOM image, masks apart; "
                "add its images, or remove it."
            )


def _notices(files: Sequence[Path], orphans: list[Path]) -> list[Notice]:
    """Name the masks without an image, and the pictures of other formats."""
    unread = [path for path in files if path.suffix.lower() in _OTHER_PICTURES]
    return [
        Notice(code, f"{len(paths):,} files {why}: {listing((p.name for p in paths), 3)}.")
        for code, paths, why in [
            ("unmatched-masks", orphans, "are named as masks, match no one image, and are unused"),
            ("unread-images", unread, "are not PNG, JPEG, TIFF or DICOM, and were not read"),
        ]
        if paths
    ]


def _stem(path: Path) -> str:
    """Drop the extension, unless it is the last number of a DICOM file's name."""
    return path.name if path.suffix[1:].isdigit() else path.stem


def _shortest_unique(short: list[str], long: list[str]) -> list[str]:
    """Give the short names if they tell the images apart, and else the long ones."""
    return short if len(set(short)) == len(short) else long
