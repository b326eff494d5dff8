"""Rules that look at the outcome to set features aside or level them.

Each training set applies them anew. Applied once to all samples, they would let held-out labels
choose a fold's features.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.assays import AssayType
from panelsmith.errors import Notice
from panelsmith.learners.matrix import MAX_MISSING, Matrix
from panelsmith.learners.transforms.base import Learned
from panelsmith.model.leveling import Bounds, Level
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.batches import BatchFinder
from panelsmith.prepare.outcome import Modelled

_INFORMATIVE_P = 0.01  # a table has several such columns, so 0.05 would cry wolf
_SHALLOW = 0.1  # the quantile of depth at which one read sets the floor; the least may be a stray


@dataclass(frozen=True, eq=False)
class SetAside(Learned):
    """The ``features`` that a rule took out of ``x``, and why."""

    features: Ints
    reason: str


@dataclass(frozen=True, eq=False)
class InformativeGaps:
    """Sets aside the features whose many gaps go with the outcome: filled, they would tell it.

    ``features`` are those that have any gap.
    """

    features: Ints
    modelled: list[Modelled]
    groups: Ints

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> SetAside:
        absent = np.isnan(x.raw(self.features))
        shares = absent[:, training].mean(axis=1)
        patchy = np.flatnonzero((shares > MAX_MISSING) & (shares <= x.max_missing))
        telling = np.zeros(len(self.features), bool)
        for each in self.modelled if len(patchy) else ():
            known = each.among(training)
            residuals = Residuals.of(known, known.y, self.groups[known.rows])
            for k in patchy:
                gaps = absent[k, known.rows].astype(np.int64)
                telling[k] |= residuals.association(gaps).p < _INFORMATIVE_P
        return _set_aside(x, self.features[telling], "missing in a way that tells the outcome")


@dataclass(frozen=True, eq=False)
class ConfoundedBatches:
    """Sets aside a table's technical columns that go with the outcome.

    ``features`` has the features of each technical column, by its name.
    """

    features: Mapping[str, Ints]
    finders: list[BatchFinder]

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> SetAside:
        used = [each for finder in self.finders for each in finder.among(training).choose()[0]]
        found = [self.features.get(each.column.name, x.features[:0]) for each in used]
        unwanted = np.concatenate([x.features[:0], *found])
        return _set_aside(x, unwanted, "batches that go with the outcome")


@dataclass(frozen=True, eq=False)
class UnevenDepth:
    """Where sequencing depth goes with the outcome, hides what only the deeper samples can show.

    Shares remove depth from a taxon's level, but not from whether a rare one is seen at all.
    """

    depths: Floats
    assay: AssayType
    modelled: list[Modelled]
    groups: Ints

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        depths = self.depths[training]
        floor = self.assay.one_read(float(np.quantile(depths, _SHALLOW)))
        if floor is None or not any(
            self._goes_with(each.among(training)) for each in self.modelled
        ):
            return Learned(x)
        return Floored(x.replacing(x.features, np.maximum(x.raw(x.features), floor)), floor)

    def _goes_with(self, known: Modelled) -> bool:
        depths = self.depths[known.rows]
        deeper = (depths > np.median(depths)).astype(np.int64)
        residuals = Residuals.of(known, known.y, self.groups[known.rows])
        return residuals.association(deeper).p < _INFORMATIVE_P


@dataclass(frozen=True, eq=False)
class Floored(Learned):
    """Every value below ``floor`` was raised to it."""

    floor: float

    def freeze(self, ids: pd.Index, wanted: list[str]) -> Level | None:
        floor = np.full(len(wanted), self.floor)
        return (
            Level.of(wanted, Bounds(floor, floor * np.nan, floor, floor * np.nan))
            if wanted
            else None
        )

    def notices(self, ids: pd.Index) -> list[Notice]:
        message = (
            "Sequencing depth goes with the outcome, so shares too small for the shallow samples "
            "to show were levelled to one value."
        )
        return [Notice("uneven-depth", message)]


def _set_aside(x: Matrix, features: Ints, reason: str) -> SetAside:
    return SetAside(x.only(np.setdiff1d(x.features, features)), features, reason)
