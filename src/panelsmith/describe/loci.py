"""Where features lie, and which are not to be trusted."""

import re
from typing import Any

import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort, column_key
from panelsmith.errors import Notice
from panelsmith.io import masks
from panelsmith.io.annotation import Annotation, annotate
from panelsmith.io.methylation.pooling import Pooled
from panelsmith.io.positions import are_positions

_SYMBOLS = ("symbol", "gene", "genesymbol", "genename", "hugosymbol")
_INTERVAL = re.compile(r"(\d+)-(\d+)$")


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
        self.annotation: Annotation | None = None  # of the sites, also where features are regions
        if isinstance(cohort, Pooled):
            self.annotation = cohort.sites.annotation
            self.build, self.notices = cohort.build, list(self.annotation.notices)
            self.table = cohort.features
        elif self.methylation or annotation is not None or are_positions(self.ids):
            found = annotate(self.ids, annotation, platform=platform, build=cohort.build)
            self.annotation = found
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
                if (span := _INTERVAL.search(feature)) and int(span[1]) == row["position"]:
                    row["end"] = max(int(span[2]), row["position"])
            reasons = [reason for reason, flagged in flags.items() if flagged[k]]
            fields.append({"feature": feature, "flags": reasons, **row})
        return fields

    def direction(self, change: float) -> str:
        return self.assay.directions[bool(change > 0)]
