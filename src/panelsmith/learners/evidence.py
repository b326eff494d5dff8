"""Which features are associated with an outcome beyond chance: the gate of the default panel.

Each feature's normal scores are tested against the outcome's residuals. A p-value times the number
of tests is the number of useless features that would look as good, and all rules work on that.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtri, ndtr

from panelsmith.arrays import Bools, Floats, Ints, spans
from panelsmith.learners.base import Train
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.stack import StackedMatrix, type_numbers

BEST_GUESSES = 3
"""The markers of a panel where no feature passes."""

LEVEL = 0.05
"""The false discovery rate at which one feature is enough to show that there is a signal."""

# Under half of a panel should be false. In simulated sparse cohorts these leave a fifth, and open
# the gate on about one cohort of pure noise in ten.
_LOCAL_FDR = 0.5
_LEVEL_OF_MANY = 0.25  # the rate that is enough where more than the best guesses pass
_DISAGREEMENT_P = 0.01  # among a hundred true markers, one then seems to disagree by chance
_LEAST_SKEWNESS = 1e-3  # below this the correction for skewness is only rounding


@dataclass(frozen=True, eq=False)
class Gate:
    """The tests of a shortlist under several outcomes, as arrays of shape (outcomes, features).

    Attributes
    ----------
    q
        Benjamini and Hochberg's adjusted p-value, among all candidate features.
    admitted
        The features whose local false discovery rate passes; the best guesses if none does.
    established
        For each outcome, whether its admitted features passed and are no guesses.
    """

    q: Floats
    admitted: Bools
    established: Bools

    @classmethod
    def of(cls, z: Floats, tests: Floats, n_classes: int = 1) -> Self:
        """Apply the gate to z statistics, each of which is one of so many ``tests``.

        The admitted features are the best k, where k makes half their number exceed the expected
        false ones by most (the support line of Soloff, Xiang and Fithian 2024). Each of several
        classes is a further chance to see a signal in noise, so each must show it more clearly.
        """
        expected_false = 2 * ndtr(-np.abs(z)) * tests
        order = np.argsort(expected_false, axis=1)
        ordered = np.take_along_axis(expected_false, order, axis=1)
        counts = np.arange(1, z.shape[1] + 1)
        adjusted = np.minimum.accumulate((ordered / counts)[:, ::-1], axis=1)[:, ::-1]
        n_passing = (_LOCAL_FDR * counts - ordered).argmax(axis=1) + 1
        level = np.where(n_passing > BEST_GUESSES, _LEVEL_OF_MANY, LEVEL)
        established = n_classes * adjusted[:, 0] <= level

        n_admitted = np.where(established, n_passing, min(BEST_GUESSES, z.shape[1]))
        edge = np.take_along_axis(ordered, n_admitted[:, None] - 1, axis=1)
        q = np.empty(z.shape)
        np.put_along_axis(q, order, np.minimum(adjusted, 1), axis=1)
        return cls(q, expected_false <= edge, established)

    @classmethod
    def open(cls, shape: tuple[int, ...]) -> Self:
        """Admit every feature, as for markers that have passed a gate before."""
        return cls(np.zeros(shape), np.ones(shape, bool), np.ones(shape[0], bool))

    def of_outcome(self, b: int) -> "Gate":
        """Return the gate of outcome ``b`` alone, whose arrays lack the first axis."""
        return Gate(self.q[b], self.admitted[b], self.established[b])


def count_tests(x: Matrix, features: Ints) -> Floats:
    """Return how many tests each of ``features`` is one of.

    Several data types share the error rate equally, so that a wide one cannot bury a narrow one.
    """
    if not isinstance(x, StackedMatrix):
        return np.full(len(features), float(len(x)))
    widths = np.array([len(own) for _, own in x.types()])
    return np.asarray(widths[type_numbers(x, features)] * np.count_nonzero(widths), float)


class CorrelationTest:
    """Turns the correlations of standardised ``terms`` with residuals into z statistics.

    Two corrections keep the tails honest. A patient's repeated samples count by Kish's design
    effect. And a skewed term, such as a rare mutation, meets a skewed residual by chance far more
    often than a normal one would, so there the tail is that of a Poisson count.
    """

    def __init__(self, terms: list[Floats], train: Train) -> None:
        self._n_rows = train.x.n_rows
        self._studies = train.studies
        self._blocks: list[Floats] = []
        groups = np.unique(train.groups, return_inverse=True)[1]
        sizes = np.bincount(groups)
        self._n_pairs = int((sizes * (sizes - 1)).sum())
        if self._n_pairs:
            self._members = csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
        for each in terms:
            self.add(each)

    def add(self, terms: Floats) -> None:
        """Take in further terms, which are numbered after the others, before any is tested."""
        intraclass = self._intraclass(terms) if self._n_pairs else np.zeros(len(terms))
        self._blocks.append(np.array([_skewness(terms), intraclass]))

    @cached_property
    def _moments(self) -> Floats:
        """Each term's skewness, and in a second row its intraclass correlation."""
        return np.hstack(self._blocks)

    def design_effect(self, places: Ints, residuals: Floats) -> Floats:
        """Return how much repeated samples inflate the variance of each correlation."""
        if not self._n_pairs:
            return np.ones(places.shape)
        shared = self._moments[1][places] * self._intraclass(residuals)[:, None]
        return np.asarray(1 + np.maximum(shared, 0) * self._n_pairs / self._n_rows)

    def z(self, places: Ints, correlations: Floats, residuals: Floats) -> Floats:
        """Return the z statistics (outcomes, terms) of the terms at ``places``, without signs."""
        n_effective = self._n_rows / self.design_effect(places, residuals)
        unexplained = np.maximum(1 - correlations**2, 1e-12)
        # Wallace's (1959) normal deviate of Student's t, whose degrees of freedom are n - 2.
        z = np.sqrt(np.maximum(n_effective - 2.5, 0) * -np.log(unexplained))
        skewness = self._moments[0][places] * _skewness(residuals)[:, None] / np.sqrt(n_effective)
        excess = skewness * np.sign(correlations) * z
        skewed = excess > _LEAST_SKEWNESS
        excess = excess[skewed]
        z[skewed] *= np.sqrt(2 * ((1 + excess) * np.log1p(excess) - excess)) / excess
        return np.asarray(z)

    def disagreement(self, terms: Floats, residual: Floats) -> Floats:
        """Return how much the studies' disagreement inflates the variance of these terms' effects.

        Only what Cochran's Q shows beyond chance counts, and only against the size of the common
        effect: a marker that works everywhere, though unequally, loses little.
        """
        if self._studies is None:
            return np.ones(len(terms))
        by_study = residual[:, None] * (
            self._studies[:, None] == np.arange(self._studies.max() + 1)
        )
        weights = (by_study**2).sum(axis=0)
        informative = weights > 0
        if np.count_nonzero(informative) < 2:
            return np.ones(len(terms))
        sums = (terms @ by_study[:, informative].astype(np.float32)).astype(float)
        common = sums.sum(axis=1) ** 2 / weights.sum()
        cochran_q = (sums**2 / weights[informative]).sum(axis=1) - common
        excess = np.maximum(
            cochran_q - chdtri(np.count_nonzero(informative) - 1, _DISAGREEMENT_P), 0
        )
        return np.asarray((1 + excess / np.maximum(common, 1)) ** 2)

    def _intraclass(self, rows: Floats) -> Floats:
        """Return the correlation between two samples of one patient, for each standardised row."""
        sums = rows @ self._members
        return np.asarray(((sums**2).sum(axis=1) - self._n_rows) / self._n_pairs)


def _skewness(rows: Floats) -> Floats:
    cubes = [np.vecdot(rows[span] * rows[span], rows[span]) for span in spans(rows)]
    return np.concatenate([np.empty(0), *cubes]) / rows.shape[1]
