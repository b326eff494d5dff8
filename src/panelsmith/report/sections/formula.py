"""How the shipped model turns a sample's values into a call."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Block, Text
from panelsmith.report.sections.points import points_tables
from panelsmith.report.sections.scales import scale
from panelsmith.results.classification import Classification
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.regression import Regression


def scoring(record: PanelAnalysis) -> Iterator[Block]:
    if not (record.panel or record.covariate_coefficients):
        return
    if record.formula or record.points:
        if record.formula:
            yield Text(record.formula, "code")
        yield from points_tables(record)
        if notes := " ".join(_notes(record)):
            yield Text(notes, "note")
    elif not isinstance(record, ClassPanel):
        linear = verdict.by_weight(record)
        why = "too large to print; panel.tsv has its weights" if linear else "not linear"
        if record.procedure.chosen_model == "auto":
            why = "too large to print; supplement.xlsx has each feature's curve"
        yield Text(f"There is no formula: this model is {why}.")
    where = assays.of(record.data).elsewhere
    yield Text(f"{_call(record)} The model needs recalibrating {where}.")


def _call(record: PanelAnalysis) -> str:
    if isinstance(record, Classification):
        shifted = ", allowing for --prevalence" * (record.utility.population is not None)
        link = ""
        if record.formula or record.points:
            link = " The probability is 1 / (1 + exp(\N{MINUS SIGN}log-odds))."
        return (
            f"A sample is called {words.short(record.positive)} when its probability is above "
            f"{record.threshold:.4g} (rule: {record.threshold_rule}{shifted}).{link}"
        )
    if isinstance(record, ClassPanel):
        return (
            "Each class has its own score, so there is no single formula: model.json holds them "
            "all. A softmax turns them into probabilities, and the likeliest class is called."
        )
    if isinstance(record, Regression):
        limits = {"below": record.floor, "above": record.ceiling}
        cut = [f"{side} {limit:g}" for side, limit in limits.items() if limit is not None]
        kept = f" No prediction goes {' or '.join(cut)}." if cut else ""
        return f"predict gives each sample's {words.short(record.target)} with its interval.{kept}"
    return "Risk is a log hazard ratio against the median patient here; above 0 is high risk."


def _notes(record: PanelAnalysis) -> Iterator[str]:
    if unit := scale(record.data, record.final_scale.harmonize):
        what = "points table" if record.points else "formula"
        yield f"The {what} takes {unit}, not raw values; predict applies that."
    if record.final_scale.n_levelled:
        yield "A value past its marker's detection limits in model.json is first set to that limit."
    if record.covariate_coefficients:
        yield (
            "A covariate enters in its own unit, a stage as its main level (IIB is 2), and "
            "column=value as 1 for that value and 0 for any other."
        )
    if record.procedure.knots:
        yield "A term such as [age above 60] is the excess over 60, and 0 for anything less."
