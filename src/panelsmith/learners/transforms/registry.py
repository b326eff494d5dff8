"""Every in-fold transform, in the order in which they apply."""

from collections.abc import Callable

from panelsmith.learners.transforms.base import Setting, Transform
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.learners.transforms.harmonizing import Harmonizing
from panelsmith.learners.transforms.leveling import Leveling
from panelsmith.learners.transforms.reference import Referencing

TRANSFORMS: dict[str, Callable[[Setting], Transform | None]] = {
    "leveling": Leveling.choose,
    "coverage": Coverage.choose,
    "reference": Referencing.choose,
    "harmonization": Harmonizing.choose,
}


def choose_transforms(setting: Setting) -> tuple[Transform, ...]:
    """Those that this analysis needs."""
    chosen = (choose(setting) for choose in TRANSFORMS.values())
    return tuple(transform for transform in chosen if transform is not None)
