"""Frozen scores in one cohort: how well they rank, and what one adds to other terms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.describe import pooling
from panelsmith.describe.pooling import PLAIN
from panelsmith.outcomes.base import Outcome
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.ranking import WITHIN
from panelsmith.resampling.splits import cross_validation
from panelsmith.resampling.task import Problem
from panelsmith.results.comparators import Addition
from panelsmith.stats.influence import Influenced, mean_of
from panelsmith.stats.shared import Z_95, standardized_terms

_FOLDS = 5
_REPEATS = 3  # in a small cohort, as in training
_SMALL = 300
_LEAST_CASES = 2  # with one, the fold that tests it has none to learn from
_STREAM = 5  # keeps these random numbers apart from the others of the run's seed


@dataclass(frozen=True, eq=False, kw_only=True)
class Patients:
    """The samples of one cohort, with their outcomes ``y``.

    Scores have a row for each, and a column for each of the outcome's ``contrasts``. Samples of
    one of the ``groups`` count once, and only those of one of the ``batches`` are compared.
    """

    outcome: Outcome
    y: Floats
    groups: Ints
    batches: Ints
    seed: int

    @classmethod
    def of(cls, outcome: Outcome, problem: Problem, held: pd.DataFrame) -> Self:
        """Follow the rows of some predictions, whose folds and repeats are batches too."""
        rows = held["row"].to_numpy()
        keys = [key for key in ("repeat", "fold", WITHIN) if key in held]
        return cls(
            outcome=outcome,
            y=problem.y[rows],
            groups=_renumbered(problem.groups[rows]),
            batches=held.groupby(keys).ngroup().to_numpy(),
            seed=problem.seed,
        )

    def among(self, rows: Ints | Bools) -> Self:
        groups = _renumbered(self.groups[rows])
        return replace(self, y=self.y[rows], groups=groups, batches=self.batches[rows])

    def ranking(self, scores: Floats) -> Influenced | None:
        """Measure how well the scores rank, averaged over the contrasts that can be measured."""
        contrasts = self.outcome.contrasts(self.y).values() if len(self.y) else ()
        each = (
            self.outcome.ranking(y, own, self.batches)
            for y, own in zip(contrasts, scores.T, strict=False)
        )
        found = [one for one in each if one]
        return mean_of(found) if found else None

    def estimate(self, found: Influenced) -> Estimate:
        """Give a figure of ``ranking`` its interval."""
        return pooling.interval(found, self.groups, pooling.scale_of(self.outcome.ranked_by))

    def difference(self, first: Influenced, second: Influenced) -> Estimate:
        return pooling.interval(first - second, self.groups, PLAIN)

    @cached_property
    def folds(self) -> Ints:
        """Each sample's fold in each repeat of a cross-validation: (repeats, samples)."""
        random = np.random.default_rng([self.seed, _STREAM])
        strata = self.outcome.task.strata(self.y)
        repeats = _REPEATS if len(self.y) <= _SMALL else 1
        dealt = (cross_validation(strata, self.groups, _FOLDS, random) for _ in range(repeats))
        return np.array([each.fold for each in dealt])


def additions(cohort: str, patients: Patients, scores: Floats, others: Floats) -> list[Addition]:
    """Say what standardised ``scores`` add to ``others``, of shape (contrasts, samples, terms)."""
    found = []
    contrasts = patients.outcome.contrasts(patients.y)
    others = np.broadcast_to(others, (len(contrasts), *others.shape[1:]))
    for (name, y), score, terms in zip(contrasts.items(), scores.T, others, strict=True):
        if patients.outcome.ranking(y, score, patients.batches) is None:
            continue
        levels = 1.0 * (patients.batches[:, None] == np.unique(patients.batches)[1:])
        alone = standardized_terms(np.hstack([terms, levels]), len(y))[0].T
        both = np.column_stack([alone, score - score.mean()])
        ratio, p = _ratio(patients, y, both)
        without, gain = _gain(patients, y, alone, both)
        found.append(
            Addition(
                cohort=cohort, of_class=name, n=len(y), ratio=ratio, p=p, without=without, gain=gain
            )
        )
    return found


def pooled_additions(outcome: Outcome, each: list[Addition]) -> list[Addition]:
    """Pool the cohorts' additions, class by class."""
    found = []
    for name in dict.fromkeys(one.of_class for one in each):
        rows = [one for one in each if one.of_class == name]
        fitted = [one for one in rows if one.ratio]
        ratio, p = (fitted[0].ratio, fitted[0].p) if fitted else (None, None)
        if len(fitted) > 1:
            ratios = [one.ratio for one in fitted if one.ratio]
            together = pooling.meta_analysis(ratios, outcome.effect_scale)
            ratio = together.estimate
            p = together.fit.p
        scale = pooling.scale_of(outcome.ranked_by)
        found.append(
            Addition(
                cohort=None,
                of_class=name,
                n=sum(one.n for one in rows),
                ratio=ratio,
                p=p,
                without=pooling.pooled([one.without for one in rows], scale),
                gain=pooling.pooled([one.gain for one in rows], PLAIN),
            )
        )
    return found


def _ratio(patients: Patients, y: Floats, terms: Floats) -> tuple[Estimate | None, float | None]:
    """Estimate the effect of the last of the ``terms``, with Wald's interval and p."""
    weights, errors = patients.outcome.regression(y, terms)
    se = errors[-1] * np.sqrt(len(y) / (patients.groups.max() + 1))
    if not se > 0:
        return None, None
    ratio = patients.outcome.effect_scale.around(weights[-1], Z_95 * se)
    return ratio, float(2 * ndtr(-abs(weights[-1]) / se))


def _gain(
    patients: Patients, y: Floats, alone: Floats, both: Floats
) -> tuple[Estimate | None, Estimate | None]:
    """Cross-validate a regression on each set of terms; give the first's figure, and the gain."""
    outcome = patients.outcome
    if np.count_nonzero(outcome.task.strata(y)) < _LEAST_CASES:
        return None, None
    without, together = (_cross_validated(patients, y, terms) for terms in (alone, both))
    if not (without and together):
        return None, None
    return patients.estimate(without), patients.difference(together, without)


def _cross_validated(patients: Patients, y: Floats, terms: Floats) -> Influenced | None:
    """Measure how well a regression on the terms ranks the samples that it was not fitted to."""
    outcome = patients.outcome
    folds = patients.folds
    scores = np.zeros(folds.shape)
    for own, fold in zip(scores, folds, strict=True):
        for tested in (fold == k for k in np.unique(fold)):
            own[tested] = terms[tested] @ outcome.regression(y[~tested], terms[~tested])[0]
    repeats = len(folds)
    batches = (patients.batches * _FOLDS + folds) * repeats + np.arange(repeats)[:, None]
    found = outcome.ranking(np.concatenate([y] * repeats), scores.ravel(), batches.ravel())
    if found is None:
        return None
    return Influenced(
        found.value, found.influence.reshape(folds.shape).sum(axis=0), found.trials / repeats
    )


def per_sd(scores: Floats) -> Floats:
    """Divide each column of scores by its SD, in which missing scores take no part."""
    sds = pd.DataFrame(scores).std().to_numpy()
    return np.asarray(scores / np.where(sds > 0, sds, 1.0))


def _renumbered(groups: Ints) -> Ints:
    return np.unique(groups, return_inverse=True)[1]
