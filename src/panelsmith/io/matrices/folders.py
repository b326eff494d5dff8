"""A folder with one file a sample, as GDC, TCGA level 3 and HTSeq leave them."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from panelsmith import assays, progress
from panelsmith.assays.detection import LIMITS, with_limits_of
from panelsmith.assays.unlisted import over_features
from panelsmith.cohort import Assay, Cohort, Source, by_key, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import limits
from panelsmith.io.genes.units import SHARED_FEATURES
from panelsmith.io.identifiers import are_taxa, file_stem, names_of_files, sample_table
from panelsmith.io.images.files import is_image
from panelsmith.io.images.folders import read_images
from panelsmith.io.layouts.choice import choose, file_ending, layout_of
from panelsmith.io.layouts.known import KNOWN
from panelsmith.io.layouts.mutations import with_unmutated
from panelsmith.io.matrices.assembly import with_assay
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.matrix import MAY_BE_CUT, read_matrix
from panelsmith.io.parsing.files import files_in
from panelsmith.io.parsing.formats import open_grid
from panelsmith.io.parsing.layout import NoHeaderError
from panelsmith.io.samples.join import join_sheets
from panelsmith.io.samples.sheets import FILE_NAME, read_sheet

_PACKED = (".gz", ".bz2", ".xz")
_TABLE = re.compile(r"(?i).*\.(txt|tsv|csv|tab|counts?|sf|results|rcc|maf)(\.(gz|bz2|xz))?$")
_SHEET = re.compile(r"(?i).*sample[\W_]?sheet|samples\.")
_PAPERWORK = re.compile(
    r"(?i)(gdc_)?manifest|readme|md5|changes"
    r"|(annotations|description|metadata|clinical|coldata|labels|pheno(type|data)?s?)\."
    r"|(exposure|follow_up|family_history|pathology_detail)\."  # the rest of GDC's clinical archive
)
_STAR = re.compile(r"[._]?ReadsPerGene.*")
_VALUE_COLUMNS = ("unstranded", "betavalue", "beta", "value", "count", "counts")
_BARCODE = re.compile(r"TCGA(-\w+){3,6}")


def read_folder(folder: Path, assay: Assay | None, hints: Hints) -> Cohort:
    """Join the files on their features; a sample sheet that lies among them is joined too.

    The sheets among the ``hints`` are no samples, whatever they are called.
    """
    if hints.long:
        raise InputError(f"--long is for one file, and {folder} is a folder; give the file.")
    files = files_in(folder)
    tables = [path for path in files if _TABLE.match(path.name) and not _PAPERWORK.match(path.name)]
    workbooks = [path for path in files if path.suffix.lower() == ".xlsx" and path.name[0] != "~"]
    sheets = [path for path in tables + workbooks if _SHEET.match(path.name)]
    # `gunzip -k` and Finder leave the packed file beside the plain one.
    packed = (path.with_name(path.name + suffix) for path in tables for suffix in _PACKED)
    aside = {*sheets, *packed}
    names = {sheet.name for sheet in hints.sheets}
    paths = [path for path in tables if path not in aside and path.name not in names]
    if sum(map(is_image, files)) > len(paths):  # a figure among tables is no sample
        return join_sheets(read_images(folder, files, assay), [read_sheet(p) for p in sheets])
    if not paths:
        raise InputError(
            f"{folder} holds no tables (.txt, .tsv, .csv) and no PNG, JPEG, TIFF or DICOM images; "
            "give the data file itself."
        )
    paths, notices = _of_one_layout(paths, folder)
    implied, description = _implied_assay(paths[0], hints)
    assay = assay or implied
    if implied == "mutations":
        cohort = _mutation_lists(paths, hints)
    else:
        cohort = _stack(paths, folder, hints, lists=bool(assay and assays.named(assay).omits_zeros))
    cohort = with_assay(cohort.noting(notices), assay, folder.name, description)
    return named_by_sheet(join_sheets(cohort, [read_sheet(path) for path in sheets]))


def named_by_sheet(cohort: Cohort) -> Cohort:
    """Name samples by GDC's `Sample ID` once its sheet is joined; its files go by UUID."""
    columns = by_key(cohort.samples)
    if FILE_NAME not in cohort.samples or not {"fileid", "sampleid"} <= columns.keys():
        return cohort
    names = cohort.samples[columns["sampleid"]].items()
    ids = [new if isinstance(new, str) and ", " not in new else old for old, new in names]
    return replace(cohort, samples=sample_table(ids, cohort.samples))


def _of_one_layout(paths: list[Path], folder: Path) -> tuple[list[Path], list[Notice]]:
    """Keep the samples' own tables, and not the logs or isoforms that lie beside them."""
    endings = [file_ending(name) for layout in KNOWN for name in layout.file.split("|") if name]
    own = max(([path for path in paths if end.search(path.name)] for end in endings), key=len)
    if not own:
        return paths, []
    common = Path(os.path.commonpath(own)) if len(own) > 1 else folder

    def owner(path: Path) -> str:
        return file_stem(path.relative_to(common if common in path.parents else folder).parts[0])

    others = sorted(set(map(owner, paths)) - set(map(owner, own)))
    message = (
        f"Not read from {folder.name}, for lack of a file like {own[0].name}: {listing(others)}."
    )
    return own, [Notice("files-passed-over", message)] if others else []


def _implied_assay(path: Path, hints: Hints) -> tuple[Assay | None, str]:
    """The assay of a file's layout, and what the chosen column's name says of it."""
    with suppress(NoHeaderError), open_grid(path) as grid:
        if (layout := layout_of(grid)).name:
            choice = choose(grid.header, layout, hints.values, "")
            return choice.assay, choice.description
    return None, hints.values or ""


