"""Options of a run: where it writes, and how it works."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.options.declaration import Options, option, switch, whole

if TYPE_CHECKING:
    from panelsmith.options.types import Location


@dataclass(frozen=True, kw_only=True)
class Writing(Options):
    heading = "Run"

    out: Location | None = option(
        "PATH",
        "Where to write (on the command line: panelsmith-COMMAND).",
        first=True,
        changes_result=False,
    )
    force: bool = switch("Replace an earlier result.", changes_result=False)


@dataclass(frozen=True, kw_only=True)
class Threads(Options):
    heading = "Run"

    jobs: int | None = option(
        "N", "Threads (every core).", check=whole(1, 4096), changes_result=False
    )


@dataclass(frozen=True, kw_only=True)
class Memory(Options):
    heading = "Run"

    memory: str | int | None = option(
        "SIZE", "The memory to stay within, such as 4GB (what is free).", changes_result=False
    )
    """The least is 500MB. An analysis needs about 380 MB, plus 450 bytes a feature and 8 kB a
    sample, plus up to 18 bytes for each screened value of each running job; ``--jobs`` is lowered
    to fit. Every ``--harmonize`` method but ``standard`` needs the values in memory.
    """


@dataclass(frozen=True, kw_only=True)
class Workers(Threads):
    scheduler: str | None = option(
        "ADDRESS", "Spread the work over this Dask scheduler's workers.", changes_result=False
    )


@dataclass(frozen=True, kw_only=True)
class Running(Workers):
    seed: int = option(
        "N", "The seed of every random choice (0).", default=0, check=whole(0, 2**32 - 1)
    )
