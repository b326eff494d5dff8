"""Opening what ``--against`` names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from panelsmith.api.models import as_model
from panelsmith.errors import InputError
from panelsmith.io.identifiers import distinct, file_stem
from panelsmith.model.panel_model import FILE_NAME
from panelsmith.options.declaration import as_items
from panelsmith.pipeline.external.rivals import Contender

_FILE_ENDINGS = (".json", ".tsv", ".csv", ".txt", ".xlsx")  # no column is named so


def contenders_of(against: Any) -> list[Contender]:
    """Open each model or signature under a name of its own; any other text is a sample column."""
    if isinstance(against, Mapping):
        named = [(str(name), item) for name, item in against.items()]
    else:
        named = [_named(item, number) for number, item in enumerate(as_items(against), 1)]
    names = distinct(name for name, _ in named)
    return [_open_contender(name, item) for name, (_, item) in zip(names, named, strict=True)]


def _named(item: Any, number: int) -> tuple[str, Any]:
    """Take the name from ``NAME=MODEL``, else from the file, its folder or the ``number``."""
    if not isinstance(item, str | os.PathLike):
        return f"model {number}", item
    if isinstance(item, str) and not _is_stored(item):
        name, _, rest = item.partition("=")
        return (name.strip(), rest) if name.strip() and rest else (item, item)
    path = Path(item).expanduser().absolute()
    return path.parent.name if path.name == FILE_NAME else file_stem(path.name), item


def _is_stored(text: str) -> bool:
    """Tell whether a text is the path of a file, or of a folder with a model."""
    # Unlike Path's methods, these do not raise on a text that could not be a path.
    path = os.path.expanduser(text)  # noqa: PTH111
    return os.path.isfile(path) or os.path.isfile(Path(path, FILE_NAME))  # noqa: PTH113


def _open_contender(name: str, item: Any) -> Contender:
    if isinstance(item, str) and not (_is_stored(item) or item.lower().endswith(_FILE_ENDINGS)):
        return Contender(name, item)
    try:
        return Contender(name, as_model(item).frozen)
    except InputError as error:
        raise InputError(f"--against: {error}") from None
