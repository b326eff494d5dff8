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
    """A model's own training patients are left out of its comparison. A column may hold numbers or
    stages that rise with the risk, or words such as low and high.
    """
    random: int | None = option(
        "N",
        "How many random panels to compare with; 0 is none (1,000, given five features a marker).",
        check=whole(0, MAX_RANDOM_PANELS),
    )
    """They are drawn from at most 5,000 usable features, and at most 1,000 patients of each class
    or status take part.
    """
    covariates: Names | None = option(
        "A,B", "Clinical variables to adjust the frozen score for, and to compare it with."
    )
    """They enter every model without a penalty. A stage (``Stage IIB``, ``pT2``, ``N1mi``) enters
    as its main level, and any other text as a category. ``Stage X`` and a category that the model
    never saw are missing. A column that does not vary, or that looks like an identifier, is
    refused.
    """
