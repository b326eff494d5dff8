"""The one way in: data of any kind, its sheets and the user's selection, as a Cohort."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from panelsmith import assays
from panelsmith.assays.columns import with_columns
from panelsmith.assays.mutations import with_burden
from panelsmith.clinical import receptor_subtype
from panelsmith.clinical.cells import one_spelling
from panelsmith.cohort import MAIN, Assay, Cohort, as_list, by_key, column_key
from panelsmith.cohort.blocks import about_type
from panelsmith.errors import SIMULATED, InputError
from panelsmith.io import blocks, limits, methylation, missing
from panelsmith.io.genes.units import harmonized, unit_named
from panelsmith.io.h5ad import from_anndata
from panelsmith.io.identifiers import distinct, file_stem
from panelsmith.io.images.files import is_image
from panelsmith.io.images.folders import read_images
from panelsmith.io.layouts.mutations import with_sheets_samples
from panelsmith.io.lengths import read_lengths
from panelsmith.io.matrices.assays import assay_named, with_assay
from panelsmith.io.matrices.categories import reencoded, with_identifiers
from panelsmith.io.matrices.folders import named_by_sheet, read_folder
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.matrix import read_matrix
from panelsmith.io.parsing.formats import is_workbook
from panelsmith.io.parsing.layout import NoHeaderError
from panelsmith.io.remedies import remedied
from panelsmith.io.samples.join import JoinRules, join_to_studies
from panelsmith.io.samples.owners import Study
from panelsmith.io.samples.selection import derived, renamed, selected
from panelsmith.io.samples.sheets import Sheet, read_sheet
from panelsmith.io.samples.studies import pool
from panelsmith.io.tcga import with_hygiene
from panelsmith.io.unused import refuse_unused
from panelsmith.options.design import Vouching
from panelsmith.options.fusion import Fusion
from panelsmith.options.keywords import keywords
from panelsmith.options.methylation import SiteOptions
from panelsmith.options.reading import LayoutOptions, Reading, ReadOptions, Scale
from panelsmith.options.survival import FollowUp
from panelsmith.options.types import Data

_MOST_CLASSES = 50
_OWN_OPTIONS = (
    "(For this type write --assay {}=KIND; give it other options of reading through `panelsmith "
    "convert`.)"
)


@keywords(ReadOptions)
def read(data: Data, options: ReadOptions) -> Cohort:
    """Read measurements, join their sample sheets, and choose samples.

    Parameters
    ----------
    data
        A file, a folder, an accession, ``NAME=PATH``, a DataFrame, an AnnData or a Cohort; or a
        list of these, as studies to be joined on their shared features.

    Returns
    -------
    Cohort
        The values of an h5ad from ``convert`` stay on disk if they would take more than a third
        of ``memory``.

    Raises
    ------
    InputError
        For any fault of the input, with its cause and its fix.
    """
    return load(data, options, options.named_as)


def load(
    data: Data,
    options: Reading | None = None,
    named_as: Sequence[str] = (),
    modifications: Mapping[str, str | None] = {},
) -> Cohort:
    """``read``, for a command that has its options already.

    ``modifications`` are those of a model's data types, in their order.
    """
    options = options or Reading()
    further = options.part(Fusion).further_types()
    kinds = blocks.assays_by_type(options.assay, further)
    name = _type_name(data)
    expected = {each: blocks.expected_of(each, named_as, further) for each in (name, *further)}
    unclaimed = (each for other, each in modifications.items() if other not in further)
    modification = modifications.get(name, next(unclaimed, None))
    codes = missing.parse(options.missing)
    with limits.budget(options.memory), missing.applying(codes):
        own = replace(options, assay=kinds.get(None))
        cohort = _measured(data, own, expected[name], modification)
        cohort = cohort if name == MAIN else replace(cohort, name=name)
        for other, studies in further.items():
            own = _of_further_type(options, kinds.get(other))
            with about_type(other, _OWN_OPTIONS.format(other)):
                known = [blocks.as_sheet(cohort)]
                block = _measured(studies, own, expected[other], modifications.get(other), known)
            block = reencoded(_spelled_alike(block), expected[other])
            cohort = blocks.with_block(cohort, other, block, options.id)
            if assays.of(block).binary:
                cohort = blocks.with_unlisted_samples(
                    cohort, other, sequenced=options.all_sequenced
                )
    if options.all_sequenced and not any(assays.of(each).binary for each in cohort.types.values()):
        raise InputError("--all-sequenced is for mutation lists, and none was given; leave it out.")
    cohort = missing.accounted(cohort, codes)
    cohort = _with_subtype(_spelled_alike(derived(cohort, options.derive)))
    cohort = selected(cohort, options.merge, options.where)
    return reencoded(cohort, expected[name])


def _measured(
    data: Data,
    options: Reading,
    named_as: Sequence[str],
    modification: str | None,
    known: Sequence[Sheet] = (),
) -> Cohort:
    """One data type, with its sheets. Samples that are ``known`` show which way a table lies."""
    studies = [_named(item, number) for number, item in enumerate(_listed(data), 1)]
    if not studies:
        raise InputError("No data was given; name a file, a folder or an accession.")
    if len(studies) > 1 and any(isinstance(item, Cohort) and item.blocks for _, item in studies):
        raise InputError("Give several studies type by type: a list as data, and lists in with_.")
    refuse_unused([item for _, item in studies], _listed(options.samples), options)
    unit = unit_named(options.to)
    genes = None if options.lengths is None else read_lengths(options.lengths)
    names = distinct(name for name, _ in studies)
    items = [methylation.read_instrument_files(item, options, modification) for _, item in studies]
    wanted = [*named_as, *as_list(options.part(Vouching).keep)]
    hints = Hints(
        orientation=options.orientation,
        id=options.id,
        values=options.values,
        long=options.long,
        sheets=known,
        expected=wanted,
        described=_sample_columns(options),
    )
    folders = [_folder_of(item) for _, item in studies]
    cohorts = _with_sheets(items, names, folders, options, hints)
    cohorts = renamed([with_columns(c, _mentioned(options)) for c in cohorts], options.rename)
    cohorts = [with_hygiene(missing.blank(with_identifiers(c, wanted))) for c in cohorts]
    cohorts = [
        methylation.checked(cohort, options, name)
        for cohort, name in zip(cohorts, names, strict=True)
    ]
    cohorts = harmonized(list(map(with_burden, cohorts)), names, genes, unit, named_as)
    cohort = _pooled(cohorts, names) if len(cohorts) > 1 else cohorts[0]
    if not len(cohort.samples):
        reasons = "; ".join(dict.fromkeys(exclusion.reason for exclusion in cohort.excluded))
        raise InputError(f"Every sample was left out ({reasons}); check the data and its sheets.")
    named = any(Path(each.name).name.startswith("simulated_") for each in cohort.sources)
    return cohort.noting([SIMULATED]) if named and not cohort.simulated else cohort


def _type_name(data: Data) -> str:
    """What DATA is called beside other data types: the NAME of a single ``NAME=PATH``."""
    items = _listed(data)
    if len(items) != 1:
        return MAIN
    if isinstance(items[0], Cohort):
        return items[0].name
    name = _named(items[0], 1)[0]
    return name if isinstance(items[0], str) and items[0].startswith(f"{name}=") else MAIN


def _of_further_type(options: Reading, assay: str | None) -> Reading:
    """The options that describe DATA's files do not apply to those of another type."""
    defaults = vars(LayoutOptions()) | vars(Scale()) | vars(SiteOptions())
    defaults |= {"assay": assay, "annotation": options.annotation}
    return replace(options, samples=None, id=None, rename=None, **defaults)


