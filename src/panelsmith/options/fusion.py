"""The option that adds further data types, and the options that can address one of them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from panelsmith.errors import InputError
from panelsmith.options.declaration import Options, option

if TYPE_CHECKING:
    from panelsmith.options.types import Data, Rules

SEPARATOR = ":"
"""Stands between the name of a further type and its feature's id, as in ``protein:ER``."""


@dataclass(frozen=True, kw_only=True)
class Fusion(Options):
    heading = "Several data types"

    with_: Mapping[str, Data] | Rules | None = option(
        "NAME=PATH",
        "Another data type of the same patients, such as protein=rppa.tsv. It keeps its own assay, "
        "scale and screen, and its features are called NAME:ID.",
        repeatable=True,
    )
    """The first type is called ``main``, unless it is also written as NAME=PATH. Samples are
    matched by id, and within TCGA whatever their aliquot. A folder of images enters as its leading
    principal components. Other flags address a type as in ``--exclude protein:ER`` and ``--assay
    protein=log``.
    """

    def further_types(self) -> dict[str, list[Any]]:
        """What to read for each name. A name that is given twice has two studies."""
        found: dict[str, list[Any]] = {}
        for name, data in self._pairs():
            if not isinstance(name, str) or not name.strip() or set(name) & set(SEPARATOR + ",="):
                raise InputError(f"--with needs a name without ':', ',' or '='; got {name!r}.")
            studies = list(data) if isinstance(data, list | tuple) else [data]
            found.setdefault(name.strip(), []).extend(studies)
        return found

    def _pairs(self) -> list[tuple[Any, Any]]:
        """List the name and the data of each use of ``--with``."""
        if self.with_ is None:
            return []
        if isinstance(self.with_, Mapping):
            return list(self.with_.items())
        pairs = []
        for rule in self.with_ if isinstance(self.with_, list | tuple) else [self.with_]:
            text = os.fspath(rule) if isinstance(rule, str | os.PathLike) else ""
            name, _, path = text.partition("=")
            if not path:
                raise InputError(
                    "--with takes NAME=PATH, as in protein=rppa.tsv (in Python, "
                    f"with_={{'protein': data}}); got {text or type(rule).__name__!r}."
                )
            pairs.append((name, path))
        return pairs
