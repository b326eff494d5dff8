"""``inspect``: what was read."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from panelsmith import assays
from panelsmith.clinical.columns.roles import Role, role_of
from panelsmith.cohort import STUDY, Cohort, Exclusion
from panelsmith.cohort.record import Join
from panelsmith.errors import Notice
from panelsmith.io.masks import platform_of
from panelsmith.prepare.features import source_columns
from panelsmith.prepare.groups import group_samples
from panelsmith.results.data import Data
from panelsmith.stats.shared import feature_blocks

_VALUES_SHOWN = 12
_IDS_SHOWN = 3


@dataclass(frozen=True)
class Column:
    """A sample column: how many values differ, how many are missing, and the commonest.

    ``feature`` tells whether a table's features are made from it too.
    """

    distinct: int
    missing: int
    values: dict[str, int]
    role: Role
    feature: bool


@dataclass(frozen=True)
class Use:
    """The samples that a command would use, and those that it would leave out."""

    command: str
    n_samples: int
    n_groups: int
    classes: dict[str, int] | None
    n_events: int | None
    excluded: list[Exclusion]


@dataclass(frozen=True, kw_only=True)
class Inspection(Data):
    """The ``data`` object of ``results.json``, before any analysis leaves anything out.

    Attributes
    ----------
    use, next, obstacle
        Of the likely analysis: its samples, and its command line or why it would stop.
    apart
        Each of several cohorts that ``validate`` reads on its own; the rest is then of the first.
    """

    columns: dict[str, Column]
    joins: list[Join]
    warnings: list[Notice]
    first_samples: list[str]
    first_features: list[str]
    further_types: dict[str, Data]
    use: Use | None = None
    next: str | None = None
    obstacle: str | None = None
    apart: dict[str, "Inspection"] = field(default_factory=dict)


def summary(cohort: Cohort) -> Data:
    """The cohort's size, assay and missing share, as ``results.json`` has them."""
    values = cohort.values
    groups = group_samples(cohort.samples, None, []).groups
    missing = sum(
        np.count_nonzero(np.isnan(values[part])) for part in feature_blocks(*values.shape)
    )
    return Data(
        assay=cohort.assay,
        n_samples=len(cohort.samples),
        n_features=len(cohort.features),
        n_groups=len(np.unique(groups)),
        missing_fraction=float(missing / max(values.size, 1)),
        platform=platform_of(cohort.features.index) if len(values) else None,
        simulated=cohort.simulated,
        excluded=list(cohort.excluded),
    )


def inspect(cohort: Cohort, outcome: Collection[str] = ()) -> Inspection:
    """Describe a cohort, whose ``outcome`` is read from those columns."""
    measured = set(source_columns(cohort)) if assays.of(cohort).tabular else set()
    columns = {}
    for name, cells in cohort.samples.items():
        counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        commonest = {str(value): int(n) for value, n in counts.head(_VALUES_SHOWN).items()}
        role = "batch" if name == STUDY else role_of(cells, outcome)
        feature = name in measured and role not in ("outcome", "follow-up", "patient")
        columns[str(name)] = Column(len(counts), int(cells.isna().sum()), commonest, role, feature)
    return Inspection(
        **vars(summary(cohort)),
        columns=columns,
        joins=list(cohort.joins),
        warnings=list(cohort.notices),
        first_samples=list(cohort.samples.index[:_IDS_SHOWN]),
        first_features=[] if cohort.images else list(cohort.features.index[:_IDS_SHOWN]),
        further_types={name: summary(each) for name, each in list(cohort.types.items())[1:]},
    )
