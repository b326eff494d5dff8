"""Learning a new laboratory's scale from its samples, without their outcomes.

Each marker is shifted and stretched until it has the mean and SD that training would give a cohort
with the same mix of classes. That mix is estimated from two things. Along the direction that parts
the classes, a mixed cohort is wide or has two humps, and a nearly pure one has a tail on one side.
And if the markers' means have moved only along their effects, the mix moved them, not the scale.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from scipy.special import chdtri, logsumexp, ndtr

from panelsmith.arrays import Floats
from panelsmith.model.population import Population

LEAST_SAMPLES = 5
"""With fewer, a file's scale can be neither judged nor learned."""

TOLERANCE = 0.15
"""A cut-off is off if its sensitivity or specificity is this far from what was meant."""


@dataclass(frozen=True, eq=False)
class _Prior:
    """The chance of each of ``_STRENGTHS``, and the concentration of a Dirichlet prior on mixes."""

    strengths: Floats
    concentration: float


# The priors were set on simulated laboratories, and on real ones resampled to other mixes.
_STRENGTHS = np.array([1.0, 0.75, 0.5, 0.3])  # the share of their effects that markers keep
_LIKE_HOME = _Prior(np.array([0.9, 0.05, 0.04, 0.01]), 0.5)
_UNLIKE_HOME = _Prior(np.full(4, 0.25), 2.0)
_UNLIKE_P = 0.01  # of the correlations' errors, by chance
_MOST_DISPERSION = 1.3  # of the markers' correlations about those of home, in a laboratory like it
_SHIFT_SDS = np.geomspace(0.1, 30, 14)  # by which a laboratory may move each marker
_COMMON_SHIFTS = (0.0, 1.0, 10.0)  # by which it may move all of them, as multiples of that
_MOST_CLASSES = 6  # the mix of more cannot be told from a cohort of any usual size
_MOST_SAMPLES = 400  # more would only sharpen the normal mixture's errors
_DISTRUST = 0.2  # the chance of a cut-off that is off, above which it is not trusted
_NEARLY_PURE = 0.88  # a cohort of one class looks like one of the other, shifted along the effects

_OTHER_SCALE_P = 1e-3
_PLAUSIBLE_MIX_P = 0.05
_SPREAD_ERRORS = 4.5  # as _OTHER_SCALE_P would be, but for the long tails of real markers
_STRETCH_IN_SDS = 1.5  # a stretch moves a patient so many SDs from the centre by its logarithm

Basis = Literal["outcomes", "controls", "estimated", "assumed"]
"""Where a laboratory's mix of classes came from."""


@dataclass(frozen=True)
class Laboratory:
    """A laboratory's scale: ``shift + scale * value`` brings each marker to the model's.

    Attributes
    ----------
    shift, scale
        They follow ``Population.markers``.
    mix, basis
        The shares of the classes among the samples that the scale was learned from.
    strength
        The share of their effects that the markers seem to keep there.
    offset
        What its patients' scores lack, where an amount has a level of its own there.
    error, off_chance
        The expected error in sensitivity or specificity that learning the scale adds, and the
        chance that it is over ``TOLERANCE``. None where the outcomes gave the mix.
    """

    name: str
    n_samples: int
    shift: list[float]
    scale: list[float]
    mix: list[float]
    basis: Basis
    strength: float = 1.0
    offset: float = 0.0
    error: float | None = None
    off_chance: float | None = None

    def __post_init__(self) -> None:
        if len(self.shift) != len(self.scale) or min(self.scale, default=1) <= 0:
            raise ValueError("a laboratory's shifts and scales do not match")

    @property
    def adapted(self) -> bool:
        """Whether the scale was learned after training, without outcomes."""
        return self.basis != "outcomes"

    @property
    def trusted(self) -> bool:
        """Whether the model's cut-off can be expected to hold there."""
        if self.basis == "estimated" and max(self.mix) > _NEARLY_PURE:
            return False
        return self.off_chance is None or self.off_chance <= _DISTRUST

    def with_outcomes(self) -> "Laboratory":
        """Give the same scale, once outcomes have set the cut-off and nothing is left in doubt."""
        return replace(self, basis="outcomes", offset=0.0, error=None, off_chance=None)

    def apply(self, values: Floats) -> Floats:
        """Bring values (markers, samples) to the model's scale."""
        return np.asarray((values.T * self.scale + self.shift).T)


