"""Where features lie, and which are not to be trusted."""

from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort, column_key
from panelsmith.errors import Notice
from panelsmith.io import masks
from panelsmith.io.annotation import annotate
from panelsmith.io.positions import are_positions

_SYMBOLS = ("symbol", "gene", "genesymbol", "genename", "hugosymbol")


class Loci:
    """The annotation of one cohort's features, addressed by their positions."""

    def __init__(self, cohort: Cohort, annotation: Any, platform: str | None) -> None:
        self.ids = cohort.features.index
        self.assay = assays.of(cohort)
        self.methylation = self.assay.methylation
        self.platform, self.build = platform, None
        self.notices: list[Notice] = []
        symbols = [name for name in cohort.features if column_key(name) in _SYMBOLS]
        self.table = cohort.features[symbols[:1]].rename(columns=lambda _: "gene")
        if self.methylation or annotation is not None or are_positions(self.ids):
            found = annotate(self.ids, annotation, platform=platform, build=cohort.build)
            self.build, self.notices = found.build, list(found.notices)
            if cohort.simulated and annotation is None:  # no manifest knows these probes
                self.notices = []
            if annotation is not None or not symbols:
                self.table = found.table
            elif are_positions(self.ids):
                self.table = found.table.assign(gene=self.table["gene"])

    @property
    def mapped(self) -> bool:
        return "position" in self.table and bool(self.table["position"].notna().any())

    def located(self, features: Ints) -> list[dict[str, Any]]:
        """The fields of ``Located`` for each feature."""
        rows = self.table.iloc[features].astype(object)
        flags = masks.Probes(self.ids[features]).flags(self.platform) if self.methylation else {}
        fields = []
        for k, feature in enumerate(self.ids[features]):
            row = {name: cell for name, cell in rows.iloc[k].items() if pd.notna(cell)}
            if "position" in row:
                row |= {"position": int(row["position"]), "build": self.build}
            reasons = [reason for reason, flagged in flags.items() if flagged[k]]
            fields.append({"feature": feature, "flags": reasons, **row})
        return fields

    def direction(self, change: float) -> str:
        return self.assay.directions[bool(change > 0)]

    def neighbours(self, features: Ints, distance: int) -> list[Ints | None]:
        """For each feature the others within ``distance`` bases; None if its place is unknown."""
        if not self.mapped:
            return [None] * len(features)
        chromosome = pd.factorize(self.table["chromosome"])[0]
        place = 1e10 * chromosome + self.table["position"].to_numpy(float, na_value=np.nan)
        order = np.argsort(place)
        low, high = np.searchsorted(
            place[order], place[features] + [[-distance - 0.5], [distance + 0.5]]
        )
        return [
            None if np.isnan(place[j]) else np.setdiff1d(order[a:b], j)
            for j, a, b in zip(features, low, high, strict=True)
        ]
