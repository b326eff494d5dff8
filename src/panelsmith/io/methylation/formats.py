"""The files in which sequencing pipelines write methylation calls: one row of FORMATS each.

Strands are merged where a file gives them. Where a pipeline left several files for one sample, the
one with strands and counts is read. Of a pileup of all cytosines, the CpGs with reads on both
strands are kept. In bedMethyl, reads of another modification count as unmodified.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from panelsmith.errors import InputError
from panelsmith.io.identifiers import file_stem
from panelsmith.io.images.files import is_image
from panelsmith.io.parsing.files import opened

Rows = list[list[str]]

_PLACE = r"\S+ \d+"
_NUMBER = r"\d+([.,]\d*)?(e[-+]?\d+)?"
# It repeats the start and the end, which tells it from a matrix with the columns of a BED file.
_BED_METHYL = rf"\S+ (?P<span>\d+ \d+) \S+ \d+ [-+.] (?P=span) \S+ \d+ ({_NUMBER}|nan)"
_BED_METHYL_COLUMNS = "chromosome start - code - strand - - -"
_DATA_LINE = re.compile(r'(?!#|track|browser).*[\s,;]"?\d+"?[\s,;].*[\s,;]"?\d')
_METHYLKIT = r"freq[\W_]?C[\W_]+freq[\W_]?T"
_COMMON_ENDINGS = (".txt", ".tsv", ".csv", "")
_LONGEST_ROW = 300  # characters; a longer row is a matrix's
_OTHER_CONTEXT = re.compile(r"(^|[_.])CH[GH][_.]")
_TOP_BYTES = 8192
_ROWS_TRIED = 30
_TRIED_OF_EACH_ENDING = 3  # files; if none of these holds calls, the folder is of another kind
# Trim Galore's and Bismark's. The 1 before them numbers a read only in paired-end data.
_PIPELINE_SUFFIX = re.compile(
    r"(?i)((_R?1)?(_val_1_bismark_(bt2|hisat2|mm2)(_pe)?|(_trimmed)?_bismark_(bt2|hisat2|mm2)_pe)"
    r"|(_R1)?(_trimmed)?_bismark_(bt2|hisat2|mm2)|_CpG)$"
)
# What a pipeline's steps add to a file's name, between dots.
_STEP = re.compile(
    r"(?i)bismark|deduplicated|sorted|markdup(_CpG)?|zero|cov|bed(graph|methyl)?|methylkit|meth"
    r"|(CpG|CX)_report|merged_CpG_evidence|txt|tsv|gz|bz2|xz"
)


def _percent_agrees(rows: Rows, name: str) -> bool:
    """Whether the percentage fits the counts, as it would not in a matrix of three samples."""
    numbers = [[float(cell.replace(",", ".")) for cell in row[3:]] for row in rows]
    covered = [(percent, 100 * m / (m + u)) for percent, m, u in numbers if m + u]
    return bool(covered) and all(abs(stated - counted) <= 1 for stated, counted in covered)


def _one_based(rows: Rows, name: str) -> bool:
    """Whether rows are Bismark's: a C's position twice, or with --merge_CpG its C and its G."""
    widths = {int(row[2]) - int(row[1]) for row in rows}
    starts = {(row[0], int(row[1])) for row in rows}
    overlap = any((chromosome, start + 1) in starts for chromosome, start in starts)
    merged = widths == {1} and not overlap and ".cov" in name and "zero" not in name
    return (widths == {0} or merged) and _percent_agrees(rows, name)


def _single_sites(rows: Rows, name: str) -> bool:
    return all(int(row[2]) - int(row[1]) in (1, 2) for row in rows)


def _no_interval(rows: Rows, name: str) -> bool:
    return any(int(row[2]) < int(row[1]) for row in rows)


@dataclass(frozen=True)
class Format:
    """How to know a kind of file, and what its columns hold.

    Attributes
    ----------
    row, above
        Patterns of a data row with its cells joined by spaces, and of the lines above the first.
    columns
        Each column's role, or ``-``. A ``position`` counts from 1, and a ``start`` from 0.
        ``other`` reads bear another modification, and so lack this one.
    holds
        A further test of the first rows and of the file's name in lower case.
    unlabelled
        Nothing but their values tells what the two columns of reads count.
    """

    name: str
    row: str
    columns: str
    above: str = ""
    holds: Callable[[Rows, str], bool] | None = None
    unlabelled: bool = False


FORMATS = (  # of several files of one sample, the earliest kind here is read
    Format(
        "Bismark cytosine report",
        rf"{_PLACE} [-+] \d+ \d+ C\w+( \w+)?",
        "chromosome position strand methylated unmethylated context",
    ),
    Format(
        "methylKit",
        rf"\S+ {_PLACE} [-+FR*.] \d+ {_NUMBER} {_NUMBER}( .*)?",
        "- chromosome position strand depth percent",
        above=_METHYLKIT,
    ),
    Format(
        "methylKit table",
        rf"{_PLACE} \d+ [-+*] \d+ \d+ \d+",
        "chromosome position - strand depth methylated",
        above=r"coverage\W+numCs\W+numTs",
    ),
    Format(
        "modkit bedMethyl",
        rf"{_BED_METHYL}( \d+){{7}}",
        f"{_BED_METHYL_COLUMNS} depth - methylated",
    ),
    Format(
        "modbam2bed bedMethyl with other modifications",
        rf"{_BED_METHYL}( \d+){{5}}",
        f"{_BED_METHYL_COLUMNS} - - unmethylated methylated - - other",
    ),
    Format(
        "modbam2bed bedMethyl",
        rf"{_BED_METHYL}( \d+){{3,4}}",
        f"{_BED_METHYL_COLUMNS} - - unmethylated methylated",
    ),
    Format(
        "ENCODE 4 bedMethyl",
        rf"{_BED_METHYL} [A-Z]+ [A-Z]+ \d+",
        "chromosome start - - - strand - - - depth percent context",
    ),
    Format("ENCODE bedMethyl", _BED_METHYL, f"{_BED_METHYL_COLUMNS} depth percent"),
    Format(
        "Bismark coverage",
        rf"{_PLACE} \d+ {_NUMBER} \d+ \d+",
        "chromosome position - - methylated unmethylated",
        above=r"(?s)\A(?!.*track type)",
        holds=_one_based,
    ),
    Format(
        "MethylDackel bedGraph",
        rf"{_PLACE} \d+ {_NUMBER} \d+ \d+",
        "chromosome start - - methylated unmethylated",
        holds=_percent_agrees,
    ),
    Format(
        "MethylDackel fractions",
        rf"{_PLACE} \d+ {_NUMBER}",
        "chromosome start - fraction",
        above=r"\Atrack.*(?<!transformed )methylation fractions",
    ),
    Format(
        "Bismark bedGraph",
        rf"{_PLACE} \d+ {_NUMBER}",
        "chromosome start - percent",
        above=r"\Atrack type=bedGraph\s*\Z",
        holds=_single_sites,
    ),
    Format(
        "DSS",
        rf"{_PLACE} \d+ \d+",
        "chromosome position depth methylated",
        above=r"\Achr\W+pos\W+N\W+X\W*\Z",
    ),
    Format(
        "counts by position",
        r"chr\w+ \d+ \d+ \d+",
        "chromosome position methylated unmethylated",
        above=r"\A\Z",
        holds=_no_interval,
        unlabelled=True,
    ),
)


@dataclass(frozen=True)
class CallFile:
    """One file of methylation calls, and its format.

    ``skip`` lines precede the data, and ``padded`` files put spaces where tabs belong.
    """

    path: Path
    format: Format
    separator: str
    decimal: str
    n_columns: int
    skip: int
    padded: bool

    @property
    def sample(self) -> str:
        return _PIPELINE_SUFFIX.sub("", file_stem(self.path.name))


def call_files(paths: list[Path]) -> list[CallFile]:
    """One file for each sample; none if these are not sequencing calls."""
    candidates = [path for path in paths if not is_image(path)]
    if not any(map(_recognised, _some_of_each_ending(candidates))):
        if candidates and all(map(_announces_calls, candidates)):
            raise _no_calls(candidates[0])
        return []
    found = {path: _recognised(path) for path in candidates}
    files = [file for file in found.values() if file]
    files = [file for file in files if not _OTHER_CONTEXT.search(file.path.name)] or files
    endings = {_ending(file.path) for file in files}
    for path, file in found.items():
        # Pipelines leave reports beside their calls, but under other endings.
        if file or _ending(path) not in endings:
            continue
        if _ending(path) not in _COMMON_ENDINGS or not _is_paperwork(path):
            raise _no_calls(path)
    return _one_for_each_sample(files)


def _some_of_each_ending(paths: list[Path]) -> list[Path]:
    by_ending = defaultdict(list)
    for path in paths:
        by_ending[tuple(path.suffixes[-2:])].append(path)
    return [path for some in by_ending.values() for path in some[:_TRIED_OF_EACH_ENDING]]


def _one_for_each_sample(files: list[CallFile]) -> list[CallFile]:
    """Keep the file that tells most, of those that a pipeline's steps made from one sample.

    They may lie in a folder for each step. Where names repeat, the folders are the samples.
    """

    def origin(file: CallFile) -> tuple[str, ...]:
        added = _ending(file.path).split(".")
        return file.sample, *(part for part in added if not _STEP.fullmatch(part))

    def merit(file: CallFile) -> tuple[int, bool, bool]:
        name = file.path.name.lower()
        return FORMATS.index(file.format), "merged_cpg" not in name, "deduplicated" not in name

    places = {(origin(file), _ending(file.path), file.path.parent) for file in files}
    by_folder = len({place[:2] for place in places}) < len(places)
    best = {}
    for file in sorted(files, key=merit, reverse=True):
        best[origin(file), file.path.parent if by_folder else None] = file
    return sorted(best.values(), key=lambda file: file.path)


def _ending(path: Path) -> str:
    """What follows the sample's name, without the packing."""
    return path.name.removeprefix(file_stem(path.name)).lower().removesuffix(".gz")


