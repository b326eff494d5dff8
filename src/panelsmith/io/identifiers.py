"""Telling identifiers of samples from those of features, and keeping each unique."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools
from panelsmith.assays.abundance import TAXON
from panelsmith.clinical.cells import Texts
from panelsmith.clinical.columns.names import names_samples
from panelsmith.cohort import PATIENT, column_key

PROBE = r"(?:cg\d{6,}|ch\.\w+\.\d+[FR]?|rs\d{3,}|nv-\S+)(?:_[TB][CO]\d+)?"
FEATURE = re.compile(rf"(?i)(?:{PROBE}|ENS[A-Z]*[GT]\d{{6,}}\S*|chr\w{{1,2}}[_:~][+~-]*\d\S*)$")
SAMPLE = re.compile(r"(?i)X?(GSM\d+|[SED]RR\d+|TCGA[-._]\w\w[-._]|\d{9,12}_R\d\dC\d\d)")
FEATURE_COLUMN = re.compile(
    r"idref|targetid|ilmnid|compositeelementref|entitystableid|hugosymbol|symbol|pos"
    r"|(feature|probe|cpg|gene|ensembl(gene)?|transcript)s?(id|name|symbol)?"
)
AXIS = re.compile(r"(?i)((row|average)[ ._])?((?-i:[Mm]z)|m[/._]z)(med)?|ppm|wave(number|length)")
"""The column that places a spectrum's peaks. `MZ` may be a patient's initials."""
GENE_LENGTH = re.compile(
    r"(gene|genebody|exon|exonic|effective|union|coding)?(length|width|len)(in)?(bp|kb)?"
)
ANNOTATION = re.compile(
    r"chr|chrom(osome)?|start|end|stop|strand|position|mapinfo"
    r"|genomiccoordinate|entrez(gene)?(id)?|name|description|gene(bio)?type|cpgbeg|cpgend"
    rf"|{GENE_LENGTH.pattern}|{FEATURE_COLUMN.pattern}"
)
_KNOWN_TAXA = 0.25
UNNAMED_ROW = re.compile(r"row\d+")  # what the readers call the samples of a table without ids
SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median):?$")
_SPREAD = re.compile(
    r"(?i)(s\.?d\.?|st(d\.?)? ?dev|std|standard deviation|sem|(min|max)(imum)?):?$"
)


def counts_rows(column: Iterable[str | None]) -> bool:
    """Whether cells run 0, 1, 2 or 1, 2, 3, as the row names that pandas and R save do."""
    cells = list(column)
    return any(cells == [str(i + first) for i in range(len(cells))] for first in (0, 1))


def heads_identifiers(cell: str) -> bool:
    """Whether a cell is what stands above a column of samples or features."""
    key = column_key(cell.removeprefix("#"))
    return key in ("id", "name") or names_samples(key) or bool(FEATURE_COLUMN.fullmatch(key))


def mostly(pattern: re.Pattern[str], cells: Sequence[str | None], share: float = 0.5) -> bool:
    """Whether more than a ``share`` of the cells match, judged on an even sample of them."""
    some = [cell for cell in cells[:: len(cells) // 500 + 1] if cell]
    return sum(bool(pattern.match(cell)) for cell in some) > share * len(some)


def are_taxa(names: Sequence[str | None]) -> bool:
    """Whether these are the names of microbes. The pattern knows only a part of the genera."""
    return mostly(TAXON, names, _KNOWN_TAXA)


def summaries_at_end(names: Sequence[str | None] | Texts) -> Bools:
    """The rows or columns with which a spreadsheet closes a table: Total, or Mean, SD, Min, Max."""
    backwards = (name or "" for name in names[::-1])
    run = list(takewhile(lambda name: SUMMARY.match(name) or _SPREAD.match(name), backwards))
    if run and run[-1].upper() == "MAX":  # a gene, unless it follows another statistic
        run.pop()
    length = len(run) if any(map(SUMMARY.match, run)) and len(run) < len(names) else 0
    return np.arange(len(names)) >= len(names) - length


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats: ``a``, ``a#2``, ``a#3``."""
    result = list(names)
    taken = set(result)
    seen = Counter[str]()
    if len(taken) < len(result):
        for position, name in enumerate(result):
            seen[name] += 1
            if seen[name] > 1:
                while f"{name}#{seen[name]}" in taken:
                    seen[name] += 1
                result[position] = f"{name}#{seen[name]}"
    return result


def sample_table(ids: Sequence[str], columns: pd.DataFrame | None = None) -> pd.DataFrame:
    """Index ``columns`` by sample. Ids that repeat stay in PATIENT, and so stay together."""
    index = pd.Index(distinct(ids), name="sample", dtype=object)
    table = pd.DataFrame(index=index) if columns is None else columns.set_axis(index)
    if list(index) != list(ids) and PATIENT not in table:
        table[PATIENT] = pd.Series(list(ids), index, dtype=object)
    return table


def file_stem(name: str) -> str:
    """A file's name without its extensions: ``S1.2`` from ``S1.2.htseq.counts.gz``."""
    return re.split(r"(?<=.)\.(?=[A-Za-z])", name)[0]


def names_of_files(paths: Sequence[Path], stems: list[str]) -> list[str]:
    """Name one sample for each file: by the ``stems``, unless something else tells more apart.

    That is a folder above the files, or their names without the ending that all share.
    """
    parts = [re.sub(r"(?i)\.(gz|bz2|xz)$", "", path.name).split(".") for path in paths]
    endings = zip(*(each[:0:-1] for each in parts), strict=False)
    shared = len(list(takewhile(lambda ending: len(set(ending)) == 1, endings)))
    dotted = [".".join(each[: len(each) - shared]) for each in parts]
    folders = zip(*(path.absolute().parts[-2::-1] for path in paths), strict=False)
    return max([stems, *map(list, folders), dotted], key=lambda names: len(set(names)))
