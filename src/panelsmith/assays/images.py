"""Images. The cohort's values are only thumbnails, which serve to find twins."""

from collections.abc import Callable

from panelsmith.arrays import Floats
from panelsmith.assays.base import AssayType


class Images(AssayType):
    name = "images"
    described = "images"
    pictured = True

    @property
    def noun(self) -> str:
        return "images"

    def duplicates(self, profile: Floats, values: Callable[[], Floats]) -> list[tuple[int, int]]:
        from panelsmith.assays.twins import twin_pairs  # which imports SciPy

        return twin_pairs(values())
