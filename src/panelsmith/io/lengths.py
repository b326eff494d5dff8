"""The table behind ``--lengths``: a user's file, a GTF, or Ensembl's annotation."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import msgspec
import pandas as pd

from panelsmith import progress
from panelsmith.clinical.columns.names import ROW_NUMBER
from panelsmith.cohort import Source, by_key, column_key, value_key
from panelsmith.errors import InputError
from panelsmith.io import archives
from panelsmith.io.archives.cache import parsed_once
from panelsmith.io.genes.catalogue import GeneTable, catalogue
from panelsmith.io.identifiers import GENE_LENGTH, counts_rows
from panelsmith.io.parsing.files import opened, source_of
from panelsmith.io.parsing.layout import NoHeaderError
from panelsmith.io.tables import read_table
from panelsmith.options.types import Lengths

_Genes = list[tuple[str, str | None, int, int]]
"""Each gene's id, symbol, exonic length and span."""

GTF = re.compile(r".+\.gtf(?:\.\w+)?", re.IGNORECASE)
_MODELS = re.compile(rf"(?i)(?:ensembl:(\w*)|({GTF.pattern}))(?::([\w -]*))?")
_EXON = re.compile(rb'(?m)^([^\t\n]+)\t[^\t\n]*\texon\t(\d+)\t(\d+)\t.*?gene_id "([^"\n]+)"(.*)')
_GENE_NAME = re.compile(rb'\bgene(?:_name)? "([^"]+)"')
_PLACE = re.compile(rf"chr.*|strand|(gene)?(start|end|stop).*|{GENE_LENGTH.pattern}")
_KINDS = {"exonic": "exonic", "genebody": "gene-body"}


def read_lengths(given: Lengths) -> GeneTable:
    """A table of genes, a GTF, or ``ensembl:BUILD``; the last two may end in ``:gene-body``."""
    if isinstance(given, Mapping | pd.Series):
        given = pd.Series(given).rename_axis("id").reset_index(name="length")
    if isinstance(given, pd.DataFrame):
        return _of_table(read_table(given), "the table of lengths")
    if found := _MODELS.fullmatch(os.fspath(given).strip()):
        return _of_models(*found.groups())
    path = Path(given).expanduser()
    try:
        table = read_table(path)
    except NoHeaderError:
        try:
            table = read_table(path, columns=["id", "length"])
        except NoHeaderError:
            raise InputError(
                f"{path.name} has no header; give it two columns, genes and lengths, or name its "
                "columns, as in gene_id, symbol, length."
            ) from None
    return _of_table(table, path.name, source_of(path))


def _of_table(table: pd.DataFrame, name: str, *sources: Source) -> GeneTable:
    """Find a table's column of genes, and make a catalogue of it and the others."""
    if ROW_NUMBER.match(table.columns[0]) and counts_rows(table.iloc[:, 0]):
        table = table.iloc[:, 1:]
    keys = by_key(table)
    if "primary" in keys:  # a copy of a gene on an alternative haplotype must not claim its symbol
        spare = table[keys["primary"]].map(value_key).isin(["false", "0", "no"])
        table = table.assign(**{keys[k]: table[keys[k]].mask(spare) for k in keys if "symbol" in k})
    named = [column for key, column in keys.items() if not _PLACE.fullmatch(key)]
    if not named or len(keys) < 2:
        raise InputError(f"{name} needs a column of genes and one of their lengths or other ids.")
    identifier = next((c for c in named if 2 * table[c].nunique() > len(table)), named[0])
    columns = table.drop(columns=identifier)
    if columns.shape[1] == 1 and not re.search(
        "kb|entrez|ncbi|id$", column_key(columns.columns[0])
    ):
        only = columns.iloc[:, 0]  # numbers in the second of two columns are lengths
        if 2 * only.str.fullmatch(r"[\d., ]+").eq(True).sum() > only.count():
            columns = only.to_frame("length")
    ids = pd.Index(table[identifier], dtype=object)
    return GeneTable(catalogue(ids, columns, name, lengths=True), name, sources)


def _of_models(build: str | None, file: str | None, kind: str | None) -> GeneTable:
    """Make a catalogue from a GTF: the ``file``, or Ensembl's for the ``build``."""
    if (kind := _KINDS.get(column_key(kind or "exonic"))) is None:
        raise InputError("--lengths may end in :exonic, for RNA, or :gene-body, for 5hmC.")
    if file:
        path = Path(file).expanduser()
        genes = _gene_models(path)
        source = source_of(path)
    else:
        (path,) = archives.fetch(f"ensembl:{build}")
        genes, source = parsed_once(
            path,
            "genes",
            lambda: (_gene_models(path), source_of(path)),
            _store,
            lambda copy: msgspec.msgpack.decode(copy.read_bytes(), type=tuple[_Genes, Source]),
        )
    table = pd.DataFrame(genes, columns=["id", "symbol", "exonic", "gene-body"], dtype=object)
    columns = table[["symbol", kind]].rename(columns={kind: "length"})
    known = catalogue(pd.Index(table["id"]), columns, path.name, lengths=True)
    return GeneTable(known, f"{path.name} ({kind})", (source,))


def _store(parsed: tuple[_Genes, Source], copy: Path) -> None:
    copy.write_bytes(msgspec.msgpack.encode(parsed))


def _gene_models(path: Path) -> _Genes:
    """Measure a GTF's genes. Overlapping exons count once; a gene's second copy is ignored."""
    exons: dict[bytes, set[tuple[int, int]]] = defaultdict(set)
    about: dict[bytes, tuple[bytes, str | None]] = {}
    with opened(path) as contents, progress.step(f"Reading {path.name}"):
        text = contents.as_text()
        while block := text.lines(1 << 22):
            for chromosome, start, end, gene, rest in _EXON.findall(block):
                if gene not in about:
                    symbol = _GENE_NAME.search(rest)
                    about[gene] = chromosome, symbol[1].decode() if symbol else None
                if about[gene][0] == chromosome:
                    exons[gene].add((int(start), int(end)))
    if not exons:
        raise InputError(f"{path.name} has no exon lines with a gene_id; give a GTF as downloaded.")
    genes: _Genes = []
    for gene, parts in exons.items():
        exonic = reached = 0
        for start, end in sorted(parts):
            exonic += max(0, end - max(start - 1, reached))
            reached = max(reached, end)
        genes.append((gene.decode(), about[gene][1], exonic, reached - min(parts)[0] + 1))
    return genes