def _stack(paths: list[Path], folder: Path, hints: Hints, *, lists: bool) -> Cohort:
    """Put the files' samples side by side, on the features that all have.

    ``lists`` of taxa leave out what is absent, and are joined on the features that any has.
    """
    names: list[str] = []
    columns: list[pd.Series] = []
    sources: list[Source] = []
    notices: list[Notice] = []
    tables: list[pd.DataFrame] = []
    with progress.step(f"Reading {folder.name}", len(paths)) as advance:
        for path in paths:
            one = _read_one(path, hints)
            name, column = _only_sample(one, path)
            if not tables:
                limits.require_memory(8 * len(column) * len(paths), str(folder))
            same = bool(tables) and one.features.index.equals(tables[0].index)
            columns.append(pd.Series(column, tables[0].index if same else one.features.index))
            if not tables or LIMITS in one.features:
                tables.append(one.features)
            names.append(name)
            sources += one.sources
            notices += (notice for notice in one.notices if notice.code == MAY_BE_CUT)
            advance(1)
    if lists or are_taxa(list(tables[0].index)):
        ids = pd.Index(dict.fromkeys(name for each in columns for name in each.index), dtype=object)
    else:
        ids = _shared_features(columns, paths)
    if any(len(column) > len(ids) for column in columns):
        message = (
            f"The files in {folder.name} differ in their features, as different platforms or cut "
            f"files do; the {len(ids):,} that all have are kept."
        )
        notices.append(Notice(SHARED_FEATURES, message))
    values = np.empty((len(ids), len(paths)), np.float32)
    for position, each in enumerate(columns):
        values[:, position] = each.reindex(ids, fill_value=0)
    features = tables[0].reindex(ids.rename("feature"))
    samples = _samples(names, paths)
    cohort = Cohort(values, samples, features, "table", (), tuple(notices), tuple(sources))
    return with_limits_of(cohort, tables)


def _shared_features(columns: list[pd.Series], paths: list[Path]) -> pd.Index:
    shared = columns[0].index
    for column, path in zip(columns, paths, strict=True):
        if column.index is not shared:
            shared = shared.intersection(column.index, sort=False)
        if shared.empty:
            raise InputError(
                f"{path.name} shares no feature with {paths[0].name}; "
                "keep one kind of file in the folder."
            )
    return shared


def _samples(names: list[str], paths: list[Path]) -> pd.DataFrame:
    """The table of samples. Where their ``names`` repeat, the files' paths may tell them apart."""
    if len(set(names)) < len(names) and not any(map(_BARCODE.match, names)):
        stems = names if len(set(names)) > 1 else [file_stem(path.name) for path in paths]
        names = names_of_files(paths, stems)
    return sample_table(names, pd.DataFrame({FILE_NAME: [p.name for p in paths]}, dtype=object))


def _mutation_lists(paths: list[Path], hints: Hints) -> Cohort:
    """One cohort from a folder of MAF files. An empty one is a sample without a mutation."""
    lists = []
    for path in paths:
        one = read_matrix(path, Hints(described=hints.own_columns()))
        if not assays.of(one).binary:
            raise InputError(
                f"{path.name} is no mutation list; keep one kind of file in the folder."
            )
        one = with_unmutated(one, [] if len(one.samples) else [file_stem(path.name)])
        lists.append(replace(one, samples=one.samples.assign(**{FILE_NAME: path.name})))
    genes = pd.Index(
        dict.fromkeys(gene for one in lists for gene in one.features.index), dtype=object
    )
    samples = pd.concat([one.samples for one in lists]).astype(object)
    return Cohort(
        np.hstack([over_features(one, genes).values for one in lists]),
        sample_table(list(samples.index), samples),
        pd.DataFrame(index=genes.rename("feature")),
        "mutations",
        notices=tuple(notice for one in lists for notice in one.notices),
        sources=tuple(source for one in lists for source in one.sources),
    )


def _read_one(path: Path, hints: Hints) -> Cohort:
    """Read one sample's file. STAR's have no header, nor have those of other counters."""
    own = Hints("features", values=hints.values, expected=hints.expected, one_sample=True)
    try:
        return read_matrix(path, own, assay="table")
    except NoHeaderError:
        counts = ["unstranded", "forward", "reverse"] if _STAR.search(path.name) else ["count"]
    try:
        named = replace(own, columns=hints.columns or ["feature", *counts])
        return read_matrix(path, named, assay="table")
    except NoHeaderError:
        raise NoHeaderError(
            f"{path.name} has no header, and is not two columns of features and values; name its "
            "columns with --columns, or move it out of the folder."
        ) from None


def _only_sample(cohort: Cohort, path: Path) -> tuple[str, np.ndarray]:
    """The name and the values of the one sample in a file."""
    names = list(cohort.samples.index)
    keys = [column_key(name) for name in names]
    generic = [keys.index(key) for key in _VALUE_COLUMNS if key in keys]
    if len(names) > 1 and not generic:
        raise InputError(
            f"{path.name} holds several samples ({listing(names, 3)}), but a folder is read as one "
            "file a sample; pick its column with --values, or give that file itself as the data."
        )
    barcode = _BARCODE.search(path.name)
    stem = file_stem(_STAR.sub("", path.name)) or path.parent.name
    name = barcode[0] if barcode else stem if generic else names[0]
    return name, cohort.values[:, generic[0] if generic else 0]
