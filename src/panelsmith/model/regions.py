"""The regions that a model's features stand for."""

import msgspec


class Region(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An interval; both ends count, from 1.

    ``sites`` gives the position of each feature that was pooled in training, so that the same
    array needs no annotation. ``left_out`` names those inside that were masked or excluded.
    """

    chromosome: str
    start: int
    end: int
    sites: dict[str, int]
    left_out: list[str] = []

    def __post_init__(self) -> None:
        inside = all(self.start <= position <= self.end for position in self.sites.values())
        if not (self.sites and inside and 0 < self.start <= self.end < 10**10):
            raise ValueError("a region does not hold its sites")

    @property
    def id(self) -> str:
        return f"{self.chromosome}:{self.start}-{self.end}"
