"""One sample's calls, with strands merged and each site at the 1-based position of its C."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Source
from panelsmith.errors import InputError, Notice
from panelsmith.io.methylation.formats import CallFile
from panelsmith.io.parsing.files import opened, source_of
from panelsmith.io.positions import chromosome_named

POSITION_BITS = 32
"""A site's key is its chromosome's number, shifted by this, plus its position."""

_BLOCK_BYTES = 16 << 20
_CC_SHARE = 0.05  # a quarter of a genome's cytosines follow another; those of CpGs never do
_LONE_SHARE = 1 / 3  # so many CpGs lack one strand only below two reads a site
_ENOUGH_SITES = 50  # among which one count would not stay below another by chance
_FULLY_METHYLATED = 0.05  # of the sites, at the least
_WORDS = pa.dictionary(pa.int32(), pa.string())
_TYPES = {
    **dict.fromkeys(["chromosome", "strand", "context", "code"], _WORDS),
    **dict.fromkeys(
        ["position", "start", "methylated", "unmethylated", "other", "depth"], pa.uint32()
    ),
    **dict.fromkeys(["percent", "fraction"], pa.float32()),
}
# modkit writes C where it has added 5mC and 5hmC together, as bisulfite does.
_CODES = {"5mC": r"^(m|5mC|27551|C)(,CG,0)?$", "5hmC": r"^(h|5hmC|76792)(,CG,0)?$"}


@dataclass(frozen=True, eq=False)
class Calls:
    """Sites by increasing key. Without ``depths``, ``methylated`` holds fractions."""

    chromosomes: list[str]
    keys: Ints
    methylated: Ints | Floats
    depths: Ints | None
    source: Source
    notices: list[Notice]
    has_both_modifications: bool


def read_calls(file: CallFile, modification: str) -> Calls:
    """Read one file's calls of a modification, with the two strands of a CpG added up."""
    name = file.path.name
    table = _parse(file)
    both = "code" in table.column_names and all(
        _rows_matching(table, "code", pattern).any() for pattern in _CODES.values()
    )
    table, notices = _wanted_rows(table, file, modification)
    if not len(table):
        raise InputError(f"{name} has no site with a read; move it out of the folder.")
    methylated, depths = _reads(table, file)
    chromosomes, keys = _keys(table)
    if (np.diff(keys) <= 0).any():
        order = np.argsort(keys, kind="stable")
        keys, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        if counts.max() > (2 if "strand" in table.column_names else 1):
            raise InputError(
                f"{name} lists a site more than once, as files pasted together do; give each "
                "sample's calls as the pipeline wrote them."
            )
        methylated = np.add.reduceat(methylated[order], firsts)
        depths = None if depths is None else np.add.reduceat(depths[order], firsts)
    if depths is not None:  # sixty whole genomes must fit in memory
        smallest = np.min_scalar_type(depths.max())
        methylated = methylated.astype(smallest)
        depths = depths.astype(smallest)
    return Calls(chromosomes, keys, methylated, depths, source_of(file.path), notices, both)


def _parse(file: CallFile) -> pa.Table:
    try:
        table = pa.concat_tables(_covered(_with_others(_filled(block))) for block in _blocks(file))
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{file.path.name} begins as a {file.format.name} file, but is damaged or cut short "
            f"({str(error)[:160]}); copy it again."
        ) from None
    return table.unify_dictionaries().combine_chunks()


def _blocks(file: CallFile) -> Iterator[pa.Table]:
    roles = dict(enumerate(file.format.columns.split()))
    names = [roles[i] if roles.get(i, "-") != "-" else str(i) for i in range(file.n_columns)]
    parsing = pyarrow.csv.ParseOptions(
        delimiter=file.separator,
        invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=_TYPES,
        include_columns=[name for name in names if name in _TYPES],
        null_values=[""],
        strings_can_be_null=True,
        decimal_point=file.decimal,
    )
    skip = file.skip
    with opened(file.path) as contents:
        text = contents.as_text()
        while block := text.lines(_BLOCK_BYTES):
            reading = pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, use_threads=False)
            data = block.replace(b" ", b"\t") if file.padded else block
            yield pyarrow.csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
            skip = 0


def _filled(table: pa.Table) -> pa.Table:
    """Drop the empty rows that a spreadsheet leaves. Any other empty cell is damage."""
    gaps = {column.null_count for column in table.columns}
    if gaps == {0}:
        return table
    filled = table.drop_null()
    if gaps != {len(table) - len(filled)}:
        raise pa.ArrowInvalid("a row has an empty cell")
    return filled


def _with_others(table: pa.Table) -> pa.Table:
    """Count the reads of another modification as unmodified, as modkit does."""
    if "other" not in table.column_names:
        return table
    unmodified = pc.add(table["unmethylated"], table["other"])
    return table.drop_columns(["other", "unmethylated"]).append_column("unmethylated", unmodified)


def _covered(table: pa.Table) -> pa.Table:
    """Drop the sites without a read, which are most of a cytosine report."""
    if "depth" in table.column_names:
        covered = pc.greater(table["depth"], 0)
    elif "unmethylated" in table.column_names:
        covered = pc.greater(pc.bit_wise_or(table["methylated"], table["unmethylated"]), 0)
    else:
        return table
    return table if pc.all(covered).as_py() else table.filter(covered)


