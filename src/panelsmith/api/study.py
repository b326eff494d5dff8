"""``run``: the analysis that a study file describes."""

from typing import Any

import panelsmith
from panelsmith.api.study_file import StudyFile
from panelsmith.api.study_keys import COMMANDS
from panelsmith.options.keywords import keywords
from panelsmith.options.study import RunOptions
from panelsmith.options.types import Location


@keywords(RunOptions)
def run(study: Location, options: RunOptions) -> Any:
    """Run the command of a study file, and return what its function does.

    The keywords say only where to write and how to work, and outrank the file's own.

    Parameters
    ----------
    study
        A ``study.toml``, or the folder of the analysis that wrote one.
    """
    command, arguments = call_of(study, options)
    return getattr(panelsmith, command)(**arguments)


def call_of(study: Location, options: RunOptions) -> tuple[str, dict[str, Any]]:
    """The command of a study file and its keywords, with those ``options`` that it takes."""
    found = StudyFile.read(study)
    taken = {each.name for each in COMMANDS[found.command].declared()}
    given = {each.name: getattr(options, each.name) for each in options.given()}
    return found.command, found.arguments() | {k: v for k, v in given.items() if k in taken}
