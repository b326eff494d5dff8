"""What a table says of its genes, and which genes of two tables are the same.

A catalogue is a DataFrame with one row a gene, and the columns ``id`` (as written), ``ensembl``,
``entrez``, ``symbol`` and ``length`` (in bases), each missing where the table does not tell.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical import cells
from panelsmith.cohort import Source, column_key
from panelsmith.errors import InputError, listing
from panelsmith.io.identifiers import GENE_LENGTH

_KINDS = ["ensembl", "entrez", "symbol"]
_ENSEMBL = re.compile(r"(?i)(ENS[A-Z]*G\d+)(?:\.\d+(?:_\d+)?)?(?:[|_:](?!PAR_Y)(.+))?")
LOCUS = re.compile(r"(?i)(?:chr\w+?|\d\d?|[XYM]T?)[_:~](?:[+-]~)?(\d+)[_~-](\d+)(?:[~_|](.+))?")
_SYMBOL_AND_ENTREZ = re.compile(r"(.+)\|(\d+)")  # TCGA's TP53|7157
_ID_COLUMN = re.compile(
    r"(hgnc|hugo|gene|approved)?symbol|(external)?gene(name)?|geneid|(gene)?stableid|pos"
    r"|ens(embl)?(gene)?(id)?(version)?|(entrez|ncbi).*"
)
_ENTREZ_COLUMN = re.compile(r"geneid|(entrez|ncbi).*")
_START, _END = (re.compile(rf"(gene)?({word})(position|bp)?") for word in ("start", "end|stop"))

_DAY_FIRST = re.compile(r"(\d\d?)[-. ](mar|sep|dec)")
_MONTH_FIRST = re.compile(r"(mar|sep|dec)[-. ](\d\d)")
# The first of a month in 2002 to 2015 may be either of two genes: Excel also reads SEPT2 as a year.
_ISO_DATE = re.compile(r"(?!20(?:0[2-9]|1[0-5])-\d\d-01)\d{4}-(03|09|12)-(\d\d)")
_FAMILIES = {"mar": "march", "03": "march", "sep": "sept", "09": "sept", "dec": "dec", "12": "dec"}
_RENAMED = re.compile(r"(?:(sept)in|(march)f|(m)t(arc)|(de)le(c))(\d+)")


@dataclass(frozen=True, eq=False)
class GeneTable:
    """A catalogue of ``genes``, with the words for it in messages."""

    genes: pd.DataFrame
    name: str
    sources: tuple[Source, ...] = ()


def catalogue(ids: pd.Index, columns: pd.DataFrame, name: str, *, lengths: bool) -> pd.DataFrame:
    """Make a catalogue from ids of any kind and the columns beside them, ``lengths`` or not."""
    genes = _parsed(ids, numbered=True)
    for column, content in columns.items():
        if _ID_COLUMN.fullmatch(key := column_key(column)):
            genes = filled(genes, _parsed(content, numbered=bool(_ENTREZ_COLUMN.fullmatch(key))))
    if lengths and (stated := _stated_lengths(columns, name)) is not None:
        genes["length"] = stated
    genes["length"] = genes["length"].astype(float).where(lambda length: length > 0)
    return genes.assign(id=pd.Series(ids.to_numpy(object), dtype=object))


def filled(genes: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The gaps of one catalogue filled from another of the same rows."""
    known = np.where(genes.isna(), other[genes.columns].to_numpy(object), genes.to_numpy(object))
    return pd.DataFrame(known, columns=genes.columns, dtype=object)


def find(genes: pd.DataFrame, among: pd.DataFrame) -> Ints:
    """Each gene's row in ``among``, or -1: by its id as written, else Ensembl, Entrez or symbol.

    A name that stands for genes of different lengths or Ensembl ids matches none of them.
    """
    rows = np.full(len(genes), -1)
    for kind in ["id", *_KINDS]:
        wanted, known = (
            table[kind].map(_symbol_key, na_action="ignore") if kind == "symbol" else table[kind]
            for table in (genes, among)
        )
        distinct = among[["ensembl", "length"]].assign(key=known)[known.notna()].drop_duplicates()
        unique = distinct["key"].drop_duplicates(keep=False)
        found = np.append(unique.index, -1)[pd.Index(unique, dtype=object).get_indexer(wanted)]
        for stable in _KINDS[:2] if kind == "symbol" else ():  # symbols pass from gene to gene
            theirs = among[stable].reindex(found).to_numpy(object)
            found[genes[stable].notna() & pd.notna(theirs) & (genes[stable] != theirs)] = -1
        rows = np.where(rows < 0, found, rows)
    return rows


