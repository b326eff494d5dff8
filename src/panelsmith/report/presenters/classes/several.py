"""Several classes: how well each is told from the rest, and which markers serve which."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Table, metrics_table
from panelsmith.report.figures import bars, curves, estimates
from panelsmith.report.figures.canvas import BLUE, Key
from panelsmith.report.presenters.base import Sections
from panelsmith.report.presenters.classes.base import (
    ClassPresenter,
    are_telling,
    call_lines,
    confusion_chart,
    external_calibration,
)
from panelsmith.resampling.estimate import Metrics
from panelsmith.results.classification import ClassPanel, ClassResult
from panelsmith.results.common import Analysis
from panelsmith.results.data import Data
from panelsmith.results.external import External, SeveralClassValidation
from panelsmith.results.scan import Scan

_MEANINGS = {
    "auc": ("Macro ROC AUC", "Each class against the rest, averaged over the classes"),
    "accuracy": ("Accuracy", "Share of samples whose likeliest class is the right one"),
    "top_two_accuracy": ("Top-two accuracy", "Share whose class is among the two likeliest"),
    "balanced_accuracy": ("Balanced accuracy", "Accuracy, were the classes equally common"),
    "pr_auc": ("Macro PR AUC", "Precision over all levels of sensitivity, averaged over classes"),
    "sensitivity": ("Macro sensitivity", "Share of a class's samples that are called correctly"),
    "specificity": ("Macro specificity", "Share of the other samples not called as that class"),
    "precision": ("Macro precision", "Share of a class's calls that are right, in this cohort"),
    "f1": ("Macro F1", "Harmonic mean of precision and sensitivity"),
    "brier": ("Brier score", "Half the summed squared error of the probabilities; lower is better"),
}
_COLUMNS = {
    "auc": "ROC AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "calibration_slope": "Calibration slope",
}
_MOST_CURVES = 8  # as many as there are colours
_MOST_NAMES = 8
_MOST_IN_TITLE = 5
_MOST_MEANS = 5  # classes whose means fit in the table of markers
_LEAST_SENSITIVITY = 0.5  # below it, most of a class is called as something else
_LEAST_RANGE = 0.005  # of the classes' AUCs; a smaller one is not worth a sentence


class SeveralClassPresenter(ClassPresenter[ClassPanel]):
    """The presenter of three classes or more, each with its own score."""

    measure = ranking = "macro ROC AUC"
    main_figures = ("class-sensitivity", "confusion")
    call_metrics: ClassVar = {"accuracy": "Accuracy", "top_two_accuracy": "Top-two accuracy"}
    subgroup_metrics: ClassVar = {"accuracy": "Accuracy", "auc": "Macro ROC AUC"}
    score_per_class = True
    higher = "the class that each marks most"
    correlate = "the class"

    @classmethod
    def of(cls, record: Analysis) -> Self | None:
        match record:
            case ClassPanel(label=label) | Scan(label=str(label), positive=None):
                return cls(label)
            case External() if record.data.classes:
                return cls(record.outcome)
        return None

    def task(self, record: Analysis) -> str:
        return f"tell {self._named(record)} apart"

    def association(self, record: Analysis) -> str:
        return f"differ between {self._named(record)}"

    def _named(self, record: Analysis) -> str:
        """Name the classes, or count them where they are many or their names say nothing."""
        names = [words.short(name, 20) for name in record.data.classes or ()]
        if are_telling(names) and 0 < len(names) <= _MOST_IN_TITLE:
            return words.series(names)
        return f"{len(names) or 'the'} classes of {words.brief(self.name)}"

    def claim(self, record: ClassPanel) -> str:
        some = "some of " if self.weakness(record) else ""
        return f"tells {some}{len(record.classes)} classes apart"

    def call(self, record: ClassPanel) -> str:
        return (
            "Each class has its own score, and model.json holds them all. A class's probability is "
            "exp(its score) over the sum of that for all classes; the likeliest class is called."
        )

    def effect(self, effect: str, data: Data) -> str:
        first = next(iter(data.classes or ()), "")
        return f"{effect}, the largest of any class against {words.short(first)}"

    def mean_classes(self, record: ClassPanel) -> list[str]:
        return [one.name for one in record.classes] if len(record.classes) <= _MOST_MEANS else []

    def weakness(self, record: ClassPanel | External) -> list[str]:
        if not (found := _by_class(record)):
            return []
        missed = [
            f"{words.short(one.name)} (sensitivity {share.value:.2f})"
            for one in found.classes
            if (share := one.metrics.get("sensitivity")) and share.value < _LEAST_SENSITIVITY
        ]
        return [f"It cannot reliably find {words.series(missed, _MOST_NAMES)}."] if missed else []

    def sentences(self, record: ClassPanel | External) -> Iterator[str]:
        found = _by_class(record)
        if not record.confounding:
            right = words.percent(record.metrics["accuracy"].value)
            yield f"It named the right class for {right} of the samples."
        if found:
            yield from weak_spots(found.classes, found.confusion)

    def lines(self, record: ClassPanel | External) -> Iterator[str]:
        yield from call_lines(record, ", averaged over classes")
        accuracy = f"Accuracy: {record.metrics['accuracy']}"
        if isinstance(record, External):
            yield accuracy
            return
        yield f"{accuracy}; top-two accuracy: {record.metrics['top_two_accuracy'].value:.3f}"
        aucs = [
            f"{words.short(one.name, 30)} {one.metrics['auc'].value:.3f}"
            for one in record.classes
            if "auc" in one.metrics
        ]
        yield f"AUC by class: {words.series(aucs, words.MOST_NAMES)}"
        yield from self.weakness(record)

    def performance(self, record: ClassPanel) -> Sections:
        blocks = _class_by_class(record.metrics, record, Basis.HELD_OUT, record.procedure.repeats)
        return {"Performance": [*blocks, *_calibration(record.classes)]}

    def model_sections(self, record: ClassPanel) -> Sections:
        return {"Shared and specific markers": _marker_use(record)}

    def validation(self, record: External) -> Sections:
        return {"Performance": self.in_cohort(record), "Calibration": external_calibration(record)}

    def meanings(self, record: External) -> dict[str, tuple[str, str]]:
        return _MEANINGS

    def in_cohort(self, record: External) -> Iterator[Block]:
        assert record.several_classes
        return _class_by_class(record.metrics, record.several_classes, Basis.EXTERNAL, 1)

    def methods(self, record: ClassPanel) -> Iterator[str]:
        yield (
            f"Each of the {len(record.classes)} classes was fitted on its own against the rest, "
            "with one setting for all."
        )
        if limit := record.procedure.max_panel:
            yield (
                "The classes then took turns to name their markers until a shared panel held at "
                f"most {limit}, on which every class was refitted."
            )
        yield (
            "Scores were calibrated to probabilities by a softmax with one slope and an intercept "
            "for each class, fitted to the inner held-out scores, and the likeliest class was "
            "called. Macro metrics are unweighted means over the classes."
        )


def _by_class(record: ClassPanel | External) -> ClassPanel | SeveralClassValidation | None:
    """Return the part with ``classes`` and ``confusion``, which pooled cohorts lack."""
    return record.several_classes if isinstance(record, External) else record


def _calibration(classes: Sequence[ClassResult]) -> Iterator[Chart]:
    """Draw each class's smooth calibration curve, a few to a figure."""
    lines = [
        (words.short(c.name, 24), c.smooth_calibration) for c in classes if c.smooth_calibration
    ]
    for page, start in enumerate(range(0, len(lines), _MOST_CURVES), 1):
        yield Chart(
            words.numbered("calibration", page),
            "Calibration of each class",
            "Smooth curves. On the dashed diagonal, a probability means what it says for this mix "
            "of classes. A class that is very rare, or never mistaken, has no curve.",
            Basis.HELD_OUT,
            curves.smooth_calibrations(dict(lines[start : start + _MOST_CURVES])),
        )


