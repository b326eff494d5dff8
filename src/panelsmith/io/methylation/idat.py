"""Illumina's IDAT files (version 3): one scan of one array in one colour."""

import re
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.errors import InputError, listing
from panelsmith.io.parsing.files import opened

_NAME = re.compile(r"(?i)(?P<array>.*?)(?:[_.-](?P<colour>grn|green|red))?\.idat(\.gz)?$")
_HEADER = struct.Struct("<4sqi")  # the signature, the version, and the number of sections
_SECTION = struct.Struct("<Hq")  # a section's code, and where it begins
_VERSION = 3
_N_BEADS = 1000
_ADDRESSES = 102
_MEANS = 104
_BEAD_COUNTS = 107
_BARCODE = 402


@dataclass(frozen=True, eq=False)
class ChannelScan:
    """The mean intensity of each bead type, by its address; ``slide`` may be empty."""

    addresses: Ints
    means: Ints
    slide: str


@dataclass(frozen=True)
class Pair:
    """The two scans of one sample."""

    name: str
    green: Path
    red: Path


def is_scan(path: Path) -> bool:
    return bool(_NAME.match(path.name))


def other_channel(path: Path) -> list[Path]:
    """The scans of the same array that lie beside this one."""
    array = _array_and_colour(path)[0]
    beside = ((each, _NAME.match(each.name)) for each in sorted(path.parent.iterdir()))
    return [each for each, name in beside if name and name["array"] == array and each != path]


def pairs_of(paths: list[Path]) -> list[Pair]:
    """Each array's green and red file. A packed copy beside a plain file is passed over."""
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(paths):
        array, colour = _array_and_colour(path)
        earlier = found[array].setdefault(colour, path)
        if earlier.parent != path.parent:
            raise InputError(
                f"{path.name} lies both in {earlier.parent} and in {path.parent}; keep one."
            )
    lacking = [
        f"{array}_{colour}.idat"
        for array, files in found.items()
        for colour in ("Grn", "Red")
        if colour not in files
    ]
    if lacking:
        raise InputError(
            f"A channel is missing: {listing(lacking)}. Each sample needs its _Grn and its _Red "
            "file; add what is missing, or move the lone file out of the folder."
        )
    return [Pair(array, files["Grn"], files["Red"]) for array, files in sorted(found.items())]


def _array_and_colour(path: Path) -> tuple[str, str]:
    parts = _NAME.match(path.name)
    if not parts or not parts["colour"]:
        raise InputError(
            f"{path.name} does not tell its channel; end the names in _Grn.idat and _Red.idat."
        )
    return parts["array"], "Red" if parts["colour"].lower() == "red" else "Grn"


def count_beads(path: Path) -> int:
    """The number of bead types, which tells the kind of array. Only the file's top is read."""
    with opened(path) as contents:
        try:
            contents.stream.seek(_sections(contents.start, path)[_N_BEADS])
            return int(struct.unpack("<i", contents.stream.read(4))[0])
        except (struct.error, LookupError, ValueError, OverflowError):
            raise _damaged_error(path) from None


def read_scan(path: Path) -> ChannelScan:
    with opened(path) as contents:
        data = contents.whole().read()
    try:
        starts = _sections(data, path)
        (n_beads,) = struct.unpack_from("<i", data, starts[_N_BEADS])
        addresses = np.frombuffer(data, "<i4", n_beads, starts[_ADDRESSES])
        means = np.frombuffer(data, "<u2", n_beads, starts[_MEANS])
        slide = _text(data, starts[_BARCODE]) if _BARCODE in starts else ""
    except (struct.error, LookupError, ValueError, OverflowError):
        raise _damaged_error(path) from None
    whole = max(starts.values()) <= len(data) and starts.get(_BEAD_COUNTS, 0) + n_beads <= len(data)
    order = np.argsort(addresses, kind="stable")
    addresses = addresses[order]
    if n_beads <= 0 or not whole or not np.diff(addresses).all():
        raise _damaged_error(path)
    return ChannelScan(addresses, means[order], slide)


def _sections(data: bytes, path: Path) -> dict[int, int]:
    """Where each section of the file begins, by its code."""
    signature, version, n_sections = _HEADER.unpack_from(data)
    if signature != b"IDAT":
        raise _damaged_error(path)
    if version != _VERSION:
        raise InputError(
            f"{path.name} is an IDAT file of version {version}, as expression arrays write; "
            f"methylation arrays write version {_VERSION}. Move it out of the folder."
        )
    table = data[_HEADER.size : _HEADER.size + n_sections * _SECTION.size]
    return dict(_SECTION.iter_unpack(table))


def _text(data: bytes, start: int) -> str:
    """A short string, which follows its length in one byte."""
    return data[start + 1 : start + 1 + data[start]].decode("ascii")


def _damaged_error(path: Path) -> InputError:
    return InputError(
        f"{path.name} is a damaged or cut IDAT file; copy it again from the scanner or the archive."
    )
