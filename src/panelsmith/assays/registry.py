"""Every assay, by name."""

from typing import Protocol

from panelsmith.assays.base import AssayType
from panelsmith.assays.beta import Beta
from panelsmith.assays.counts import Counts
from panelsmith.assays.images import Images
from panelsmith.assays.m_value import MValue
from panelsmith.assays.rpkm import Rpkm
from panelsmith.assays.table import Table
from panelsmith.cohort import Assay

ASSAY_TYPES: dict[str, AssayType] = {
    kind.name: kind()
    for kind in (
        Beta,
        MValue,
        Counts,
        Rpkm,
        Table,
        Images,
    )
}


class Assayed(Protocol):
    @property
    def assay(self) -> Assay: ...


def named(name: str) -> AssayType:
    return ASSAY_TYPES[name]


def of(holder: Assayed) -> AssayType:
    """The assay of a cohort, of a model, or of a result's data."""
    return named(holder.assay)
