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
class LearnerFit:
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


def training_set(problem: Problem, rows: Ints, permutations: Ints, seed: int) -> Train:
    """Gather what learners see of ``rows``, under a batch of permutations.

    ``permutations[b, i]`` is the row whose outcome and covariates row i has in outcome b.
    """
    taken = permutations.take(rows, axis=1)
    outputs = problem.outputs
    y = problem.y[taken]
    covariates = problem.covariates_under(permutations, rows).repeat(outputs, axis=0)
    if outputs > 1:
        y = 1.0 * (y[:, None] == np.arange(outputs)[:, None]).reshape(-1, len(rows))
    x = problem.x.rows(rows)
    groups = problem.groups[rows]
    studies = None
    if problem.studies is not None and np.ptp(problem.studies[rows]):
        studies = np.unique(problem.studies[rows], return_inverse=True)[1]
    family = problem.task.family
    return Train(x, y, covariates, groups, family, seed, outputs, problem.spare_memory, studies)


def after_transforms(problem: Problem, split: Split, left_out: LeftOut) -> Problem:
    """Return the problem after the transforms that are learned without the folds ``left_out``."""
    folds = [split.rows(left_out, fold) for fold in left_out]
    seen = transformed(problem.transforms, problem.x, split.training(left_out), folds)
    return replace(problem, x=seen.x)


def training_rows(problem: Problem, split: Split, left_out: LeftOut) -> Matrix:
    """Return the feature values that the learners of one training set were given."""
    return after_transforms(problem, split, left_out).x.rows(split.training(left_out))


def fit_set(
    problem: Problem,
    split: Split,
    left_out: LeftOut,
    learners: Sequence[Learner],
    permutations: Ints,
    keep: bool,
) -> list[LearnerFit]:
    """Fit each learner without the folds ``left_out``, and score those folds.

    With ``keep`` the fitted models are returned too.
    """
    problem = after_transforms(problem, split, left_out)
    rows = split.training(left_out)
    entropy = np.append(problem.seed, rows).astype(np.uint32)
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    train = training_set(problem, rows, permutations, seed)
    tuned_on = _as_tuned(problem, rows)

    folds = {fold: split.rows(left_out, fold) for fold in left_out}
    held = np.concatenate([rows[:0], *folds.values()])
    ends = np.cumsum([len(fold_rows) for fold_rows in folds.values()], dtype=int)
    x = problem.x.rows(held)
    covariates = problem.covariates_under(permutations, held)

    shortlists: dict[Screen, Shortlist] = {}
    fits = []
    for learner in learners:
        if learner.screen not in shortlists:
            shortlists[learner.screen] = learner.screen(train)
        fitted = by_outcome(learner.fit(train, shortlists[learner.screen]), problem.outputs)
        held_scores = []
        for b, candidates in enumerate(fitted):
            if len(held):
                held_scores.append(_rounded(candidates.scores(x, covariates[b])))
        scores = {}
        if held_scores:
            by_fold = np.split(np.array(held_scores), ends[:-1], axis=2)
            scores = dict(zip(folds, by_fold, strict=True))
        tallies = tuning = _tallies(problem, folds, permutations, scores)
        if tuned_on is not problem:
            tuning = _tallies(tuned_on, folds, permutations, scores)

        marker_scores = None
        if keep and covariates.size:
            means = np.tile(problem.covariates[rows].mean(axis=0), (len(held), 1))
            marker_scores = _rounded(candidates.scores(x, means))
        kept = with_rows(candidates, lambda: None) if keep else None
        fits.append(LearnerFit(scores, tallies, tuning, kept, marker_scores))
    return fits


def _as_tuned(problem: Problem, training: Ints) -> Problem:
    """Return the problem that settings are chosen on, whose batches no held-out label picked."""
    if tuner := getattr(problem.task, "tuner", None):
        problem = replace(problem, task=tuner)
    within = problem.find_batches(training) if problem.find_batches else problem.within
    return problem if within is problem.within else replace(problem, within=within)


def _tallies(
    problem: Problem, folds: dict[int, Ints], permutations: Ints, scores: dict[int, Floats]
) -> dict[int, Floats]:
    return {
        fold: problem.tally(at, problem.y[permutations[:, at]], scores[fold])
        for fold, at in folds.items()
    }


def _rounded(scores: Floats) -> Floats:
    """Round to float32, so that equal inputs tie whichever SIMD lane multiplied them."""
    return scores.astype(np.float32)
