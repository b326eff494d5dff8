"""How well a diagnostic panel does on held-out samples."""

from collections.abc import Iterator, Sequence

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Text
from panelsmith.report.figures import curves
from panelsmith.report.sections.performance import metrics_table
from panelsmith.report.sections.trust import fold_chart
from panelsmith.resampling.estimate import Metrics
from panelsmith.results.classification import SPECIFICITIES, Classification, Confusion
from panelsmith.results.common import Curve


def performance(record: Classification) -> Iterator[Block]:
    positive, negative = words.short(record.positive), words.short(record.negative)
    yield metrics_table(record.metrics, meanings(positive, negative))
    names, calls = [record.positive, record.negative], record.confusion
    yield from unsupported_specificities(record.metrics)
    folded = len(record.folds) > 1
    yield from curve_charts(
        positive,
        record.metrics,
        calls,
        record.roc,
        record.pr,
        Basis.HELD_OUT,
        folded,
        record.roc_pooled,
    )
    rule = f"Calls at a threshold set without the test samples (rule: {record.threshold_rule})."
    yield confusion_chart(names, square(calls), rule, Basis.HELD_OUT, record.procedure.repeats)
    yield from fold_chart(record)


def unsupported_specificities(metrics: Metrics) -> Iterator[Text]:
    """Say why the table stops short of 99% specificity, if it has begun."""
    absent = [f"{each:.0%}" for key, each in SPECIFICITIES.items() if key not in metrics]
    if 0 < len(absent) < len(SPECIFICITIES):
        message = f"There are too few controls to give the sensitivity at {words.series(absent)}"
        yield Text(f"{message} specificity.", "note")


def square(calls: Confusion) -> list[list[float]]:
    """Observed by called, the positive class first."""
    return [
        [calls.true_positive, calls.false_negative],
        [calls.false_positive, calls.true_negative],
    ]


def curve_charts(
    positive: str,
    metrics: Metrics,
    calls: Confusion,
    roc: Curve,
    pr: Curve,
    basis: Basis,
    folded: bool = False,
    pooled: bool = True,
) -> Iterator[Chart]:
    """Only a ``pooled`` ROC curve passes through the operating point."""
    cases, controls = map(sum, square(calls))
    averaged = " Averaged over folds." if folded else ""
    operating = None
    note = averaged
    if pooled:
        operating = calls.true_positive / cases, calls.true_negative / controls
        note = " The dot is the table's sensitivity and specificity, at the threshold."
    if pooled and folded:
        note += (
            " The folds are pooled by each sample's distance from its own fold's threshold, so "
            "the area under the line can differ from the AUC, which compares within folds."
        )
    yield Chart(
        "roc",
        "ROC curve",
        "Sensitivity against false alarms as the threshold moves. The nearer the upper left "
        f"corner, the better; the dashed diagonal is chance.{note}",
        basis,
        curves.roc({f"AUC {words.interval(metrics.get('auc'))}": roc}, operating),
    )
    yield Chart(
        "precision-recall",
        "Precision and recall",
        f"How many {positive} calls are right, against how many {positive} samples are found. "
        f"The dashed line is what guessing gives with this mix of classes.{averaged}",
        basis,
        curves.precision_recall(
            {f"PR AUC {words.interval(metrics.get('pr_auc'))}": pr}, cases / (cases + controls)
        ),
    )


def confusion_chart(
    names: Sequence[str],
    counts: Sequence[Sequence[float]],
    rule: str,
    basis: Basis,
    repeats: int = 1,
) -> Chart:
    reading = f"{rule} The diagonal is correct; shade is the share of each row."
    if repeats > 1:
        reading += f" Counts are means over {repeats} repeats, rounded to whole samples."
    return Chart("confusion", "Confusion matrix", reading, basis, curves.confusion(names, counts))


def meanings(positive: str, negative: str) -> dict[str, tuple[str, str]]:
    return {
        "auc": ("ROC AUC", f"How often {positive} scores above {negative}, over all such pairs"),
        "auc_clinical": ("ROC AUC, covariates alone", "The same for a model without markers"),
        "auc_panel": ("ROC AUC, panel alone", "The same for the markers' part of the score"),
        "pr_auc": ("PR AUC", "Precision, averaged over all levels of sensitivity"),
        "sensitivity": ("Sensitivity", f"Share of {positive} samples called correctly"),
        "specificity": ("Specificity", f"Share of {negative} samples called correctly"),
        **{
            key: (
                f"Sensitivity at {each:.0%} specificity",
                f"Read from the ROC curve, where {1 - each:.0%} of {negative} are called wrongly",
            )
            for key, each in SPECIFICITIES.items()
        },
        "origin_accuracy": ("Origin, first named", "Share of detected cancers named rightly"),
        "origin_top_two_accuracy": ("Origin, first two", "Share with it among the two likeliest"),
        "precision": ("Precision", f"Share of {positive} calls that are right, in this cohort"),
        "accuracy": ("Accuracy", "Share of all calls that are right"),
        "balanced_accuracy": ("Balanced accuracy", "Mean of sensitivity and specificity"),
        "f1": ("F1", "Harmonic mean of precision and sensitivity"),
        "brier": ("Brier score", "Mean squared error of the probabilities; lower is better"),
        "calibration_slope": ("Calibration slope", "1 is ideal; below it, risks are too extreme"),
    }
