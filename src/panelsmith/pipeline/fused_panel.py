"""A panel of several data types. Each type's markers are placed and frozen as they are alone."""

from dataclasses import dataclass, replace
from itertools import compress

import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort
from panelsmith.cohort.blocks import owners, prefixes
from panelsmith.describe.loci import Loci, StackedLoci
from panelsmith.describe.validated import FinalFit
from panelsmith.learners.transforms.components import Projected
from panelsmith.model.fingerprints import hashed
from panelsmith.model.panel_model import DataType, Measurement, PanelModel
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.pipeline.laboratories import needs_order_only
from panelsmith.pipeline.markers import (
    LocatedPanel,
    MarkerSource,
    measurement,
    profile,
)
from panelsmith.pipeline.source import PanelSource
from panelsmith.prepare.stages import Prepared
from panelsmith.results.markers import Marker


@dataclass(frozen=True, eq=False)
class FusedSource(MarkerSource):
    """The source of a panel that draws on several data types."""

    @classmethod
    def prepare(cls, cohort: Cohort, outcome: Outcome, options: PanelOptions) -> PanelSource:
        options.refuse("cnn", "does not apply with --with; leave it out.")
        return super().prepare(cohort, outcome, options)

    def freeze(self, final: FinalFit) -> PanelModel:
        prepared = self.prepared
        model = super().freeze(final)
        types = self._types(final.frozen.features)
        images = (each for part in prepared.types.values() for each in _checksums(part))
        return replace(
            model,
            types=[replace(each, order_only=needs_order_only(model, each)) for each in types],
            trained_on=sorted({*model.trained_on, *hashed(images)}),
        )

    def _measurement(self, panel: Ints) -> Measurement:
        features = list(self.prepared.ids[panel])
        whole = profile(self.prepared, panel)
        return Measurement(assay="table", platform=None, features=features, profile=whole)

    def _types(self, panel: Ints) -> list[DataType]:
        """Freeze how each data type is measured."""
        assert isinstance(self.loci, StackedLoci)
        types = []
        for name, part, own in self.prepared.by_type(panel):
            found = measurement(_with_own_columns(part), own, self.loci.types[name])
            learned = (one for one in part.transformed.learned if isinstance(one, Projected))
            projection = next((one.projection for one in learned), None)
            types.append(DataType(**vars(found), name=name, projection=projection))
        return types

    @staticmethod
    def _loci_for_bench(loci: Loci) -> Loci:
        assert isinstance(loci, StackedLoci)
        mapped = (own for own in loci.types.values() if own.methylation and own.mapped)
        return next(mapped, loci)

    def _placed(self, panel: list[Marker], prepared: Prepared, loci: Loci) -> LocatedPanel:
        """Place each type's markers as if alone. The bench is of the first type that has one."""
        assert isinstance(loci, StackedLoci)
        markers = {}
        benches = []
        notices = []
        ids = [marker.feature for marker in panel]
        owner = owners(prepared.cohort, prepared.ids.get_indexer(pd.Index(ids, dtype=object)))
        for k, (name, prefix) in enumerate(prefixes(prepared.types).items()):
            own = [
                replace(marker, feature=marker.feature.removeprefix(prefix), data_type=name)
                for marker in compress(panel, owner == k)
            ]
            placed = super()._placed(own, prepared.types[name], loci.types[name])
            for marker in placed.panel:
                markers[prefix + marker.feature] = replace(marker, feature=prefix + marker.feature)
            if bench := placed.bench:
                named = [replace(locus, feature=prefix + locus.feature) for locus in bench.loci]
                benches.append(replace(bench, loci=named))
            notices += placed.notices
        ordered = [markers[marker.feature] for marker in panel]
        return LocatedPanel(ordered, next(iter(benches), None), notices)


def _with_own_columns(part: Prepared) -> Prepared:
    """Give a type its own columns back, since a table's categories may share the sheet's names."""
    return replace(part, samples=part.cohort.samples.loc[part.samples.index], covariates=[])


def _checksums(part: Prepared) -> list[str]:
    images = part.cohort.images
    return [images[sample].sha256 for sample in part.samples.index if sample in images]