def _class_by_class(
    metrics: Metrics, found: ClassPanel | SeveralClassValidation, basis: Basis, repeats: int
) -> Iterator[Block]:
    """Show the overall metrics, then each class against the rest, then the calls."""
    classes = found.classes
    yield metrics_table(metrics, _MEANINGS, basis)
    rows = [
        [
            words.short(one.name, 40),
            f"{one.n:,}",
            *(words.interval(one.metrics.get(key), ".2f") for key in _COLUMNS),
        ]
        for one in classes
    ]
    note = "With 95% intervals. A dash means too few samples for an estimate."
    heads = ["Class", "Samples", *_COLUMNS.values()]
    yield Table("Each class against the rest", heads, rows, note, basis)
    lines = [
        (f"{words.short(one.name, 24)}, AUC {one.metrics['auc'].value:.2f}", one.roc)
        for one in classes
        if one.roc and "auc" in one.metrics
    ]
    for page, start in enumerate(range(0, len(lines), _MOST_CURVES), 1):
        yield Chart(
            words.numbered("roc", page),
            "ROC curve of each class",
            "Each class's probability against all other samples. The nearer the upper left "
            "corner, the better; the dashed diagonal is chance.",
            basis,
            curves.roc(dict(lines[start : start + _MOST_CURVES])),
        )
    if len(classes) > curves.MOST_NARROW:
        yield _sensitivities(classes, basis)
    rule = "Each sample is called as its likeliest class."
    yield confusion_chart([one.name for one in classes], found.confusion, rule, basis, repeats)


def _sensitivities(classes: Sequence[ClassResult], basis: Basis) -> Chart:
    """Draw the share of each class that was called rightly, which stays legible for many."""
    found = {
        one.name: one.metrics["sensitivity"] for one in classes if "sensitivity" in one.metrics
    }
    names = sorted(found, key=lambda name: found[name].value)[: bars.MOST_BARS]
    series = {Key("", BLUE, "o"): [found[name] for name in names]}
    axes = estimates.intervals(names, series, "Share called rightly, 95% interval")
    axes.set_xlim(-0.03, 1.03)
    reading = "How often a sample of each class was called as that class, from the weakest up."
    if len(names) < len(found):
        reading += f" The {len(found) - len(names)} best classes are not shown."
    return Chart("class-sensitivity", "Sensitivity of each class", reading, basis, axes)


def weak_spots(
    classes: Sequence[ClassResult], confusion: Sequence[Sequence[float]]
) -> Iterator[str]:
    """Give the range of the classes' AUCs, which their mean hides, and the commonest mistake."""
    scored = sorted((c.metrics["auc"].value, c.name) for c in classes if "auc" in c.metrics)
    if len(scored) > 1 and scored[-1][0] - scored[0][0] >= _LEAST_RANGE:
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


def _marker_use(record: ClassPanel) -> Iterator[Block]:
    """Show which markers each class's score uses."""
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
    rows = [[words.short(name, 40)] for name in names]
    for by_class in groups.values():
        for row, markers in zip(rows, by_class, strict=True):
            labels = (words.short(words.named(marker), 40) for marker in markers)
            row.append(words.series(labels, _MOST_NAMES) or "none")
    yield Table("Markers by class", ["Class", *groups], rows, note, Basis.DESCRIPTIVE, list(groups))
