"""Options of how new samples relate to those that a model was trained on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from panelsmith.options.declaration import Options, one_of, option, switch
from panelsmith.options.survival import UNITS


@dataclass(frozen=True, kw_only=True)
class NewData(Options):
    heading = "New data"

    allow_shift: bool = switch(
        "Score values that lie far from those of training, as they are.", applies=("markers",)
    )
    laboratory: str | None = option(
        "NAME",
        "Which of a model's laboratories the samples come from; by default the one that they fit.",
        applies=("markers",),
    )


@dataclass(frozen=True, kw_only=True)
class PatientPages(Options):
    heading = "New data"

    report: bool = switch(
        "Also write a printable page for each patient, in a folder beside the table.",
        first=True,
        changes_result=False,
    )


@dataclass(frozen=True, kw_only=True)
class Adapting(Options):
    heading = "New data"

    controls: bool = switch("All samples are known controls.", first=True)
    laboratory: str | None = option("NAME", "What to call the new laboratory.")


@dataclass(frozen=True, kw_only=True)
class TimeUnits(Options):
    heading = "New data"

    training_unit: Literal["days", "weeks", "months", "years"] | None = option(
        "UNIT",
        "Of the training times, if the model does not know it.",
        check=one_of(*UNITS),
        applies=("survival",),
    )
