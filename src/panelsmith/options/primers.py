"""Options of ``primers``."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.options.declaration import Options, option, whole
from panelsmith.options.run import Threads, Writing

if TYPE_CHECKING:
    from panelsmith.options.types import Location


@dataclass(frozen=True, kw_only=True)
class OligoOptions(Options):
    heading = "Design"

    genome: Location | None = option(
        "FASTA", "The whole reference genome, of the markers' build.", first=True
    )
    amplicon: int | None = option(
        "N", "The longest product, in bases (the run's, or 150).", check=whole(10, 100_000)
    )
    vcf: Location | None = option("VCF", "Common variants, which no oligo may cover.")
    annotation: Location | None = option(
        "FILE", "The array's manifest, if the run had none to place its probes."
    )


@dataclass(frozen=True, kw_only=True)
class PrimerOptions(OligoOptions, Writing, Threads):
    required = ("genome",)
