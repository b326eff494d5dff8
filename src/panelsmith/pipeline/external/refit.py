"""New data for a refit of a model's markers: in its own assay, with the rest of the recipe kept."""

from dataclasses import dataclass, fields, replace

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.assays import inference
from panelsmith.assays.base import LARGEST_LOG
from panelsmith.assays.detection import USUAL_CYCLE
from panelsmith.assays.pcr import CONTROL_GENE, MANY_NEGATIVES
from panelsmith.assays.unlisted import with_unlisted
from panelsmith.cohort import Cohort, as_list, find_features
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.alignment import pair_types, reads_as_trained
from panelsmith.model.measurement import DataType, Measurement, Profile
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.scales import as_own_sites, usual_value
from panelsmith.options.commands import RecalibrateOptions
from panelsmith.options.fusion import SEPARATOR
from panelsmith.pipeline.external.placing import in_model_regions
from panelsmith.pipeline.scoring import TypeFlags, called_as_trained

_MOST_OTHER_COLUMNS = 20  # beside the panel; a file with more is a whole library


@dataclass(frozen=True, eq=False)
class RefitData:
    """The data types that hold markers, and how ``--features`` and ``--reference`` name them.

    ``values`` is the old model's panel (markers, samples), NaN where the data lacks it.
    """

    cohort: Cohort
    values: Floats
    features: list[str]
    reference: list[str]


def refit_data(model: PanelModel, cohort: Cohort, asked: RecalibrateOptions) -> RefitData:
    """Find the model's markers and reference genes in the new cohort."""
    types = _types_with_markers(model, cohort, asked)
    first, *further = (own for _, own in types.values())
    if model.fused:  # the sheet is DATA's, whichever type now comes first
        sheet = cohort.samples.reindex(first.samples.index)
        first = replace(first, samples=sheet.combine_first(first.samples))

    values = np.full((len(model.features), len(first.samples)), np.nan)
    features = []
    reference = []
    notices = []
    for name, (_, places) in zip(model.data_types, model.measurements, strict=True):
        if name not in types:
            continue
        measured, own = types[name]
        at = find_features(own.features.index, measured.features)
        rows = own.samples.index.get_indexer(first.samples.index)
        scaled = assays.of(own).scaled(own.values[at[at >= 0]], own)
        values[places[at >= 0]] = np.where(rows >= 0, scaled[:, rows], np.nan)
        prefix = name + SEPARATOR if further else ""
        features += [prefix + measured.features[k] for k in np.flatnonzero(at >= 0)]
        if measured.reference and asked.reference is None:
            if _can_relate(measured, own):
                reference += [prefix + gene for gene in measured.reference]
            else:
                notices.append(_without_reference(measured))

    if [name.casefold() for name in as_list(asked.reference)] != ["none"]:
        reference += as_list(asked.reference)
    elif assays.of(first).pcr:  # nor is one to be found by its name
        ids = first.features.index
        first = first.subset(features=ids.isin(model.features) | ~ids.str.fullmatch(CONTROL_GENE))
    if absent := [model.features[k] for k in np.flatnonzero(np.isnan(values).all(axis=1))]:
        message = f"The data lacks {listing(absent)}; the new model does without."
        notices.append(Notice("partial-coverage", message))
    joined = Cohort.of_types([first, *further])
    return RefitData(joined.noting(notices), values, features, reference)


def with_every_type(refitted: PanelModel, old: PanelModel, data: RefitData) -> PanelModel:
    """Give the refit of a fused model all the old one's types, so that it takes the same files.

    Those without a marker come last, which leaves the features' names as the report has them.
    """
    if not old.fused:
        return refitted
    if not refitted.fused:
        only = {each.name: getattr(refitted, each.name) for each in fields(Measurement)}
        whole = Measurement(
            assay="table", platform=None, features=refitted.features, profile=refitted.profile
        )
        types = [DataType(**only, name=data.cohort.name)]
        refitted = replace(refitted, **vars(whole), types=types)
    nothing = Profile([], [], [[] for _ in refitted.profile.effects])
    unused = [
        DataType(name=each.name, assay=each.assay, platform=None, features=[], profile=nothing)
        for each in old.types
        if each.name not in data.cohort.types
    ]
    return replace(refitted, types=[*refitted.types, *unused])


