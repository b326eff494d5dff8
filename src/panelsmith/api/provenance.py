"""What it takes to repeat a run."""

import os
import platform
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Any

from panelsmith.api.command_line import as_json, command_words, with_typed_rules
from panelsmith.api.inputs import option_files
from panelsmith.cohort import Cohort
from panelsmith.io.inputs import inputs_of
from panelsmith.io.parsing.files import source_of
from panelsmith.model.panel_model import FILE_NAME
from panelsmith.options.commands import ReportOptions
from panelsmith.options.run import Writing
from panelsmith.results.common import Run
from panelsmith.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn")


def describe_run(
    command: str, data: Any, options: ReportOptions, cohort: Cohort, model: Any
) -> Run:
    """Record the command, options, versions and inputs; objects in memory appear by their type."""
    tables = {each.name: each for each in inputs_of(data) if each.own}
    words = command_words(command, data, options, model)
    options = with_typed_rules(options)
    paths = option_files(options, [each.own.get("annotation") for each in tables.values()])
    if isinstance(model, str | os.PathLike):
        paths += [Path(model).expanduser(), Path(model, FILE_NAME).expanduser()]
    versions = {"panelsmith": __version__, "python": platform.python_version()}
    where_written = vars(Writing())
    stated = {k: as_json(value) for k, value in vars(options).items() if k not in where_written}
    if tables:  # which no flags can say
        words = ["panelsmith", "run", "study.toml"]
        stated["cohorts"] = [
            {"name": each.name, "data": as_json(each.item)}
            | {name: as_json(value) for name, value in each.own.items()}
            for each in inputs_of(data)
        ]
    return Run(
        command=shlex.join(words),
        options=stated,
        seed=int(options.seed),
        versions=versions | {name: version(name) for name in _LIBRARIES},
        inputs=[*cohort.sources, *(source_of(path) for path in paths if path.is_file())],
    )
