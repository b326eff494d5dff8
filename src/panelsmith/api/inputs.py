"""The files and folders that a call reads, which its output must leave alone."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from panelsmith.options.declaration import Options
from panelsmith.options.fusion import Fusion


def input_paths(options: Options, *arguments: Any) -> list[Path]:
    """List the paths that the ``arguments`` name, and the files that any option names.

    An option's folder does not count: ``--label status`` does not mean a result called so.
    """
    values = [value for name, value in vars(options).items() if name != "out"]
    arguments = (*arguments, options.part(Fusion).with_)
    return [*_existing(arguments), *(path for path in _existing(values) if path.is_file())]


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
