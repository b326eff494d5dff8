"""A saved model of images whose calibration and cut-off are learned again, for another scanner."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.describe.findings import Findings
from panelsmith.describe.gallery import twins_of
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.io.images.outlines import OUTLINED
from panelsmith.learners.base import Learner
from panelsmith.learners.fixed import Fixed
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.screen import Span
from panelsmith.model.classes import ClassScorers, SingleScorer
from panelsmith.model.fingerprints import hashed
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.population import Population
from panelsmith.model.prediction import Prediction
from panelsmith.model.scorers import DenseScorer
from panelsmith.options.commands import PanelOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.images import ImageSource
from panelsmith.pipeline.source import PanelSource, prepare_and_plan, training_ids
from panelsmith.resampling.task import Problem
from panelsmith.results.images import ImageFindings


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredImageSource(PanelSource):
    """Images whose only features are a saved ``model``'s scores.

    ``values`` (features, rows) has what that model measured in them, on its own scale.
    """

    model: PanelModel
    values: Floats
    no_signal = ImageSource.no_signal

    @classmethod
    def prepare(
        cls,
        cohort: Cohort,
        outcome: Outcome,
        options: PanelOptions,
        *,
        model: PanelModel,
        scored: Prediction,
    ) -> Self:
        """Prepare the samples of a cohort that the model has ``scored``."""
        prepared, plan = prepare_and_plan(cohort, outcome, options)
        rows = cohort.samples.index.get_indexer(prepared.samples.index)
        scores = np.atleast_2d(scored.scores[rows].T).astype(np.float32, order="C")
        problem = replace(prepared.problem, x=Matrix.of(scores), transforms=(), adaptable=None)
        prepared = replace(prepared, problem=problem)
        return cls(outcome, options, prepared, plan, model=model, values=scored.values[:, rows])

    def learners(self, problem: Problem) -> list[Learner]:
        as_it_is: SingleScorer = DenseScorer(np.zeros(1), np.ones(1), np.ones(1), 0.0)
        every = Span(0, problem.outputs)
        if problem.outputs == 1:
            return [Fixed(as_it_is, screen=every)]
        columns = [[k] for k in range(problem.outputs)]
        return [Fixed(ClassScorers(columns, [as_it_is] * problem.outputs), screen=every)]

    def describe(self, final: FinalFit, frequencies: dict[int, float]) -> Findings:
        return Findings()

    def evaluate(self, validated: Validated, final: FinalFit, pool: Pool) -> Findings:
        (encoder,) = self.model.encoders
        twins, pictures = twins_of(validated, self.outcome.classes)
        findings = ImageFindings(
            twins=twins,
            twin_pictures=pictures,
            surest=[],
            worst=[],
            network=None,
            backbone=None,
            erased=encoder.erased,
            outlined=encoder.outlined,
        )
        return Findings({"images": findings}, notices=[OUTLINED] if encoder.outlined else [])

    def freeze(self, final: FinalFit) -> PanelModel:
        """Give the saved model its new decision, and this cohort as its population."""
        prepared = self.prepared
        checksums = hashed(prepared.cohort.images[each].sha256 for each in prepared.samples.index)
        return replace(
            self.model,
            decision=final.tuned.decision,
            population=self._population(),
            laboratories=[each.with_outcomes() for each in self.model.laboratories],
            trained_on=sorted({*training_ids(prepared), *checksums}),
        )

    def _population(self) -> Population | None:
        if (before := self.model.population) is None:
            return None
        markers = np.array(before.markers)
        values = self.values[markers].astype(float)
        found = Population.learn(markers, values, self.prepared.strata, of_outcome=True)
        return replace(found, judges=before.judges)
