"""Whether a division of the samples goes with an outcome of any kind."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc

from panelsmith.arrays import Floats, Ints
from panelsmith.prepare.outcome import Modelled, Observed
from panelsmith.resampling.ranking import count_groups

_NEGLIGIBLE = 1e-6  # of the largest residual; a smaller singular value is rounding


@dataclass(frozen=True)
class Association:
    """A test's p, and Cramér's V less what chance gives: 0 is none and 1 is complete."""

    p: float
    strength: float


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each row's outcome as numbers of shape (rows, outputs): classes, or martingale residuals."""

    values: Floats
    strata: Ints
    groups: Ints

    @classmethod
    def of(cls, outcome: Observed | Modelled, y: Floats, groups: Ints) -> Self:
        """The residuals of the model without any predictor. ``groups`` follows ``y``."""
        strata = outcome.task.strata(y)
        if outcome.outputs > 1:
            values: Floats = np.eye(outcome.outputs)[strata]
        elif (y == y[0]).all() or not strata.any():
            values = np.zeros((len(y), 1))
        else:
            values = outcome.task.family.null_model(y, np.empty((len(y), 0))).residual[:, None]
        return cls(values - values.mean(axis=0), strata, groups)

    def association(self, levels: Ints, given: Ints | None = None) -> Association:
        """Test what ``levels`` explain beyond ``given``. A level of -1 is unknown, and left out.

        For classes this is Pearson's chi-squared test, and for survival a form of the log-rank
        test. A patient counts once in each level.
        """
        coarse = np.zeros_like(levels) if given is None else given
        fine = levels + 1 if given is None else crossed(given, levels)
        rows = self.once_a_patient(fine)
        rows = rows[levels[rows] >= 0]
        n_coarse = count_groups(coarse[rows])
        added = count_groups(fine[rows]) - n_coarse
        if added < 1:
            return Association(1.0, 0.0)
        left = self.values[rows] - level_means(self.values[rows], coarse[rows])
        axes, sizes, _ = np.linalg.svd(left, full_matrices=False)
        axes = axes[:, sizes > _NEGLIGIBLE * np.abs(self.values).max()]
        if not (rank := axes.shape[1]):
            return Association(1.0, 0.0)
        free = len(rows) - n_coarse
        statistic = free * np.sum(level_means(axes, fine[rows]) ** 2)
        strength = np.sqrt(max(statistic - added * rank, 0) / (free * min(added, rank)))
        return Association(float(chdtrc(added * rank, statistic)), float(strength))

    def once_a_patient(self, levels: Ints) -> Ints:
        """The first row of each patient in each level and stratum."""
        if count_groups(self.groups) == len(levels):
            return np.arange(len(levels))
        cells = crossed(self.groups, crossed(self.strata, levels))
        return np.sort(np.unique(cells, return_index=True)[1])


def crossed(first: Ints, second: Ints) -> Ints:
    """Number each pair of codes that occurs, from 0. The codes start at -1 or above."""
    return np.unique((first + 1) * (second.max() + 2) + second, return_inverse=True)[1]


def level_means(values: Floats, levels: Ints) -> Floats:
    """For each row of ``values`` (rows, columns), the mean of its level, a number from 0."""
    sums = np.column_stack([np.bincount(levels, column) for column in values.T])
    return np.asarray(sums[levels] / np.bincount(levels)[levels, None])
