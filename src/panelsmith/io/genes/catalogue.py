"""What a table says of its genes, and which genes of two tables are the same.

A catalogue is a DataFrame with one row a feature, and the columns ``id`` (as written), ``ensembl``,
``entrez``, ``symbol`` and ``length`` (in bases), each missing where the table does not tell.
The symbol of a probe that measures several genes lists them, as in ``A /// B``.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import cells
from panelsmith.cohort import Source, column_key
from panelsmith.errors import InputError, listing
from panelsmith.io.identifiers import GENE_LENGTH, mostly

KINDS = ["ensembl", "entrez", "symbol"]
SYMBOL = "symbol"
"""The feature column whose symbols go before those of any other."""
SEVERAL = " /// "
REPEAT = r"#\d+$"
"""What the readers add to an id that a file repeats."""

_ENSEMBL = re.compile(r"(?i)(ENS[A-Z]*G\d+)(?:\.\d+(?:_\d+)?)?(?:[|_:](?!PAR_Y)(.+))?")
LOCUS = re.compile(r"(?i)(?:chr\w+?|\d\d?|[XYM]T?)[_:~](?:[+-]~)?(\d+)[_~-](\d+)(?:[~_|](.+))?")
_SYMBOL_AND_ENTREZ = re.compile(r"(.+)\|(\d+)")  # TCGA's TP53|7157
_SYMBOL_COLUMN = re.compile(
    r"(hgnc|hugo|(entrez)?gene|approved)?symbols?|(external)?gene(names?|s|assignment)?|ilmngene"
)
ID_COLUMN = re.compile(
    rf"{_SYMBOL_COLUMN.pattern}|geneid|(gene)?stableid|pos"
    r"|ens(embl)?(gene)?(id)?(version)?|(entrez|ncbi).*"
)
_ENTREZ_COLUMN = re.compile(r"geneid|(entrez|ncbi).*")
_START, _END = (re.compile(rf"(gene)?({word})(position|bp)?") for word in ("start", "end|stop"))
_BETWEEN_GENES = re.compile(r"\s*(?:///|[;,|])\s*")
_NO_GENE = re.compile(r"(?i)[-.?_ ]*|n/?a|nan|null|none|#n/a")
_WORDS = re.compile(r"[^/;,|]*\w \w")  # a gene's full name
_REMEMBERED = 2**18  # parsed names: those of a few whole arrays, which matching reads many times
_OFTEN_REPEATED = 0.02  # of symbols; an array repeats a third or more, Entrez ids next to none

_DAY_FIRST = re.compile(r"(\d\d?)[-. ](mar|sep|dec)(?:[-. ]\d{2,4})?")
_MONTH_FIRST = re.compile(r"(mar|sep|dec)[-. ](\d\d)")
# The first of a month in 2002 to 2015 may be either of two genes: Excel also reads SEPT2 as a year.
_ISO_DATE = re.compile(r"(?!20(?:0[2-9]|1[0-5])-\d\d-01)\d{4}-(03|09|12)-(\d\d)[ t0:]*")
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
    written = pd.Series(ids.to_numpy(object), dtype=object)
    genes = _parsed_ids(written.str.replace(REPEAT, "", regex=True), numbered=True)
    beside = _in_columns(columns)
    if _numbers_probes(genes, beside):
        genes["entrez"] = None
    if (symbols := _symbols_in(columns)) is not None:
        agree = _symbol_keys(symbols) == _symbol_keys(genes["symbol"])
        own_names = 2 * agree.sum() > symbols.count()  # else the ids are those of probes
        genes["symbol"] = symbols.where(symbols.notna() | (not own_names), genes["symbol"])
    genes = filled(genes, beside)
    if lengths and (stated := _stated_lengths(columns, name)) is not None:
        genes["length"] = stated
    genes["length"] = genes["length"].astype(float).where(lambda length: length > 0)
    return genes.assign(id=written)


def names_genes(columns: pd.DataFrame) -> bool:
    """Whether any of these columns may tell the features' genes."""
    return any(ID_COLUMN.fullmatch(column_key(column)) for column in columns)


def are_probes(genes: pd.DataFrame) -> Bools:
    """Which rows have a known gene, but an id that is none of that gene's."""
    own = _parsed_ids(genes["id"].str.replace(REPEAT, "", regex=True), numbered=True)
    named = own["ensembl"].notna() | own["length"].notna() | (own["entrez"] == genes["entrez"])
    named |= _symbol_keys(own["symbol"]) == _symbol_keys(genes["symbol"])
    return np.asarray(~named & genes[KINDS].notna().any(axis=1))


