"""Each DATA of one data type, read by the reader of its kind and joined to its sheets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from panelsmith.assays.registry import assay_named
from panelsmith.cohort import Assay, Cohort, as_list
from panelsmith.errors import InputError
from panelsmith.io import methylation, missing
from panelsmith.io.h5ad import from_anndata
from panelsmith.io.identifiers import distinct, file_stem
from panelsmith.io.images.files import is_image
from panelsmith.io.images.folders import read_images
from panelsmith.io.layouts.mutations import with_sheets_samples
from panelsmith.io.matrices.assembly import with_assay
from panelsmith.io.matrices.folders import named_by_sheet, read_folder
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.matrix import read_matrix
from panelsmith.io.parsing.formats import is_workbook
from panelsmith.io.parsing.layout import NoHeaderError
from panelsmith.io.remedies import remedied
from panelsmith.io.samples.join import JoinRules, join_to_studies
from panelsmith.io.samples.owners import Study
from panelsmith.io.samples.sheets import read_sheet
from panelsmith.options.cohorts import with_own
from panelsmith.options.declaration import Group, as_items
from panelsmith.options.reading import Reading
from panelsmith.options.survival import FollowUp
from panelsmith.options.types import Data

# Files with these names are told apart by their folders.
_GENERIC_NAMES = ("", "beta", "betas", "counts", "data", "matrix", "rpkm")


@dataclass(frozen=True, eq=False)
class Input:
    """One DATA: a path, an accession or an object, and its study's name, ``stated`` or not.

    ``own`` holds the options that its table in a study file gives, by name.
    """

    item: Any
    name: str
    stated: bool = False
    own: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, item: Any, number: int) -> Self:
        """Take the name from a table or ``NAME=PATH``, else from the path or the ``number``."""
        if isinstance(item, Mapping) and "data" in item:
            plain = cls.of(item["data"], number)
            own = {key: value for key, value in item.items() if key not in ("name", "data")}
            return cls(plain.item, item.get("name", plain.name), "name" in item, own)
        if not isinstance(item, str | os.PathLike):
            return cls(item, f"study{number}")
        if isinstance(item, str) and not os.path.lexists(item):
            name, _, rest = item.partition("=")
            if name.strip() and rest:
                return cls(_expanded(rest), name.strip(), stated=True)
        path = Path(item)
        name = file_stem(path.name).removesuffix("_series_matrix")
        if name.lower() in _GENERIC_NAMES:
            name = path.absolute().parent.name or name
        return cls(_expanded(item), name)

    @property
    def folder(self) -> Path | None:
        is_path = isinstance(self.item, str | os.PathLike)
        return Path(self.item).absolute().parent if is_path else None

    def options(self, shared: Group) -> Group:
        """The command's options as they hold for this study."""
        return with_own(shared, self.own) if self.own else shared


def inputs_of(data: Data) -> list[Input]:
    """The studies of one data type, each under a name of its own."""
    if isinstance(data, Mapping) and "data" not in data:
        data = [{"name": str(name), "data": item} for name, item in data.items()]
    inputs = [Input.of(item, number) for number, item in enumerate(as_items(data), 1)]
    if not inputs:
        raise InputError("No data was given; name a file, a folder or an accession.")
    if len(inputs) > 1 and any(isinstance(i.item, Cohort) and i.item.fused for i in inputs):
        raise InputError("Give several studies type by type: a list as data, and lists in with_.")
    names = distinct(_name_among(each, inputs) for each in inputs)
    return [replace(each, name=name) for each, name in zip(inputs, names, strict=True)]


def _name_among(study: Input, inputs: list[Input]) -> str:
    """A study's name or, where files share it, that of the nearest folder that tells them apart."""
    namesakes = [each.folder for each in inputs if each.name == study.name and not each.stated]
    paths = [Path(os.path.normpath(folder)).parts for folder in namesakes if folder]
    if study.stated or study.folder is None or len(paths) < 2:
        return study.name
    for depth, names in enumerate(zip(*map(reversed, paths), strict=False), 1):
        if len(set(names)) == len(names):
            return Path(os.path.normpath(study.folder)).parts[-depth]
    return study.name


