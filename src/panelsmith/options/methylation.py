"""Options of methylation: where sites lie, which reads count, and regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

from panelsmith.errors import InputError
from panelsmith.options.declaration import Options, option, switch, whole

if TYPE_CHECKING:
    from panelsmith.options.types import Location, Table

AMPLICON = 150
"""Bases. Cell-free DNA comes in pieces of about 167, and bisulfite breaks longer DNA too."""


def _switch_or_file(value: object) -> str | None:
    return None if isinstance(value, bool | str | PathLike) else "be True, or a BED file"


@dataclass(frozen=True, kw_only=True)
class SiteOptions(Options):
    heading = "Methylation"

    annotation: Table | Sequence[Table] | None = option(
        "FILE",
        "An array's manifest, or a table of each feature's gene, region or position.",
        repeatable=True,
        applies=("markers",),
        file=True,
    )
    """The file may be Illumina's manifest, the Zhou lab's EPICv2 table, or a table of probes with
    some of the columns ``gene``, ``gene_group``, ``island``, ``chromosome`` and ``position`` (or
    ``pos_hg19`` or ``pos_hg38``, which also give the build). A probe is in a promoter if any
    transcript has it in TSS200, TSS1500, the 5'UTR or the first exon. IDAT files need the manifest
    itself. To match platforms by gene, give GEO's platform file, BioMart's export or a GTF; each
    study takes the file that knows most of its ids. A probe that lists several genes is used only
    where the gene has none of its own.
    """
    build: str | None = option(
        "NAME", "The genome build of the positions, such as hg38, where the files do not tell."
    )
    min_depth: int | None = option(
        "N", "A site with fewer reads in a sample is missing there (1).", check=whole(1)
    )
    modification: str | None = option("5mC|5hmC", "What to take from bedMethyl files (5mC).")


@dataclass(frozen=True, kw_only=True)
class Amplicons(Options):
    heading = "Methylation"

    amplicon: int | None = option(
        "N",
        "The bases that one assay spans: the widest region, and each marker's window (150).",
        check=whole(10, 100_000),
        applies=("markers", "places"),
    )
    # Its checksum is not recorded, which would take longer than most analyses.
    genome: Location | None = option(
        "FASTA",
        "The reference genome, for each marker's sequence before and after bisulfite.",
        applies=("markers", "places"),
    )


@dataclass(frozen=True, kw_only=True)
class RegionMarkers(Amplicons):
    regions: bool | Location | None = option(
        "[BED]",
        "Make the markers runs of neighbouring CpGs, or the intervals of a BED file.",
        default=False,
        check=_switch_or_file,
        applies=("markers",),
        file=True,
        bare=True,
    )
    """Runs are at most ``--amplicon`` bases wide, and follow from positions alone: the closest
    sites are joined first, and runs do not overlap. A BED file's intervals must have been chosen
    without these samples' outcomes.
    """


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
