"""A prespecified clinical model: the covariates alone, with no marker to choose."""

from dataclasses import dataclass, replace

from panelsmith.describe import markers
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit
from panelsmith.errors import InputError, listing
from panelsmith.learners import registry
from panelsmith.learners.base import Learner
from panelsmith.model.measurement import Profile
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.declaration import flag
from panelsmith.pipeline.outputs import panel_table
from panelsmith.pipeline.source import PanelSource, training_ids
from panelsmith.resampling.task import Problem

_OF_MARKERS = (
    "model",
    "max_panel",
    "panel_size",
    "top",
    "fdr",
    "min_delta",
    "background",
    "harmonize",
    "c",
)


@dataclass(frozen=True, eq=False)
class ClinicalSource(PanelSource):
    """The source of an analysis in which ``--covariates`` left no feature."""

    no_signal = "The covariates were not shown to do better than {than}; do not rely on them."

    def __post_init__(self) -> None:
        options = self.options
        if idle := [flag(name) for name in _OF_MARKERS if vars(options).get(name) is not None]:
            raise InputError(
                f"No feature is left beside the covariates, so there are no markers for "
                f"{listing(idle)} to act on. Leave that out, or give the columns to --features "
                "and not to --covariates."
            )
        options.refuse("places", "is for markers, and no feature is left beside the covariates.")

    def learners(self, problem: Problem) -> list[Learner]:
        return [registry.COVARIATES_ALONE]

    def describe(self, final: FinalFit, frequencies: dict[int, float]) -> Findings:
        weights = markers.covariate_weights(final.prepared, final.frozen)
        table = panel_table([], self.outcome.classes)
        return Findings({"covariate_coefficients": weights}, tables={"panel": table})

    def freeze(self, final: FinalFit) -> PanelModel:
        return replace(clinical_model(final), trained_on=sorted(training_ids(final.prepared)))


def clinical_model(final: FinalFit) -> PanelModel:
    """Fit the covariates alone to all samples, and freeze that model."""
    prepared = final.prepared
    shipped = final.fit_best([registry.COVARIATES_ALONE])
    return PanelModel(
        assay="table",
        platform=None,
        simulated=prepared.data.simulated,
        features=[],
        covariates=prepared.covariates,
        learner=shipped.learner.name,
        scorer=shipped.freeze().scorer,
        decision=shipped.decision,
        profile=Profile([], [], [[] for _ in range(prepared.problem.outputs)]),
        trained_on=[],
    )
