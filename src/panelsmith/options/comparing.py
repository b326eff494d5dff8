"""Options that set a validated model beside others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.options.declaration import Options, option, whole

if TYPE_CHECKING:
    from panelsmith.options.types import Models, Names

MAX_RANDOM_PANELS = 100_000


@dataclass(frozen=True, kw_only=True)
class Comparing(Options):
    heading = "Comparisons"

    against: Models | None = option(
        "[NAME=]MODEL",
        "Another model, signature or sample column, to score on the same patients.",
        repeatable=True,
        file=True,
    )
    random: int | None = option(
        "N",
        "How many random panels to compare with; 0 is none (1,000, given five features a marker).",
        check=whole(0, MAX_RANDOM_PANELS),
    )
    covariates: Names | None = option(
        "A,B", "Clinical variables to adjust the frozen score for, and to compare it with."
    )
