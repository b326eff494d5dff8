"""Options of methylation: where sites lie, which reads count, and regions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.options.declaration import Options, option, whole

if TYPE_CHECKING:
    from panelsmith.options.types import Table


@dataclass(frozen=True, kw_only=True)
class Sites(Options):
    heading = "Methylation"

    annotation: Table | None = option(
        "FILE",
        "An array's manifest, or a table of genes, regions and positions.",
        applies=("markers",),
        file=True,
    )
    build: str | None = option(
        "NAME", "The genome build of the positions, such as hg38, where the files do not tell."
    )
    min_depth: int | None = option(
        "N", "A site with fewer reads in a sample is missing there (1).", check=whole(1)
    )
    modification: str | None = option("5mC|5hmC", "What to take from bedMethyl files (5mC).")
