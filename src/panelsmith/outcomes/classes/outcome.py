"""Classes as an outcome: two, or several."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.describe import feature_tests, markers, posterior
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import InputError, Notice, listing
from panelsmith.learners.priors import parse_priors
from panelsmith.model.classes import ClassDecision
from panelsmith.model.decisions import BinaryDecision, LabelValues, log_odds_of
from panelsmith.model.signatures import ScoreDecision
from panelsmith.options.classes import Classes, Decisions
from panelsmith.options.commands import ClassifyOptions
from panelsmith.options.declaration import Options
from panelsmith.outcomes.base import Outcome, Scored
from panelsmith.outcomes.classes import (
    calibration,
    curves,
    failed_calls,
    matching,
    origin,
    screening,
    size,
    utility,
)
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.classes.labels import with_labels
from panelsmith.outcomes.classes.multiclass import Multiclass
from panelsmith.outcomes.classes.thresholds import Threshold, parse_prevalence
from panelsmith.prepare.outcome import Modelled
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results import external
from panelsmith.results.classification import Classification, ClassPanel
from panelsmith.results.data import Data
from panelsmith.results.scan import Scan
from panelsmith.stats import influence
from panelsmith.stats.logistic import logistic_effects
from panelsmith.stats.pairs import status_pairs


def check_options(options: ClassifyOptions) -> None:
    """Refuse a rule that cannot be parsed, before any work."""
    _threshold(options)
    if options.origin and options.negative is None:
        raise InputError("--origin needs --negative: the value of the label that controls have.")
    if options.origin and options.chosen_on == "these":
        raise InputError(
            "--origin cannot judge a list that was chosen on these samples. Leave out --features "
            "and --chosen-on, and limit the search with --max-panel."
        )
    parse_priors(options.prior)
    utility.parse_comparators(options.comparator, parse_prevalence(options.prevalence))


def _threshold(options: Decisions) -> Threshold:
    rule = Threshold() if options.threshold is None else Threshold.parse(options.threshold)
    return rule.with_confidence(options.confidence)


def _inherited(asked: Decisions, decision: BinaryDecision) -> Decisions:
    """Fill in a model's threshold rule and prevalence, where no flag gives others."""
    asked = replace(asked, prevalence=asked.prevalence or decision.prevalence)
    if asked.threshold is not None:
        return asked
    confidence = asked.confidence or decision.confidence
    return replace(asked, threshold=decision.rule, confidence=confidence)


