"""The one way in: data of any kind, its sheets and the user's selection, as a Cohort."""

import re
from collections.abc import Sequence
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
from panelsmith.cohort.blocks import about_cohort, about_type
from panelsmith.cohort.record import OwnTerms
from panelsmith.errors import SIMULATED, InputError
from panelsmith.io import blocks, cells, limits, methylation, missing
from panelsmith.io.genes.units import in_one_unit, unit_named
from panelsmith.io.inputs import Input, inputs_of, read_studies, refuse_unused
from panelsmith.io.matching.features import Matcher, wanted_by
from panelsmith.io.matching.rows import Wanted
from panelsmith.io.matrices.categories import reencoded, with_identifiers
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.samples.selection import derived, former_names, renamed, selected
from panelsmith.io.samples.shared_ids import with_shared_ids
from panelsmith.io.samples.sheets import Sheet, read_sheet
from panelsmith.io.samples.studies import pool
from panelsmith.io.samples.vocabulary import in_shared_words
from panelsmith.io.tcga import with_hygiene
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.declaration import as_items
from panelsmith.options.design import DesignOptions, Vouching
from panelsmith.options.features import ReferenceGenes
from panelsmith.options.fusion import Fusion
from panelsmith.options.keywords import keywords
from panelsmith.options.methylation import SiteOptions
from panelsmith.options.reading import LayoutOptions, Reading, ReadOptions, Scale
from panelsmith.options.types import Data

_MOST_CLASSES = 50  # a column with more values is no label, and keeps its spellings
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
    return load(data, options, named_as=options.named_as)


def load(
    data: Data,
    options: Reading | None = None,
    models: Sequence[PanelModel] = (),
    *,
    named_as: Sequence[str] = (),
) -> Cohort:
    """Do what ``read`` does, for a command that has its options already.

    Features take the ids of ``named_as``, or those that one model has for them. For several
    ``models`` they keep their own, and ``matched`` gives them those of each in turn.
    A model's reference of cell types serves unless the options name another.
    """
    options = options or Reading()
    further = options.part(Fusion).further_types()
    kinds = blocks.assays_by_type(options.assay, further)
    name = _type_name(data)
    wanted = {
        each: wanted_by(models, each, further)
        if models
        else Wanted(blocks.expected_of(each, named_as, further))
        for each in (name, *further)
    }
    codes = missing.parse(options.missing)
    with limits.budget(options.memory), missing.applying(codes):
        own = replace(options, assay=kinds.get(None))
        cohort = _read_type(data, own, wanted[name])
        cohort = cohort if name == MAIN else replace(cohort, name=name)
        for other, studies in further.items():
            own = _of_further_type(options, kinds.get(other))
            with about_type(other, _OWN_OPTIONS.format(other)):
                known = [blocks.as_sheet(cohort)]
                block = _read_type(studies, own, wanted[other], known)
            block = reencoded(_spelled_alike(block), wanted[other].needed)
            cohort = blocks.with_block(cohort, other, block, options.id)
            if assays.of(block).binary:
                cohort = blocks.with_unlisted_samples(
                    cohort, other, sequenced=options.all_sequenced
                )
    if options.all_sequenced and not any(assays.of(each).binary for each in cohort.types.values()):
        raise InputError("--all-sequenced is for mutation lists, and none was given; leave it out.")
    cohort = missing.accounted(cohort, codes)
    cohort = _with_subtype(_spelled_alike(derived(cohort, options.derive)))
    if options.cells is not None:
        cohort = cells.with_fractions(
            cohort, cells.read_reference(options.cells), options.annotation
        )
    elif references := [each.cell_reference for each in models if each.cell_reference]:
        cohort = cells.with_fractions(cohort, references[0], options.annotation, of_model=True)
    cohort = selected(cohort, options.merge, options.where)
    if isinstance(options, DesignOptions):
        cohort = with_shared_ids(cohort, options)
    return reencoded(cohort, wanted[name].needed)


def _read_type(
    data: Data,
    options: Reading,
    features: Wanted,
    known: Sequence[Sheet] = (),
) -> Cohort:
    """Read one data type's studies as one cohort. ``known`` samples show how a table lies."""
    unit = unit_named(options.to)
    inputs = inputs_of(data)
    matcher = Matcher.for_studies(inputs, options)
    studies = read_each(data, options, features, matcher, known)
    names = list(studies)
    lengths = matcher.sources.lengths
    cohorts = in_one_unit(
        list(studies.values()), names, lengths, unit, for_model=bool(features.ids)
    )
    cohorts = matcher.for_joining(cohorts, names, features)
    cohort = _pooled(cohorts, inputs, options) if len(cohorts) > 1 else cohorts[0]
    if not len(cohort.samples):
        reasons = "; ".join(dict.fromkeys(exclusion.reason for exclusion in cohort.excluded))
        raise InputError(f"Every sample was left out ({reasons}); check the data and its sheets.")
    named = any(Path(each.name).name.startswith("simulated_") for each in cohort.sources)
    return cohort.noting([SIMULATED]) if named and not cohort.simulated else cohort


