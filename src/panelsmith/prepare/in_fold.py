"""Rules that look at the outcome to set features aside. Each training set applies them anew.

Applied once to all samples, they would let held-out labels choose a fold's features.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Ints
from panelsmith.learners.matrix import MAX_MISSING, Matrix
from panelsmith.learners.transforms.base import Learned
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.batches import BatchFinder
from panelsmith.prepare.outcome import Modelled

_INFORMATIVE_P = 0.01  # a table has several such columns, so 0.05 would cry wolf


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


def _set_aside(x: Matrix, features: Ints, reason: str) -> SetAside:
    return SetAside(x.only(np.setdiff1d(x.features, features)), features, reason)
