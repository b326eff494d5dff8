"""Whether the cohort was large enough: by Riley's criteria, and by the learning curve."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from panelsmith import assays
from panelsmith.describe.findings import Findings
from panelsmith.prepare.association import crossed
from panelsmith.report import words
from panelsmith.report.blocks import Block, Cell, Row, Table, Text
from panelsmith.report.extras import learning_curve
from panelsmith.report.extras.base import Extra, Predicted, TrainingRun
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling.task import Problem
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.extras import SampleSize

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
_LEAST_TO_VALIDATE = 100  # of each outcome: the usual floor, whatever the model


def of_panel(trained: TrainingRun) -> Findings:
    """Compute the cohort that a model of this size needs, and the learning curve."""
    problem = trained.problem
    parameters = len(trained.final.frozen.features) + problem.covariates.shape[1]
    size = None
    if parameters and not assays.of(trained.validated.prepared.data).pictured:
        headline = None if trained.no_signal else trained.headline
        needed = trained.outcome.size_to_develop(problem.y, parameters, headline)
        size = _sample_size(problem, needed, parameters, assumed=trained.no_signal)
    curve = learning_curve.compute(trained.validated, trained.headline, trained.pool)
    return Findings({"sample_size": size, "learning_curve": curve})


def of_validation(predicted: Predicted) -> Findings:
    """Compute the cohort that a precise validation needs."""
    problem = predicted.problem
    strata = problem.task.strata(problem.y)
    shares = [float(np.mean(strata == k)) for k in predicted.outcome.scarce if k in strata]
    needed = predicted.outcome.size_to_validate(problem.y, predicted.headline)
    if shares:
        needed = {"each_outcome": _LEAST_TO_VALIDATE / min(shares)} | needed
    return Findings({"sample_size": _sample_size(problem, needed)})


def _sample_size(
    problem: Problem,
    needed: Mapping[str, float],
    parameters: int | None = None,
    *,
    assumed: bool = False,
) -> SampleSize | None:
    """Set the needs beside the patients, who count once for each outcome that they have."""
    if not needed:
        return None
    return SampleSize(
        n_patients=int(crossed(problem.groups, problem.task.strata(problem.y)).max()) + 1,
        needed={criterion: math.ceil(size) for criterion, size in needed.items()},
        parameters=parameters,
        assumed=assumed,
    )


def section(record: PanelAnalysis | External) -> Iterator[Block]:
    """Say whether the cohort meets each criterion, and whether more samples would help."""
    size = record.sample_size
    if isinstance(record, External):
        if size:
            yield Text(_verdict(size, "A precise validation"))
            yield _table(size, _validation_note(size))
        return
    if size:
        yield Text(_verdict(size, f"A model of {words.count(size.parameters or 0, 'parameter')}"))
        yield _table(size, _development_note(record, size))
    elif record.images and record.learning_curve:
        yield Text("Riley's criteria count a model's parameters, which does not suit a network.")
    yield from learning_curve.blocks(record)


def _verdict(size: SampleSize, subject: str) -> str:
    """Say how many patients ``subject`` needs, and whether the cohort has them."""
    most = max(size.needed.values())
    needs = f"{subject} needs at least {most:,} patients, and there are {size.n_patients:,}."
    if size.n_patients >= most:
        return f"The cohort meets every criterion below. {needs}"
    met = sum(needed <= size.n_patients for needed in size.needed.values())
    opening = "The cohort meets only some of the criteria below." if met else "The cohort is small."
    return f"{opening} {needs} The estimates still hold, within their intervals."


def _table(size: SampleSize, note: str) -> Table:
    """Tabulate each criterion, the patients that it needs, and whether it is met."""
    rows: list[Row] = [
        [
            Cell(*_CRITERIA[criterion]),
            f"{needed:,}",
            "yes" if size.n_patients >= needed else "no",
        ]
        for criterion, needed in size.needed.items()
    ]
    heads = ["Criterion", "Patients needed", f"Met by {size.n_patients:,}"]
    return Table("Sample size", heads, rows, note)


def _development_note(record: PanelAnalysis, size: SampleSize) -> str:
    """Say what Riley's criteria assumed here."""
    strength = f"the held-out {presenter_of(record).measure}"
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


def _validation_note(size: SampleSize) -> str:
    note = "Each size keeps this cohort's mix of outcomes."
    if len(size.needed) > 1:
        note += (
            " The precisions are those of Riley and others (2021); panelsmith plan takes your own."
        )
    return note


EXTRA = Extra("Was the cohort large enough?", section, of_panel, of_validation)
