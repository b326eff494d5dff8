"""Every in-fold transform, in the order in which they apply."""

from collections.abc import Callable

from panelsmith.learners.transforms.base import Transform, TransformContext
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.learners.transforms.harmonizing import Harmonizing
from panelsmith.learners.transforms.leveling import Leveling
from panelsmith.learners.transforms.reference import Referencing
from panelsmith.learners.transforms.study_scales import StudyScaling
from panelsmith.learners.transforms.unamplified import Unamplifying

TRANSFORMS: dict[str, Callable[[TransformContext], Transform | None]] = {
    "leveling": Leveling.choose,
    "coverage": Coverage.choose,
    "reference": Referencing.choose,
    "unamplified": Unamplifying.choose,
    "harmonization": Harmonizing.choose,
    "study scales": StudyScaling.choose,
}


def choose_transforms(context: TransformContext) -> tuple[Transform, ...]:
    """Return the transforms that this analysis needs, in order."""
    chosen = (choose(context) for choose in TRANSFORMS.values())
    return tuple(transform for transform in chosen if transform is not None)
