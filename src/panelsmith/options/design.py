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
    """A TCGA barcode or a distinctive id such as ``GSM1629194`` is taken for the same patient. A
    row number, such as ``S1`` to ``S90``, is taken for another. The run asks about other plain
    numbers, unless the samples' values settle it.
    """
    allow_exclusions: bool = switch(
        "Go on though over a quarter of the samples, or most of a class, cannot be used."
    )


@dataclass(frozen=True, kw_only=True)
class Vouching(Options):
    heading = "Features"

    keep: Names | None = option(
        "A,B", "Take these columns as they are: known at baseline, measured, and no patient ids."
    )
    """It settles any question about a column: an identifier, follow-up, a code for missing values,
    or a column that seems to name patients.
    """
