"""From a new cohort to the values that a frozen model takes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.assays.counts import FAILED_LIBRARY, failed_libraries
from panelsmith.assays.unlisted import with_unlisted
from panelsmith.cohort import Cohort, by_key, column_key, find_features, value_key
from panelsmith.cohort.blocks import ALONE, about_type, lacks, notices_of
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.measurement import DataType, Measurement, step_inputs
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.pcr import Control, input_of
from panelsmith.model.scales import is_on_training_scale, settle_assay


def pair_types(model: PanelModel, cohort: Cohort) -> dict[str, tuple[Measurement, Cohort]]:
    """Pair each data type that the model takes features from with its new data, by name.

    DATA is the type that it is named after, and otherwise the model's first or the only one left.
    """
    names = [each.name for each in model.types]
    if unknown := [name for name in cohort.blocks if name not in names]:
        built = f"was built on {listing(names, 20)}" if names else "takes one data type"
        raise InputError(f"--with names {listing(unknown)}, but the model {built}.")
    if not model.fused:
        return {ALONE: (model, cohort)}
    given = cohort.types
    if cohort.name not in names:
        left = [name for name in names if name not in given]
        if names[0] in given and len(left) != 1:
            raise InputError(f"Say which of {listing(names[1:])} DATA is: give it as NAME=PATH.")
        given[left[0]] = given.pop(cohort.name)
    needed = _needed(model)
    if absent := [each.name for each in needed if each.name not in given]:
        flags = " ".join(f"--with {name}=PATH" for name in absent)
        raise InputError(
            f"The panel has markers of {listing(absent, 20)}; give {flags}. If DATA is such a "
            "type, give it as NAME=PATH."
        )
    return {each.name: (each, given[each.name]) for each in needed}


def _needed(model: PanelModel) -> list[DataType]:
    """List the types with markers in either step, each with both steps' regions to pool."""
    types = model.types
    if model.origin:
        types = [
            replace(own if own.features else other, regions=own.regions + other.regions)
            for own, other in zip(types, model.origin.types, strict=True)
        ]
    return [each for each in types if each.features]


def lacking_types(model: PanelModel, cohort: Cohort) -> Iterator[tuple[Ints, str]]:
    """For each type that the panel needs: the samples that lack it, and that as a reason."""
    for name, each in model.data_types.items():
        if each.features:
            absent = ~cohort.samples.index.isin(model.data_of(cohort)[name].samples.index)
            yield np.flatnonzero(absent), f"it {lacks(name)}, which the panel needs"


def failed_controls(
    model: PanelModel, cohort: Cohort, *, allow_shift: bool
) -> Iterator[tuple[Ints, str]]:
    """For each PCR with a control: the samples in which it failed or was too low, and why."""
    for measured, data in model.with_data(cohort):
        if not (control := measured.control) or _lacks_control(measured, data):
            continue
        data = replace(data, assay=measured.assay)
        rows = cohort.samples.index.get_indexer(data.samples.index)
        named = f"the reference ({listing(control.genes)})"
        yield rows[np.isnan(input_of(data, control.genes))], f"{named} did not amplify"
        if not allow_shift:
            limit = assays.pcr_of(measured).beyond.format(control.limit)
            yield rows[control.is_too_low(data)], f"too little input: {named} has {limit}"


def own_control(model: Measurement, cohort: Cohort) -> Control | None:
    """Give the model's control the limit that suits another laboratory's samples."""
    if not model.control or _lacks_control(model, cohort):
        return model.control
    cohort = replace(cohort, assay=model.assay)
    if np.isnan(input_of(cohort, model.control.genes)).all():
        return model.control
    return Control.learn(cohort, model.control.genes)


def _lacks_control(model: Measurement, cohort: Cohort) -> bool:
    genes = model.control.genes if model.control else []
    return bool((find_features(cohort.features.index, genes) < 0).any())


def as_trained(model: Measurement, cohort: Cohort) -> Cohort:
    """Give the cohort the assay that the model reads it as; another unit is refused."""

    def completed(reading: Cohort) -> Cohort:
        return with_unlisted(reading, model.needs) if assays.of(model).omits_zeros else reading

    return completed(
        settle_assay(model, cohort, lambda reading: _panel_values(model, completed(reading))[0])
    )


def reads_as_trained(model: Measurement, cohort: Cohort) -> bool:
    """Whether the model could score this cohort as data of its own assay and scale."""
    try:
        return is_on_training_scale(model, cohort, lambda data: _panel_values(model, data)[0])
    except InputError:
        return False


