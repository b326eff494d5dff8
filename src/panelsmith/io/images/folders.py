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

from panelsmith import atomic, progress
from panelsmith.cohort import PATIENT, Assay, Cohort, Source
from panelsmith.cohort.images import ImageFile
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.identifiers import sample_table
from panelsmith.io.images.files import emptiness, is_image, open_image, pixels
from panelsmith.io.parsing.files import source_of
from panelsmith.io.samples.sheets import FILE_NAME

THUMBNAIL = 48
_MASK = re.compile(r"(?i)(.+?)(?:[-_. ](?:mask.*|segmentation)|_tumou?r|_other\d+)|mask[-_. ](.+)")
_MASK_FOLDERS = {"mask", "masks"}
_OTHER_PICTURES = {".bmp", ".gif", ".webp", ".heic", ".avif", ".svs", ".ndpi"}


def read_images(source: Path, files: Sequence[Path], assay: Assay | None = None) -> Cohort:
    """The images among ``files``. The column ``class`` names each one's folder in ``source``, and
    ``subfolder`` the innermost one where they go deeper. ``source`` may be one image."""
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
    values, images, patients = np.empty((THUMBNAIL**2, len(paths)), np.float32), [], []
    with progress.step(f"Reading {source.name}", len(paths)) as advance:
        for k, path in enumerate(paths):
            image = open_image(path)
            values[:, k] = pixels(image, THUMBNAIL)
            checksum = source_of(path).sha256
            outlines = tuple(masks[path])
            images.append(ImageFile(path.absolute(), checksum, outlines, emptiness(image)))
            patients.append(image.info.get("patient"))
            advance(1)
    columns = {
        "class": [place.parts[0] if len(place.parts) > 1 else None for place in places],
        "subfolder": [place.parent.name if len(place.parts) > 2 else None for place in places],
        PATIENT: patients,
        FILE_NAME: _unique([p.name for p in places], [p.as_posix() for p in places]),
    }
    ids = _unique([_stem(p) for p in places], [(p.parent / _stem(p)).as_posix() for p in places])
    table = pd.DataFrame(columns, dtype=object).dropna(axis=1, how="all")
    samples = sample_table(ids, table)
    listed = "\n".join(
        " ".join([place.as_posix(), image.sha256, *(source_of(m).sha256 for m in image.masks)])
        for image, place in zip(images, places, strict=True)
    )
    checksum = hashlib.sha256(listed.encode(errors="replace")).hexdigest()
    return Cohort(
        values,
        samples,
        pd.DataFrame(index=pd.RangeIndex(len(values)).map("pixel{}".format).rename("feature")),
        "images",
        notices=tuple(_notices(files, orphans)),
        sources=(Source(source.absolute().name, checksum),),
        images=dict(zip(samples.index, images, strict=True)),
    )


def _without_masks(
    folder: Path, paths: list[Path]
) -> tuple[list[Path], dict[Path, list[Path]], list[Path]]:
    """The samples, the masks of each, and the masks that belong to none."""
    by_stem: dict[str, list[Path]] = defaultdict(list)
    owners = {}
    for path in paths:
        if named := _MASK.fullmatch(path.stem):
            owners[path] = named[1] or named[2]
        elif _MASK_FOLDERS & {part.lower() for part in path.relative_to(folder).parent.parts}:
            owners[path] = path.stem
        else:
            by_stem[path.stem].append(path)
    masks, orphans = defaultdict(list), []
    for path, stem in owners.items():
        found = [image for image in by_stem[stem] if image.parent == path.parent] or by_stem[stem]
        if len(found) == 1:
            masks[found[0]].append(path.absolute())
        else:
            orphans.append(path)
    return [path for path in paths if path not in owners], masks, orphans


def _refuse_empty_classes(folder: Path, places: list[Path]) -> None:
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
    return path.name if path.suffix[1:].isdigit() else path.stem


def _unique(short: list[str], long: list[str]) -> list[str]:
    return short if len(set(short)) == len(short) else long
