"""The learning curve: held-out performance when models learn from fewer samples.

The nesting has already fitted models without one fold and without two. Only the first repeat gets
further fits, on about a quarter and a half of each training set. Every model has the setting that
was tuned without its test fold.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.describe.validated import Validated
from panelsmith.errors import InputError
from panelsmith.parallel import Pool
from panelsmith.resampling.fits import fit_set
from panelsmith.resampling.splits import CASES_PER_FOLD, LeftOut, Split
from panelsmith.resampling.task import merit
from panelsmith.results.review import LearningPoint

_SHARES = (0.25, 0.5)
_BUDGET = 1.0  # core-seconds for each further point, by the learners' cost formulas

Scored = tuple[int, Floats]
"""A model's number of training samples, and its tally on its test fold."""


def learning_curve(validated: Validated, headline: float, pool: Pool) -> list[LearningPoint]:
    """The smallest training sets first. The last point is the headline."""
    whole: list[Scored] = []
    inner: list[Scored] = []
    for nest in validated.validation.nests:
        for outer in nest.split.tested:
            sets = [outer, *dict(nest.split.inner(outer))]
            scored = [
                (len(nest.split.training(each)), nest.tally(each, outer[0], validated.learners))
                for each in sets
            ]
            whole.append(scored[0])
            inner += scored[1:]
    split = validated.plan.splits[0]
    n_inner = min(len(split.inner(outer)) for outer in split.tested)
    kept = sorted({int(share * n_inner) for share in _SHARES} - {0, n_inner - 1})
    smaller = [_refitted(validated, split, n_kept, pool) for n_kept in kept]
    last = replace(
        _point(whole), score=headline
    )  # of several classes, calibration moves it a little
    return [*(_point(scored) for scored in [*smaller, inner] if scored), last]


def _refitted(validated: Validated, split: Split, n_kept: int, pool: Pool) -> list[Scored]:
    """Each test fold's model, fitted to ``n_kept`` of its inner folds; nothing if it cannot be."""
    problem = validated.problem
    sets = {outer[0]: _leaving(split, outer, n_kept) for outer in split.tested}
    rows = {fold: split.training(left_out) for fold, left_out in sets.items()}
    tuned = {fold: validated.fold_models[0, fold] for fold in sets}
    cost = sum(
        one.learner.cost(len(rows[fold]), min(one.learner.screen.top, validated.n_usable))
        for fold, one in tuned.items()
    )
    if cost * problem.outputs > _BUDGET or not _enough(validated.prepared.strata, rows.values()):
        return []
    real = validated.validation.nests[0].sources
    fits = {
        fold: pool.submit(fit_set, problem, split, left_out, [tuned[fold].learner], real, False)
        for fold, left_out in sets.items()
    }
    try:
        return [
            (len(rows[fold]), fit.result()[0].tallies[fold][0, tuned[fold].setting])
            for fold, fit in fits.items()
        ]
    except InputError:  # too few samples of some batch to harmonise, which spoils only this point
        return []


def _leaving(split: Split, outer: LeftOut, n_kept: int) -> LeftOut:
    """Each test fold keeps the inner folds that follow it, so that no two keep the same."""
    inner = np.array([fold for _, fold in split.inner(outer)])
    dropped = np.roll(inner, -outer[0])[n_kept:].tolist()
    return tuple(sorted([*outer, *dropped]))


def _enough(strata: Ints, training_sets: Iterable[Ints]) -> bool:
    """Whether each set holds every outcome, and of the two commonest as many as a fold must."""
    present = np.unique(strata)
    for rows in training_sets:
        counts = np.sort(np.bincount(strata[rows], minlength=present[-1] + 1)[present])
        if not counts[0] or counts[-2:].min() < CASES_PER_FOLD:
            return False
    return True


def _point(scored: list[Scored]) -> LearningPoint:
    sizes, tallies = zip(*scored, strict=True)
    return LearningPoint(round(np.mean(sizes)), float(merit(np.sum(tallies, axis=0))))
