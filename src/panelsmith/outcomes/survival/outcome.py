"""The time to an event as an outcome."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.describe import feature_tests
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import Notice
from panelsmith.io.tcga import one_tumour_a_patient
from panelsmith.kernels.risk_sets import CENSORED, COMPETING, n_at_risk
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.model.signatures import ScoreDecision
from panelsmith.options.declaration import Options
from panelsmith.options.design import DesignOptions
from panelsmith.options.survival import FollowUp, Horizon, grouping_of
from panelsmith.outcomes.base import Outcome, Scored
from panelsmith.outcomes.survival import risk, signature
from panelsmith.outcomes.survival.endpoints import with_endpoint
from panelsmith.outcomes.survival.task import TimeToEvent
from panelsmith.outcomes.survival.time_units import in_unit_of
from panelsmith.prepare.outcome import Modelled
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.permutation import Reruns
from panelsmith.resampling.task import Problem
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Survival
from panelsmith.stats import development_size, influence, survival
from panelsmith.stats.cox import cox_fit
from panelsmith.stats.pairs import harrell_pairs
from panelsmith.stats.survival import as_recorded, had_event

_LEAST_AT_RISK = 5  # with fewer, one event takes a quarter or more off the whole curve
# Risk groups have failed if nearly all patients are in one that did not hold most in training.
_NEARLY_ALL = 0.9
_MOST = 0.75
_BY_CHANCE = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalOutcome(Outcome):
    """Survival as the outcome. ``y`` is as in `stats.survival`; ``stratum`` is of ``--by``."""

    kind = "survival"
    named_with = "--endpoint (or --time and --event)"
    model_words = "a survival model"
    decisions = (SurvivalDecision,)
    record_type = Survival
    ranked_by = "c_index"

    task: TimeToEvent
    stratum: str | None = None

    @classmethod
    def read(cls, sheet: Cohort, options: Options, whole: Cohort | None = None) -> Self:
        """Read the endpoint, keeping one tumour a patient, of those with a usable time and status.

        ``whole`` is the sheet that this one is a stratum of, if it is.
        """
        asked = options.part(FollowUp)
        reading = options.part(Horizon)
        study = options.part(DesignOptions).study
        sheet, found = with_endpoint(one_tumour_a_patient(sheet), asked, whole, study)
        task = TimeToEvent(
            horizon=risk.choose_horizon(reading.horizon, found.y, found.unit),
            unit=found.unit,
            competing=", ".join(found.competing) or None,
            risk_groups=grouping_of(reading.risk_groups) or 2,
        )
        sheet = sheet.noting(list(_few_at_first(found.y)))
        return cls(
            name=found.name,
            sheet=sheet,
            y=found.y,
            task=task,
            columns=found.columns,
            losses=found.losses,
        )

    @classmethod
    def for_model(cls, decision: SurvivalDecision, sheet: Cohort, options: Options) -> Self:
        found = cls.read(sheet, options.part(FollowUp))
        factor, notices = in_unit_of(decision, found.y, found.task.unit, options)
        notices += _other_competing(decision, found.task)
        grouping = grouping_of(options.part(Horizon).risk_groups)
        return replace(
            found,
            sheet=found.sheet.noting(notices),
            y=found.y * [factor, 1, factor][: found.y.shape[1]],
            task=replace(
                found.task,
                horizon=decision.horizon,
                unit=decision.unit,
                risk_groups=grouping or decision.cut_risks or len(decision.group_names),
            ),
        )

    @property
    def scarce(self) -> dict[int, str]:
        return {1: f"{self.name} events"}

    def with_counts(self, data: Data, y: Floats) -> Data:
        return replace(data, n_events=int(self.task.strata(y).sum()))

    def modelled(self, ids: pd.Index) -> list[Modelled]:
        """Add a competing event: it lowers the incidence, so what predicts it earns credit too."""
        [own] = super().modelled(ids)
        if not (own.y[:, 1] == COMPETING).any():
            return [own]
        y = own.y.copy()
        y[:, 1] = risk.swap_events(y[:, 1])
        return [own, replace(own, words="the competing event", y=y)]

    def follow_up(self, y: Floats) -> Floats:
        return y[:, 0]

    def observed_columns(self, y: Floats) -> dict[str, Any]:
        time, status, entry = as_recorded(y)
        late = {} if entry is None else {"entry": entry}
        return late | {"time": time, "event": status.astype(int)}

    def scan(
        self, prepared: Prepared, pool: Executor, *, adjusted: bool = False
    ) -> feature_tests.Tests:
        return feature_tests.scan_survival(prepared, pool, adjusted=adjusted)

    def named_in(self, record: Scan) -> Scan:
        return replace(record, endpoint=self.name)

    def permuted(self, reruns: Reruns) -> dict[str, Floats]:
        return {"log_rank": risk.log_ranks(reruns)}

    def named_metrics(self, metrics: Metrics) -> Metrics:
        """Rename so that ``c_index`` is the panel's alone, also beside covariates."""
        if "c_index_panel" not in metrics:
            return metrics
        renamed = metrics | {"c_index_combined": metrics["c_index"]}
        renamed["c_index"] = renamed.pop("c_index_panel")
        return renamed

    def evaluate(
        self, validated: Validated, decision: Any, further_p: Mapping[str, float | None]
    ) -> Findings:
        names = Findings({"endpoint": self.name, "stratum": self.stratum})
        return names + signature.evaluate(validated, decision, further_p.get("log_rank"))

    def describe_model(self, final: FinalFit) -> Findings:
        return signature.describe_model(final)

    def report_external(self, record: External, scored: Scored) -> External:
        return signature.report_frozen(record, scored, self.task.competing)

    def ranking(self, y: Floats, score: Floats, batches: Ints) -> influence.Influenced | None:
        return influence.concordance(harrell_pairs(*survival.follow_up(y[None])), score, batches)

    def regression(self, y: Floats, terms: Floats) -> tuple[Floats, Floats]:
        if not had_event(y).any():
            return np.zeros(terms.shape[1]), np.full(terms.shape[1], np.nan)
        fit = cox_fit(terms, *survival.follow_up(y))
        return fit.weights, fit.se

    def of_cohort(self, y: Floats, held: pd.DataFrame) -> dict[str, Any]:
        return signature.of_cohort(y, held, self.task.horizon, self.task.unit)

    def signature_calls(self, decision: ScoreDecision, scores: Floats) -> dict[str, Any]:
        return {"risk_group": np.where(decision.is_high(scores), "high", "low")}

    def size_to_develop(
        self, y: Floats, parameters: int, headline: float | None
    ) -> dict[str, float]:
        event_share = float(had_event(y).mean())
        mean_time = float(y[:, 0].mean())
        r2 = None if headline is None else development_size.r2_of_c_index(headline, event_share)
        rate = event_share / mean_time
        return development_size.for_survival(parameters, rate, mean_time, self.task.horizon, r2)

    def failed_calls(self, scored: Scored, metrics: Metrics) -> str | None:
        decision = scored.decision
        if not isinstance(decision, SurvivalDecision):  # a signature's shares of groups are unknown
            return None
        groups = decision.groups(scored.held["score"].to_numpy())
        largest = int(np.bincount(groups).argmax())
        n_there = int(np.sum(groups == largest))
        trained = np.array(decision.centiles or [-1.0, 1.0])  # format 1 parted at the median
        expected = np.mean(decision.groups(trained) == largest)
        beyond_chance = bdtrc(n_there - 1, len(groups), expected) < _BY_CHANCE
        if n_there < _NEARLY_ALL * len(groups) or expected > _MOST or not beyond_chance:
            return None
        return (
            f"its risk groups failed: {n_there:,} of {len(groups):,} patients fall in the group "
            f"{decision.group_names[largest]!r}, against {expected:.0%} in training"
        )

    def external_cautions(self, problem: Problem, metrics: Metrics) -> Iterator[Notice]:
        if "auc" not in metrics:
            message = (
                "The AUC at the horizon is not estimable: that takes an earlier event and longer "
                "follow-up. Choose another --horizon."
            )
            yield Notice("horizon", message)


