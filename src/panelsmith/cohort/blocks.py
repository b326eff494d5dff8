"""A cohort's data types side by side: their features under one set of ids, and who lacks which."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.cohort.cohort import Cohort
from panelsmith.cohort.record import Exclusion
from panelsmith.errors import InputError, Notice, listing
from panelsmith.options.fusion import SEPARATOR

ALONE = ""
"""The name of the one data type of an analysis or a model that has no other. Messages omit it."""


def prefixes(names: Iterable[str]) -> dict[str, str]:
    """What each type's feature ids start with. Those of the first stay as they are."""
    first, *further = names
    return {first: ""} | {name: name + SEPARATOR for name in further}


def feature_ids(cohort: Cohort) -> pd.Index:
    """The ids of every type's features, end to end."""
    own = cohort.features.index
    if not cohort.fused:
        return own
    starts = prefixes(cohort.types)
    ids = own.append([starts[name] + block.features.index for name, block in cohort.blocks.items()])
    if not ids.is_unique:
        twice = listing(ids[ids.duplicated()], 3)
        raise InputError(f"{twice} would name two features; give --with another NAME.")
    return ids


def feature_starts(cohort: Cohort) -> list[int]:
    """Where each type starts among the ``feature_ids``."""
    widths = [len(each.features) for each in cohort.types.values()]
    return [int(start) for start in np.cumsum([0, *widths[:-1]])]


def owners(cohort: Cohort, features: Ints) -> Ints:
    """The number of the type that each of these positions among the ``feature_ids`` is of."""
    return np.searchsorted(feature_starts(cohort), features, side="right") - 1


def lacks(name: str) -> str:
    """Why a sample that a type did not measure is left out, or gets no call."""
    return f"lacks the data type {name!r}"


def beyond_main(cohort: Cohort) -> pd.Index:
    """The samples that only further types have, but for those left out on purpose."""
    known = {*cohort.samples.index, *(each.sample for each in cohort.excluded)}
    every = (sample for block in cohort.blocks.values() for sample in block.samples.index)
    return pd.Index(sorted(set(every) - known), dtype=object, name=cohort.samples.index.name)


def excluded_beyond_main(cohort: Cohort) -> list[Exclusion]:
    """Name as left out the samples that only further types have."""
    return [Exclusion(sample, lacks(cohort.name)) for sample in beyond_main(cohort)]


def sheet_of_all(cohort: Cohort) -> Cohort:
    """The samples that any type measured, without any feature."""
    samples = cohort.samples.reindex(cohort.samples.index.append(beyond_main(cohort)))
    values = np.empty((0, len(samples)), np.float32)
    return replace(cohort.sheet_only(), values=values, samples=samples)


def notices_of(name: str, notices: Iterable[Notice]) -> list[Notice]:
    """Prefix cautions with the type that they are about."""
    if name == ALONE:
        return list(notices)
    return [replace(each, message=f"In {name!r}: {each.message}") for each in notices]


@contextmanager
def about_cohort(name: str) -> Iterator[None]:
    """Prefix any refusal within this block with the one of several cohorts that it is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"In the cohort {name!r}: {error}") from None


@contextmanager
def about_type(name: str, advice: str = "") -> Iterator[None]:
    """Prefix any refusal within this block with the type that it is about."""
    try:
        yield
    except InputError as error:
        if name == ALONE:
            raise
        raise type(error)(f"In the data type {name!r}: {error} {advice}".strip()) from None