def _sample_columns(options: Reading) -> list[str]:
    """Those that the command's options name: the label, the time, covariates and so on."""
    columns = [o.name for o in options.given() if o.option.placeholder == "COL" and o.name != "id"]
    names = [getattr(options, name) for name in columns]
    names += as_list(getattr(options, "covariates", None))
    made = {column_key(rule.partition("=")[0]) for rule in _listed(options.derive)}
    return [name for name in names if isinstance(name, str) and column_key(name) not in made]


def _mentioned(options: Reading) -> list[str]:
    """Every name or value in the options that can speak of a sample column."""
    rules = [*_listed(options.where), *_listed(options.merge), *_listed(options.rename)]
    columns = [o.name for o in options.given() if (o.option.placeholder or "").startswith("COL")]
    for name in (*columns, "covariates"):
        rules += as_list(getattr(options, name, None))
    return [*rules, *(part for rule in rules for part in re.split(r"[<>!=:]", rule))]


def _pooled(cohorts: list[Cohort], names: list[str]) -> Cohort:
    """A category is shared even where the studies have different levels of it."""
    first = reencoded(cohorts[0])
    return pool([first, *(reencoded(c, first.features.index) for c in cohorts[1:])], names)


def _with_sheets(
    items: list[Any], names: list[str], folders: list[Path | None], options: Reading, hints: Hints
) -> list[Cohort]:
    """Read each study, and join the sheets that describe it."""
    assay = assay_named(next(iter(as_list(options.assay)), None))
    tables = [_expanded(table) for table in _listed(options.samples)]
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
        cohorts = [_load(item, assay, hints) for item in items]
        if options.all_sequenced:
            cohorts = [with_sheets_samples(cohort, sheets, hints.id) for cohort in cohorts]
        if sheets:
            rules = JoinRules(hints.id, hints.described, options.part(FollowUp))
            joined = join_to_studies(list(map(Study, cohorts, names, folders)), sheets, rules)
            return [named_by_sheet(cohort) for cohort in joined]
        if hints.id is not None:
            for cohort in cohorts:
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


