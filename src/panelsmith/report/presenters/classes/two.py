"""Two classes: a diagnostic test with one threshold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from panelsmith.errors import Notice
from panelsmith.model.decisions import POPULATION
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Text, metrics_table
from panelsmith.report.figures import curves
from panelsmith.report.presenters.base import Sections
from panelsmith.report.presenters.calibration import RISK_SLOPE
from panelsmith.report.presenters.classes import decisions, origin, posterior
from panelsmith.report.presenters.classes.base import (
    ClassPresenter,
    are_telling,
    call_lines,
    confusion_chart,
    external_calibration,
)
from panelsmith.resampling.estimate import Metrics
from panelsmith.results.classification import SPECIFICITIES, Classification, Confusion
from panelsmith.results.common import Analysis
from panelsmith.results.data import Data
from panelsmith.results.external import External, TwoClassValidation
from panelsmith.results.scan import Scan


@dataclass(frozen=True)
class TwoClassPresenter(ClassPresenter[Classification]):
    """The presenter of a ``positive`` class against a ``negative`` one."""

    positive: str
    negative: str

    measure = ranking = "ROC AUC"
    main_figures = ("roc",)
    call_metrics: ClassVar = {"sensitivity": "Sensitivity", "specificity": "Specificity"}
    subgroup_metrics: ClassVar = call_metrics | {"auc": "ROC AUC"}

    @classmethod
    def of(cls, record: Analysis) -> Self | None:
        match record:
            case Classification():
                return cls(record.label, record.positive, record.negative)
            case External(two_classes=TwoClassValidation() as two):
                return cls(record.outcome, two.positive, two.negative)
            case External(data=Data(classes=dict(classes))) if len(classes) == 2:
                return cls(record.outcome, *classes)
            case Scan(label=str(label), positive=str(positive), negative=str(negative)):
                return cls(label, positive, negative)
        return None

    def task(self, record: Analysis) -> str:
        task = "tell {} from {}".format(*self._named())
        if isinstance(record, Classification | External) and record.origin:
            return f"{task}, and name its origin"
        return task

    def association(self, record: Analysis) -> str:
        return "differ between {} and {}".format(*self._named())

    def _named(self) -> list[str]:
        """Name both classes, with their column where that is needed: ``ER Positive``."""
        names = [words.brief(self.positive), words.brief(self.negative)]
        if are_telling(names) or not are_telling([self.name]):
            return names
        return [f"{words.brief(self.name)} {name}" for name in names]

    @property
    def higher(self) -> str:
        return words.short(self.positive)

    correlate = cases = higher

    @property
    def total(self) -> str:
        return f"log-odds of {self.higher}"

    def probability_head(self, record: Classification, column: str) -> str:
        if column == POPULATION:
            return "At the given prevalence"
        return f"Probability of {self.higher}"

    def claim(self, record: Classification) -> str:
        return "tells {} from {}".format(*self._named())

    def call(self, record: Classification) -> str:
        rule = record.threshold_rule
        if record.utility.population:
            rule += ", allowing for --prevalence"
        text = (
            f"A sample is called {self.higher} when its probability is above "
            f"{record.threshold:.4g} (rule: {rule})."
        )
        if record.formula or record.points:
            text += " The probability is 1 / (1 + exp(\N{MINUS SIGN}log-odds))."
        return text

    def effect(self, effect: str, data: Data) -> str:
        return f"{effect}, {self.higher} minus {words.short(self.negative)}"

    def mean_classes(self, record: Classification) -> list[str]:
        return [self.positive, self.negative]

    def class_order(self, labels: Iterable[str]) -> list[str]:
        return sorted(set(labels), key=lambda name: name == self.positive)

    def sentences(self, record: Classification | External) -> Iterator[str]:
        if self.call_metrics.keys() <= record.metrics.keys() and not record.confounding:
            found, cleared = (words.percent(record.metrics[key].value) for key in self.call_metrics)
            yield (
                f"At its threshold it called {found} of {self.higher} and {cleared} of "
                f"{words.short(self.negative)} samples correctly."
            )
        if isinstance(record, Classification):
            if population := record.utility.population:
                yield from decisions.in_screening(record.utility.screening, population.prevalence)
        elif record.prevalence:
            yield from decisions.in_screening(record.screening, record.prevalence)
        yield from origin.sentences(record.origin)

    def poor_calls(self, record: Classification | External) -> Iterator[Notice]:
        if record.confounding:  # the shares are then pooled over the batches
            return
        for key, name in zip(self.call_metrics, self._named(), strict=True):
            if key in record.metrics and record.metrics[key].value < 1 / 2:
                yield Notice(
                    "poor-calls", f"At its threshold it calls most {name} samples wrongly."
                )

    def distrust(self, record: Classification) -> Iterator[Notice]:
        if not record.images:
            message = (
                "If these classes are known cancers and controls, telling them apart does not show "
                "early detection: that takes samples from people not yet diagnosed."
            )
            yield Notice("case-control", message)

    def lines(self, record: Classification | External) -> list[str]:
        return [*call_lines(record), *origin.sentences(record.origin)]

    def performance(self, record: Classification) -> Sections:
        return {
            "Performance": self._held_out(record),
            "Tissue of origin": origin.of_panel(record),
            "Clinical decisions": decisions.of_panel(record.utility),
        }

    def model_sections(self, record: Classification) -> Sections:
        return {"The posterior": posterior.section(record.posterior)}

    def validation(self, record: External) -> Sections:
        two = record.two_classes
        assert two
        rule = f"Calls at the model's own threshold, a probability of {two.threshold:.3g}."
        return {
            "Performance": [
                metrics_table(record.metrics, self._meanings(), Basis.EXTERNAL),
                *self._curves(record.metrics, two, Basis.EXTERNAL, folded=False, pooled=True),
                self._confusion(two.confusion, rule, Basis.EXTERNAL, 1),
            ],
            "Tissue of origin": origin.section(record.origin, Basis.EXTERNAL),
            "Calibration": external_calibration(record),
            "Clinical decisions": decisions.of_validation(two),
        }

    def meanings(self, record: External) -> dict[str, tuple[str, str]]:
        return self._meanings()

    def in_cohort(self, record: External) -> Iterator[Block]:
        yield from origin.section(record.origin, Basis.EXTERNAL)
        yield from external_calibration(record)

    def tuned_by(self, record: Classification) -> str:
        if _rule(record)[0] == "specificity":
            return "the partial ROC AUC at high specificity"
        return self.merit

    def methods(self, record: Classification) -> Iterator[str]:
        yield from posterior.methods(record.posterior)
        rule, value = _rule(record)
        cut = {
            "youden": "maximised Youden's index on the same scores",
            "cost": f"weighed one missed case as {value} false alarms",
            "sensitivity": f"was set for a sensitivity of {value} on the same scores",
            "specificity": f"was set for a specificity of {value} on the same scores",
        }.get(rule, f"was fixed at {rule}")
        yield (
            f"Scores were calibrated to probabilities of {record.positive} by Platt scaling of the "
            f"inner held-out scores, and the threshold {cut}."
        )
        if record.confidence:
            yield (
                f"It was the order statistic of those scores that meets this {rule} in new "
                f"patients with a probability of at least {record.confidence:g}."
            )
        yield from origin.methods(record)
        yield from decisions.methods(record.utility)

    def _held_out(self, record: Classification) -> Iterator[Block]:
        """Show the metrics, the curves and the calls of the held-out samples."""
        yield metrics_table(record.metrics, self._meanings(), Basis.HELD_OUT)
        absent = [f"{each:.0%}" for key, each in SPECIFICITIES.items() if key not in record.metrics]
        if 0 < len(absent) < len(SPECIFICITIES):
            levels = f"{words.series(absent)} specificity"
            yield Text(f"There are too few controls to give the sensitivity at {levels}.", "note")
        folded = len(record.folds) > 1
        yield from self._curves(record.metrics, record, Basis.HELD_OUT, folded, record.roc_pooled)
        rule = f"Calls at a threshold set without the test samples (rule: {record.threshold_rule})."
        yield self._confusion(record.confusion, rule, Basis.HELD_OUT, record.procedure.repeats)

    def _confusion(self, calls: Confusion, rule: str, basis: Basis, repeats: int) -> Chart:
        counts = [
            [calls.true_positive, calls.false_negative],
            [calls.false_positive, calls.true_negative],
        ]
        return confusion_chart([self.positive, self.negative], counts, rule, basis, repeats)

    def _curves(
        self,
        metrics: Metrics,
        found: Classification | TwoClassValidation,
        basis: Basis,
        folded: bool,
        pooled: bool,
    ) -> Iterator[Block]:
        """Draw the ROC and PR curves. Only a ``pooled`` ROC passes through the operating point."""
        calls = found.confusion
        cases = calls.true_positive + calls.false_negative
        controls = calls.false_positive + calls.true_negative
        averaged = " Averaged over folds." if folded else ""
        operating = None
        note = averaged
        if pooled:
            operating = calls.true_positive / cases, calls.true_negative / controls
            note = " The dot is the test at its threshold."
        if pooled and folded:
            pooling = (
                "The ROC curve pools the folds by each sample's distance from its own fold's "
                "threshold, so its area can differ from the AUC, which compares within folds."
            )
            yield Text(pooling, "note")
        yield Chart(
            "roc",
            "ROC curve",
            "Sensitivity against false alarms as the threshold moves. The nearer the upper left "
            f"corner, the better; the dashed diagonal is chance.{note}",
            basis,
            curves.roc({f"AUC {words.interval(metrics.get('auc'))}": found.roc}, operating),
        )
        line = {f"PR AUC {words.interval(metrics.get('pr_auc'))}": found.pr}
        yield Chart(
            "precision-recall",
            "Precision and recall",
            f"How many {self.higher} calls are right, against how many {self.higher} samples are "
            f"found. The dashed line is what guessing gives with this mix of classes.{averaged}",
            basis,
            curves.precision_recall(line, cases / (cases + controls)),
        )

    def _meanings(self) -> dict[str, tuple[str, str]]:
        """Give each metric's name and meaning, in the order of the table."""
        positive = self.higher
        negative = words.short(self.negative)
        at_specificities = {
            key: (
                f"Sensitivity at {each:.0%} specificity",
                f"Read from the ROC curve, where {1 - each:.0%} of {negative} are called wrongly",
            )
            for key, each in SPECIFICITIES.items()
        }
        return {
            "auc": (
                "ROC AUC",
                f"How often {positive} scores above {negative}, over all such pairs",
            ),
            "auc_clinical": ("ROC AUC, covariates alone", "The same for a model without markers"),
            "auc_panel": ("ROC AUC, panel alone", "The same for the markers' part of the score"),
            "pr_auc": ("PR AUC", "Precision, averaged over all levels of sensitivity"),
            "sensitivity": ("Sensitivity", f"Share of {positive} samples called correctly"),
            "specificity": ("Specificity", f"Share of {negative} samples called correctly"),
            **at_specificities,
            **origin.MEANINGS,
            "precision": ("Precision", f"Share of {positive} calls that are right, in this cohort"),
            "accuracy": ("Accuracy", "Share of all calls that are right"),
            "balanced_accuracy": ("Balanced accuracy", "Mean of sensitivity and specificity"),
            "f1": ("F1", "Harmonic mean of precision and sensitivity"),
            "brier": ("Brier score", "Mean squared error of the probabilities; lower is better"),
            "calibration_slope": RISK_SLOPE,
        }


def _rule(record: Classification) -> tuple[str, str]:
    """Split the threshold's rule from its value: ``specificity`` and ``0.9``."""
    rule, _, value = record.threshold_rule.partition(":")
    return rule, value
