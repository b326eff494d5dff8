"""How a validated procedure did by fold, by size, and beside its covariates and other models."""

from collections.abc import Iterator
from itertools import combinations

from panelsmith.arrays import Floats
from panelsmith.describe.validated import Validated
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import used_features
from panelsmith.learners.registry import COVARIATES_ALONE
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.stopping import p_value
from panelsmith.resampling.task import merit
from panelsmith.results.common import (
    FoldScore,
    PairedDifference,
    Permutation,
    SizePoint,
    WithoutLimit,
)


def gain(validated: Validated) -> Estimate | None:
    """Estimate what the markers add to the covariates, if there are any."""
    if not validated.prepared.adjusted:
        return None
    whole = validated.headline(validated.learners)[1]
    return intervals.difference(whole, validated.headline([COVARIATES_ALONE])[1])


def comparison(validated: Validated) -> dict[str, Estimate]:
    """Estimate the headline of each of several models alone."""
    if len(validated.learners) == 1:
        return {}
    return {one.name: _alone(validated, one) for one in validated.learners}


def size_curve(validated: Validated) -> list[SizePoint]:
    """Estimate the headline under each limit on the panel's size."""
    return [SizePoint(k, validated.headline(among)[0]) for k, among in validated.sized.items()]


def against_null(observed: float, null: Floats, planned: int | None = None) -> Permutation:
    """Record a permutation test, from the observed statistic and the shuffled ones."""
    return Permutation(
        n=len(null),
        p=p_value(observed, null, planned),
        planned=planned,
        null_mean=float(null.mean()) if len(null) else None,
        observed=observed,
        null=null.round(5).tolist(),
    )


def fold_scores(validated: Validated) -> Iterator[FoldScore]:
    """Score each outer fold on its own."""
    for (repeat, fold), tuned in validated.fold_models.items():
        nest = validated.validation.nests[repeat]
        rows = nest.split.rows((fold,), fold)
        scores = nest.test_scores(fold, tuned.learner, tuned.setting)
        tally = nest.problem.tally(rows, nest.problem.y[None, rows], scores[None, None])[:, 0]
        yield FoldScore(
            repeat=repeat + 1,
            fold=validated.fold_numbers[fold],
            name=validated.plan.names.get(fold),
            n=len(rows),
            score=float(merit(tally)[0]) if tally[..., 1::2].any() else None,
            model=tuned.learner.name,
            setting=tuned.learner.settings[tuned.setting],
            panel_size=len(validated.fold_panels[repeat, fold]),
        )


def _alone(validated: Validated, learner: Learner) -> Estimate:
    """Estimate one model's headline, with the corrections of an analysis of its own."""
    held = validated.validation.predictions([learner])
    return intervals.corrected(
        validated.problem.task.headline, validated.headline([learner])[1], held
    )


def without_limit(validated: Validated) -> WithoutLimit | None:
    """Compare the panel with a model of any size; None if there is no limit to lift."""
    unlimited = validated.unlimited
    if not unlimited:
        return None
    score, measured = validated.headline(unlimited)
    shipped = validated.validation.shipped(unlimited)
    return WithoutLimit(
        score=score,
        difference=intervals.difference(measured, validated.headline(validated.learners)[1]),
        n_features=len(used_features(shipped.candidates, shipped.setting)),
    )


def between_models(validated: Validated) -> list[PairedDifference]:
    """Compare each of several models with each that was named before it."""
    if len(validated.learners) == 1:
        return []
    measured = {one.name: validated.headline([one])[1] for one in validated.learners}
    return [
        PairedDifference(later, earlier, intervals.difference(measured[later], measured[earlier]))
        for earlier, later in combinations(measured, 2)
    ]
