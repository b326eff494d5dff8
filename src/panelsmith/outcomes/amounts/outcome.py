"""An amount as an outcome."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.describe import feature_tests, markers, performance
from panelsmith.describe.findings import Findings
from panelsmith.describe.pooling import PLAIN
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import InputError, Notice
from panelsmith.model.amounts import PREDICTED, AmountDecision
from panelsmith.options.amounts import Intervals, TargetOptions
from panelsmith.options.declaration import Options
from panelsmith.outcomes.amounts.agreement import (
    agreement,
    calibration_metrics,
    linear_effects,
    shown_rows,
)
from panelsmith.outcomes.amounts.targets import with_target
from panelsmith.outcomes.amounts.task import Amount, Correlated
from panelsmith.outcomes.base import Outcome, Scored
from panelsmith.prepare.outcome import Modelled
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.common import FoldScore
from panelsmith.results.curves import Curve
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.results.regression import Regression
from panelsmith.results.scan import Scan
from panelsmith.stats import development_size, influence

_LEAST_R2 = 0.01  # a held-out R squared may be negative where the permutation test is passed
_LOST_TO_SCALE = 0.2  # of the variance; a refitted line would explain so much more


@dataclass(frozen=True, eq=False, kw_only=True)
class _ModelledAmount(Modelled):
    task: Amount

    @property
    def amounts(self) -> Floats:
        return self.y

    def among(self, rows: Ints) -> Self:
        """Restrict it to these rows, and split them at their own median."""
        known = super().among(rows)
        return replace(known, task=Amount.of(self.task.name, known.y, self.task.coverage))


@dataclass(frozen=True, eq=False, kw_only=True)
class AmountOutcome(Outcome):
    """An amount as the outcome. ``y`` holds the numbers of ``--target``, in the sheet's unit."""

    kind = "amounts"
    named_with = "--target"
    model_words = "a regression model"
    decisions = (AmountDecision,)
    record_type = Regression
    chance = 0.0
    ranked_by = "correlation"
    effect_scale = PLAIN

    task: Amount

    @classmethod
    def read(cls, sheet: Cohort, options: Options) -> Self:
        found = cls._of(sheet, options, options.part(Intervals).interval)
        if len(values := np.unique(found.y)) == 2:
            raise InputError(
                f"--target {found.name!r} has only the values {values[0]:g} and {values[1]:g}, "
                "which are classes. Give it to --label, with classify or scan."
            )
        return found

    @classmethod
    def for_model(cls, decision: AmountDecision, sheet: Cohort, options: Options) -> Self:
        return cls._of(sheet, options, decision.coverage)

    @classmethod
    def _of(cls, sheet: Cohort, options: Options, coverage: float) -> Self:
        if (target := options.part(TargetOptions).target) is None:
            raise InputError("Give --target: the column that holds the measured amounts.")
        sheet, name, y = with_target(sheet, target)
        return cls(name=name, sheet=sheet, y=y, task=Amount.of(name, y, coverage), columns=(name,))

    @property
    def scarce(self) -> dict[int, str]:
        return {k: f"samples with {half}" for k, half in enumerate(self.task.strata_names)}

    def with_counts(self, data: Data, y: Floats) -> Data:
        return data

    def modelled(self, ids: pd.Index) -> list[Modelled]:
        return [_ModelledAmount(**vars(each)) for each in super().modelled(ids)]

    def observed_columns(self, y: Floats) -> dict[str, Any]:
        return {"observed": y}

    def with_final_task(self, prepared: Prepared) -> Prepared:
        coverage = self.task.coverage
        needed = int(np.ceil(2 / (1 - coverage) - 1e-9)) - 1  # for one error beyond each end
        if prepared.data.n_groups >= needed:
            return prepared
        message = (
            f"--interval {coverage:g} needs {needed:,} patients, and there are "
            f"{prepared.data.n_groups:,}. The intervals span all errors seen, and cover less."
        )
        return replace(prepared, notices=[*prepared.notices, Notice("few-for-interval", message)])

    def scan(
        self, prepared: Prepared, pool: Executor, *, adjusted: bool = False
    ) -> feature_tests.Tests:
        return feature_tests.scan_amounts(prepared, pool, adjusted=adjusted)

    def named_in(self, record: Scan) -> Scan:
        return replace(record, target=self.name)

    def evaluate(
        self, validated: Validated, decision: AmountDecision, further_p: Mapping[str, float | None]
    ) -> Findings:
        problem = validated.problem
        rows = validated.held["row"].to_numpy()
        judged = problem.y[rows], validated.held, problem.groups[rows]
        fields = {
            "target": self.name,
            "target_mean": float(problem.y.mean()),
            "target_sd": float(problem.y.std(ddof=1)),
            "agreement": agreement(*judged, decision),
        }
        return Findings(fields, calibration_metrics(*judged))

    def describe_model(self, final: FinalFit) -> Findings:
        decision = final.tuned.decision
        assert isinstance(decision, AmountDecision)
        formula = markers.formula(self.name, final, decision.slope, decision.intercept)
        return Findings({"formula": formula, "floor": decision.floor, "ceiling": decision.ceiling})

    def fold_scores(self, validated: Validated) -> list[FoldScore]:
        return list(_with_own_r2(list(performance.fold_scores(validated)), validated))

    def report_external(self, record: External, scored: Scored) -> External:
        assert isinstance(scored.decision, AmountDecision)
        judged = scored.problem.y, scored.held, scored.problem.groups
        metrics = record.metrics | calibration_metrics(*judged)
        return replace(record, metrics=metrics, agreement=agreement(*judged, scored.decision))

    def ranking(self, y: Floats, score: Floats, batches: Ints) -> influence.Influenced | None:
        return influence.correlation(y, score, batches)

    def ranking_of(self, merit: Floats) -> Floats:
        return np.asarray(np.sign(merit) * np.sqrt(np.abs(merit)))

    def regression(self, y: Floats, terms: Floats) -> tuple[Floats, Floats]:
        return linear_effects(terms, y)

    def of_cohort(self, y: Floats, held: pd.DataFrame) -> dict[str, Any]:
        shown = shown_rows(held)
        scores = held[PREDICTED if PREDICTED in held else "score"].to_numpy(float)
        return {"curves": {self.name: Curve(scores[shown].tolist(), y[shown].tolist())}}

    def for_signature(self) -> Self:
        return replace(self, task=Correlated(**vars(self.task)))

    def size_to_develop(
        self, y: Floats, parameters: int, headline: float | None
    ) -> dict[str, float]:
        return development_size.for_amounts(parameters, headline and max(headline, _LEAST_R2))

    def failed_calls(self, scored: Scored, metrics: Metrics) -> str | None:
        coverage = metrics.get("interval_coverage")
        if (
            not coverage
            or coverage.high >= self.task.coverage
            or coverage.value >= self.task.coverage / 2
        ):
            return None
        return (
            f"its {self.task.coverage:.0%} prediction intervals failed: they cover only "
            f"{coverage.value:.0%} of the patients"
        )

    def external_cautions(self, problem: Problem, metrics: Metrics) -> Iterator[Notice]:
        if "r2" not in metrics:
            return
        correlation = metrics["correlation"]
        if correlation.low > 0 and correlation.value**2 - metrics["r2"].value > _LOST_TO_SCALE:
            message = (
                f"The predictions follow {self.name!r} (correlation {correlation.value:.2f}), but "
                "at another level or scale. Check that it has the unit of training; otherwise the "
                "model needs recalibrating for this cohort."
            )
            yield Notice("target-scale", message)
        coverage = metrics["interval_coverage"]
        if coverage.high < self.task.coverage:
            message = (
                f"The {self.task.coverage:.0%} prediction intervals cover only "
                f"{coverage.value:.0%} of these patients."
            )
            yield Notice("interval-coverage", message)


def _with_own_r2(folds: list[FoldScore], validated: Validated) -> Iterator[FoldScore]:
    """Score each fold by its R squared, which unlike the merit charges for its calibration."""
    problem = validated.problem
    parts: dict[Any, pd.DataFrame] = dict(iter(validated.held.groupby(["repeat", "fold"])))
    for fold, key in zip(folds, validated.fold_models, strict=True):
        rows = parts[key]["row"].to_numpy()
        weights = np.ones((1, len(rows)))
        measured = problem.task.measure(problem.y[rows], parts[key], problem.groups[rows], weights)
        r2 = measured.get("r2")
        yield replace(fold, score=None if r2 is None else float(r2.values[0]))