def _wanted_rows(
    table: pa.Table, file: CallFile, modification: str
) -> tuple[pa.Table, list[Notice]]:
    """The rows of one modification, and of CpGs alone where a file has other cytosines too."""
    notices = []
    coded = (
        "code" in table.column_names and _rows_matching(table, "code", r"^(\w|5\w+|\d+)(,|$)").any()
    )
    if coded:
        table = table.filter(_rows_matching(table, "code", _CODES[modification]))
        if _rows_matching(table, "code", "^C").any():
            message = "The bedMethyl code C counts 5mC and 5hmC together; the betas include both."
            notices.append(Notice("combined-modifications", message))
    if (coded and not len(table)) or (not coded and modification != "5mC"):
        raise InputError(
            f"{file.path.name} has no calls of {modification}. --modification chooses 5mC or 5hmC "
            "among the rows m and h of a bedMethyl file."
        )
    if "context" in table.column_names:
        cpg = _rows_matching(table, "context", "(?i)^Cp?G$")
        if not cpg.any():
            table = table.drop_columns("strand")  # only a CpG has a partner on the other strand
            notices.append(Notice("not-cpg", "The calls are of cytosines outside CpGs."))
        elif not cpg.all():
            table = table.filter(cpg)
            notices.append(Notice("not-cpg", "Cytosines outside CpGs (CHG, CHH) were left out."))
    if coded and not _rows_matching(table, "code", ",CG,").any():
        table, doubts = _of_unstated_context(table)
        notices += doubts
    if file.format.unlabelled:
        table, counted = _with_counts_named(table)
        message = (
            "The files have no header; their columns were taken as the chromosome, the position "
            f"from 1, and {counted}."
        )
        notices.append(Notice("columns-assumed", message))
    return table, notices


def _with_counts_named(table: pa.Table) -> tuple[pa.Table, str]:
    """Tell two columns of reads apart, and say how. One that is never less counts all the reads.

    It must often equal the other too, as it does at fully methylated sites.
    """
    first, second = (table[name].to_numpy() for name in ("methylated", "unmethylated"))
    if len(table) >= _ENOUGH_SITES and np.mean(first == second) >= _FULLY_METHYLATED:
        if (first >= second).all():
            names = ["chromosome", "position", "depth", "methylated"]
            return table.rename_columns(names), "all reads and the methylated ones"
        if (first <= second).all():
            names = ["chromosome", "position", "methylated", "depth"]
            return table.rename_columns(names), "methylated reads and all reads"
    return table, "methylated and unmethylated reads"


def _of_unstated_context(table: pa.Table) -> tuple[pa.Table, list[Notice]]:
    """The CpGs of a pileup that may list every cytosine: a C on each strand, side by side."""
    forward = _rows_matching(table, "strand", r"^\+$")
    reverse = _rows_matching(table, "strand", "^-$")
    if not reverse.any():
        return table, []
    keys = _keys(table)[1]
    paired = np.isin(keys, np.intersect1d(keys[forward], keys[reverse]))
    if np.count_nonzero(np.diff(keys[forward]) == 1) > _CC_SHARE * forward.sum():
        message = (
            "The files list cytosines outside CpGs too; only CpGs with reads on both strands were "
            "kept. To keep every CpG, make the pileup with --cpg."
        )
        return table.filter(paired), [Notice("not-cpg", message)]
    message = (
        "Many rows of the reverse strand have none on the forward strand. They were taken as CpGs "
        "and named one base earlier; if the pileup was made without --cpg, they may be none."
    )
    lone = 1 - paired[reverse].mean() > _LONE_SHARE
    return table, [Notice("context-assumed", message)] if lone else []


def _rows_matching(table: pa.Table, column: str, pattern: str) -> Bools:
    words = table[column].combine_chunks()
    matches = np.asarray(pc.match_substring_regex(words.dictionary, pattern))
    return np.asarray(matches[words.indices.to_numpy()])


def _reads(table: pa.Table, file: CallFile) -> tuple[Ints | Floats, Ints | None]:
    """The methylated reads and all reads; or the methylated fraction and None."""
    given = {name: table[name].to_numpy() for name in table.column_names if _TYPES[name] != _WORDS}
    if "unmethylated" in given:
        return given["methylated"], given["methylated"] + given["unmethylated"]
    if "methylated" in given:
        fraction = given["methylated"] / given["depth"]
    else:
        fraction = given["fraction"] if "fraction" in given else given["percent"] / 100
    if not ((fraction >= 0) & (fraction <= 1)).all():
        raise InputError(
            f"{file.path.name} has sites whose methylation is not between 0 and 100%, so it is not "
            f"a {file.format.name} file as its pipeline wrote it; export it again."
        )
    if "depth" not in given:
        return fraction, None
    return np.rint(fraction * given["depth"]).astype(np.uint32), given["depth"]


def _keys(table: pa.Table) -> tuple[list[str], Ints]:
    """The chromosomes' names, and each row's key: that of its CpG's forward C."""
    words = table["chromosome"].combine_chunks()
    spelled = [chromosome_named(name) for name in words.dictionary.to_pylist()]
    number = {name: i for i, name in enumerate(dict.fromkeys(spelled))}
    offsets = np.array([number[name] << POSITION_BITS for name in spelled], np.int64)
    keys = offsets[words.indices.to_numpy()]
    if "start" in table.column_names:
        keys += table["start"].to_numpy() + 1
    else:
        keys += table["position"].to_numpy()
    if "strand" in table.column_names:  # the reverse strand's C lies opposite the G
        keys -= _rows_matching(table, "strand", "(?i)^[-R]$")
    return list(number), keys
