"""The time to an event as an outcome."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, as_list
from panelsmith.describe import feature_tests
from panelsmith.errors import InputError, Notice
from panelsmith.io.tcga import primary_tumours
from panelsmith.model.decisions import Decision, SurvivalDecision
from panelsmith.options.commands import ValidateOptions
from panelsmith.options.declaration import Options
from panelsmith.options.new_data import TimeUnits
from panelsmith.options.survival import FollowUp, Horizon
from panelsmith.outcomes.base import Findings, Outcome, Reported
from panelsmith.outcomes.survival import calibration, risk, signature
from panelsmith.outcomes.survival.endpoints import with_endpoint
from panelsmith.outcomes.survival.task import TimeToEvent
from panelsmith.outcomes.survival.time_units import in_unit_of
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.permutation import Reruns
from panelsmith.resampling.task import Problem
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.results.scan import Scan


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalOutcome(Outcome):
    """``y`` has rows of (time, event); ``stratum`` is the value of ``--by``, if there is one."""

    kind = "survival"
    named_with = "--endpoint (or --time and --event)"
    model_words = "a survival model"
    decisions = (SurvivalDecision,)

    task: TimeToEvent
    stratum: str | None = None

    @classmethod
    def read(cls, sheet: Cohort, options: Options) -> Self:
        """One primary tumour a patient, of those with a usable time and status."""
        asked = options.part(FollowUp)
        endpoints = as_list(asked.endpoint)
        endpoint = endpoints[0] if endpoints else None
        if len(endpoints) > 1:
            raise InputError("This command takes one --endpoint; only survival takes several.")
        sheet, found = with_endpoint(
            primary_tumours(sheet),
            endpoint=endpoint,
            time=asked.time,
            event=asked.event,
            censored=asked.censored,
        )
        y = np.column_stack([found.time, found.event])
        horizon = risk.choose_horizon(options.part(Horizon).horizon, y, found.unit)
        task = TimeToEvent(horizon, found.unit)
        return cls(name=found.name, sheet=sheet, y=y, task=task, columns=found.columns)

    @classmethod
    def for_model(cls, decision: SurvivalDecision, sheet: Cohort, options: ValidateOptions) -> Self:
        found = cls.read(sheet, options.part(FollowUp))
        time, notices = in_unit_of(decision, found.y, found.task.unit, options.part(TimeUnits))
        return replace(
            found,
            sheet=found.sheet.noting(notices),
            y=np.column_stack([time, found.y[:, 1]]),
            task=TimeToEvent(decision.horizon, decision.unit),
        )

    @property
    def scarce(self) -> dict[int, str]:
        return {1: f"{self.name} events"}

    def counted(self, data: Data, y: Floats) -> Data:
        return replace(data, n_events=int(self.task.strata(y).sum()))

    def follow_up(self, y: Floats) -> Floats:
        return y[:, 0]

    def observed_columns(self, y: Floats) -> dict[str, Any]:
        return {"time": y[:, 0], "event": y[:, 1].astype(int)}

    def scan(
        self, prepared: Prepared, pool: Executor, *, adjusted: bool = False
    ) -> feature_tests.Tests:
        return feature_tests.scan_survival(prepared, pool, adjusted=adjusted)

    def named_in(self, record: Scan) -> Scan:
        return replace(record, endpoint=self.name)

    def permuted(self, reruns: Reruns) -> Floats:
        return risk.log_ranks(reruns)

    def named_metrics(self, metrics: Metrics) -> Metrics:
        """``c_index`` is the panel's alone, also where the model has covariates."""
        if "c_index_panel" not in metrics:
            return metrics
        renamed = metrics | {"c_index_combined": metrics["c_index"]}
        renamed["c_index"] = renamed.pop("c_index_panel")
        return renamed

    def report(self, findings: Findings) -> Reported:
        return signature.report(findings, self.name, self.stratum)

    def report_external(
        self, record: External, decision: Decision, problem: Problem, held: pd.DataFrame
    ) -> External:
        assert isinstance(decision, SurvivalDecision)
        scores = held["score"].to_numpy()
        fit = calibration.of_survival(self.name, problem.y, scores, decision, problem.groups)
        prognosis = signature.prognosis(decision, problem.y, held)
        return replace(record, prognosis=prognosis, calibration=[fit])

    def external_cautions(self, problem: Problem, metrics: Metrics) -> Iterator[Notice]:
        if "auc" not in metrics:
            message = (
                "The AUC at the horizon is not estimable: that takes an earlier event and longer "
                "follow-up. Choose another --horizon."
            )
            yield Notice("horizon", message)
