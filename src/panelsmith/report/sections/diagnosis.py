"""How well a diagnostic panel does on held-out samples."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart
from panelsmith.report.figures import curves
from panelsmith.report.sections.performance import metrics_table
from panelsmith.report.sections.trust import fold_chart
from panelsmith.results.classification import Classification


def performance(record: Classification) -> Iterator[Block]:
    positive, negative = words.short(record.positive), words.short(record.negative)
    yield metrics_table(record, _meanings(positive, negative))
    averaged = " Averaged over folds." * (len(record.folds) > 1)
    yield Chart(
        "roc",
        "ROC curve",
        "Sensitivity against false alarms as the threshold moves. The nearer the upper left "
        f"corner, the better; the dashed diagonal is chance.{averaged}",
        Basis.HELD_OUT,
        curves.roc({f"AUC {words.interval(record.metrics.get('auc'))}": record.roc}),
    )
    calls = record.confusion
    counts = [
        [calls.true_positive, calls.false_negative],
        [calls.false_positive, calls.true_negative],
    ]
    prevalence = sum(counts[0]) / sum(map(sum, counts))
    yield Chart(
        "precision-recall",
        "Precision and recall",
        f"How many {positive} calls are right, against how many {positive} samples are found. "
        f"The dashed line is what guessing gives with this mix of classes.{averaged}",
        Basis.HELD_OUT,
        curves.precision_recall(
            {f"PR AUC {words.interval(record.metrics.get('pr_auc'))}": record.pr}, prevalence
        ),
    )
    repeats = record.procedure.repeats
    yield Chart(
        "confusion",
        "Confusion matrix",
        "Calls at the threshold that each fold learned from its training samples. The diagonal "
        "is correct; percentages are of each row."
        + f" Counts are means over {repeats} repeats."
        * (repeats > 1),
        Basis.HELD_OUT,
        curves.confusion([record.positive, record.negative], counts),
    )
    yield from fold_chart(record)


def _meanings(positive: str, negative: str) -> dict[str, tuple[str, str]]:
    return {
        "auc": ("ROC AUC", f"How often {positive} scores above {negative}, over all such pairs"),
        "auc_clinical": ("ROC AUC, covariates alone", "The same for a model without markers"),
        "auc_panel": ("ROC AUC, panel alone", "The same for the markers' part of the score"),
        "pr_auc": ("PR AUC", "Precision, averaged over all levels of sensitivity"),
        "sensitivity": ("Sensitivity", f"Share of {positive} samples called correctly"),
        "specificity": ("Specificity", f"Share of {negative} samples called correctly"),
        "precision": ("Precision", f"Share of {positive} calls that are right, in this cohort"),
        "accuracy": ("Accuracy", "Share of all calls that are right"),
        "balanced_accuracy": ("Balanced accuracy", "Mean of sensitivity and specificity"),
        "f1": ("F1", "Harmonic mean of precision and sensitivity"),
        "brier": ("Brier score", "Mean squared error of the probabilities; lower is better"),
    }