@dataclass(frozen=True, eq=False)
class _Moments:
    """The means and SDs of a file's markers, NaN for those that it lacks."""

    n: int
    means: Floats
    sds: Floats

    @classmethod
    def of(cls, values: Floats) -> "_Moments":
        counts = np.count_nonzero(~np.isnan(values), axis=1)
        counts = np.where(counts > 0, counts, np.nan)
        means = np.nansum(values, axis=1) / counts
        sds = np.sqrt(np.nansum((values - means[:, None]) ** 2, axis=1) / counts)
        sds[sds <= 1e-6 * np.abs(means)] = 0.0
        return cls(values.shape[1], means, sds)


def misfit(population: Population, laboratory: Laboratory, values: Floats) -> float:
    """Return how far a file's markers lie from a laboratory's scale, in SDs.

    What chance or some mix of the classes explains does not count.
    """
    found = _Moments.of(laboratory.apply(values)[: population.n_leading])
    measured = np.flatnonzero(~np.isnan(found.means))
    if found.n < LEAST_SAMPLES or not len(measured):
        return 0.0
    n_classes = len(population.shares)
    mixes = np.vstack([population.shares, np.eye(n_classes), _mixes(n_classes)])
    means, sds = np.array(population.moments(mixes, laboratory.strength))[:, :, measured]
    gaps = (found.means[measured] - means) / sds[0]
    noise = 1 / found.n + 1 / laboratory.n_samples
    correlation = population.correlation[np.ix_(measured, measured)]
    chi2 = ((gaps @ np.linalg.inv(correlation)) * gaps).sum(axis=1) / noise
    shift = 0.0
    if chi2.min() > chdtri(len(measured), _OTHER_SCALE_P):
        shift = np.sqrt(max((gaps**2).mean(axis=1).min() - noise, 0))

    varies = found.sds[measured] > 0
    if not varies.any():
        return float(shift)
    plausible = sds[chi2 < chi2.min() + chdtri(max(n_classes - 1, 1), _PLAUSIBLE_MIX_P)]
    ratios = np.log(found.sds[measured][varies] / plausible[:, varies])
    stretch = np.abs(np.median(ratios, axis=1)).min()
    beyond_chance = stretch > _SPREAD_ERRORS * np.sqrt(noise * np.mean(correlation**2))
    return float(max(shift, _STRETCH_IN_SDS * stretch if beyond_chance else 0.0))


def learn_laboratory(
    population: Population,
    values: Floats,
    name: str,
    *,
    like: Laboratory | None = None,
    mix: Floats | None = None,
) -> Laboratory:
    """Learn the scale of the samples' ``values`` (markers, samples).

    ``like`` is the known laboratory that they come nearest to, if the model has several. A ``mix``
    of classes that is known need not be estimated.
    """
    found = _Moments.of(values)
    basis: Basis = "controls"
    if mix is not None:
        mixes = mix[None]
        posterior = _LIKE_HOME.strengths[:, None]
    elif population.of_outcome and 1 < len(population.shares) <= _MOST_CLASSES:
        basis = "estimated"
        mixes, posterior = _posterior(population, like.apply(values) if like else values)
    else:
        basis = "assumed"
        mixes = np.array([population.shares])
        posterior = np.eye(len(_STRENGTHS))[:, :1]

    best = _median(mixes, posterior.sum(axis=0))
    strength = float(_STRENGTHS @ posterior[:, best] / posterior[:, best].sum())
    means, sds = population.moments(mixes[best], strength)
    varies = found.sds > 0
    usual = np.median(sds[varies] / found.sds[varies]) if varies.any() else 1.0
    scale = np.where(varies, sds / np.where(varies, found.sds, 1.0), usual)
    error, off_chance = _cut_off_error(population, mixes, posterior.sum(axis=0), best, found.n)
    return Laboratory(
        name=name,
        n_samples=found.n,
        shift=np.nan_to_num(means - scale * found.means).tolist(),
        scale=scale.tolist(),
        mix=mixes[best].tolist(),
        basis=basis,
        strength=strength,
        error=error,
        off_chance=off_chance,
    )