def read_studies(
    inputs: list[Input],
    options: Reading,
    hints: Hints,
    modification: str | None,
    read: Mapping[int, Cohort] = {},
) -> list[Cohort]:
    """Read each study, and join the sheets that describe it. ``modification`` is a model's.

    The studies that have been ``read`` under their own options only get the sheets.
    """
    items = [
        methylation.read_instrument_files(each.item, options, modification)
        for place, each in enumerate(inputs)
        if place not in read
    ]
    assay = assay_named(next(iter(as_list(options.assay)), None))
    tables = [_expanded(table) for table in as_items(options.samples)]
    if options.sheet is not None and not any(map(is_workbook, tables)):
        hints = replace(hints, sheet=options.sheet)
    # --columns names the data's columns if it lacks a header, else the sheets'.
    of_sheets = bool(options.columns and tables) and _have_headers(items, assay, hints)
    columns = options.columns if of_sheets else None
    sheets = [read_sheet(table, sheet=options.sheet, columns=columns) for table in tables]
    hints = replace(
        hints, sheets=sheets or hints.sheets, columns=None if of_sheets else options.columns
    )

    def read_all(hints: Hints) -> list[Cohort]:
        loaded = [_load(item, assay, hints) for item in items]
        rest = iter(loaded)
        cohorts = [read[place] if place in read else next(rest) for place in range(len(inputs))]
        if options.all_sequenced:
            cohorts = [with_sheets_samples(cohort, sheets, hints.id) for cohort in cohorts]
        if sheets:
            rules = JoinRules(hints.id, hints.described, options.part(FollowUp))
            studies = [Study(c, i.name, i.folder) for c, i in zip(cohorts, inputs, strict=True)]
            return list(map(named_by_sheet, join_to_studies(studies, sheets, rules)))
        if hints.id is not None:
            for cohort in loaded:
                cohort.column(str(hints.id), "--id")
        return cohorts

    return remedied(read_all, hints)


def _have_headers(items: list[Any], assay: Assay | None, hints: Hints) -> bool:
    try:
        for item in items:
            _load(item, assay, hints)
    except InputError as error:
        return not isinstance(error, NoHeaderError)
    return True


def _load(item: Any, assay: Assay | None, hints: Hints) -> Cohort:
    """One study, by the reader of its kind."""
    if isinstance(item, str | os.PathLike):
        if os.path.isdir(item):  # noqa: PTH112  # Path.is_dir raises on a name that is too long
            return read_folder(Path(item), assay, hints)
        if isinstance(item, str) and not os.path.lexists(item):
            from panelsmith.io import archives

            if archives.is_accession(item):
                with missing.applying(None):  # the cached copy must stay as published
                    return archives.load(item, assay)
        if os.path.isfile(item) and is_image(Path(item)):  # noqa: PTH113
            return read_images(Path(item), [Path(item)], assay)
        return read_matrix(Path(item), hints, assay=assay)
    if isinstance(item, Cohort):
        return with_assay(item, assay, "The data") if assay else item
    if isinstance(item, pd.DataFrame):
        return read_matrix(item, hints, assay=assay)
    if hasattr(item, "obs") and hasattr(item, "var"):
        return from_anndata(item, assay)
    raise InputError(
        f"Cannot read a {type(item).__name__}; give a path, accession, DataFrame or AnnData."
    )


def _expanded(item: Any) -> Any:
    """Expand ``~``, which the shell leaves alone after ``NAME=``, and Python always does."""
    return os.path.expanduser(item) if isinstance(item, str) else item  # noqa: PTH111


def refuse_unused(inputs: list[Input], options: Reading) -> None:
    """Refuse the options of reading that none of the inputs would heed."""
    sheets = [sheet for each in inputs for sheet in as_items(each.options(options).samples)]
    tables = [
        each.item for each in inputs if isinstance(each.item, str | os.PathLike | pd.DataFrame)
    ]
    if options.sheet is not None and not any(map(_may_hold_sheets, [*tables, *sheets])):
        raise InputError("--sheet names a worksheet, but no input is a workbook; leave it out.")
    for name in ("orientation", "values", "long"):
        if getattr(options, name) and not tables:
            raise InputError(f"--{name} is for files and DataFrames; this data is read already.")
    if options.columns and not (tables or sheets):
        raise InputError("--columns is for files without a header; this data is read already.")


def _may_hold_sheets(table: Any) -> bool:
    """Whether it is a workbook, or no file at all, for which its reader has the better message."""
    if isinstance(table, pd.DataFrame):
        return False
    return not os.path.isfile(table) or is_workbook(table, or_rds=True)  # noqa: PTH113
