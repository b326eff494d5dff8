"""One pair of detection limits for every sample, whatever plate it was on.

A value at a limit is its plate's own limit, and plates often go with the outcome. Clipping each
feature to its highest lower limit and its lowest upper limit leaves nothing of the plate in it.

A limit that the file does not state is put at the lowest or highest training value; for intensities
at half the lowest, and for cycles one cycle after the last.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.assays.detection import Censoring
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import Notice
from panelsmith.model.scorers import Stored


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each feature's detection limits, on the model's scale; NaN where it has none.

    Values are clipped to ``floor`` and ``ceiling``. A cell past a limit that it does not state,
    such as ``<LOD``, first becomes ``lowest`` or ``highest``; without those, it goes past all of
    its sample's values.
    """

    floor: Floats
    ceiling: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def learn(cls, values: Floats, censoring: Censoring, margin: float) -> Self:
        """Find these samples' narrowest limits; an unstated one lies ``margin`` past the values."""
        known = np.where(censoring.unstated, np.nan, values)
        lowest = np.fmin.reduce(known, axis=1) - margin
        highest = np.fmax.reduce(known, axis=1) + margin
        lower = np.where(censoring.unstated, lowest[:, None], values)
        upper = np.where(censoring.unstated, highest[:, None], values)
        floor = np.fmax.reduce(np.where(censoring.below, lower, np.nan), axis=1)
        ceiling = np.fmin.reduce(np.where(censoring.above, upper, np.nan), axis=1)
        return cls(floor, ceiling, lowest, highest)

    @classmethod
    def for_pairs(cls, values: Floats, censoring: Censoring) -> Self:
        """Keep only the stated limits, so that undetected markers tie with each other."""
        stated = cls.learn(values, censoring.stated, margin=0.0)
        unknown = np.full(len(values), np.nan)
        return cls(stated.floor, stated.ceiling, unknown, unknown)

    def apply(self, values: Floats, censoring: Censoring) -> Floats:
        unstated = censoring.unstated & ~np.isnan(values)
        lowest = _or_else(self.lowest, np.fmin.reduce(values, initial=np.inf) - 1)
        highest = _or_else(self.highest, np.fmax.reduce(values, initial=-np.inf) + 1)
        values = np.where(unstated & censoring.below, lowest, values)
        values = np.where(unstated & censoring.above, highest, values)
        values = np.where(values < self.floor[:, None], self.floor[:, None], values)
        return np.where(values > self.ceiling[:, None], self.ceiling[:, None], values)


def _or_else(by_feature: Floats, by_sample: Floats) -> Floats:
    return np.where(np.isnan(by_feature)[:, None], by_sample, by_feature[:, None])


class Level(Stored, frozen=True, tag="level"):
    """The step that holds the ``Bounds`` of ``features``, with None for NaN."""

    features: list[str]
    floor: list[float | None]
    ceiling: list[float | None]
    lowest: list[float | None]
    highest: list[float | None]

    def __post_init__(self) -> None:
        if {len(column) for column in self._columns} != {len(self.features)}:
            raise ValueError("the detection limits do not match the features")

    @classmethod
    def of(cls, features: list[str], bounds: Bounds) -> Self:
        columns = (bounds.floor, bounds.ceiling, bounds.lowest, bounds.highest)
        return cls(features, *([None if np.isnan(v) else float(v) for v in c] for c in columns))

    @property
    def bounds(self) -> Bounds:
        return Bounds(*np.array(self._columns, float))

    @property
    def clips(self) -> bool:
        """Whether any feature has a limit, which is in the unit of training."""
        return any(limit is not None for limit in (*self.floor, *self.ceiling))

    @property
    def _columns(self) -> list[list[float | None]]:
        return [self.floor, self.ceiling, self.lowest, self.highest]

    def inputs(self, wanted: list[str]) -> list[str]:
        if wanted != self.features:
            raise ValueError("the detection limits do not match the features")
        return wanted

    def apply(
        self, values: Floats, wanted: list[str], cohort: Cohort
    ) -> tuple[Floats, list[Notice]]:
        # A feature that the cohort lacks is NaN, and stays so whatever row stands in for it.
        at = find_features(cohort.features.index, wanted).clip(min=0)
        return self.bounds.apply(values, assays.of(cohort).censoring(cohort, at)), []