def _types_with_markers(
    model: PanelModel, cohort: Cohort, asked: RecalibrateOptions
) -> dict[str, tuple[Measurement, Cohort]]:
    """Pair each of the model's types of which the data has a marker with that data, by name."""
    found = {}
    for name, (measured, own) in pair_types(model, cohort).items():
        flags = TypeFlags.of(name, cohort, asked)
        own = called_as_trained(measured, own, flags)
        own = in_model_regions(
            measured, own if flags.assay else as_own_sites(measured, own), asked.annotation
        )
        if assays.of(measured).omits_zeros:
            own = with_unlisted(own, measured.features)
        if (find_features(own.features.index, measured.features) >= 0).any():
            own = own if flags.assay else _in_own_assay(measured, own)
            found[name] = (measured, replace(own, name=name or own.name))
    if not found:
        raise InputError(
            f"The data has none of the model's markers ({listing(model.features, 3)}). Name its "
            "columns or rows as the column 'feature' of panel.tsv does."
        )
    return found


def _in_own_assay(model: Measurement, cohort: Cohort) -> Cohort:
    """Settle an assay that was inferred: it is the model's, if the values bear that out."""
    trained = assays.of(model)
    found = assays.of(cohort)
    if trained is found:
        return inference.settled(cohort)
    if not trained.tabular and _holds_copies(model, cohort):
        return replace(inference.settled(cohort), assay="copies")
    if found.tabular:  # its columns may stay as they are, unless reference genes relate them
        unnamed = bool(model.reference) and trained.scale is None
    else:
        unnamed = trained.cycles and found.scale is None and not found.methylation
    usual = usual_value(model, cohort, cohort.samples.index) or 0
    if unnamed and usual < LARGEST_LOG and trained.cycles == (usual >= USUAL_CYCLE):
        return replace(inference.settled(cohort), assay=model.assay)
    if not (found.tabular or trained.tabular) and reads_as_trained(model, cohort):
        return replace(inference.settled(cohort), assay=model.assay)
    inference.require_clear(cohort)
    return cohort


def _holds_copies(model: Measurement, cohort: Cohort) -> bool:
    """Whether a few columns of whole numbers are a digital PCR of the model's markers."""
    found = assays.of(cohort)
    if not (found.tabular or (found.by_totals and not assays.of(model).by_totals)):
        return False
    at = find_features(cohort.features.index, model.features)
    values = cohort.values[at[at >= 0]]
    few = len(cohort.features) <= len(model.needs) + _MOST_OTHER_COLUMNS
    counted = not (np.nan_to_num(values) % 1).any() and not (values < 0).any()
    return bool(few and counted and np.mean(values == 0) >= MANY_NEGATIVES and (values > 1).any())


def _can_relate(model: Measurement, cohort: Cohort) -> bool:
    """Whether the model's reference genes apply. Ask if the data has only some, or no assay."""
    measured = find_features(cohort.features.index, model.reference) >= 0
    if not measured.any() or assays.of(cohort).methylation:
        return False
    takes = f"The model takes values relative to {listing(model.reference, 20)}"
    if not measured.all():
        lacking = [gene for gene, has in zip(model.reference, measured, strict=True) if not has]
        raise InputError(
            f"{takes}, and the data lacks {listing(lacking)}. Name the genes to use with "
            "--reference, or give --reference none."
        )
    if assays.of(cohort).relative_scale is None:
        raise InputError(
            f"{takes}, which needs to know what the values are. Give --assay, such as "
            f"--assay {model.assay}, or --reference none."
        )
    return True


def _without_reference(model: Measurement) -> Notice:
    message = (
        f"The model's reference genes ({listing(model.reference)}) do not apply to this data, so "
        "the new model takes the markers as they are. If it has others, give --reference."
    )
    return Notice("reference-dropped", message)
