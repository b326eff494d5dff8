"""What the shared sections ask of an outcome: its words, its figures and its own sections."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

from panelsmith.errors import Notice
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Fact
from panelsmith.report.guidelines import Guideline
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.cohorts import CohortResult
from panelsmith.results.common import Analysis, PanelAnalysis, shown_to_work
from panelsmith.results.data import Data
from panelsmith.results.external import External

Panel = TypeVar("Panel", bound=PanelAnalysis)
Sections = dict[str, Iterable[Block]]
"""Blocks by their heading, in order. A section without blocks is left off the page."""


@dataclass(frozen=True)
class Presenter(ABC, Generic[Panel]):
    """Speaks of one outcome, in a panel's report, a validation or a scan.

    ``name`` is the outcome's column or endpoint, and ``Panel`` the record of a panel for it.
    """

    name: str

    product: ClassVar[str]
    """What a panel for it is called above the title."""
    main_figures: ClassVar[tuple[str, ...]]
    """Stems of charts; the first of them that a report has goes on its first page."""
    weak_below: ClassVar[float]
    """The headline under which a model is too weak to go by for one patient."""
    measure: ClassVar[str]
    """The name of the headline metric."""
    key: ClassVar[str]
    """That metric's key in ``metrics``."""
    subgroup_metrics: ClassVar[dict[str, str]]
    """The columns of the tables of subgroups: their heads by key."""
    chance: ClassVar[float] = 0.5
    """The headline of a model that knows nothing."""
    call_metrics: ClassVar[dict[str, str]] = {}
    """The metrics of the calls that stand beside the headline: their names by key."""
    score_per_class: ClassVar[bool] = False
    """Whether a model has a score, and so weights and a formula, for each of several classes."""
    intervals: ClassVar[str] = "of Wilson type"
    """Completes "The 95% intervals are ..."."""
    raised: ClassVar[str] = "the score"
    """What a positive weight raises."""
    ranking: ClassVar[str]
    """The name of the metric by which scores of any scale are compared."""
    effect_name: ClassVar[str]
    """What a regression of the outcome gives for a term."""
    guideline: ClassVar[Guideline | None] = None
    """The reporting guideline for this kind of study, beside TRIPOD+AI."""

    @classmethod
    @abstractmethod
    def of(cls, record: Analysis) -> Self | None:
        """Return the presenter of the record's outcome, if that is of this kind."""

    # The headline

    def whole(self, metrics: Metrics) -> Estimate | None:
        """Return the headline of the whole model, with any covariates in it."""
        return metrics.get(self.key)

    def panel_alone(self, metrics: Metrics) -> Estimate | None:
        """Return the headline of the markers' part of a model that has covariates."""
        return metrics.get(f"{self.key}_panel")

    def headlines(self, record: Panel) -> dict[str, Estimate]:
        """Return the headline by what it is of: the panel or, with covariates, three models."""
        found = {"the panel": self.whole(record.metrics)}
        if record.procedure.covariates:
            found = {
                "panel and covariates": self.whole(record.metrics),
                "covariates alone": record.metrics.get(f"{self.key}_clinical"),
                "panel alone": self.panel_alone(record.metrics),
            }
        return {name: score for name, score in found.items() if score}

    def supported(self, record: Panel) -> bool:
        """Tell whether there is a model, and it was shown to be worth anything."""
        score = self.whole(record.metrics)
        if score is None or record.is_empty:
            return False
        if record.meta_analysis:  # the question is of the studies at hand
            score = record.meta_analysis.common
        return shown_to_work(record.permutation, score, record.gain, self.chance)

    @property
    def yardstick(self) -> str:
        """The sentence that says how to read the headline."""
        measure = words.capital(words.with_article(self.measure))
        return f"{measure} of {self.chance:g} is chance, and 1 is perfect."

    @property
    def merit(self) -> str:
        """The name of what tuning and the permutation test compare."""
        return self.measure

    # Words for the shared sections

    @property
    def topic(self) -> str:
        """The outcome's name, for a sentence."""
        return words.short(self.name)

    def task(self, record: Analysis) -> str:
        """Complete the title "Can markers ...?"."""
        return f"predict {words.brief(self.name)}"

    def association(self, record: Analysis) -> str:
        """Complete the title "Which features ...?"."""
        return f"go with {words.brief(self.name)}"

    @property
    @abstractmethod
    def higher(self) -> str:
        """The samples that a marker's direction refers to: "patients at higher risk"."""

    @property
    @abstractmethod
    def correlate(self) -> str:
        """What a marker's effect is its correlation with: "the hazard"."""

    @property
    def total(self) -> str:
        """What a formula or the points add up to."""
        return words.short(self.name)

    def probability_head(self, record: Panel, column: str) -> str:
        """Head a ``column`` of probabilities, as ``predict`` names it, for a reader."""
        return column

    @property
    def cases(self) -> str | None:
        """The head of a count of cases, where there are any to count."""
        return None

    @abstractmethod
    def claim(self, record: Panel) -> str:
        """Say what a panel that works does: "ranks patients by risk"."""

    @abstractmethod
    def call(self, record: Panel) -> str:
        """Say how the shipped model's score becomes a result for a patient."""

    @abstractmethod
    def effect(self, effect: str, data: Data) -> str:
        """Complete the name of a scan's ``effect`` by what it compares."""

    def mean_classes(self, record: Panel) -> list[str]:
        """Name the classes whose means the table of markers shows."""
        return []

    def class_order(self, labels: Iterable[str]) -> list[str]:
        """Order the samples' labels, which fixes their colours."""
        return sorted(set(labels))

    def forms(self, metrics: Sequence[Metrics]) -> dict[str, str]:
        """Give the formats of the metrics that have a unit, by key."""
        return {}

    # The answer and the terminal

    def weakness(self, record: Panel | External) -> list[str]:
        """Give the sentences that must follow the opening one, lest it promise too much."""
        return []

    def facts(self, record: Panel | External) -> Iterable[Fact]:
        """Give further numbers to stand beside the headline."""
        return ()

    def sentences(self, record: Panel | External) -> Iterable[str]:
        """Give the answer's plain sentences on how well the model did, the foremost first."""
        return ()

    def poor_calls(self, record: Panel | External) -> Iterable[Notice]:
        """Warn of calls that are mostly wrong, whatever the headline."""
        return ()

    def distrust(self, record: Panel) -> Iterable[Notice]:
        """Give the cautions that hold for any panel of this kind."""
        return ()

    def lines(self, record: Panel | External) -> Iterable[str]:
        """Give the terminal's lines below the headline."""
        return ()

    # Sections

    @abstractmethod
    def performance(self, record: Panel) -> Sections:
        """Show the held-out performance. The first section is headed "Performance"."""

    def model_sections(self, record: Panel) -> Sections:
        """Show what only this kind of shipped model has."""
        return {}

    @abstractmethod
    def validation(self, record: External) -> Sections:
        """Show a calibrated model's performance in one independent cohort."""

    @abstractmethod
    def meanings(self, record: External) -> dict[str, tuple[str, str]]:
        """Give the name and meaning of each metric of a signature, or of several cohorts."""

    @abstractmethod
    def cohort_chart(self, cohort: CohortResult, basis: Basis) -> Chart:
        """Draw one cohort's curves."""

    def in_cohort(self, record: External) -> Iterable[Block]:
        """Show what else matters of a calibrated model in one of several cohorts."""
        return ()

    # The methods paragraph

    def tuned_by(self, record: Panel) -> str:
        """Name what the inner cross-validation maximised."""
        return self.merit

    @abstractmethod
    def methods(self, record: Panel) -> Iterable[str]:
        """Say how scores were calibrated and turned into calls."""

    def headline_method(self, record: Panel) -> Iterable[str]:
        """Say how the headline was computed from the folds."""
        if len(record.folds) > 1:
            yield "For the ROC AUC, pairs were compared within folds and the counts pooled."

    def permutation_method(self) -> Iterable[str]:
        """Say what else the permutations tested."""
        return ()

    @abstractmethod
    def validation_methods(self, record: External) -> Iterable[str]:
        """Say how a frozen model's calibration was judged."""

    def scan_method(self, test: str) -> str:
        """Say how a scan tested each feature."""
        return f"in a linear model with empirical Bayes variances ({test} test)"
