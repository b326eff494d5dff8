"""The work unit: one training set, one batch of outcomes, every learner and setting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Learner, Screen, Shortlist, Train
from panelsmith.validation.splits import LeftOut, Split
from panelsmith.validation.task import Problem


@dataclass(frozen=True, eq=False)
class Fit:
    """What one learner made of one training set.

    ``scores`` (batch, settings, rows) and ``tallies`` (batch, settings, 2) are keyed by the folds
    left out. ``candidates`` are those of the batch's first outcome.
    """

    scores: dict[int, Floats]
    tallies: dict[int, Floats]
    candidates: Candidates


def training_set(problem: Problem, rows: Ints, sources: Ints, seed: int) -> Train:
    """``sources[b, i]`` is the row whose outcome and covariates row i has in outcome b."""
    taken = sources.take(rows, axis=1)
    x, family = problem.x.rows(rows), problem.task.family
    return Train(x, problem.y[taken], problem.covariates[taken], problem.groups[rows], family, seed)


def fit_set(
    problem: Problem, split: Split, left_out: LeftOut, learners: Sequence[Learner], sources: Ints
) -> list[Fit]:
    """Fit each learner without the folds ``left_out``, and score those folds."""
    rows = split.training(left_out)
    seed = int(np.random.SeedSequence([problem.seed, *rows]).generate_state(1)[0])
    train = training_set(problem, rows, sources, seed)
    folds = {fold: split.rows(left_out, fold) for fold in left_out}
    held = np.concatenate([rows[:0], *folds.values()])
    ends = np.cumsum([len(fold_rows) for fold_rows in folds.values()], dtype=int)
    x, covariates = problem.x.rows(held), problem.covariates[sources[:, held]]

    shortlists: dict[Screen, Shortlist] = {}
    fits = []
    for learner in learners:
        if learner.screen not in shortlists:
            shortlists[learner.screen] = learner.screen(train)
        every = np.empty((len(sources), len(learner.settings), len(held)))
        for b, candidates in enumerate(learner.fit(train, shortlists[learner.screen])):
            if b == 0:
                first = candidates
            if len(held):
                every[b] = candidates.scores(x, covariates[b])
        # Equal inputs must tie, whichever SIMD lane of a matrix product rounded them.
        every = every.astype(np.float32)
        scores: dict[int, Floats] = dict(zip(folds, np.split(every, ends, axis=2), strict=False))
        tallies = {
            fold: problem.task.tally(problem.y[sources[:, folds[fold]]], scores[fold])
            for fold in folds
        }
        fits.append(Fit(scores, tallies, first))
    return fits
