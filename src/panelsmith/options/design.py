"""Options that say which samples belong together."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from panelsmith.options.declaration import Options, column, one_of, option, switch

if TYPE_CHECKING:
    from panelsmith.options.types import Names


@dataclass(frozen=True, kw_only=True)
class DesignOptions(Options):
    heading = "Study design"

    group: str | None = column("What stays together. Patients and duplicates are found unasked.")
    batch: str | None = option(
        "COL|none", "Batches to compare within, if they go with the outcome; none pools them."
    )
    study: str | None = column("Studies within one file.")
    shared_ids: Literal["same", "different"] | None = option(
        "same|different",
        "Whether an id that another study has too, or a model's training, is the same patient.",
        check=one_of("same", "different"),
    )
    allow_exclusions: bool = switch(
        "Go on though over a quarter of the samples, or most of a class, cannot be used."
    )


@dataclass(frozen=True, kw_only=True)
class Vouching(Options):
    heading = "Features"

    keep: Names | None = option(
        "A,B", "Take these columns as they are: known at baseline, measured, and no patient ids."
    )
