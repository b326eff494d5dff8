"""Whether the cohort was large enough: by Riley's criteria, and by the learning curve."""

from collections.abc import Iterator

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text
from panelsmith.report.figures import estimates
from panelsmith.report.kinds import wording
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.review import LearningPoint, SampleSize

_CRITERIA = {
    "shrinkage": ("Little overfitting", "Weights are overstated by at most a tenth"),
    "optimism": ("Little optimism", "The apparent R² is within 0.05 of that in new patients"),
    "overall_risk": ("A precise overall risk", "It is known to within 0.05"),
    "residual_sd": ("A precise error", "The SD of the model's errors is known to within 10%"),
    "each_outcome": ("100 cases", "The usual floor: 100 events, or 100 of each class"),
    "auc": ("A precise AUC", "Its 95% interval is 0.1 wide"),
    "observed_over_expected": ("A precise mean risk", "Observed over expected, within 0.1"),
    "calibration_slope": ("A precise calibration slope", "Its 95% interval is 0.2 wide"),
}
_RISE = 0.01  # a smaller change of the headline would not change a decision


def of_panel(record: PanelAnalysis) -> Iterator[Block]:
    if size := record.sample_size:
        parameters = words.count(size.parameters or 0, "parameter")
        yield Text(_verdict(size, f"A model of {parameters}"))
        yield _table(size, _development_note(record, size))
    elif record.images and record.learning_curve:
        yield Text("Riley's criteria count a model's parameters, which does not suit a network.")
    if len(record.learning_curve) > 1:
        measure = verdict.merit(record)
        last = None if wording(record).merit else verdict.whole(record, record.metrics)
        yield Text(_trend(record.learning_curve, measure))
        yield Chart(
            "learning-curve",
            "Learning curve",
            "The procedure, trained on fewer samples and tested on the same held-out ones. The "
            "last point is the result; the others are at least as uncertain. A curve that still "
            "rises means that more samples would help.",
            Basis.HELD_OUT,
            estimates.learning_curve(
                record.learning_curve, last, words.capital(measure), wording(record).chance
            ),
        )


def of_validation(record: External) -> Iterator[Block]:
    if size := record.sample_size:
        yield Text(_verdict(size, "A precise validation"))
        note = "Each size keeps this cohort's mix of outcomes."
        if len(size.needed) > 1:
            note += (
                " The precisions are those of Riley and others (2021); panelsmith plan takes "
                "your own."
            )
        yield _table(size, note)


def _verdict(size: SampleSize, subject: str) -> str:
    most = max(size.needed.values())
    needs = f"{subject} needs at least {most:,} patients, and there are {size.n_patients:,}."
    if size.n_patients >= most:
        return f"The cohort meets every criterion below. {needs}"
    met = sum(needed <= size.n_patients for needed in size.needed.values())
    opening = "The cohort meets only some of the criteria below." if met else "The cohort is small."
    return f"{opening} {needs} The estimates still hold, within their intervals."


def _table(size: SampleSize, note: str) -> Table:
    rows: list[Row] = [
        [
            Cell(_CRITERIA[criterion][0], _CRITERIA[criterion][1]),
            f"{needed:,}",
            "yes" if size.n_patients >= needed else "no",
        ]
        for criterion, needed in size.needed.items()
    ]
    heads = ["Criterion", "Patients needed", f"Met by {size.n_patients:,}"]
    return Table("Sample size", heads, rows, note)


def _development_note(record: PanelAnalysis, size: SampleSize) -> str:
    strength = f"the held-out {verdict.measure(record)}"
    if size.assumed:
        strength = "a weak signal (15% of the largest possible R²), since none was shown"
    note = f"The criteria of Riley and others (2019), for this mix of outcomes and {strength}."
    if record.panel:
        note += (
            " They are a lower bound: they count one parameter for each marker and covariate "
            "term, as if the markers had been named beforehand. Choosing them from "
            f"{words.count(record.procedure.n_usable, 'feature')} takes more patients."
        )
    return note


def _trend(curve: list[LearningPoint], measure: str) -> str:
    """From about half of the training samples, since neighbouring points differ mostly by noise."""
    last = curve[-1]
    half = min(curve[:-1], key=lambda point: abs(point.n - last.n / 2))
    change = (
        f"Trained on {half.n:,} samples the procedure reached {half.score:.3f}, and on "
        f"{last.n:,} its {measure} was {last.score:.3f}"
    )
    if last.score - half.score > _RISE:
        return f"{change}, so more samples would probably improve it."
    return f"{change}: over this range, more samples brought little."
