"""Paired differences between models that were nested on the same folds."""

from itertools import combinations

from panelsmith.describe.validated import Validated
from panelsmith.learners.classes import used_features
from panelsmith.resampling import intervals
from panelsmith.results.common import PairedDifference, WithoutLimit


def without_limit(validated: Validated) -> WithoutLimit | None:
    """The price of a small panel; None for images, or if the result has no limit to lift."""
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
    """Each of several models against each that was named before it."""
    if len(validated.learners) == 1:
        return []
    measured = {one.name: validated.headline([one])[1] for one in validated.learners}
    return [
        PairedDifference(later, earlier, intervals.difference(measured[later], measured[earlier]))
        for earlier, later in combinations(measured, 2)
    ]
