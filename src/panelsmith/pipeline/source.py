"""The seam between the build pipeline and what a model is made of: markers, or images."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import pandas as pd

from panelsmith.arrays import Bools
from panelsmith.describe.loci import Loci
from panelsmith.describe.validated import Validated
from panelsmith.errors import Notice
from panelsmith.learners.base import Learner
from panelsmith.model.panel_model import PanelModel, hashed
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.prepare.groups import patient_columns
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.estimate import Metrics
from panelsmith.results.bench import Bench
from panelsmith.results.images import ImageFindings
from panelsmith.results.markers import Landscape, Marker
from panelsmith.results.scan import ScanSummary


@dataclass(frozen=True, eq=False, kw_only=True)
class Described:
    """What a source can say of the shipped model; the rest stays empty."""

    panel: list[Marker] = field(default_factory=list)
    frequencies: dict[int, float] = field(default_factory=dict)
    covariate_coefficients: dict[str, float] = field(default_factory=dict)
    optimistic: Metrics = field(default_factory=dict)
    landscape: Landscape | None = None
    scan: ScanSummary | None = None
    loci: Loci | None = None
    images: ImageFindings | None = None
    bench: Bench | None = None
    notices: list[Notice] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class Source(Protocol):
    @property
    def options(self) -> PanelOptions:
        """With the defaults that this source changes."""

    @property
    def unwanted(self) -> Mapping[str, Bools]:
        """Features to set aside, by reason."""

    @property
    def max_panel(self) -> int | None: ...

    @property
    def no_signal(self) -> str:
        """The caution for a model that did no better ``{than}`` its baseline."""

    def learners(self, prepared: Prepared) -> tuple[Prepared, list[Learner]]:
        """The learners, and the analysis with the values that they take."""

    def describe(self, validated: Validated, outcome: Outcome, pool: Pool) -> Described: ...

    def freeze(self, validated: Validated) -> PanelModel: ...


def training_ids(prepared: Prepared) -> set[str]:
    """Hashes of the samples' and their patients' ids."""
    patients = patient_columns(prepared.samples, None)["TCGA patient"].dropna()
    return set(hashed([*prepared.samples.index, *patients]))
