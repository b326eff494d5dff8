"""Reading a new cohort by a frozen model's recipe, and scoring it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from panelsmith import assays
from panelsmith.assays.columns import with_columns
from panelsmith.cohort import Cohort
from panelsmith.cohort.blocks import about_type, notices_of, sheet_of_all
from panelsmith.errors import InputError
from panelsmith.io.blocks import assays_by_type
from panelsmith.io.methylation.entry import masked_below
from panelsmith.model.alignment import as_trained, pair_types
from panelsmith.model.measurement import DataType, Measurement
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import Prediction, predict, with_origin
from panelsmith.model.projection import component_ids
from panelsmith.model.reads import Reads
from panelsmith.model.scales import as_own_sites, refuse_other_assay
from panelsmith.options.declaration import Options
from panelsmith.options.design import Vouching
from panelsmith.options.new_data import NewData
from panelsmith.options.reading import Reading
from panelsmith.pipeline.external.depths import reads_behind
from panelsmith.pipeline.external.placing import in_model_regions
from panelsmith.pipeline.image_scoring import (
    encoded,
    measured_images,
    refuse_unfit_options,
    score_images,
)
from panelsmith.prepare.doubts import ask, settled_by
from panelsmith.prepare.missing_codes import new_code_doubts


@dataclass(frozen=True)
class TypeFlags:
    """Whether ``--assay`` and ``--min-depth`` were given for one data type."""

    assay: bool
    min_depth: bool

    @classmethod
    def of(cls, name: str, cohort: Cohort, options: Options) -> Self:
        """Read the flags for the type ``name``, which is DATA unless it is a further type."""
        reading = options.part(Reading)
        declared = assays_by_type(reading.assay, cohort.blocks)
        if name in cohort.blocks:
            return cls(assay=name in declared, min_depth=False)
        return cls(assay=None in declared, min_depth=reading.min_depth is not None)


def called_as_trained(model: Measurement, cohort: Cohort, flags: TypeFlags) -> Cohort:
    """Apply the model's depth limit. Ask if the files leave a choice that it did not record."""
    if model.calling is None:
        if cohort.calling.by_default and not model.platform:  # an array measures 5mC
            raise InputError(
                "The files hold both 5mC and 5hmC, and this model is from a release that did not "
                "record which it was trained on. Give --modification 5mC or --modification 5hmC; "
                "for a type of --with, give that to `panelsmith convert` first."
            )
        return cohort
    least = model.calling.min_depth
    if flags.min_depth or cohort.depths is None or least <= cohort.calling.min_depth:
        return cohort
    return masked_below(cohort, least)


def refuse_other_modification(model: Measurement, cohort: Cohort) -> None:
    found = cohort.calling.modification
    if model.modification and found and found != model.modification:
        raise InputError(
            f"The model was trained on {model.modification}, and the data was read as {found}. "
            f"Give calls of {model.modification}, without --modification. recalibrate weighs the "
            "same markers anew in another modification."
        )


def aligned(
    model: PanelModel, cohort: Cohort, options: Options, outcome: Sequence[str] = ()
) -> Cohort:
    """Put new data in the model's terms; for a fused model, a sheet with a block for each type.

    ``outcome`` names the columns that a validation reads; it also needs the features that the
    model does not, to tell samples apart.
    """
    refuse_unfit_options(model, options)
    types = pair_types(model, cohort)
    covariates = [covariate.name for covariate in model.covariates]
    cohort = with_columns(cohort, covariates)
    columns = [*outcome, *covariates]
    if not model.fused:  # its one type is also the sheet
        flags = TypeFlags.of(cohort.name, cohort, options)
        cohort = _as_measured(model, cohort, options, flags, columns, whole=bool(outcome))
        _require_same_kind(model, cohort)
        return measured_images(model, cohort, options) if model.encoder else cohort
    sheet = sheet_of_all(cohort)
    ask(new_code_doubts(model, sheet, columns, settled_by(options.part(Vouching).keep, sheet)))
    blocks = {}
    for name, (each, own) in types.items():
        with about_type(name):
            flags = TypeFlags.of(name, cohort, options)
            block = _as_components(each, own, options)
            blocks[name] = _as_measured(each, block, options, flags, (), whole=bool(outcome))
        new = (notice for notice in blocks[name].notices if notice not in sheet.notices)
        sheet = sheet.noting(notices_of(name, new))
    return replace(sheet, blocks=blocks)


def score(model: PanelModel, cohort: Cohort, options: Options) -> Prediction:
    """Score a cohort from ``aligned``, and name the origins if the model does."""
    if model.encoder:
        return score_images(model, cohort, options)
    asked = options.part(NewData)
    found = predict(
        model,
        cohort,
        reads=_reads(model, cohort),
        allow_shift=asked.allow_shift,
        laboratory=asked.laboratory,
    )
    if model.origin:
        return with_origin(found, model, score(model.origin, cohort, options))
    return found


def replace_in_types(
    model: PanelModel, cohort: Cohort, adjust: Callable[[Measurement, Cohort], dict[str, Any]]
) -> PanelModel:
    """Replace fields of each data type that has markers, also in the origin model.

    ``adjust`` gets the type and its data, from ``aligned``, and gives the new fields.
    """
    if model.origin:
        model = replace(model, origin=replace_in_types(model.origin, cohort, adjust))
    given = model.data_of(cohort)
    types = model.data_types.items()
    return model.changing_types(
        {name: adjust(each, given[name]) for name, each in types if each.features}
    )


def _reads(model: PanelModel, cohort: Cohort) -> dict[int, Reads]:
    """The reads of each sequenced data type, by its place among the model's ``measurements``."""
    given = model.data_of(cohort)
    found = {}
    for k, (name, measured) in enumerate(model.data_types.items()):
        data = given.get(name)
        if data is not None and (reads := reads_behind(data, measured.features)):
            found[k] = reads.of_samples(data.samples.index.get_indexer(cohort.samples.index))
    return found


def _as_measured(
    measured: Measurement,
    cohort: Cohort,
    options: Options,
    flags: TypeFlags,
    columns: Sequence[str],
    *,
    whole: bool,
) -> Cohort:
    """One data type in the model's terms; data of another kind is refused."""
    refuse_other_modification(measured, cohort)
    refuse_other_assay(measured, cohort, declared=flags.assay)
    cohort = as_own_sites(measured, called_as_trained(measured, cohort, flags))
    cohort = in_model_regions(measured, cohort, options.part(Reading).annotation, whole=whole)
    settled = settled_by(options.part(Vouching).keep, cohort)
    ask(new_code_doubts(measured, cohort, columns, settled))
    return as_trained(measured, cohort)


def _require_same_kind(measured: Measurement, cohort: Cohort) -> None:
    takes = assays.of(measured)
    holds = assays.of(cohort)
    if takes.pictured != holds.pictured:
        raise InputError(f"The model takes {takes.noun}, but the data holds {holds.noun}.")


def _as_components(each: Measurement, cohort: Cohort, options: Options) -> Cohort:
    """Project images onto the stored components; one that cannot be called gives NaN."""
    if not (isinstance(each, DataType) and each.projection):
        return cohort
    _require_same_kind(each, cohort)
    values = each.projection.apply(encoded(each.projection.encoder, cohort, options)[0])
    features = pd.DataFrame(index=pd.Index(component_ids(len(values)), dtype=object))
    return replace(cohort, values=values, features=features)
