"""A prespecified clinical model: the covariates alone, with no marker to choose."""

from dataclasses import dataclass, field, replace
from typing import Self

from panelsmith.arrays import Bools
from panelsmith.describe import markers
from panelsmith.describe.validated import Validated
from panelsmith.errors import InputError, listing
from panelsmith.learners import registry
from panelsmith.learners.base import Learner
from panelsmith.model.measurement import Profile
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.commands import PanelOptions
from panelsmith.options.declaration import flag
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.outputs import panel_table
from panelsmith.pipeline.source import Described, training_ids
from panelsmith.prepare.stages import Prepared

_OF_MARKERS = ("model", "max_panel", "top", "fdr", "min_delta", "background", "harmonize", "c")


@dataclass(eq=False)
class Clinical:
    """The source of an analysis in which ``--covariates`` left no feature."""

    options: PanelOptions
    unwanted: dict[str, Bools] = field(default_factory=dict)
    max_panel = None
    no_signal = "The covariates were not shown to do better than {than}; do not rely on them."

    @classmethod
    def of(cls, options: PanelOptions) -> Self:
        if idle := [flag(name) for name in _OF_MARKERS if vars(options).get(name) is not None]:
            raise InputError(
                f"No feature is left beside the covariates, so there are no markers for "
                f"{listing(idle)} to act on. Leave that out, or give the columns to --features "
                "and not to --covariates."
            )
        options.refuse("places", "is for markers, and no feature is left beside the covariates.")
        return cls(options)

    def learners(self, prepared: Prepared) -> tuple[Prepared, list[Learner]]:
        return prepared, [registry.COVARIATES_ALONE]

    def describe(self, validated: Validated, outcome: Outcome, pool: Pool) -> Described:
        return Described(
            covariate_coefficients=markers.covariate_weights(validated.prepared, validated.frozen),
            tables={"panel": panel_table([], outcome.classes)},
        )

    def freeze(self, validated: Validated) -> PanelModel:
        trained_on = sorted(training_ids(validated.prepared))
        return replace(clinical_model(validated), trained_on=trained_on)


def clinical_model(validated: Validated) -> PanelModel:
    """The covariates alone, fitted to all samples."""
    prepared = validated.prepared
    shipped = validated.validation.shipped([registry.COVARIATES_ALONE])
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
