"""Every assay, by name."""

from typing import Protocol

from panelsmith.assays.abundance import Abundance
from panelsmith.assays.amounts import Intensity, Logged, Tabulated
from panelsmith.assays.base import AssayType
from panelsmith.assays.counts import Counts, Rpkm, Tpm
from panelsmith.assays.images import Images
from panelsmith.assays.methylation import Beta, MValue, Percent
from panelsmith.assays.mutations import Mutations
from panelsmith.assays.pcr import Copies, Ct, Pcr
from panelsmith.cohort import Assay, column_key
from panelsmith.errors import InputError

ASSAY_TYPES: dict[str, AssayType] = {
    kind.name: kind()
    for kind in (
        Beta,
        MValue,
        Percent,
        Counts,
        Rpkm,
        Tpm,
        Logged,
        Intensity,
        Ct,
        Copies,
        Abundance,
        Mutations,
        Tabulated,
        Images,
    )
}
CHOICES = [name for name, kind in ASSAY_TYPES.items() if not kind.pictured]
"""What the numbers of a matrix can be."""


class Assayed(Protocol):
    @property
    def assay(self) -> Assay: ...


def named(name: str) -> AssayType:
    return ASSAY_TYPES[name]


def assay_named(typed: str | None) -> Assay | None:
    """The assay that a user typed, in any case."""
    if typed is None:
        return None
    for kind in map(named, CHOICES):
        if column_key(typed) in map(column_key, (kind.name, *kind.aliases)):
            return kind.name
    raise InputError(f"--assay {typed!r} is unknown; choose from {', '.join(CHOICES)}.")


def of(holder: Assayed) -> AssayType:
    """The assay of a cohort, of a model, or of a result's data."""
    return named(holder.assay)


def pcr_of(holder: Assayed) -> Pcr:
    """The same, where it is known to be cycles or copies."""
    assay = of(holder)
    assert isinstance(assay, Pcr)
    return assay