def _top(path: Path) -> list[str]:
    """The first whole lines; none of a file that is not text, whose own reader will say why."""
    try:
        with opened(path) as contents:
            top = contents.as_text().read(_TOP_BYTES)
    except InputError:
        return []
    lines = top.decode("utf-8-sig", "ignore").splitlines()  # only to be looked at
    return lines[:-1] if len(top) == _TOP_BYTES else lines


def _announces_calls(path: Path) -> bool:
    """Whether a file begins as calls do, and so must not be read as a table."""
    header = re.compile(r'(?i)^track type="?bedGraph|\bfreq[\W_]?[CT]\b')
    return any(map(header.search, _top(path)[:_ROWS_TRIED]))


def _is_paperwork(path: Path) -> bool:
    """Whether a file with a common ending is plainly something else than damaged calls."""
    lines = _top(path)
    return bool(lines) and not any(re.search(r"(?i)freqC|^chr\w+[\s.]\d", line) for line in lines)


def _recognised(path: Path) -> CallFile | None:
    """The format that a file's first rows fit, and how they are written; None if none does."""
    lines = _top(path)
    skip = next((i for i, line in enumerate(lines) if _DATA_LINE.match(line)), len(lines))
    body = [line for line in lines[skip:] if line.strip(" \t,;")][:_ROWS_TRIED]
    if not body:
        return None
    if len(body[0]) > _LONGEST_ROW:
        return None
    separator = next((mark for mark in "\t; ," if mark in body[0]), "\t")
    padded = separator == "\t" and len(body[0].split()) > len(body[0].split("\t"))
    split = [next(csv.reader([line], delimiter=separator)) for line in body]
    rows = [" ".join(cells).split() for cells in split]
    above = "\n".join(lines[:skip]).strip()
    for kind in FORMATS:
        fitting = [row for row in rows if re.fullmatch(kind.row, " ".join(row), re.IGNORECASE)]
        # A fault in a few rows is left to the parser, which names it.
        if 2 * len(fitting) < len(rows) or not re.search(kind.above, above, re.IGNORECASE):
            continue
        if kind.holds is None or kind.holds(fitting, path.name.lower()):
            commas = any(re.fullmatch(r"\d+,\d+", cell) for row in fitting for cell in row)
            n_columns = len(fitting[0] if padded else split[rows.index(fitting[0])])
            return CallFile(path, kind, separator, "," if commas else ".", n_columns, skip, padded)
    return None


def _no_calls(path: Path) -> InputError:
    return InputError(
        f"{path.name} holds no methylation counts or fractions in a layout that panelsmith knows: "
        "it is empty, damaged, or of other values, such as logits or coverage. Give the calls of "
        "Bismark, MethylDackel, methylKit or modkit as they are written, or move this file away."
    )
