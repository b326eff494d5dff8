"""``inspect``: what was read."""

from dataclasses import dataclass

import numpy as np

from panelsmith.cohort import Cohort
from panelsmith.cohort.record import Join
from panelsmith.errors import Notice
from panelsmith.io.masks import platform_of
from panelsmith.prepare.groups import group_samples
from panelsmith.results.data import Data
from panelsmith.stats.shared import feature_blocks

_VALUES_SHOWN = 12


@dataclass(frozen=True)
class Column:
    """A sample column: how many values differ, how many are missing, and the commonest."""

    distinct: int
    missing: int
    values: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Inspection(Data):
    """The ``data`` object of ``results.json``, before any analysis leaves anything out."""

    columns: dict[str, Column]
    joins: list[Join]
    warnings: list[Notice]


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


def inspect(cohort: Cohort) -> Inspection:
    columns = {}
    for name, cells in cohort.samples.items():
        counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        commonest = {str(value): int(n) for value, n in counts.head(_VALUES_SHOWN).items()}
        columns[str(name)] = Column(len(counts), int(cells.isna().sum()), commonest)
    return Inspection(
        **vars(summary(cohort)),
        columns=columns,
        joins=list(cohort.joins),
        warnings=list(cohort.notices),
    )