def _folder_of(item: Any) -> Path | None:
    return Path(item).absolute().parent if isinstance(item, str | os.PathLike) else None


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


def _named(item: Any, number: int) -> tuple[str, Any]:
    """A study's name, and what to read for it."""
    if not isinstance(item, str | os.PathLike):
        return f"study{number}", item
    if isinstance(item, str) and "=" in item and not os.path.lexists(item):
        name, rest = item.split("=", 1)
        if name.strip() and rest:
            return name.strip(), _expanded(rest)
    path = Path(item)
    stem = file_stem(path.name).removesuffix("_series_matrix")
    # Files called counts.tsv or beta.tsv are told apart by their folders.
    generic = stem.lower() in ("", "beta", "betas", "counts", "data", "matrix", "rpkm")
    return (path.absolute().parent.name or stem) if generic else stem, _expanded(item)


def _expanded(item: Any) -> Any:
    """The shell leaves ``~`` alone after ``NAME=``, and Python always does."""
    return os.path.expanduser(item) if isinstance(item, str) else item  # noqa: PTH111


def _listed(items: Any) -> list[Any]:
    return [] if items is None else list(items) if isinstance(items, list | tuple) else [items]


def _with_subtype(cohort: Cohort) -> Cohort:
    """Add ``receptor_subtype``, unless a sheet brings its own."""
    subtype = receptor_subtype(cohort.samples)
    if subtype is None or column_key(subtype.name) in by_key(cohort.samples):
        return cohort
    return replace(cohort, samples=cohort.samples.join(subtype))


def _varied(cells: pd.Series) -> bool:
    """Whether a column has more values than a label could; its top mostly tells."""
    return any(part.nunique() > _MOST_CLASSES for part in (cells.head(1000), cells))


def _spelled_alike(cohort: Cohort) -> Cohort:
    measured = set(cohort.features.index) if assays.of(cohort).tabular else set()
    columns = {
        name: cells if name in measured and _varied(cells) else one_spelling(cells)
        for name, cells in cohort.samples.items()
    }
    return replace(cohort, samples=pd.DataFrame(columns, cohort.samples.index, dtype=object))
