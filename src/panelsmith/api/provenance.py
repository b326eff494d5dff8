"""What it takes to repeat a run."""

import hashlib
import os
import platform
import shlex
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from panelsmith.cohort import Cohort, Source
from panelsmith.model.panel_model import FILE_NAME
from panelsmith.results.common import Run
from panelsmith.version import __version__
from panelsmith.workflows.options import Scope, flag

HOW = ("jobs", "memory", "scheduler")
"""The options that change how a run is done, and nothing in its result."""

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn")
_REPEATED = ("samples", "where", "merge", "rename", "derive", "prior", "comparator")
_FILES = ("annotation", "background", "features_in")


def describe_run(
    command: str, data: Any, given: dict[str, Any], options: Scope, cohort: Cohort, model: Any
) -> Run:
    """``given`` are the options that the caller set. Objects in memory appear by their type."""
    defaults = {field.name: field.default for field in fields(options)}
    words = ["panelsmith", command, *_each(_plain(model or [])), *_each(_plain(data))]
    given = {name: value for name, value in given.items() if name != "named_as"}
    for name, value in given.items():
        plain = _plain(value)
        if plain is True:
            words.append(flag(name))
        elif plain not in ([], defaults.get(name)) and name not in HOW:
            values = _each(plain) if name in _REPEATED else [",".join(_each(plain))]
            words += [word for value in values for word in (flag(name), value)]
    versions = {"panelsmith": __version__, "python": platform.python_version()}
    paths = [
        Path(p).expanduser()
        for name in _FILES
        if isinstance(p := given.get(name), str | os.PathLike)
    ]
    if isinstance(model, str | os.PathLike):
        paths += [Path(model).expanduser(), Path(model, FILE_NAME).expanduser()]
    return Run(
        command=shlex.join(words),
        options={name: _plain(value) for name, value in (vars(options) | given).items()},
        seed=int(options.seed),
        versions=versions | {name: version(name) for name in _LIBRARIES},
        inputs=[*cohort.sources, *(_source(path) for path in paths if path.is_file())],
    )


def _source(path: Path) -> Source:
    with path.open("rb") as file:
        return Source(path.name, hashlib.file_digest(file, "sha256").hexdigest())


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1:
        return [_plain(item) for item in value]
    return repr(value) if hasattr(value, "get_params") else f"<{type(value).__name__}>"


def _each(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]
