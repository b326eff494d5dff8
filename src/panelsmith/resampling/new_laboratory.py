"""Scoring a study that was left out as ``validate`` would score it: adapted, without outcomes."""

from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Frozen
from panelsmith.model import laboratories
from panelsmith.model.adaptation import Laboratory
from panelsmith.model.decisions import Decision
from panelsmith.model.pairs import counts_pairs
from panelsmith.model.population import Population
from panelsmith.model.scorers import Scorer
from panelsmith.resampling.task import Problem


@dataclass(frozen=True, eq=False)
class Placed:
    """A test fold's panel ``values`` on its model's scale, and the laboratory that gave them."""

    scorer: Scorer
    values: Floats
    population: Population | None = None
    laboratory: Laboratory | None = None

    def scores(self, covariates: Floats) -> Floats:
        """Score the fold, rounded to float32 as all folds are, so that equal patients tie."""
        return self.scorer.score(self.values, covariates).astype(np.float32).astype(float)

    def decision(self, decision: Decision) -> Decision:
        """Return the model's decision as it applies in this study."""
        if self.population and self.laboratory and self.laboratory.adapted:
            return decision.in_unknown_mix(self.population.shares)
        return decision


def adaptable_markers(problem: Problem, frozen: Frozen) -> Ints:
    """Return the places in a panel of the markers that share a unit, the heaviest first."""
    heaviest = np.argsort(-frozen.scorer.importance(), stable=True)
    if problem.adaptable is None or counts_pairs(frozen.scorer):
        return heaviest[:0]
    return heaviest[problem.adaptable[frozen.features[heaviest]]]


def population_of(problem: Problem, rows: Ints, frozen: Frozen, markers: Ints) -> Population:
    """Describe some ``markers`` of a panel in its training ``rows`` of a transformed problem."""
    values = problem.x.rows(rows).raw(frozen.features).astype(float)
    if (classes := _classes(problem, rows)) is not None:
        return Population.learn(markers, values[markers], classes, of_outcome=True)
    scores = frozen.scorer.score(values, np.zeros_like(problem.covariates[rows]))
    thirds = np.searchsorted(np.quantile(scores, [1 / 3, 2 / 3]), scores)
    return Population.learn(markers, values[markers], thirds, of_outcome=False)


def laboratories_of(
    problem: Problem, rows: Ints, markers: Ints, names: list[str]
) -> list[Laboratory]:
    """Record the scale of the features ``markers`` in each study of the training ``rows``."""
    scaling = problem.x.rows(rows).scaling(markers)
    return laboratories.training_laboratories(
        names, problem.blocks[rows], scaling, _classes(problem, rows)
    )


def place(problem: Problem, training: Ints, tested: Ints, frozen: Frozen, *, adapt: bool) -> Placed:
    """Gather the ``tested`` rows' panel. To ``adapt``, start from its values as measured."""
    x = problem.x.rows(tested)
    values = frozen.values(x)
    if not adapt or not len(places := adaptable_markers(problem, frozen)):
        return Placed(frozen.scorer, values)
    population = population_of(problem, training, frozen, places)
    markers = frozen.features[population.markers]
    numbers = [str(study) for study in range(problem.blocks.max() + 1)]
    known = laboratories_of(problem, training, markers, numbers)
    shift, scale = x.scaling(markers)
    measured = (values[population.markers] - shift) / scale
    laboratory = laboratories.match_or_learn(population, known, measured, "")
    values[population.markers] = laboratory.apply(measured)
    return Placed(frozen.scorer, values, population, laboratory)


def _classes(problem: Problem, rows: Ints) -> Ints | None:
    return problem.y[rows].astype(np.int64) if problem.task.family.of_classes else None