def completed(genes: pd.DataFrame, table: pd.DataFrame | None) -> pd.DataFrame:
    """Add what ``table`` knows. Its lengths replace all others, so that none differ in kind."""
    if table is None:
        return genes
    known = table.reindex(find(genes, table))
    length = (known if known["length"].notna().any() else genes)["length"].to_numpy(float)
    return filled(known, genes).assign(id=genes["id"], length=length)


def _parsed(ids: pd.Index | pd.Series, *, numbered: bool) -> pd.DataFrame:
    rows = [_parts(text if isinstance(text, str) else "", numbered) for text in ids]
    return pd.DataFrame(rows, columns=[*_KINDS, "length"], dtype=object)


def _parts(text: str, numbered: bool) -> tuple[str | None, str | None, str | None, int | None]:
    """The Ensembl id, Entrez id, symbol and length that one identifier holds."""
    if found := _ENSEMBL.fullmatch(text):
        return found[1].upper(), None, found[2], None
    if found := LOCUS.fullmatch(text):
        return None, None, found[3], int(found[2]) - int(found[1]) + 1
    if found := _SYMBOL_AND_ENTREZ.fullmatch(text):
        return None, found[2], found[1].strip("?") or None, None
    if (number := text.removesuffix(".0")).isdigit():
        return None, (number.lstrip("0") or None) if numbered else None, None, None
    return None, None, text or None, None


def _symbol_key(symbol: str) -> str:
    """What SEPT2, its new name SEPTIN2 and a spreadsheet's 2-Sep share."""
    key = symbol.casefold()
    if found := _RENAMED.fullmatch(key):
        return "".join(filter(None, found.groups()))
    if found := _DAY_FIRST.fullmatch(key):
        day, month = found.groups()
    elif found := _MONTH_FIRST.fullmatch(key) or _ISO_DATE.fullmatch(key):
        month, day = found.groups()
    else:
        return key
    gene = f"{_FAMILIES[month]}{int(day)}"
    # MARC1 and MARC2 become the same dates as MARCH1 and MARCH2.
    return key if gene in ("march1", "march2") else gene.replace("sept15", "sep15")


def _stated_lengths(columns: pd.DataFrame, name: str) -> Floats | None:
    """Genes' lengths from a column of them, else from their first and last base."""
    keys = {column_key(re.sub(r"[()\[\]]", "", column)): column for column in columns}
    named = ["length"] if "length" in keys else list(filter(GENE_LENGTH.fullmatch, keys))
    if len(named) > 1:
        raise InputError(
            f"{name} has several columns of lengths ({listing(keys[key] for key in named)}); "
            "name the one to use 'length'."
        )
    if named:
        lengths = _bases(columns[keys[named[0]]], name) * (1000 if named[0].endswith("kb") else 1)
        if (lengths % 1 > 0).any() and np.nanmedian(lengths) < 100:
            raise InputError(
                f"Column {keys[named[0]]!r} of {name} is too small for genes' lengths in bases; "
                "remove its thousands separators, or name it 'length_kb' if it is in kilobases."
            )
        return lengths
    start, end = (next(filter(word.fullmatch, keys), None) for word in (_START, _END))
    if start is None or end is None:
        return None
    return np.abs(_bases(columns[keys[end]], name) - _bases(columns[keys[start]], name)) + 1


def _bases(column: pd.Series, name: str) -> Floats:
    texts = cells.strings([cells.text_of(cell) for cell in column])
    values, bad = cells.parse_numbers(texts, kind="float64")
    if bad.any():
        raise InputError(
            f"Column {column.name!r} of {name} holds {column[bad].iloc[0][:60]!r}, which is not "
            "plainly a number; write one number of bases a gene, without thousands separators."
        )
    return np.where(np.isfinite(values), values, np.nan)
