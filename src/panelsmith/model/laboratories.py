"""The laboratories that a model knows, and which of them new samples come from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import value_key
from panelsmith.model.adaptation import Laboratory, learn_laboratory, misfit
from panelsmith.model.population import Population

HOME = "training"
"""The name of the only laboratory of a model that was trained in one."""

# Both are misfits in SDs. A shift of 0.3 in every marker, at random, costs a cut-off about as much
# as learning the scale from 20 samples does; at 0.75 it is off by 0.15 more often than not.
WORTH_ADAPTING = 0.3
OTHER_SCALE = 0.75


def training_laboratories(
    names: Sequence[str], studies: Ints, scaling: tuple[Floats, Floats], classes: Ints | None
) -> list[Laboratory]:
    """Record the scale of each training study. ``scaling`` has each sample's shift and scale."""
    shift, scale = scaling
    codes = np.unique(classes, return_inverse=True)[1] if classes is not None else 0 * studies
    laboratories = []
    for study, first in zip(*np.unique(studies, return_index=True), strict=True):
        counts = np.bincount(codes[studies == study], minlength=codes.max() + 1)
        laboratory = Laboratory(
            name=names[study],
            n_samples=int(counts.sum()),
            shift=shift[:, first].tolist(),
            scale=scale[:, first].tolist(),
            mix=(counts / counts.sum()).tolist(),
            basis="outcomes",
        )
        laboratories.append(laboratory)
    return laboratories


def home(population: Population) -> Laboratory:
    """Return the laboratory whose scale is the model's own."""
    n = len(population.markers)
    return Laboratory(
        HOME, population.n_samples, [0.0] * n, [1.0] * n, population.shares, "outcomes"
    )


@dataclass(frozen=True, eq=False)
class Match:
    """The known laboratory that some samples fit best, and their ``misfit`` on its scale.

    ``deviances`` has every known laboratory's, as minus twice a log likelihood.
    """

    laboratory: Laboratory
    misfit: float
    deviances: Floats


def match(
    population: Population, laboratories: Sequence[Laboratory], values: Floats, name: str = ""
) -> Match:
    """Find the laboratory of the ``values`` (markers, samples).

    One that bears their ``name`` is taken, unless they are plainly on another scale.
    """
    laboratories = laboratories or [home(population)]
    deviances = np.array([_deviance(population, each, values) for each in laboratories])
    for named in (each for each in laboratories if value_key(each.name) == value_key(name)):
        if (found := misfit(population, named, values)) < OTHER_SCALE:
            return Match(named, found, deviances)
    nearest = laboratories[int(deviances.argmin())]
    return Match(nearest, misfit(population, nearest, values), deviances)


def _deviance(population: Population, laboratory: Laboratory, values: Floats) -> float:
    leading = slice(population.n_leading)
    stretch = np.log(laboratory.scale[leading]) @ np.isfinite(values[leading]).sum(axis=1)
    return float(population.deviances(laboratory.apply(values)).sum() - 2 * stretch)


def match_or_learn(
    population: Population, laboratories: Sequence[Laboratory], values: Floats, name: str
) -> Laboratory:
    """Return a known laboratory if the ``values`` are on its scale, and else learn their own."""
    found = match(population, laboratories, values, name)
    if found.misfit < WORTH_ADAPTING:
        return found.laboratory
    return learn_laboratory(population, values, name, like=found.laboratory)