@cache
def _mixes(n_classes: int) -> Floats:
    """Return the mixes of classes that are considered, spread evenly over all that there are."""
    if n_classes == 2:
        cases = np.linspace(0.005, 0.995, 100)
        return np.column_stack([1 - cases, cases])
    return np.random.default_rng(0).dirichlet(np.ones(n_classes), 1_000)


def _posterior(population: Population, values: Floats) -> tuple[Floats, Floats]:
    """Return the mixes, and the posterior probability of each (strengths, mixes).

    Where the markers correlate as they did at home, the laboratory has changed only their scale.
    Otherwise they may well be weaker there, and the normal mixture is trusted less.
    """
    mixes = _mixes(len(population.shares))
    values = values[: population.n_leading]
    found = _Moments.of(values)
    shape, shift = np.zeros((2, len(_STRENGTHS), len(mixes)))
    if (found.sds > 0).any():
        for k, strength in enumerate(_STRENGTHS):
            shape[k] = _shape_likelihood(population, values, found, mixes, strength)
            shift[k] = _shift_likelihood(population, found, mixes, strength)

    def posterior(prior: _Prior, likelihood: Floats) -> Floats:
        logs = np.log(prior.strengths)[:, None] + likelihood
        logs += (prior.concentration - 1) * np.log(mixes).sum(axis=1)
        return np.asarray(np.exp(logs - logsumexp(logs)))

    like_home = posterior(_LIKE_HOME, shape + shift)
    strength, mix = np.unravel_index(like_home.argmax(), like_home.shape)
    dispersion = _dispersion(population, values, found, mixes[mix], _STRENGTHS[strength])
    if dispersion < _MOST_DISPERSION:
        return mixes, like_home
    return mixes, posterior(_UNLIKE_HOME, (shape + shift) / dispersion)


def _dispersion(
    population: Population, values: Floats, found: _Moments, mix: Floats, strength: float
) -> float:
    """Return the mean squared error of the markers' correlations, over what chance would give.

    It is 1 unless the excess is beyond chance.
    """
    used = np.flatnonzero(found.sds > 0)
    if len(used) < 2:
        return 1.0
    effects = strength * (population.effects / population.sds)[:, used]
    effects = effects - mix @ effects
    expected = np.tensordot(mix, population.covariances, 1)[np.ix_(used, used)]
    expected += effects.T * mix @ effects
    sds = np.sqrt(expected.diagonal())
    z = np.nan_to_num((values[used].T - found.means[used]) / found.sds[used])
    pairs = np.triu_indices(len(used), 1)
    both = np.array([(z.T @ z / len(z))[pairs], (expected / np.outer(sds, sds))[pairs]])
    observed, predicted = np.arctanh(both.clip(-0.999, 0.999))
    chi2 = ((observed - predicted) ** 2).sum() / (1 / (found.n - 3) + 1 / population.n_samples)
    return float(chi2 / len(observed)) if chi2 > chdtri(len(observed), _UNLIKE_P) else 1.0