def panel_values(model: PanelModel, cohort: Cohort) -> tuple[Floats, list[Notice]]:
    """The panel (features, samples) on the training scale, NaN where the cohort lacks it.

    For a fused model, the cohort has a block for each type that the panel needs.
    """
    if model.encoder:
        measured = [cohort.images[sample].values for sample in cohort.samples.index]
        return np.array(measured, np.float32).T, []
    values = np.full((len(model.features), len(cohort.samples)), np.nan)
    notices = []
    for name, (each, places) in zip(model.data_types, model.measurements, strict=True):
        if not each.features:
            continue
        block = model.data_of(cohort)[name]
        with about_type(name):
            own, said = _panel_values(each, as_trained(each, block))
        if not block.samples.index.equals(cohort.samples.index):
            rows = block.samples.index.get_indexer(cohort.samples.index)
            own = np.where(rows >= 0, own[:, rows], np.nan)
        values[places] = own
        notices += notices_of(name, said)
    return values, notices


def _panel_values(model: Measurement, cohort: Cohort) -> tuple[Floats, list[Notice]]:
    """Take one data type's features through the model's steps to its panel."""
    if not model.features:  # covariates are read from the sheet, whatever the data holds
        return np.empty((0, len(cohort.samples))), []
    needed, *outputs = step_inputs(model.transforms, model.features)
    at = find_features(cohort.features.index, needed)
    values = scaled_rows(model, cohort, at)
    notices = _forget_new_levels(model, cohort, needed, values)
    # In sequencing, a site without enough reads is a fault of the sample and not of the file.
    present = at >= 0 if cohort.depths is not None else np.asarray(~np.isnan(values).all(axis=1))
    _require_panel(model, needed, present)
    notices += _forget_failed_libraries(model, cohort, values)
    if model.control and _lacks_control(model, cohort):
        message = (
            f"The data lacks {listing(model.control.genes)}, which showed in training whether a "
            "PCR had worked. Without it, a failed sample passes for a negative one."
        )
        notices.append(Notice("no-control", message))
    cohort = cohort if model.order_only else replace(cohort, assay=model.assay)
    for step, wanted in zip(model.transforms, outputs, strict=True):
        values, said = step.apply(values, wanted, cohort)
        notices += said
    return values, notices


def scaled_rows(model: Measurement, cohort: Cohort, at: Ints) -> Floats:
    """The cohort's features ``at`` these rows, on the model's scale; NaN for a row of -1."""
    values = np.full((len(at), len(cohort.samples)), np.nan)
    measured = cohort.values[at[at >= 0]]
    as_they_stand = assays.of(model).tabular
    values[at >= 0] = measured if as_they_stand else assays.of(cohort).scaled(measured, cohort)
    return values


def _require_panel(model: Measurement, needed: list[str], present: Bools) -> None:
    """Refuse data in which none of the markers is ``present``."""
    own = pd.Index(needed).isin(model.features)
    if not own.any():  # the panel's features are made from others
        own[:] = True
    if model.features and not present[own].any():
        raise InputError(
            f"The data has none of the model's features ({listing(model.features, 3)}). If it has "
            "their genes under other ids, give --gene-column or --annotation. Otherwise train "
            "again on the shared features: --features-in NEW_DATA."
        )


def _forget_failed_libraries(model: Measurement, cohort: Cohort, values: Floats) -> list[Notice]:
    """Blank the ``values`` of samples with far too few reads; refuse a partial count matrix."""
    if not model.library or (sizes := assays.of(cohort).library_sizes(cohort)) is None:
        return []
    fewest = model.library.genes / 4
    if assays.of(model).omits_zeros:  # one sample lists few taxa, but more than the panel's
        fewest = min(fewest, 2 * len(model.needs))
    if len(cohort.features) < fewest:
        if model.order_only:
            return []
        raise InputError(
            f"Counts are scaled by each sample's total, which in training was over "
            f"{model.library.genes:,} features; the data has {len(cohort.features):,}. "
            "Give the whole count matrix."
        )
    failed = failed_libraries(sizes, model.library.reads)
    values[:, failed] = np.nan
    message = f"{listing(cohort.samples.index[failed])}: {FAILED_LIBRARY}."
    return [Notice("failed-library", message)] if failed.any() else []


def _forget_new_levels(
    model: Measurement, cohort: Cohort, features: list[str], values: Floats
) -> list[Notice]:
    """Blank the ``values`` of a category wherever it has a level that training never saw."""
    columns = by_key(cohort.samples)
    notices = []
    for name, levels in model.levels.items():
        if column := columns.get(column_key(name)):
            cells = cohort.samples[column]
            new = (
                cells.notna() & ~cells.map(value_key).isin(set(map(value_key, levels)))
            ).to_numpy()
            values[np.ix_([feature.startswith(f"{name}=") for feature in features], new)] = np.nan
            if new.any():
                message = (
                    f"{column!r} has {listing(cells[new].unique())}, but training saw only "
                    f"{listing(levels)}. Those count as missing; --merge can respell them."
                )
                notices.append(Notice("new-level", message))
    return notices
