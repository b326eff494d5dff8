"""Several classes: how well each is told from the rest, and which markers serve which."""

from collections.abc import Iterator, Sequence

import numpy as np

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Table
from panelsmith.report.figures import bars, curves, utility
from panelsmith.report.sections.diagnosis import confusion_chart
from panelsmith.report.sections.performance import metrics_table
from panelsmith.report.sections.trust import fold_chart
from panelsmith.results.multiclass import ClassPanel, ClassResult

MEANINGS = {
    "auc": ("Macro ROC AUC", "Each class against the rest, averaged over the classes"),
    "accuracy": ("Accuracy", "Share of samples whose likeliest class is the right one"),
    "top_two_accuracy": ("Top-two accuracy", "Share whose class is among the two likeliest"),
    "balanced_accuracy": ("Balanced accuracy", "Accuracy, were the classes equally common"),
    "pr_auc": ("Macro PR AUC", "Precision over all levels of sensitivity, averaged over classes"),
    "sensitivity": ("Macro sensitivity", "Share of a class that is called as it"),
    "specificity": ("Macro specificity", "Share of the other samples that is not"),
    "precision": ("Macro precision", "Share of a class's calls that are right, in this cohort"),
    "f1": ("Macro F1", "Harmonic mean of precision and sensitivity"),
    "brier": ("Brier score", "Half the summed squared error of the probabilities; lower is better"),
}
RULE = "Each sample is called as its likeliest class."
_COLUMNS = {
    "auc": "ROC AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "calibration_slope": "Calibration slope",
}
_MOST_CURVES = 8  # as many as there are colours
_MOST_NAMES = 8


def performance(record: ClassPanel) -> Iterator[Block]:
    yield metrics_table(record.metrics, MEANINGS)
    yield from class_by_class(record.classes, Basis.HELD_OUT)
    names = [one.name for one in record.classes]
    yield confusion_chart(names, record.confusion, RULE, Basis.HELD_OUT, record.procedure.repeats)
    yield from _calibration(record.classes)
    yield from fold_chart(record)


def _calibration(classes: Sequence[ClassResult]) -> Iterator[Chart]:
    lines = [
        (words.short(c.name, 24), c.smooth_calibration) for c in classes if c.smooth_calibration
    ]
    for page, start in enumerate(range(0, len(lines), _MOST_CURVES), 1):
        yield Chart(
            "calibration" if page == 1 else f"calibration-{page}",
            "Calibration of each class",
            "Smooth curves. On the dashed diagonal, a probability means what it says for this mix "
            "of classes. A class that is very rare, or never mistaken, has no curve.",
            Basis.HELD_OUT,
            utility.smooth_calibrations(dict(lines[start : start + _MOST_CURVES])),
        )


def class_by_class(classes: Sequence[ClassResult], basis: Basis) -> Iterator[Block]:
    rows = [
        [
            words.short(one.name, 40),
            f"{one.n:,}",
            *(words.interval(one.metrics.get(key), ".2f") for key in _COLUMNS),
        ]
        for one in classes
    ]
    note = "With 95% intervals. A dash marks what the samples cannot support."
    heads = ["Class", "Samples", *_COLUMNS.values()]
    yield Table("Each class against the rest", heads, rows, note, basis)
    lines = [
        (f"{words.short(one.name, 24)}, AUC {one.metrics['auc'].value:.2f}", one.roc)
        for one in classes
        if one.roc and "auc" in one.metrics
    ]
    for start in range(0, len(lines), _MOST_CURVES):
        yield Chart(
            "roc" + f"-{start // _MOST_CURVES + 1}" * (start > 0),
            "ROC curve of each class",
            "Each class's probability against all other samples. The nearer the upper left "
            "corner, the better; the dashed diagonal is chance.",
            basis,
            curves.roc(dict(lines[start : start + _MOST_CURVES])),
        )


def weak_spots(
    classes: Sequence[ClassResult], confusion: Sequence[Sequence[float]]
) -> Iterator[str]:
    """The range of the classes' AUCs, which their mean hides, and the commonest mistake."""
    scored = sorted((c.metrics["auc"].value, c.name) for c in classes if "auc" in c.metrics)
    if len(scored) > 1 and scored[-1][0] - scored[0][0] >= 0.005:
        worst, best = (f"{auc:.3f} ({words.short(name)})" for auc, name in (scored[0], scored[-1]))
        yield f"The classes' own AUCs range from {worst} to {best}."
    counts = np.array(confusion)
    errors = counts * (1 - np.eye(len(counts)))
    if errors.any():
        tied = np.argwhere(errors == errors.max())
        row, column = min(tied, key=lambda at: counts[at[0]].sum())  # the largest share of a class
        share = words.percent(errors[row, column] / counts[row].sum())
        observed, called = (words.short(classes[k].name) for k in (row, column))
        yield f"The commonest mistake was {observed} called as {called} ({share} of {observed})."


def marker_use(record: ClassPanel) -> Iterator[Block]:
    if not record.panel:
        return
    names = [one.name for one in record.classes]
    if all(len(marker.classes) == len(names) for marker in record.panel):
        note = (
            "Every class's score uses every marker, so each is listed under the class that "
            "relies on it most."
        )
        led = [[m for m in record.panel if m.classes[0] == name] for name in names]
        groups = {"Markers that it leads": led}
    else:
        note = "A specific marker is in one class's score alone; a shared one is in several."
        used = [[m for m in record.panel if name in m.classes] for name in names]
        groups = {
            "Specific markers": [[m for m in own if len(m.classes) == 1] for own in used],
            "Shared markers": [[m for m in own if len(m.classes) > 1] for own in used],
        }
        specific, shared = ([len(own) for own in each] for each in groups.values())
        yield Chart(
            "class-markers",
            "Specific and shared markers",
            f"How many markers each class's score uses. {note}",
            Basis.DESCRIPTIVE,
            bars.marker_use(names, specific, shared),
        )
    rows = [
        [
            words.short(name, 40),
            *(
                words.series((words.short(words.named(m), 40) for m in each[k]), _MOST_NAMES)
                or "none"
                for each in groups.values()
            ),
        ]
        for k, name in enumerate(names)
    ]
    yield Table("Markers by class", ["Class", *groups], rows, note, Basis.DESCRIPTIVE, list(groups))
