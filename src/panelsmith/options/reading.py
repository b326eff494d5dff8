"""Options of reading: what the files hold, and which samples are wanted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from panelsmith.options.declaration import Options, option, switch
from panelsmith.options.fusion import Fusion
from panelsmith.options.methylation import SiteOptions
from panelsmith.options.run import Memory

if TYPE_CHECKING:
    from panelsmith.options.types import Codes, Lengths, Names, Rules, Table


@dataclass(frozen=True, kw_only=True)
class Selection(Options):
    heading = "Sample sheets"

    samples: Table | Sequence[Table] | None = option(
        "FILE", "A sample sheet, joined by identifier.", repeatable=True, first=True
    )
    id: str | None = option("COL", "The identifier column, where it is not found unasked.")
    where: Rules | None = option(
        "RULE", "Keep samples: COL=A,B, COL!=A, COL>0.6 or STUDY:COL=A.", repeatable=True
    )
    """``!=`` keeps the samples that have no value. Values from before or after ``--merge`` may be
    named, and an unknown value is an error.
    """
    merge: Rules | None = option("RULE", "Pool values: COL:NEW=A,B.", repeatable=True)
    rename: Rules | None = option("OLD=NEW", "Rename a sample column.", repeatable=True)
    derive: Rules | None = option("COL=REGEX", "Make a column from sample names.", repeatable=True)
    """The value is the pattern's first group, or else its whole match. ``STUDY:COL=REGEX`` applies
    to one study.
    """


@dataclass(frozen=True, kw_only=True)
class LayoutOptions(Options):
    heading = "File layout"

    sheet: str | None = option(
        "NAME", "The worksheet of the sample sheets or, if none is a workbook, of the data."
    )
    columns: Names | None = option("A,B", "Names for the columns of a table without a header.")
    orientation: str | None = option(
        "KIND", "What the rows are, features or samples, if that is unclear."
    )
    missing: Codes | None = option(
        "CODE", "A code for missing values, such as -999; COL=CODE for one column.", repeatable=True
    )
    values: str | None = option(
        "PATTERN",
        "The measurement columns, as in 'LFQ intensity (.+)': the part in brackets, or else the "
        "rest of the name, is the sample. In a folder, the one column of each file.",
    )
    """The pattern is a regular expression, found anywhere in a name and in any case. ``Area`` takes
    ``Area K1`` as sample K1, and ``*.Height`` does the same for ``K1.Height``. If the rows are
    samples, it picks the features. In a known layout it picks another column, as ``--values TPM``
    does for Salmon. Give the same flag to ``predict`` and ``validate``.
    """
    gene_column: Names | None = option(
        "COL", "The column of the features' genes, if it is not found unasked; A,B for studies."
    )
    long: Names | None = option(
        "SAMPLE,FEATURE,VALUE", "The columns of a table with one row for each sample and feature."
    )
    """Several rows for one sample and feature are refused, since they may be replicates, visits or
    different people. Join columns to tell them apart, as in ``--long patient+visit,protein,level``.
    """


@dataclass(frozen=True, kw_only=True)
class Scale(Options):
    heading = "Assay"

    assay: Names | None = option(
        "KIND",
        "What the values are: beta, m-value, percent, counts, rpkm, tpm, log, intensity, ct, "
        "copies, abundance, mutations or table. Inferred by default. NAME=KIND is for a data type "
        "of --with.",
    )
    lengths: Lengths | None = option(
        "FILE",
        "Gene lengths and ids, for RPKM and for matching studies: a table, a GTF, ensembl:grch38 "
        "or ensembl:grch37. Add :gene-body for spans in place of exonic lengths.",
    )
    """A table needs each gene's ``length``, or its ``start`` and ``end``, which both count. A GTF
    gives the union of each gene's exons, which suits RNA; spans suit 5hmC. Without this flag,
    lengths come from the matrix's own columns, or from ids such as ``chr1:101-2100``. Counts beside
    a study in RPKM are converted unasked, and genes without a length are then dropped.
    """
    to: str | None = option("UNIT", "Convert counts to rpkm or tpm.")
    all_sequenced: bool = switch(
        "Every sample was sequenced, so one that a mutation list lacks has no mutation."
    )


@dataclass(frozen=True, kw_only=True)
class CellOptions(Options):
    heading = "Methylation"

    cells: Table | None = option(
        "FILE",
        "Cell types' betas, a column each. Their estimated fractions become sample columns.",
        file=True,
    )


@dataclass(frozen=True, kw_only=True)
class Reading(Selection, LayoutOptions, Scale, SiteOptions, CellOptions, Memory):
    pass


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Fusion, Reading):
    """The options of ``read``, which has no command."""

    named_as: Sequence[str] = option(
        "A,B",
        "A model's features. The same genes under other identifiers take these names, and a table "
        "gets each column=level among them.",
        default=(),
    )