def _unknown_rule(asked: Decisions) -> Iterator[Notice]:
    if asked.threshold is None:
        message = (
            "The model is from a release that did not record its threshold rule, so Youden's was "
            "used. If it had another, give --threshold."
        )
        yield Notice("threshold-rule", message)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassOutcome(Outcome):
    """Classes as the outcome. ``y`` holds places in ``classes``; of two, the negative is first."""

    kind = "classes"
    named_with = "--label"
    model_words = "a classifier"
    decisions = (BinaryDecision, ClassDecision)
    ranked_by = "auc"

    @classmethod
    def read(cls, sheet: Cohort, options: Options) -> Outcome:
        asked = options.part(Classes)
        if asked.label is None:
            raise InputError("Give --label: the column that holds the classes.")
        sheet, labels = with_labels(sheet, asked.label, asked.positive, asked.negative)
        if len(labels.classes) > 2:
            options.refuse(
                "two classes", "needs two classes; name them with --positive and --negative."
            )
        y = labels.codes.to_numpy(float)
        return _class_outcome(
            labels.column, sheet, y, labels.classes, options.part(Decisions), labels.values
        )

    @classmethod
    def for_model(
        cls, decision: BinaryDecision | ClassDecision, sheet: Cohort, options: Options
    ) -> Outcome:
        classes = decision.class_names()
        asked = options.part(Classes)
        if asked.label is None:
            raise InputError(f"Give --label: the column that holds {listing(classes)}.")
        column = str(sheet.column(asked.label, "--label").name)
        if isinstance(decision, BinaryDecision):
            sheet, labels = matching.two(decision, sheet, column, asked)
            rule = Decisions()
            if isinstance(options, Decisions):  # the command learns a new threshold
                rule = _inherited(options.part(Decisions), decision)
                sheet = sheet.noting(_unknown_rule(rule))
            return _class_outcome(
                column, sheet, labels.codes.to_numpy(float), classes, rule, labels.values
            )
        options.refuse(
            "two classes", "does not apply to several classes, whose spellings --merge aligns."
        )
        sheet, y = matching.several(classes, sheet, column)
        return _class_outcome(column, sheet, y, classes, Decisions(), LabelValues())

    @property
    def classes(self) -> list[str]:
        return self.task.strata_names

    @property
    def scarce(self) -> dict[int, str]:
        return {k: f"{name!r} samples" for k, name in enumerate(self.classes)}

    def with_counts(self, data: Data, y: Floats) -> Data:
        counts = np.bincount(self.task.strata(y), minlength=len(self.classes)).tolist()
        pairs = list(zip(self.classes, counts, strict=True))
        return replace(data, classes=dict(pairs[::-1] if len(pairs) == 2 else pairs))

    def observed_columns(self, y: Floats) -> dict[str, Any]:
        return {"observed": np.array(self.classes)[self.task.strata(y)]}

    def scan(
        self, prepared: Prepared, pool: Executor, *, adjusted: bool = False
    ) -> feature_tests.Tests:
        return feature_tests.scan_classes(prepared, pool, adjusted=adjusted)

    def named_in(self, record: Scan) -> Scan:
        return replace(record, label=self.name)

    def size_to_develop(
        self, y: Floats, parameters: int, headline: float | None
    ) -> dict[str, float]:
        return size.to_develop(y, parameters, headline)

    def ranking(self, y: Floats, score: Floats, batches: Ints) -> influence.Influenced | None:
        return influence.concordance(status_pairs(y[None]), score, batches)

    def regression(self, y: Floats, terms: Floats) -> tuple[Floats, Floats]:
        return logistic_effects(terms, y)

    def of_cohort(self, y: Floats, held: pd.DataFrame) -> dict[str, Any]:
        each = zip(self.contrasts(y).items(), self.scores_of(held).T, strict=True)
        rocs = {
            name or self.classes[1]: curves.roc_within(held, own, score)
            for (name, own), score in each
        }
        n_cases = int(y.sum()) if len(self.classes) == 2 else None
        return {"n_cases": n_cases, "curves": {name: roc for name, roc in rocs.items() if roc}}

    def _calibration(self, k: int, problem: Problem, held: pd.DataFrame) -> external.Calibration:
        name = self.classes[k]
        probability = held[f"probability_{name}"].to_numpy()
        return calibration.of_class(name, 1.0 * (problem.y == k), probability, problem.groups)


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoClasses(ClassOutcome):
    """Cases and controls. With ``names_origin``, a second step tells the cases' labels apart."""

    record_type = Classification

    task: Binary
    names_origin: bool = False

    def modelled(self, ids: pd.Index) -> list[Modelled]:
        [own] = super().modelled(ids)
        cancers = np.flatnonzero(own.y == 1)
        types = self.sheet.samples[self.name][ids[cancers]] if self.names_origin else pd.Series()
        return [own, origin.as_modelled(types, cancers)] if types.nunique() > 1 else [own]

    def named_in(self, record: Scan) -> Scan:
        return replace(
            record, label=self.name, positive=self.task.positive, negative=self.task.negative
        )

    def size_to_validate(self, y: Floats, headline: float) -> dict[str, float]:
        return size.to_validate(y, headline)

    def with_final_task(self, prepared: Prepared) -> Prepared:
        problem = prepared.problem
        threshold = self.task.threshold.for_cohort(problem.y, problem.groups)
        task = replace(self.task, threshold=threshold)
        return replace(prepared, problem=replace(problem, task=task))

    def evaluate(
        self, validated: Validated, decision: BinaryDecision, further_p: Mapping[str, float | None]
    ) -> Findings:
        problem = validated.problem
        use, cautions = utility.assess(
            problem,
            validated.held,
            validated.metrics,
            decision,
            validated.options.part(Decisions).comparator,
            validated.held_clinical,
        )
        held = curves.with_margins(validated)
        strict = intervals.estimates(screening.at_specificities(problem), held)
        rows = held["row"].to_numpy()
        y = problem.y[rows]
        probability = held[f"probability_{self.task.positive}"].to_numpy()
        slope = calibration.slope_metric(y, probability, problem.groups[rows])
        fields = {
            **curves.two_class_curves(held, y, self.classes),
            "label": self.name,
            "positive": self.task.positive,
            "negative": self.task.negative,
            "threshold_rule": str(self.task.threshold),
            "roc_pooled": problem.batches is None,
            "utility": use,
        }
        return Findings(fields, strict | slope, cautions)

    def describe_model(self, final: FinalFit) -> Findings:
        decision = final.tuned.decision
        assert isinstance(decision, BinaryDecision)
        score = f"log-odds of {self.task.positive}"
        fields = {
            "formula": markers.formula(score, final, decision.slope, decision.intercept),
            "threshold": decision.threshold,
            "confidence": self.task.threshold.confidence,
        }
        if final.options.chosen_on == "these":  # its scores were not held out from that choice
            fields["confidence"] = None
        return Findings(fields) + posterior.describe(final)

    def report_external(self, record: external.External, scored: Scored) -> external.External:
        decision = scored.decision
        assert isinstance(decision, BinaryDecision)
        problem = scored.problem
        margins = decision.margin(scored.held["score"].to_numpy())
        held = scored.held.assign(**{screening.MARGIN: margins})
        strict = intervals.of_frozen(screening.at_specificities(problem), held)
        cohort, population = utility.decision_curves(
            problem.y, held, decision, clinical=scored.clinical
        )
        two = external.TwoClassValidation(
            cohort=cohort,
            population=population,
            positive=decision.positive,
            negative=decision.negative,
            threshold=decision.threshold,
            **curves.two_class_curves(held, problem.y, self.classes),
        )
        fit = self._calibration(1, problem, held)
        metrics = record.metrics | strict | ({calibration.SLOPE: fit.slope} if fit.slope else {})
        return replace(record, metrics=metrics, two_classes=two, calibration=[fit])

    def failed_calls(self, scored: Scored, metrics: Metrics) -> str | None:
        return failed_calls.of_two(self.classes, getattr(scored.decision, "rule", None), metrics)

    def signature_calls(self, decision: ScoreDecision, scores: Floats) -> dict[str, Any]:
        calls = np.array(self.classes)[decision.is_high(scores).astype(int)]
        return {"call": calls} if decision.makes_calls else {}