def _shape_likelihood(
    population: Population, values: Floats, found: _Moments, mixes: Floats, strength: float
) -> Floats:
    """Return each mix's log likelihood from the standardised samples' discriminant scores."""
    used = np.flatnonzero(found.sds > 0)
    within = np.ix_(used, used)
    effects = (population.effects / population.sds)[:, used]
    directions = np.linalg.solve(population.correlation[within], effects[1:].T)
    directions = np.linalg.svd(directions, full_matrices=False)[0]
    scores = np.nan_to_num((values[used].T - found.means[used]) / found.sds[used]) @ directions
    scores = scores[np.argsort(scores[:, 0], stable=True)]
    if len(scores) > _MOST_SAMPLES:
        scores = scores[
            ((np.arange(_MOST_SAMPLES) + 0.5) * len(scores) / _MOST_SAMPLES).astype(int)
        ]

    sds = (population.moments(mixes, strength)[1] / population.sds)[:, used]
    weights = directions / sds[:, :, None]  # of the markers in units of their SDs within classes
    densities = []
    for k, covariance in enumerate(population.covariances):
        centres = np.einsum("gm,gmd->gd", strength * (effects[k] - mixes @ effects), weights)
        spread = weights.transpose(0, 2, 1) @ covariance[within] @ weights
        gaps = scores - centres[:, None]
        squares = ((gaps @ np.linalg.inv(spread)) * gaps).sum(axis=2)
        size = np.log(mixes[:, k]) - 0.5 * np.linalg.slogdet(spread)[1]
        densities.append(size[:, None] - 0.5 * squares)
    return np.asarray(np.logaddexp.reduce(densities, axis=0).sum(axis=1))


def _shift_likelihood(
    population: Population, found: _Moments, mixes: Floats, strength: float
) -> Floats:
    """Return each mix's log likelihood from the means, under random shifts of unknown size."""
    used = np.flatnonzero(found.sds > 0)
    means = population.moments(mixes, strength)[0]
    gaps = (found.means[used] - means[:, used]) / population.sds[used]
    noise = population.correlation[np.ix_(used, used)] * (1 / found.n + 1 / population.n_samples)
    logs = []
    for common in _COMMON_SHIFTS:
        for sd in _SHIFT_SDS:
            covariance = noise + sd**2 * (np.eye(len(used)) + common**2)
            squares = ((gaps @ np.linalg.inv(covariance)) * gaps).sum(axis=1)
            logs.append(-0.5 * (squares + np.linalg.slogdet(covariance)[1]))
    return np.asarray(logsumexp(logs, axis=0))


def _median(mixes: Floats, posterior: Floats) -> int:
    """Return the mix with the least expected error. A mean would fall between two likely ones."""
    errors = sum(np.abs(shares[:, None] - shares) @ posterior for shares in mixes.T)
    return int(np.argmin(errors))


def _cut_off_error(
    population: Population, mixes: Floats, posterior: Floats, best: int, n_samples: int
) -> tuple[float | None, float | None]:
    """Return the expected error of the calls at the ``best`` mix, and the chance of a large one.

    It is worked out for a cut-off midway between the two largest classes, from the doubt about the
    mix and the sampling error of the markers' means and SDs.
    """
    if not population.of_outcome or len(population.shares) < 2:
        return None, None
    effects = (population.effects / population.sds)[:, : population.n_leading]
    first, second = np.argsort(population.shares, stable=True)[-2:]
    direction = np.linalg.solve(population.correlation, effects[second] - effects[first])
    pooled = np.tensordot(population.shares, population.covariances, 1)
    places = effects @ direction / np.sqrt(direction @ pooled @ direction + 1e-12)
    half = (places[second] - places[first]) / 2
    lever = mixes[best] @ places - (places[second] + places[first]) / 2
    sampling = np.sqrt((1 + lever**2 / 2 / population.n_leading) / n_samples)

    draws = np.linspace(-3, 3, 25)
    chances = np.outer(posterior, np.exp(-0.5 * draws**2))
    moved = np.abs(((mixes - mixes[best]) @ places)[:, None] + sampling * draws)
    errors = ndtr(half) - ndtr(half - moved)
    chances /= chances.sum()
    return float((chances * errors).sum()), float(chances[errors > TOLERANCE].sum())
