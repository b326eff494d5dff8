"""What it takes to repeat a run."""

import hashlib
import os
import platform
import shlex
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from panelsmith.cohort import Cohort, Source
from panelsmith.model.panel_model import FILE_NAME
from panelsmith.options.commands import ReportOptions
from panelsmith.options.declaration import DeclaredOption, as_items, flag
from panelsmith.options.run import Writing
from panelsmith.results.common import Run
from panelsmith.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn")


def describe_run(
    command: str, data: Any, options: ReportOptions, cohort: Cohort, model: Any
) -> Run:
    """Record the command, options, versions and inputs; objects in memory appear by their type."""
    further = options.further_types().items()
    rules = [f"{name}={_as_json(study)}" for name, studies in further for study in studies]
    options = replace(options, with_=rules or None)
    words = ["panelsmith", command, *_as_words(_as_json(model or [])), *_as_words(_as_json(data))]
    for each in options.given():
        if each.option.changes_result:
            words += _flag_words(each, _as_json(getattr(options, each.name)))
    named = [getattr(options, each.name) for each in options.given() if each.option.file]
    files = [file for each in named for file in as_items(each)]
    paths = [Path(file).expanduser() for file in files if isinstance(file, str | os.PathLike)]
    if isinstance(model, str | os.PathLike):
        paths += [Path(model).expanduser(), Path(model, FILE_NAME).expanduser()]
    versions = {"panelsmith": __version__, "python": platform.python_version()}
    where_written = vars(Writing())
    return Run(
        command=shlex.join(words),
        options={
            k: _as_json(value) for k, value in vars(options).items() if k not in where_written
        },
        seed=int(options.seed),
        versions=versions | {name: version(name) for name in _LIBRARIES},
        inputs=[*cohort.sources, *(_source(path) for path in paths if path.is_file())],
    )


def _flag_words(each: DeclaredOption, value: Any) -> list[str]:
    if value is True:
        return [flag(each.name)]
    uses = _as_words(value) if each.option.repeatable else [",".join(_as_words(value))]
    return [word for use in uses for word in (flag(each.name), use)]


def _source(path: Path) -> Source:
    with path.open("rb") as file:
        return Source(path.name, hashlib.file_digest(file, "sha256").hexdigest())


def _as_json(value: Any) -> Any:
    """Turn an option's value into plain data; any other object becomes the name of its type."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1:
        return [_as_json(item) for item in value]
    return repr(value) if hasattr(value, "get_params") else f"<{type(value).__name__}>"


def _as_words(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]
