"""What a stored cohort has beyond AnnData's slots."""

from typing import Any

import msgspec

from panelsmith.cohort import Assay, Exclusion, Source
from panelsmith.errors import InputError, Notice

FORMAT = 1
KEY = "panelsmith"
DEPTHS = "depth"
"""The layer that holds read depths."""


class _Version(msgspec.Struct):
    format: int


class Record(_Version):
    """HDF5 cannot hold every column name as it is; ``column_names`` restores those."""

    assay: Assay
    excluded: tuple[Exclusion, ...]
    notices: tuple[Notice, ...]
    sources: tuple[Source, ...]
    column_names: dict[str, str]
    values_sha256: str = ""
    build: str | None = None


def decoded(stored: Any, name: str) -> Record | None:
    """The record in ``uns``, if there is one."""
    if stored is None:
        return None
    if (version := msgspec.json.decode(stored, type=_Version).format) > FORMAT:
        raise InputError(f"{name} has format {version}, not {FORMAT}; upgrade panelsmith.")
    return msgspec.json.decode(stored, type=Record)
