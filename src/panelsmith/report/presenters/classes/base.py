"""What two classes and several have in common."""

from collections.abc import Iterable, Iterator, Sequence

from panelsmith.clinical.statuses import state_of
from panelsmith.cohort import value_key
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart
from panelsmith.report.figures import curves
from panelsmith.report.guidelines import STARD
from panelsmith.report.presenters.base import Panel, Presenter
from panelsmith.report.presenters.calibration import slopes_table
from panelsmith.results.cohorts import CohortResult
from panelsmith.results.external import External

_MOST_PLOTS = 8  # classes with a calibration plot or a curve of their own
_SAY_NOTHING = {
    *("positive", "negative", "pos", "neg", "high", "low", "rest", "other"),
    *("label", "class", "status", "group", "outcome", "target"),
}


class ClassPresenter(Presenter[Panel]):
    """The presenter of any classifier."""

    product = "Diagnostic panel"
    key = "auc"
    weak_below = 0.7  # the usual least for acceptable discrimination
    effect_name = "odds ratio"
    guideline = STARD

    def cohort_chart(self, cohort: CohortResult, basis: Basis) -> Chart:
        lines = {words.short(name, 24): curve for name, curve in cohort.curves.items()}
        if len(lines) == 1:
            lines = {f"AUC {words.interval(cohort.score)}": next(iter(lines.values()))}
        reading = "The nearer the upper left corner, the better; the dashed diagonal is chance."
        if len(lines) > _MOST_PLOTS:
            reading += f" The first {_MOST_PLOTS} classes are shown."
        return Chart(
            "roc", "ROC curve", reading, basis, curves.roc(dict([*lines.items()][:_MOST_PLOTS]))
        )

    def validation_methods(self, record: External) -> Iterator[str]:
        yield "Calibration slopes came from logistic regression on the log-odds."


def are_telling(names: Iterable[str]) -> bool:
    """Tell whether names mean something by themselves, as ``1`` and ``label`` do not."""
    keys = [value_key(name) for name in names]
    return not any(
        key in _SAY_NOTHING or len(key) < 2 or not any(map(str.isalpha, key)) or state_of(key)
        for key in keys
    )


def call_lines(record: Panel | External, qualifier: str = "") -> Iterator[str]:
    """Give sensitivity and specificity; where batches go with the outcome, balanced in each."""
    for key in ("sensitivity", "specificity"):
        name = f"{key.capitalize()}{qualifier}"
        if record.confounding and key in record.confounding.balanced:
            yield f"{name}, batches balanced: {record.confounding.balanced[key]:.3f}"
        elif key in record.metrics and not record.confounding:
            yield f"{name}: {record.metrics[key]}"


def confusion_chart(
    names: Sequence[str],
    counts: Sequence[Sequence[float]],
    rule: str,
    basis: Basis,
    repeats: int = 1,
) -> Chart:
    """Draw observed against called classes; ``rule`` says how a call was made."""
    reading = f"{rule} The diagonal is correct; shade is the share of each row."
    if repeats > 1:
        reading += f" Counts are means over {repeats} repeats, rounded to whole samples."
    return Chart("confusion", "Confusion matrix", reading, basis, curves.confusion(names, counts))


def external_calibration(record: External) -> Iterator[Block]:
    """Show how far a frozen model's probability of each class holds in a new cohort."""
    yield from slopes_table(
        record.calibration,
        "An intercept above 0 means that the class is commoner than predicted, as a different "
        "mix of classes will cause. Perfectly separated classes have no finite slope.",
    )
    reading = "Points on the dashed diagonal mean that probabilities can be taken at face value."
    for number, fit in enumerate(record.calibration[:_MOST_PLOTS], 1):
        if fit.bins:
            title = f"Calibration for {words.short(fit.name)}"
            axes = curves.class_calibration(fit.bins, fit.smooth)
            yield Chart(words.numbered("calibration", number), title, reading, Basis.EXTERNAL, axes)
