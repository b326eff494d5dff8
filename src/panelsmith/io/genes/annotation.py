"""Telling a study's genes from ``--gene-column`` or ``--annotation``."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.cohort import Cohort, by_key, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.genes.catalogue import (
    ID_COLUMN,
    KINDS,
    REPEAT,
    SEVERAL,
    SYMBOL,
    catalogue,
    each_symbol,
    filled,
    names_genes,
)
from panelsmith.io.genes.units import with_text_column
from panelsmith.io.identifiers import PROBE, mostly
from panelsmith.io.lengths import GTF, read_lengths
from panelsmith.io.parsing.formats import open_grid
from panelsmith.io.parsing.grid import gather
from panelsmith.io.tables import text_frame
from panelsmith.options.types import Table

_MAY_NAME_ROWS = re.compile(r".*(id|probe|acc|refseq|transcript|affy|agilent|illumina).*|name")
_VERSION = r"(\d{6})\.\d+$"  # of an Ensembl or a RefSeq id


@dataclass(frozen=True, eq=False)
class GeneAnnotation:
    """The ``columns`` of an annotation that name probes or genes."""

    name: str
    columns: pd.DataFrame


def read_gene_annotation(file: Table) -> GeneAnnotation | None:
    """Read a table of ``--annotation``; None for the manifest of a methylation array."""
    if isinstance(file, str | os.PathLike):
        file = Path(file).expanduser()
        if GTF.fullmatch(file.name):
            return GeneAnnotation(file.name, read_lengths(file).genes[["ensembl", "symbol"]])
    with open_grid(file) as grid:
        if mostly(re.compile(PROBE), grid.preview[:, 0].tolist()):
            return None
        keys = [column_key(name) for name in grid.header]
        used = [
            place
            for place, key in enumerate(keys)
            if place == 0 or ID_COLUMN.fullmatch(key) or _MAY_NAME_ROWS.fullmatch(key)
        ]
        text = gather(grid.blocks(used, []), grid.name)[0]
    return GeneAnnotation(grid.name, text_frame(text, [grid.header[i] for i in used], "."))


def has_genes(cohort: Cohort) -> bool:
    """Whether the features may be genes or their probes, and not CpGs, microbes or pixels."""
    assay = assays.of(cohort)
    taxa = assay.omits_zeros and not assay.binary
    return not (assay.methylation or assay.pictured or taxa)


def with_gene_column(cohort: Cohort, names: Sequence[str]) -> Cohort | None:
    """Take the genes from the first of these columns that the study has; None if it has none."""
    columns = by_key(cohort.features)
    found = [columns[key] for key in map(column_key, names) if key in columns]
    if not found:
        return None
    cells = cohort.features[found[0]]
    named = pd.Index(cells.astype(object).where(cells.notna(), "").map(str), dtype=object)
    genes = catalogue(named, pd.DataFrame({SYMBOL: named}), found[0], lengths=False)
    others = [column for column in cohort.features if names_genes(cohort.features[[column]])]
    return _with_genes(replace(cohort, features=cohort.features.drop(columns=others)), genes)


def no_gene_column(names: Sequence[str], cohorts: Sequence[Cohort]) -> InputError:
    known = dict.fromkeys(column for cohort in cohorts for column in cohort.features)
    fix = f"choose from {listing(known, 20)}" if known else "give --annotation instead"
    return InputError(f"--gene-column {listing(names)} is no column beside the features; {fix}.")


def with_annotation(cohort: Cohort, annotations: Sequence[GeneAnnotation]) -> Cohort:
    """Take the genes from the annotation that knows most of the study's ids."""
    if not (annotations and has_genes(cohort)):
        return cohort
    ids = cohort.features.index
    if (known := look_up(ids, annotations)) is not None:
        if names_genes(cohort.features):
            known = filled(known, catalogue(ids, cohort.features, "the data", lengths=False))
        return _with_genes(cohort, known)
    if names_genes(cohort.features):
        return cohort
    message = (
        f"--annotation {listing(each.name for each in annotations)} gives no gene for any of "
        f"{listing(ids, 3)}. It needs a column of these ids, and one named symbol, ensembl or "
        "entrez."
    )
    return cohort.noting([Notice("no-annotation", message)])


def look_up(ids: pd.Index, annotations: Sequence[GeneAnnotation]) -> pd.DataFrame | None:
    """Make a catalogue of ``ids`` from the column that holds most of them, if any does."""
    if not annotations:
        return None
    wanted = _keys_without_version(
        pd.Series(ids.to_numpy(object), dtype=object).str.replace(REPEAT, "", regex=True)
    )
    candidates = [
        (each.columns, _keys_without_version(cells))
        for each in annotations
        if names_genes(each.columns)
        for _, cells in each.columns.items()
    ]
    n_known = [wanted.isin(keys).sum() for _, keys in candidates]
    if not any(n_known):
        return None
    columns, keys = candidates[int(np.argmax(n_known))]
    listed = keys.isin(wanted)
    no_ids = pd.Index([""] * listed.sum(), dtype=object)
    rows = catalogue(no_ids, columns[listed], "the annotation", lengths=False)
    genes = _one_row_each(rows, keys[listed].to_numpy(object)).reindex(wanted)
    return genes.reset_index(drop=True).assign(length=np.nan, id=ids.to_numpy(object))


def _keys_without_version(ids: pd.Series) -> pd.Series:
    return ids.astype("string[pyarrow]").str.lower().str.replace(_VERSION, r"\1", regex=True)


def _one_row_each(rows: pd.DataFrame, keys: np.ndarray) -> pd.DataFrame:
    """Join the rows of one key. It gets all of their symbols, and a stable id if it has one."""
    symbols = each_symbol(rows)
    listed = pd.DataFrame({"key": keys[symbols.index], "symbol": symbols}).drop_duplicates()
    genes = {"symbol": (listed["symbol"] + SEVERAL).groupby(listed["key"]).sum()}
    genes["symbol"] = genes["symbol"].astype(object).str.removesuffix(SEVERAL)
    for kind in KINDS[:2]:
        ids = pd.DataFrame({"key": keys, kind: rows[kind]}).dropna().drop_duplicates()
        genes[kind] = ids.drop_duplicates("key", keep=False).set_index("key")[kind]
    return pd.DataFrame(genes, dtype=object)[KINDS]


def _with_genes(cohort: Cohort, genes: pd.DataFrame) -> Cohort:
    """Write what a catalogue knows into the columns ``ensembl``, ``entrez`` and ``symbol``."""
    features = cohort.features
    for kind in KINDS:
        if genes[kind].notna().any():
            features = with_text_column(features, kind, genes[kind].to_numpy(object, na_value=None))
    return replace(cohort, features=features)
