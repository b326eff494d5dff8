"""Options of methylation: where sites lie, which reads count, and regions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.errors import InputError
from panelsmith.options.declaration import Options, option, switch, whole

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


@dataclass(frozen=True, kw_only=True)
class RegionScan(Options):
    heading = "Methylation"

    regions: bool = switch("Also find differentially methylated regions, for regions.tsv.")
    permutations: int | None = option(
        "N",
        "Shuffles for the regions' family-wise p (1,000 to 10,000, by the number of sites).",
        check=whole(1, 100_000),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.permutations is not None and not self.regions:
            raise InputError("--permutations goes with --regions; a scan of features has none.")
