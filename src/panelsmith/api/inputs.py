"""The files and folders that a call reads, which its output must leave alone."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from panelsmith.errors import InputError
from panelsmith.io.signatures import read_feature_list
from panelsmith.model.panel_model import FILE_NAME, read_model
from panelsmith.options.declaration import Group, Options, as_items
from panelsmith.options.features import Features
from panelsmith.options.fusion import Fusion


def input_paths(options: Options, *arguments: Any) -> list[Path]:
    """List the paths that the ``arguments`` name, and the files that any option names.

    An option's folder does not count: ``--label status`` does not mean a result called so.
    """
    values = [value for name, value in vars(options).items() if name != "out"]
    arguments = (*arguments, options.part(Fusion).with_)
    return [*_existing(arguments), *(path for path in _existing(values) if path.is_file())]


def option_files(options: Options, further: Any) -> list[Path]:
    """List the files that options or ``further`` values name; for a model's folder, its model."""
    named = [getattr(options, each.name) for each in options.given() if each.option.file]
    paths = _existing([named, further])
    return [file for path in paths for file in (path, path / FILE_NAME) if file.is_file()]


def with_listed_features(options: Group) -> Group:
    """Replace a file that ``--features`` names by the features that it lists, or a model's."""
    given = as_items(options.part(Features).features)
    path = next(_existing(given), None) if len(given) == 1 else None
    if path is None or not path.is_file():
        return options
    names = read_model(path).features if path.suffix == ".json" else read_feature_list(path)
    if not names:
        raise InputError(f"{path} lists no feature; give --features one name a line.")
    return replace(options, features=names)  # type: ignore[call-arg]


def _existing(given: Any) -> Iterator[Path]:
    """Find the paths that exist in a value, or in any list or mapping of values."""
    if isinstance(given, Mapping):
        yield from _existing(list(given.values()))
    elif isinstance(given, list | tuple):
        for each in given:
            yield from _existing(each)
    elif isinstance(given, str | os.PathLike):
        text = os.fspath(given)
        for spelling in (text, text.partition("=")[2]):  # a study may be given as NAME=PATH
            # Unlike Path's methods, these do not raise on a text that could not be a path.
            path = os.path.expanduser(spelling)  # noqa: PTH111
            if os.path.exists(path):  # noqa: PTH110
                yield Path(path)
