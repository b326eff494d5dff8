"""The seam between the build pipeline and what a model is made of: markers, or images."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from panelsmith.arrays import Bools
from panelsmith.cohort import Cohort, as_list, find_column
from panelsmith.describe.findings import Findings
from panelsmith.describe.loci import Loci
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.io.tcga import patient_of
from panelsmith.learners.base import Learner
from panelsmith.model.fingerprints import hashed
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.prepare.fusion import prepare_types
from panelsmith.prepare.planning import Plan, plan_splits
from panelsmith.prepare.splines import add_linear_splines
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem


@dataclass(frozen=True, eq=False)
class PanelSource(ABC):
    """A prepared analysis that knows its learners, and how to describe and freeze their model.

    ``options`` has the defaults that this kind of source changes. Only markers have ``loci``.
    """

    outcome: Outcome
    options: PanelOptions
    prepared: Prepared
    plan: Plan
    loci: Loci | None = None

    no_signal: ClassVar[str]
    """The caution for a model that did no better ``{than}`` its baseline."""

    @property
    def max_panel(self) -> int | None:
        """The most markers that the model may have, if there is a limit."""
        return None

    @abstractmethod
    def learners(self, problem: Problem) -> list[Learner]:
        """Build the learners that compete on this problem."""

    @abstractmethod
    def describe(self, final: FinalFit, frequencies: dict[int, float]) -> Findings:
        """Describe what the shipped model is made of."""

    @abstractmethod
    def freeze(self, final: FinalFit) -> PanelModel:
        """Make the model that is saved."""

    def describe_saved(self, model: PanelModel, final: FinalFit) -> Findings:
        """Add what takes the saved model, with all its steps, to tell."""
        return Findings()

    def evaluate(self, validated: Validated, final: FinalFit, pool: Pool) -> Findings:
        """Add what only this kind of source has to the evaluation."""
        return Findings()

    def optimistic(self, validated: Validated) -> Metrics:
        """Estimate what would be claimed had the markers been chosen on all samples."""
        return {}


def prepare_and_plan(
    cohort: Cohort, outcome: Outcome, options: PanelOptions, unwanted: Mapping[str, Bools] = {}
) -> tuple[Prepared, Plan]:
    """Settle the samples, features and folds. ``unwanted`` sets features aside, by reason."""
    prepared = outcome.with_final_task(prepare_types(cohort, outcome, options, unwanted))
    if not options.linear_covariates:
        prepared = add_linear_splines(prepared)
    plan = plan_splits(prepared, options)
    for name in as_list(options.subgroup):  # a wrong name is refused before any fit
        find_column(prepared.samples, name, "--subgroup")
    return prepared, plan


def training_ids(prepared: Prepared) -> set[str]:
    """Hash the ids of the samples and of their patients."""
    patients = prepared.samples.index.map(patient_of).dropna()
    return set(hashed([*prepared.samples.index, *patients]))
