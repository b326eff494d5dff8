"""Trying the options that might mend a failed reading, so that no advice is given untried."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice

Remedy = Mapping[str, str]
"""Values for options of reading, by the options' names."""

Settings = TypeVar("Settings", bound=Any)
_MOST_TRIED = 4  # each costs one more reading


class RemediableError(InputError):
    """A refusal that one of the ``remedies`` may overcome. ``advice`` is for when none does.

    They are ``safe`` if one that works cannot have misread the data.
    """

    def __init__(
        self, cause: str, remedies: Sequence[Remedy] = (), advice: str = "", *, safe: bool = False
    ) -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause
        self.remedies = remedies
        self.safe = safe


def remedied(read: Callable[[Settings], list[Cohort]], settings: Settings) -> list[Cohort]:
    """Read the studies; on a refusal, take the one safe remedy or name all that work.

    ``settings`` is a dataclass with a field for each option. What the user gave is not overruled.
    """
    try:
        return read(settings)
    except RemediableError as error:
        refusal = error
    working = []
    for remedy in refusal.remedies[:_MOST_TRIED]:
        with suppress(InputError):
            cohorts = read(replace(settings, **remedy))
            working.append(remedy)
    if not working:
        raise InputError(str(refusal))
    flags = " or ".join(map(_as_flags, working))
    unasked = all(getattr(settings, name) is None for name in working[0])
    if refusal.safe and unasked and len(working) == len(cohorts) == 1:
        message = f"{refusal.cause} It was read with {flags}, which works."
        return [cohorts[0].noting([Notice("remedy-taken", message)])]
    which = ", whichever is meant" if len(working) > 1 else ", if that is meant"
    raise InputError(f"{refusal.cause} It can be read with {flags}{which}.")


def _as_flags(remedy: Remedy) -> str:
    return " ".join(f"--{name} {shlex.quote(value)}" for name, value in remedy.items())
