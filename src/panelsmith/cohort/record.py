"""What is recorded of a cohort beside its values and tables, and how an AnnData holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import msgspec

from panelsmith.errors import InputError, Notice

Assay = Literal[
    "beta",
    "m-value",
    "percent",
    "counts",
    "rpkm",
    "tpm",
    "log",
    "intensity",
    "ct",
    "copies",
    "abundance",
    "mutations",
    "table",
    "images",
]
ASSAYS: tuple[Assay, ...] = get_args(Assay)[:-1]
"""What the numbers of a matrix can be."""

FORMAT = 1
KEY = "panelsmith"
DEPTHS = "depth"
"""The layer that holds read depths."""


@dataclass(frozen=True)
class Exclusion:
    """A sample left out. Samples left out for one cause share one ``reason``, word for word."""

    sample: str
    reason: str


@dataclass(frozen=True)
class Source:
    """A file that was read, and the SHA-256 of its bytes."""

    name: str
    sha256: str


@dataclass(frozen=True)
class Join:
    """A sheet's ``key`` column, which named so many samples: by name, or ``through`` a column."""

    sheet: str
    key: str
    through: str | None
    n_samples: int


@dataclass(frozen=True)
class OwnTerms:
    """What one of several studies says in its own way.

    ``options`` are its own, by name. ``former`` gives, by ``column_key``, what its renamed columns
    were called, since a name may have told a unit.
    """

    options: Mapping[str, Any]
    former: Mapping[str, str]


@dataclass(frozen=True)
class Calling:
    """How sequencing calls were read.

    Attributes
    ----------
    modification
        5mC or 5hmC; None for other data, which does not tell.
    min_depth
        A site with fewer reads in a sample was made missing there.
    by_default
        The files held both modifications, and nobody said which to take.
    """

    modification: str | None = None
    min_depth: int = 1
    by_default: bool = False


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
    calling: Calling = Calling()


def decoded(stored: Any, name: str) -> Record | None:
    """The record in ``uns``, if there is one."""
    if stored is None:
        return None
    if (version := msgspec.json.decode(stored, type=_Version).format) > FORMAT:
        raise InputError(f"{name} has format {version}, not {FORMAT}; upgrade panelsmith.")
    return msgspec.json.decode(stored, type=Record)
