"""The work unit: one training set, one batch of outcomes, every learner and setting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.learners.base import Candidates, Learner, Screen, Shortlist, Train
from panelsmith.learners.classes import by_outcome, with_rows
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import transformed
from panelsmith.resampling.splits import LeftOut, Split
from panelsmith.resampling.task import Problem


@dataclass(frozen=True, eq=False)
class Fit:
    """What one learner made of one training set.

    ``scores`` (batch, settings, rows, ...) and ``tallies`` are keyed by the folds left out, as is
    ``tuning``: the tallies that settings are chosen by, which differ where the task has a
    ``tuner``. The rest is kept only for the real outcome of an outer training set: its
    ``candidates``, and their ``marker_scores`` (settings, rows, ...) with the covariates held at
    their training means.
    """

    scores: dict[int, Floats]
    tallies: dict[int, Floats]
    tuning: dict[int, Floats]
    candidates: Candidates | None
    marker_scores: Floats | None


def training_set(problem: Problem, rows: Ints, sources: Ints, seed: int) -> Train:
    """``sources[b, i]`` is the row whose outcome and covariates row i has in outcome b."""
    taken, outputs = sources.take(rows, axis=1), problem.outputs
    y = problem.y[taken]
    covariates = problem.covariates_under(sources, rows).repeat(outputs, axis=0)
    if outputs > 1:
        y = 1.0 * (y[:, None] == np.arange(outputs)[:, None]).reshape(-1, len(rows))
    x, groups = problem.x.rows(rows), problem.groups[rows]
    return Train(x, y, covariates, groups, problem.task.family, seed, outputs, problem.spare_memory)


def as_seen(problem: Problem, split: Split, left_out: LeftOut) -> Problem:
    """After the transforms that are learned without the folds ``left_out``."""
    folds = [split.rows(left_out, fold) for fold in left_out]
    seen = transformed(problem.transforms, problem.x, split.training(left_out), folds)
    return replace(problem, x=seen.x)


def training_rows(problem: Problem, split: Split, left_out: LeftOut) -> Matrix:
    """What the learners of that training set were given."""
    return as_seen(problem, split, left_out).x.rows(split.training(left_out))


def fit_set(
    problem: Problem,
    split: Split,
    left_out: LeftOut,
    learners: Sequence[Learner],
    sources: Ints,
    keep: bool,
) -> list[Fit]:
    """Fit each learner without the folds ``left_out``, and score those folds."""
    rows = split.training(left_out)
    folds = {fold: split.rows(left_out, fold) for fold in left_out}
    problem = as_seen(problem, split, left_out)
    entropy = np.append(problem.seed, rows).astype(np.uint32)
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    train = training_set(problem, rows, sources, seed)
    held = np.concatenate([rows[:0], *folds.values()])
    ends = np.cumsum([len(fold_rows) for fold_rows in folds.values()], dtype=int)
    x = problem.x.rows(held)
    covariates = problem.covariates_under(sources, held)

    tuned_on = _as_tuned(problem, rows)
    shortlists: dict[Screen, Shortlist] = {}
    fits = []
    for learner in learners:
        if learner.screen not in shortlists:
            shortlists[learner.screen] = learner.screen(train)
        every, marker_scores = [], None
        fitted = by_outcome(learner.fit(train, shortlists[learner.screen]), problem.outputs)
        for b, candidates in enumerate(fitted):
            if len(held):
                every.append(_rounded(candidates.scores(x, covariates[b])))
        if keep and covariates.size:
            means = np.tile(problem.covariates[rows].mean(axis=0), (len(held), 1))
            marker_scores = _rounded(candidates.scores(x, means))
        scores = (
            dict(zip(folds, np.split(np.array(every), ends[:-1], axis=2), strict=True))
            if every
            else {}
        )
        tallies = tuning = _tallies(problem, folds, sources, scores)
        if tuned_on is not problem:
            tuning = _tallies(tuned_on, folds, sources, scores)
        kept = with_rows(candidates, lambda: None) if keep else None
        fits.append(Fit(scores, tallies, tuning, kept, marker_scores))
    return fits


def _as_tuned(problem: Problem, training: Ints) -> Problem:
    """The problem by whose tallies settings are chosen: no held-out label picks its batches."""
    if tuner := getattr(problem.task, "tuner", None):
        problem = replace(problem, task=tuner)
    within = problem.find_batches(training) if problem.find_batches else problem.within
    return problem if within is problem.within else replace(problem, within=within)


def _tallies(
    problem: Problem, folds: dict[int, Ints], sources: Ints, scores: dict[int, Floats]
) -> dict[int, Floats]:
    return {
        fold: problem.tally(at, problem.y[sources[:, at]], scores[fold])
        for fold, at in folds.items()
    }


def _rounded(scores: Floats) -> Floats:
    """Equal inputs must tie, whichever SIMD lane of a matrix product rounded them."""
    return scores.astype(np.float32)
