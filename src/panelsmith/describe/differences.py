"""Paired differences between models that were nested on the same folds."""

from itertools import combinations

from panelsmith.describe.validated import Validated
from panelsmith.learners.base import Learner
from panelsmith.resampling import intervals
from panelsmith.results.sizes import PairedDifference, WithoutLimit


def without_limit(validated: Validated) -> WithoutLimit | None:
    """The price of a small panel; None for images, or if the result has no limit to lift."""
    unlimited = validated.unlimited
    if not unlimited:
        return None
    problem = validated.problem
    held = validated.validation.predictions(unlimited)
    return WithoutLimit(
        score=intervals.estimates(problem, held)[problem.task.headline],
        difference=intervals.difference(
            _measured(validated, unlimited), _measured(validated, validated.learners)
        ),
        n_features=len(validated.validation.shipped(unlimited).freeze().features),
    )


def between_models(validated: Validated) -> list[PairedDifference]:
    """Each of several models against each that was named before it."""
    if len(validated.learners) == 1:
        return []
    measured = {one.name: _measured(validated, [one]) for one in validated.learners}
    return [
        PairedDifference(later, earlier, intervals.difference(measured[later], measured[earlier]))
        for earlier, later in combinations(measured, 2)
    ]


def _measured(validated: Validated, among: list[Learner]) -> intervals.Resampled:
    held = validated.validation.predictions(among)
    return intervals.measure(validated.problem, held)[validated.problem.task.headline]
