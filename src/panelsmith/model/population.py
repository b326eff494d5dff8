"""The training patients as a mixture of classes, against which another laboratory is held."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtri

from panelsmith.arrays import Bools, Floats, Ints

_MOST_LEADING = 30  # markers whose correlations are kept; they carry nearly all of any score
_POOLED_SAMPLES = 5  # a class's covariance is shrunk by so many samples with the pooled one
_UNCORRELATED = 0.3  # the share by which correlations are shrunk before they are inverted
# One patient in 200 at home is implausible by these, in simulated and in real cohorts.
_IMPLAUSIBLE_P = 1e-3
_BEYOND_TRAINING = 1.5  # times the squared distance that nearly all training patients lay within
_NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Population:
    """The markers whose scale may be learned anew, in each class of the training patients.

    Attributes
    ----------
    markers
        Their places in the panel, the heaviest first. The other attributes follow this order.
    shares, means, variances
        A row for each class.
    correlations
        For each class, among the leading markers.
    of_outcome
        Whether the classes are those of the outcome, with the controls first of two. For survival
        and amounts they are the thirds of the score.
    farthest
        The largest ``distances`` that is plausible for one patient.
    judges
        Whether new samples are held against it unasked. Not so for a table's columns, whose units
        are their own, nor where only means and SDs are known.
    """

    markers: list[int]
    n_samples: int
    shares: list[float]
    means: list[list[float]]
    variances: list[list[float]]
    correlations: list[list[list[float]]]
    of_outcome: bool
    farthest: float = 0.0
    judges: bool = True

    def __post_init__(self) -> None:
        shape = len(self.shares), len(self.markers)
        leading = min(len(self.markers), _MOST_LEADING)
        if np.shape(self.means) != shape or np.shape(self.variances) != shape or not all(shape):
            raise ValueError("the population's classes do not match its markers")
        if np.shape(self.correlations) != (shape[0], leading, leading):
            raise ValueError("the population's correlations do not match its markers")
        if np.min(self.variances) <= 0 or min(self.shares) <= 0 or self.n_samples < 1:
            raise ValueError("the population's spreads are not all positive")
        if np.linalg.eigvalsh(self.correlations).min() < -0.01:
            raise ValueError("the population's correlations are not possible")

    @classmethod
    def learn(cls, markers: Ints, values: Floats, classes: Ints, *, of_outcome: bool) -> Self:
        """Describe the ``values`` (markers, samples), which may have gaps, class by class."""
        classes = np.unique(classes, return_inverse=True)[1]
        members = np.eye(classes.max() + 1)[classes]
        present = ~np.isnan(values)
        counts = (present @ members).T
        sums = (np.nan_to_num(values) @ members).T
        overall = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        means = np.where(counts > 0, sums / np.maximum(counts, 1), overall)
        deviations = np.nan_to_num(values - means[classes].T)

        squares = (deviations**2 @ members).T
        pooled = squares.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        pooled = np.maximum(pooled, 1e-4 * np.ptp(means, axis=0) ** 2 + 1e-12)
        variances = (squares + _POOLED_SAMPLES * pooled) / (counts + _POOLED_SAMPLES)
        leading = deviations[:_MOST_LEADING]
        products = np.array([(leading * own) @ leading.T for own in members.T])
        products += _POOLED_SAMPLES * products.sum(axis=0) / len(classes) + 1e-12 * np.eye(
            len(leading)
        )
        sds = np.sqrt(products.diagonal(axis1=1, axis2=2))
        found = cls(
            markers=markers.tolist(),
            n_samples=len(classes),
            shares=members.mean(axis=0).tolist(),
            means=means.tolist(),
            variances=variances.tolist(),
            correlations=(products / sds[:, None] / sds[:, :, None]).round(4).tolist(),
            of_outcome=of_outcome,
        )
        least = float(chdtri(found.n_leading, _IMPLAUSIBLE_P))
        return replace(found, farthest=least).allowing(values)

    @classmethod
    def of_moments(cls, markers: Ints, means: Floats, sds: Floats) -> Self:
        """Describe markers of which only the overall means and SDs are known."""
        return cls(
            markers=markers.tolist(),
            n_samples=1,
            shares=[1.0],
            means=[means.tolist()],
            variances=[np.maximum(sds**2, 1e-12).tolist()],
            correlations=[np.eye(min(len(markers), _MOST_LEADING)).tolist()],
            of_outcome=False,
            judges=False,
        )

    def allowing(self, values: Floats) -> Self:
        """Widen what is plausible, if need be, to take in nearly all of these samples."""
        seen = _BEYOND_TRAINING * np.quantile(self.distances(values), _NEARLY_ALL)
        return replace(self, farthest=max(self.farthest, float(seen)))

    @property
    def n_leading(self) -> int:
        return len(self.correlations[0])

    @cached_property
    def centre(self) -> Floats:
        """Each marker's midpoint between the classes."""
        return np.asarray(np.mean(self.means, axis=0))

    @cached_property
    def effects(self) -> Floats:
        """Each class's distance from the ``centre``, of shape (classes, markers)."""
        return np.asarray(self.means - self.centre)

    @cached_property
    def sds(self) -> Floats:
        """Each marker's SD within the classes."""
        return np.asarray(np.sqrt(np.array(self.shares) @ self.variances))

    @cached_property
    def covariances(self) -> Floats:
        """The leading markers' covariances in each class, in units of their ``sds``."""
        relative = (np.sqrt(self.variances) / self.sds)[:, : self.n_leading]
        correlations = 0.999 * np.array(self.correlations) + 0.001 * np.eye(self.n_leading)
        return np.asarray(correlations * relative[:, None] * relative[:, :, None])

    @cached_property
    def correlation(self) -> Floats:
        """The leading markers' correlations within the classes, shrunk so as to be invertible."""
        pooled = np.tensordot(self.shares, self.covariances, 1)
        return np.asarray((1 - _UNCORRELATED) * pooled + _UNCORRELATED * np.eye(self.n_leading))

    def moments(self, mixes: Floats, strength: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Return the markers' means and SDs in cohorts with these ``mixes`` of the classes.

        ``strength`` is the share of their effects that the markers keep there.
        """
        shift = mixes @ self.effects
        between = np.maximum(mixes @ self.effects**2 - shift**2, 0)
        return self.centre + strength * shift, np.sqrt(
            mixes @ self.variances + strength**2 * between
        )

    def deviances(self, values: Floats) -> Floats:
        """Return each sample's squared distance from its nearest class, in the leading markers."""
        z, present = self._standardized(values)
        precision = np.linalg.inv(self.correlation)
        offsets = (self.effects / self.sds)[:, : self.n_leading, None]
        gaps = ((z - offset) * present for offset in offsets)
        return np.asarray(np.min([(gap * (precision @ gap)).sum(axis=0) for gap in gaps], axis=0))

    def distances(self, values: Floats) -> Floats:
        """Return each sample's squared distance from anything that the outcome could make of it.

        A stronger disease than any in training moves the markers along their effects, so distances
        in those directions do not count.
        """
        z, present = self._standardized(values)
        whitening = np.linalg.inv(np.linalg.cholesky(self.correlation))
        effects = whitening @ (self.effects / self.sds)[:, : self.n_leading].T
        n_directions = len(self.shares) - 1 if self.of_outcome else 1
        others = np.linalg.svd(effects)[0][:, n_directions:]
        return np.asarray(((others.T @ whitening @ (z * present)) ** 2).sum(axis=0))

    def _standardized(self, values: Floats) -> tuple[Floats, Bools]:
        z = ((values.T - self.centre) / self.sds).T[: self.n_leading]
        return np.nan_to_num(z), ~np.isnan(z)
