"""The seam between the pipelines and a kind of outcome."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.describe import performance
from panelsmith.describe.feature_tests import Tests
from panelsmith.describe.findings import Findings
from panelsmith.describe.pooling import LOG, PoolingScale
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import Notice
from panelsmith.model.decisions import Decision
from panelsmith.model.signatures import ScoreDecision
from panelsmith.options.declaration import Options
from panelsmith.prepare.outcome import Observed
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.permutation import Reruns
from panelsmith.resampling.task import Problem
from panelsmith.results.common import FoldScore, PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.scan import Scan
from panelsmith.stats.influence import Influenced


@dataclass(frozen=True, eq=False)
class Scored:
    """A frozen model's predictions in a new cohort, and those of its covariates alone."""

    decision: Decision
    problem: Problem
    held: pd.DataFrame
    clinical: pd.DataFrame | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome(Observed):
    """One kind of outcome: how it is read, scanned and reported."""

    kind: ClassVar[str]
    """What its options apply to; see ``Options.refuse``."""
    named_with: ClassVar[str]
    """The flags that name it, for messages."""
    model_words: ClassVar[str]
    """A model of it, for messages: "a classifier"."""
    decisions: ClassVar[tuple[type, ...]]
    """The decisions that its models end in."""
    record_type: ClassVar[type[PanelAnalysis]]
    """The record of a panel for it."""
    ranked_by: ClassVar[str]
    """The key of the metric that ``ranking`` gives."""
    effect_scale: ClassVar[PoolingScale] = LOG
    """The scale of the weights of ``regression``: log odds or hazard ratios, by default."""

    @classmethod
    @abstractmethod
    def read(cls, sheet: Cohort, options: Options) -> "Outcome":
        """Read it from the sample columns that ``options`` name, leaving out those without it."""

    @classmethod
    @abstractmethod
    def for_model(cls, decision: Any, sheet: Cohort, options: Options) -> "Outcome":
        """Read it as ``read`` does, but in the classes or the units of a frozen model."""

    @property
    def classes(self) -> list[str]:
        """The names of the strata, if those are classes."""
        return []

    @abstractmethod
    def observed_columns(self, y: Floats) -> dict[str, Any]:
        """How ``predictions.tsv`` shows these outcomes."""

    @abstractmethod
    def scan(self, prepared: Prepared, pool: Executor, *, adjusted: bool = False) -> Tests:
        """Test each feature, plainly or ``adjusted`` for covariates and groups."""

    @abstractmethod
    def named_in(self, record: Scan) -> Scan:
        """Fill in the fields of a scan's record that name this outcome."""

    @abstractmethod
    def evaluate(
        self, validated: Validated, decision: Any, further_p: Mapping[str, float | None]
    ) -> Findings:
        """Name the outcome, and add its own held-out metrics and curves.

        ``decision`` is the shipped model's. ``further_p`` has a p for each of ``permuted``.
        """

    @abstractmethod
    def describe_model(self, final: FinalFit) -> Findings:
        """Give the shipped model's formula and cut-offs."""

    @abstractmethod
    def report_external(self, record: External, scored: Scored) -> External:
        """Add the calibration and the curves of a frozen model in a new cohort."""

    @abstractmethod
    def ranking(self, y: Floats, score: Floats, batches: Ints) -> Influenced | None:
        """Measure how well a score of any scale orders one of the ``contrasts``, within batches."""

    @abstractmethod
    def regression(self, y: Floats, terms: Floats) -> tuple[Floats, Floats]:
        """Fit one of the ``contrasts`` to standardised terms (samples, terms).

        Gives finite weights, and their standard errors: NaN for a term without a finite estimate.
        """

    @abstractmethod
    def of_cohort(self, y: Floats, held: pd.DataFrame) -> dict[str, Any]:
        """Give the fields of a ``CohortResult`` that count its cases and hold its curves."""

    def contrasts(self, y: Floats) -> Mapping[str | None, Floats]:
        """Give the outcome that each of a model's scores is of: itself, or a class by its name."""
        return {None: y}

    def scores_of(self, held: pd.DataFrame) -> Floats:
        """Give the predictions' scores, of shape (rows, contrasts)."""
        return held[["score"]].to_numpy(float)

    def ranking_of(self, merit: Floats) -> Floats:
        """Turn the task's merit into the metric of ``ranking``."""
        return merit

    def for_signature(self) -> "Outcome":
        """Make ready to judge a score that has no calibration."""
        return self

    def signature_calls(self, decision: ScoreDecision, scores: Floats) -> dict[str, Any]:
        """Give the columns in which a signature's calls take this outcome's words."""
        return {}

    def with_final_task(self, prepared: Prepared) -> Prepared:
        """Tell the task what it must know of the final rows and groups, before any fit."""
        return prepared

    def size_to_develop(
        self, y: Floats, parameters: int, headline: float | None
    ) -> dict[str, float]:
        """The patients that each of Riley's criteria needs. Without a signal, no ``headline``."""
        return {}

    def size_to_validate(self, y: Floats, headline: float) -> dict[str, float]:
        """The patients that it takes to estimate each measure precisely."""
        return {}

    def permuted(self, reruns: Reruns) -> dict[str, Floats]:
        """Compute further statistics of each rerun, whose permutation p ``evaluate`` needs."""
        return {}

    def fold_scores(self, validated: Validated) -> list[FoldScore]:
        """Score each outer fold on its own."""
        return list(performance.fold_scores(validated))

    def named_metrics(self, metrics: Metrics) -> Metrics:
        """Rename the metrics to their keys in ``results.json``."""
        return metrics

    def failed_calls(self, scored: Scored, metrics: Metrics) -> str | None:
        """Say how a frozen model's calls failed in a new cohort, as in "its cut-off failed"."""
        return None

    def external_cautions(self, problem: Problem, metrics: Metrics) -> Iterator[Notice]:
        """The cautions that only this kind of outcome has, for a frozen model in a new cohort."""
        return iter(())

    def learnable(self) -> "Outcome":
        """Drop what a model knows and these samples lack, so that a new one can be fitted."""
        return self
