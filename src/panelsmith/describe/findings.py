"""The form in which each stage of an analysis hands over what it found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from panelsmith.errors import Notice
from panelsmith.resampling.estimate import Metrics


@dataclass(frozen=True, eq=False)
class Findings:
    """One stage's share of a result. Shares are joined with ``+``.

    Attributes
    ----------
    fields
        Fields of the record, by name. No two stages may set the same one.
    metrics
        Entries of the record's ``metrics``.
    notices
        Entries of the record's ``warnings``.
    tables
        The TSV files, by stem.
    """

    fields: dict[str, Any] = field(default_factory=dict)
    metrics: Metrics = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            dict(**self.fields, **other.fields),
            self.metrics | other.metrics,
            [*self.notices, *other.notices],
            dict(**self.tables, **other.tables),
        )