@dataclass(frozen=True, eq=False, kw_only=True)
class SeveralClasses(ClassOutcome):
    record_type = ClassPanel

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def contrasts(self, y: Floats) -> Mapping[str | None, Floats]:
        return {name: 1.0 * (y == k) for k, name in enumerate(self.classes)}

    def scores_of(self, held: pd.DataFrame) -> Floats:
        return log_odds_of(held, self.classes)

    def for_signature(self) -> Outcome:
        raise InputError(
            f"A signature has one score, which cannot tell {listing(self.classes)} apart. Name two "
            "classes with --positive and --negative."
        )

    def evaluate(
        self, validated: Validated, decision: ClassDecision, further_p: Mapping[str, float | None]
    ) -> Findings:
        problem = validated.problem
        held = validated.held
        fields = {
            "label": self.name,
            "classes": curves.class_results(problem, held, intervals.estimates),
            "confusion": curves.confusion(held, problem.y[held["row"]], self.classes),
        }
        return Findings(fields)

    def describe_model(self, final: FinalFit) -> Findings:
        return Findings()

    def report_external(self, record: external.External, scored: Scored) -> external.External:
        problem = scored.problem
        held = scored.held
        several = external.SeveralClassValidation(
            classes=curves.class_results(problem, held, intervals.of_frozen),
            confusion=curves.confusion(held, problem.y, self.classes),
        )
        present = np.unique(self.task.strata(problem.y))
        fits = [self._calibration(k, problem, held) for k in present]
        return replace(record, several_classes=several, calibration=fits)

    def failed_calls(self, scored: Scored, metrics: Metrics) -> str | None:
        observed = self.task.strata(scored.problem.y)
        return failed_calls.of_several(self.classes, observed, scored.held["call"])

    def external_cautions(self, problem: Problem, metrics: Metrics) -> Iterator[Notice]:
        if absent := [name for k, name in enumerate(self.classes) if k not in problem.y]:
            message = f"No sample is {listing(absent)}; macro metrics are over the other classes."
            yield Notice("absent-class", message)

    def learnable(self) -> Outcome:
        present, y = np.unique(self.task.strata(self.y), return_inverse=True)
        return _class_outcome(
            self.name,
            self.sheet,
            1.0 * y,
            [self.classes[k] for k in present],
            Decisions(),
            LabelValues(),
        )


def _class_outcome(
    column: str, sheet: Cohort, y: Floats, classes: list[str], rule: Decisions, values: LabelValues
) -> Outcome:
    if len(classes) > 2:
        several = Multiclass(tuple(classes))
        return SeveralClasses(name=column, sheet=sheet, y=y, task=several, columns=(column,))
    two = Binary(classes[1], classes[0], _threshold(rule), rule.prevalence, values)
    return TwoClasses(name=column, sheet=sheet, y=y, task=two, columns=(column,))
