"""The reference from which a cohort's cell fractions were estimated."""

import msgspec


class CellReference(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Methylation of pure cell types: ``betas`` has a row for each site, a value for each type.

    The ``types`` name sample columns. ``sites`` are probes, positions or intervals, on ``build``.
    """

    types: list[str]
    sites: list[str]
    betas: list[list[float]]
    build: str | None = None

    def __post_init__(self) -> None:
        if len(self.betas) != len(self.sites) or {len(row) for row in self.betas} != {
            len(self.types)
        }:
            raise ValueError("the cell reference does not have a beta for each site and type")