def _few_at_first(y: Floats) -> Iterator[Notice]:
    """Caution where an early event came while few patients had entered."""
    time, status, entry = as_recorded(y)
    if entry is None:
        return
    early = time[(status != CENSORED) & (time <= np.median(entry))]
    if len(thin := early[n_at_risk(time, entry, early) < _LEAST_AT_RISK]):
        message = (
            f"Fewer than {_LEAST_AT_RISK} patients had entered when an event came at time "
            f"{thin.max():g}, so every curve and predicted risk rests on those few. The ranking "
            "of patients does not. Leave out those whose follow-up ends by then."
        )
        yield Notice("few-at-risk", message)


def _other_competing(decision: SurvivalDecision, task: TimeToEvent) -> Iterator[Notice]:
    """Caution where only one of the model and the new cohort has a competing event."""
    if decision.competing and not task.competing:
        message = (
            f"The model predicts a cumulative incidence beside a competing event "
            f"({decision.competing}), and no --competing was given here. If such events were "
            "recorded as censoring, the observed risks are too high."
        )
        yield Notice("competing-event", message)
    if task.competing and not decision.competing:
        message = (
            "The model was trained without --competing. It predicts the risk had there been no "
            "competing event, which is higher than the cumulative incidence that is observed here."
        )
        yield Notice("competing-event", message)
