"""Pairing a new cohort's data types with those of a fused model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort
from panelsmith.cohort.blocks import lacks
from panelsmith.errors import InputError, listing
from panelsmith.model.measurement import DataType
from panelsmith.model.panel_model import PanelModel


def paired(model: PanelModel, cohort: Cohort) -> list[tuple[DataType, Cohort]]:
    """The types that the model takes features from, each with its new data. It ignores the rest.

    DATA is the type that it is named after, and otherwise the model's first or the only one left.
    """
    names = [each.name for each in model.types]
    if unknown := [name for name in cohort.blocks if name not in names]:
        built = f"was built on {listing(names, 20)}" if names else "takes one data type"
        raise InputError(f"--with names {listing(unknown)}, but the model {built}.")
    given = cohort.types
    if names and cohort.name not in names:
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
    return [(each, given[each.name]) for each in needed]


def _needed(model: PanelModel) -> list[DataType]:
    """With the regions of the origin model too, since sites are pooled once for both."""
    types = model.types
    if model.origin:
        types = [
            replace(own if own.features else other, regions=own.regions + other.regions)
            for own, other in zip(types, model.origin.types, strict=True)
        ]
    return [each for each in types if each.features]


def lacking_types(model: PanelModel, cohort: Cohort) -> Iterator[tuple[Ints, str]]:
    """For each type that the panel needs: the samples that lack it, and that as a reason."""
    for each in model.types:
        if each.features:
            absent = ~cohort.samples.index.isin(cohort.blocks[each.name].samples.index)
            yield np.flatnonzero(absent), f"it {lacks(each.name)}, which the panel needs"