def read_each(
    data: Data,
    options: Reading,
    features: Wanted,
    matcher: Matcher,
    known: Sequence[Sheet] = (),
) -> dict[str, Cohort]:
    """Read each study with its sheets, and apply all that concerns it alone."""
    inputs = inputs_of(data)
    refuse_unused(inputs, options)
    wanted = [*features.needed, *features.other_names, *as_list(options.part(Vouching).keep)]
    alone = {
        place: _read_alone(each, options, wanted, features)
        for place, each in enumerate(inputs)
        if each.own
    }
    hints = _hints(options, wanted, known, features.pcr)
    cohorts = read_studies(inputs, options, hints, features.modification, alone)
    for place, each in enumerate(inputs):
        own = each.options(options)
        cohort = with_columns(cohorts[place], _mentioned(own))
        if len(inputs) > 1:
            terms = OwnTerms(each.own, former_names(cohort, own.rename))
            cohort = replace(cohort, own_terms={each.name: terms})
        with about_cohort(each.name):
            [cohorts[place]] = renamed([cohort], each.own.get("rename"))
    cohorts = renamed(cohorts, options.rename)
    cohorts = [_cleaned(c, each, options, wanted) for each, c in zip(inputs, cohorts, strict=True)]
    cohorts = matcher.with_genes(cohorts, inputs)
    return {each.name: cohort for each, cohort in zip(inputs, cohorts, strict=True)}


def _read_alone(study: Input, shared: Reading, wanted: list[str], features: Wanted) -> Cohort:
    """Read a study that has options of its own, and join its own sheets."""
    options = replace(study.options(shared), samples=study.own.get("samples"))
    known: list[Sheet] = []
    if shared.samples is not None:
        options = replace(options, id=study.own.get("id"))  # the shared id is of the shared sheets
        known = [] if options.samples else [read_sheet(each) for each in as_items(shared.samples)]
    with about_cohort(study.name), missing.adding(study.own.get("missing")) as codes:
        hints = _hints(options, wanted, known, features.pcr)
        [cohort] = read_studies([study], options, hints, features.modification)
        return missing.accounted(missing.blank(cohort), codes)


def _hints(options: Reading, wanted: list[str], known: Sequence[Sheet], pcr: Assay | None) -> Hints:
    return Hints(
        orientation=options.orientation,
        id=options.id,
        values=options.values,
        long=options.long,
        gene_column=as_list(options.gene_column),
        sheets=known,
        expected=wanted,
        reference=as_list(options.part(ReferenceGenes).reference),
        pcr=pcr,
        described=_sample_columns(options),
    )


def _cleaned(cohort: Cohort, study: Input, options: Reading, wanted: list[str]) -> Cohort:
    """Apply to one study the missing codes, TCGA's rules, its assay's checks and its own rules."""
    cohort = missing.blank(with_identifiers(cohort, wanted))
    cohort = with_hygiene(cohort)
    cohort = with_burden(methylation.checked(cohort, study.options(options), study.name))
    if not study.own:
        return cohort
    with about_cohort(study.name):
        cohort = _with_subtype(_spelled_alike(derived(cohort, study.own.get("derive"))))
        return selected(cohort, study.own.get("merge"), study.own.get("where"))


def _type_name(data: Data) -> str:
    """What DATA is called beside other data types: the NAME of a single ``NAME=PATH``."""
    first, *others = inputs_of(data)
    if isinstance(first.item, Cohort) and not others:
        return first.item.name
    return first.name if first.stated and not others else MAIN


def _of_further_type(options: Reading, assay: str | None) -> Reading:
    """The options for another data type, without those that describe DATA's own files."""
    defaults = vars(LayoutOptions()) | vars(Scale()) | vars(SiteOptions())
    defaults |= {"assay": assay, "annotation": options.annotation}
    return replace(options, samples=None, id=None, rename=None, **defaults)


def _named_columns(options: Reading) -> list[Any]:
    """The sample columns that the command's options name: the label, covariates and so on."""
    names = [getattr(options, each.name) for each in options.given() if each.option.column]
    return names + as_list(getattr(options, "covariates", None))


def _sample_columns(options: Reading) -> list[str]:
    """The named columns that must come from a file, and not from ``--derive``."""
    made = {column_key(rule.partition("=")[0]) for rule in as_items(options.derive)}
    return [n for n in _named_columns(options) if isinstance(n, str) and column_key(n) not in made]


def _mentioned(options: Reading) -> list[str]:
    """Every name or value in the options that can speak of a sample column."""
    rules = [*as_items(options.where), *as_items(options.merge), *as_items(options.rename)]
    for names in (
        *_named_columns(options),
        options.id,
        options.derive,
        options.part(DesignOptions).batch,
    ):
        rules += as_list(names)
    return [*rules, *(part for rule in rules for part in re.split(r"[<>!=:]", rule))]


def _pooled(cohorts: list[Cohort], inputs: list[Input], options: Reading) -> Cohort:
    """Join the studies. A category is shared even where they have different levels of it."""
    names = [each.name for each in inputs]
    if any(each.own for each in inputs):
        cohorts = in_shared_words(cohorts, names, [each.own for each in inputs], options)
    first = reencoded(cohorts[0])
    return pool([first, *(reencoded(c, first.features.index) for c in cohorts[1:])], names)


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
    """Give each value of a sample column one spelling: ``Tumor`` for ``tumor``."""
    measured = set(cohort.features.index) if assays.of(cohort).tabular else set()
    columns = {
        name: cells if name in measured and _varied(cells) else one_spelling(cells)
        for name, cells in cohort.samples.items()
    }
    return replace(cohort, samples=pd.DataFrame(columns, cohort.samples.index, dtype=object))