def are_named_by_probes(genes: pd.DataFrame) -> bool:
    """Whether most of the rows with a known gene are probes."""
    return bool(2 * are_probes(genes).sum() > genes[KINDS].notna().any(axis=1).sum())


def are_row_numbers(ids: pd.Series) -> bool:
    """Whether ids are whole numbers that run from about 1 with few gaps, as no Entrez ids do."""
    if not mostly(re.compile(r"\d+$"), ids.dropna().tolist()):
        return False
    return bool(pd.to_numeric(ids, errors="coerce").max() <= 2 * ids.count())


def each_symbol(genes: pd.DataFrame) -> pd.Series:
    """List the symbols one by one, under the numbers of their rows."""
    return genes["symbol"].dropna().astype(object).str.split(SEVERAL).explode().astype(object)


def filled(genes: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The gaps of one catalogue filled from another of the same rows."""
    known = np.where(genes.isna(), other[genes.columns].to_numpy(object), genes.to_numpy(object))
    return pd.DataFrame(known, columns=genes.columns, dtype=object)


def same_genes(genes: pd.DataFrame, among: pd.DataFrame) -> pd.DataFrame:
    """Pair the rows of two catalogues that share an Ensembl id, an Entrez id or a symbol.

    Returns
    -------
    DataFrame
        ``gene`` and ``row`` number the rows of the two. ``kind`` is the identifier that they share,
        the most stable first, and ``shared`` says that ``row`` lists other genes too.
    """
    ours, theirs = (_symbol_keys(each_symbol(table)) for table in (genes, among))
    pairs = {kind: equal(genes[kind], among[kind]) for kind in KINDS[:2]}
    pairs["symbol"] = by_symbol = equal(ours, theirs)
    for kind in KINDS[:2]:  # symbols pass from gene to gene, so a stable id overrules them
        first = genes[kind].to_numpy(object)[by_symbol["gene"]]
        second = among[kind].to_numpy(object)[by_symbol["row"]]
        known = pd.notna(first) & pd.notna(second)
        differ = known & (first != second)
        if kind == "entrez" and 2 * differ.sum() > max(known.sum(), 2):
            del pairs[kind]  # one side's numbers are those of probes
        else:
            pairs["symbol"] = by_symbol = by_symbol[~differ]
    found = pd.concat([each.assign(kind=kind) for kind, each in pairs.items()], ignore_index=True)
    return found.assign(shared=found["row"].isin(theirs.index[theirs.index.duplicated()]))


def equal(ours: pd.Series, theirs: pd.Series) -> pd.DataFrame:
    """Pair the labels, as ``gene`` and ``row``, of the values that two series share."""
    first = ours.dropna().astype(object).rename_axis("gene").reset_index(name="key")
    second = theirs.dropna().astype(object).rename_axis("row").reset_index(name="key")
    return first.merge(second, on="key")[["gene", "row"]].astype(np.int64)


def find(genes: pd.DataFrame, among: pd.DataFrame) -> Ints:
    """Each gene's row in ``among``, or -1: by its id as written, else Ensembl, Entrez or symbol.

    A name that stands for genes of different lengths or Ensembl ids matches none of them.
    """
    by_id = equal(genes["id"], among["id"]).assign(kind="id")
    pairs = pd.concat([by_id, same_genes(genes, among)], ignore_index=True)
    pairs = pairs.join(among[["ensembl", "length"]], on="row")
    pairs = pairs.drop_duplicates(["gene", "kind", "ensembl", "length"])
    best = pairs.drop_duplicates(["gene", "kind"], keep=False).drop_duplicates("gene")
    rows = np.full(len(genes), -1)
    rows[best["gene"]] = best["row"]
    return rows


def completed(genes: pd.DataFrame, table: pd.DataFrame | None) -> pd.DataFrame:
    """Add what ``table`` knows. Its lengths replace all others, so that none differ in kind."""
    if table is None:
        return genes
    known = table.reindex(find(genes, table))
    length = (known if known["length"].notna().any() else genes)["length"].to_numpy(float)
    return filled(known, genes).assign(id=genes["id"], length=length)


def _in_columns(columns: pd.DataFrame) -> pd.DataFrame:
    """What the columns of identifiers say, the first that tells going first."""
    genes = pd.DataFrame(None, pd.RangeIndex(len(columns)), [*KINDS, "length"], dtype=object)
    for column, content in columns.items():
        if ID_COLUMN.fullmatch(key := column_key(column)):
            genes = filled(
                genes, _parsed_ids(content, numbered=bool(_ENTREZ_COLUMN.fullmatch(key)))
            )
    return genes


def _symbols_in(columns: pd.DataFrame) -> pd.Series | None:
    """The symbols of the column that is most plainly one of symbols, if there is any."""
    keys = {column: column_key(column) for column in columns}
    named = [column for column, key in keys.items() if _SYMBOL_COLUMN.fullmatch(key)]
    for column in sorted(named, key=lambda name: (keys[name] != SYMBOL, SYMBOL not in keys[name])):
        texts = [cells.text_of(cell) or "" for cell in columns[column]]
        if keys[column] == SYMBOL or not mostly(_WORDS, texts):
            symbols = pd.Series(map(_listed_symbols, texts), dtype=object)
            if symbols.notna().any():
                return symbols
    return None


def _listed_symbols(cell: str) -> str | None:
    """The symbols in one cell. Affymetrix writes a transcript's as ``NM_000546 // TP53 // ...``."""
    if " // " in cell:
        names = [part.split(" // ")[1] for part in cell.split("///") if " // " in part]
    else:
        names = _BETWEEN_GENES.split(cell)
    symbols = (_parts(name.strip(), numbered=False)[2] for name in names)
    return SEVERAL.join(dict.fromkeys(filter(None, symbols))) or None


def _numbers_probes(own: pd.DataFrame, beside: pd.DataFrame) -> bool:
    """Whether the numbers among a table's ``own`` ids count probes or rows, and not genes."""
    if beside["entrez"].notna().any() or are_row_numbers(own["entrez"]):
        return True
    symbols = beside["symbol"].dropna()
    return bool(symbols.duplicated().sum() > _OFTEN_REPEATED * len(symbols))


def _parsed_ids(ids: pd.Series, *, numbered: bool) -> pd.DataFrame:
    rows = [_parts(text if isinstance(text, str) else "", numbered) for text in ids]
    return pd.DataFrame(rows, columns=[*KINDS, "length"], dtype=object)


@lru_cache(maxsize=_REMEMBERED)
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
    if "///" in text:
        return None, None, _listed_symbols(text), None
    return None, None, None if _NO_GENE.fullmatch(text) else text, None


def undated(symbol: str) -> str:
    """Give back the symbol that a spreadsheet turned into a date, if only one fits."""
    is_date = any(
        form.fullmatch(symbol.casefold()) for form in (_DAY_FIRST, _MONTH_FIRST, _ISO_DATE)
    )
    return (_symbol_key(symbol) or symbol).upper() if is_date else symbol


def _symbol_keys(symbols: pd.Series) -> pd.Series:
    return symbols.map(_symbol_key, na_action="ignore").astype(object)


@lru_cache(maxsize=_REMEMBERED)
def _symbol_key(symbol: str) -> str | None:
    """What SEPT2, its new name SEPTIN2 and a spreadsheet's 2-Sep share; None if it is unclear."""
    key = symbol.casefold()
    if found := _RENAMED.fullmatch(key):
        return "".join(filter(None, found.groups()))
    if found := _DAY_FIRST.fullmatch(key):
        day, month = found.groups()
    elif found := _MONTH_FIRST.fullmatch(key) or _ISO_DATE.fullmatch(key):
        month, day = found.groups()
    else:
        return key.replace(".", "-") if key[0].isalpha() else key  # R writes HLA.A for HLA-A
    gene = f"{_FAMILIES[month]}{int(day)}"
    # MARC1 and MARC2 become the same dates as MARCH1 and MARCH2.
    return None if gene in ("march1", "march2") else gene.replace("sept15", "sep15")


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
        lengths = _lengths_in_bases(columns[keys[named[0]]], name) * (
            1000 if named[0].endswith("kb") else 1
        )
        if (lengths % 1 > 0).any() and np.nanmedian(lengths) < 100:
            raise InputError(
                f"Column {keys[named[0]]!r} of {name} is too small for genes' lengths in bases; "
                "remove its thousands separators, or name it 'length_kb' if it is in kilobases."
            )
        return lengths
    start, end = (next(filter(word.fullmatch, keys), None) for word in (_START, _END))
    if start is None or end is None:
        return None
    return (
        np.abs(
            _lengths_in_bases(columns[keys[end]], name)
            - _lengths_in_bases(columns[keys[start]], name)
        )
        + 1
    )


def _lengths_in_bases(column: pd.Series, name: str) -> Floats:
    texts = cells.strings([cells.text_of(cell) for cell in column])
    values, bad = cells.parse_numbers(texts, kind="float64")
    if bad.any():
        raise InputError(
            f"Column {column.name!r} of {name} holds {column[bad].iloc[0][:60]!r}, which is not "
            "plainly a number; write one number of bases a gene, without thousands separators."
        )
    return np.where(np.isfinite(values), values, np.nan)
