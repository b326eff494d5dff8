"""Where features lie, and which are not to be trusted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort, column_key
from panelsmith.cohort.blocks import notices_of, prefixes
from panelsmith.errors import Notice
from panelsmith.io import masks
from panelsmith.io.annotation import Annotation, annotate
from panelsmith.io.genes.catalogue import SYMBOL
from panelsmith.io.manifest import tells_places
from panelsmith.io.matching.sites import SITE
from panelsmith.io.methylation.pooling import Pooled
from panelsmith.io.positions import are_positions, interval_end
from panelsmith.options.declaration import as_items

_SYMBOLS = ("symbol", "gene", "genesymbol", "genename", "hugosymbol")


class Loci:
    """The annotation of one cohort's features, addressed by their positions."""

    def __init__(self, cohort: Cohort, annotation: Any, platform: str | None) -> None:
        self.ids = cohort.features.index
        self.assay = assays.of(cohort)
        self.methylation = self.assay.methylation
        self.platform = platform
        self.build = None
        self.notices: list[Notice] = []
        symbols = [name for name in cohort.features if column_key(name) in _SYMBOLS]
        symbols.sort(key=lambda name: name != SYMBOL)
        self.table = cohort.features[symbols[:1]].rename(columns=lambda _: "gene")
        self.annotation: Annotation | None = None  # of the sites, also where features are regions
        if isinstance(cohort, Pooled):
            self.annotation = cohort.sites.annotation
            self.build = cohort.build
            self.notices = list(self.annotation.notices)
            self.table = cohort.features
            return
        placed = self.ids
        if SITE in cohort.features:  # probes, which were found among sequenced sites
            placed = pd.Index(np.where(cohort.features[SITE].isna(), placed, cohort.features[SITE]))
        if not (self.methylation or are_positions(placed)):  # the genes were looked up in reading
            annotation = list(filter(tells_places, as_items(annotation))) or None
        if self.methylation or annotation is not None or are_positions(placed):
            found = annotate(placed, annotation, platform=platform, build=cohort.build)
            found = replace(found, table=found.table.set_axis(self.ids))
            self.annotation = found
            self.build = found.build
            self.notices = list(found.notices)
            if cohort.simulated and annotation is None:  # no manifest knows these probes
                self.notices = []
            if symbols and not (self.methylation and annotation is not None):
                self.table = found.table.assign(gene=self.table["gene"])
            else:
                self.table = found.table

    @property
    def mapped(self) -> bool:
        return "position" in self.table and bool(self.table["position"].notna().any())

    def located(self, features: Ints) -> list[dict[str, Any]]:
        """Give the fields of ``Located`` for each feature."""
        rows = self.table.iloc[features].astype(object)
        flags = masks.ProbeIds(self.ids[features]).flags(self.platform) if self.methylation else {}
        fields = []
        for k, feature in enumerate(self.ids[features]):
            row = {name: cell for name, cell in rows.iloc[k].items() if pd.notna(cell)}
            if "position" in row:
                row |= {"position": int(row["position"]), "build": self.build}
                if end := interval_end(feature, row["position"]):
                    row["end"] = end
            reasons = [reason for reason, flagged in flags.items() if flagged[k]]
            fields.append({"feature": feature, "flags": reasons, **row})
        return fields

    def direction(self, change: float) -> str:
        """Name the direction of a change, in the words of the assay."""
        return self.assay.directions[bool(change > 0)]


class StackedLoci(Loci):
    """The annotation of several data types end to end. ``prefixes`` start each type's ids."""

    def __init__(
        self, types: Mapping[str, Cohort], prefixes: Mapping[str, str], annotation: Any
    ) -> None:
        # --annotation is of one array, so it goes to the first type of methylation.
        annotated = next((name for name in types if assays.of(types[name]).methylation), None)
        annotated = annotated or next(iter(types), None)
        self.types = {
            name: Loci(
                cohort,
                annotation if name == annotated else None,
                masks.platform_of(cohort.features.index),
            )
            for name, cohort in types.items()
        }
        self.prefixes = prefixes
        each = [prefixes[name] + own.ids for name, own in self.types.items()]
        self.ids = pd.Index([], dtype=object).append(each)
        self.assay = assays.named("table")
        self.methylation = False
        self.platform = self.build = self.annotation = None
        self.notices = [
            notice for name, own in self.types.items() for notice in notices_of(name, own.notices)
        ]
        genes = [own.table.reindex(columns=["gene"]) for own in self.types.values()]
        self.table = pd.concat(genes, ignore_index=True) if genes else pd.DataFrame()

    def located(self, features: Ints) -> list[dict[str, Any]]:
        features = np.asarray(features, np.int64)
        found = {}
        start = 0
        for name, own in self.types.items():
            inside = features[(features >= start) & (features < start + len(own.ids))]
            for feature, fields in zip(inside, own.located(inside - start), strict=True):
                found[feature] = fields | {"feature": self.prefixes[name] + fields["feature"]}
            start += len(own.ids)
        return [found[feature] for feature in features]


def loci_of(cohort: Cohort, annotation: Any, platform: str | None) -> Loci:
    """Annotate the features of all the cohort's data types."""
    if cohort.fused:
        return StackedLoci(cohort.types, prefixes(cohort.types), annotation)
    return Loci(cohort, annotation, platform)
