"""The account of samples and features."""

from dataclasses import dataclass, field

from panelsmith.cohort import Assay, Exclusion


@dataclass(frozen=True)
class Pooling:
    """How sites became the features: runs no wider than ``amplicon``, or else given intervals."""

    n_sites: int
    amplicon: int | None
    by_depth: bool


@dataclass(frozen=True, kw_only=True)
class TypeAccount:
    """One of several data types, with the quality control that it had; see ``Procedure``."""

    name: str
    assay: Assay
    platform: str | None
    n_features: int
    reference: list[str]
    harmonize: str | None
    min_mean: float | None
    min_sd: float
    max_missing: float


@dataclass(frozen=True, kw_only=True)
class Data:
    """What was analysed, and what was left out."""

    assay: Assay
    reference: list[str] = field(default_factory=list)  # genes that values are relative to
    n_levelled: int = 0  # features with a value at a detection limit
    pooling: Pooling | None = None
    n_samples: int
    n_features: int
    n_groups: int
    missing_fraction: float
    platform: str | None = None
    simulated: bool = False
    classes: dict[str, int] | None = None
    n_events: int | None = None
    excluded: list[Exclusion]
    masked: dict[str, int] = field(default_factory=dict)  # reason -> features left out for it
    unusable: dict[str, int] = field(default_factory=dict)  # the same among the ``n_features``
    left_out: dict[str, list[str]] = field(default_factory=dict)  # a table's, by name
    types: list[TypeAccount] = field(default_factory=list)  # where there are several
