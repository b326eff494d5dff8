"""Performance by lesion or by patient, where several images show one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.describe.findings import Findings
from panelsmith.model.decisions import Decision
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Table
from panelsmith.report.extras.base import Extra, Predicted
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.images import CaseFindings

if TYPE_CHECKING:
    from panelsmith.prepare.cases import Cases


def compute(predicted: Predicted) -> Findings:
    """Call each case by the mean of its images' scores, and measure those calls.

    Of two classes, a case is positive if any of its images is. Of several, a case whose images
    differ is called but not measured.
    """
    from panelsmith.prepare.cases import cases_in  # which imports numba

    if not predicted.cohort.images or predicted.cohort.fused:
        return Findings()
    cases = cases_in(predicted.samples, predicted.outcome.columns)
    if cases is None or cases.names.is_unique:
        return Findings()
    calls = pd.concat(_calls(predicted, cases), ignore_index=True)
    measured = calls[~calls["mixed"]] if predicted.problem.outputs > 1 else calls
    once = calls.drop_duplicates("case")
    found = CaseFindings(
        unit=cases.unit,
        n_cases=len(once),
        n_mixed=int(once["mixed"].sum()),
        metrics=predicted.estimates(predicted.problem, measured.reset_index(drop=True))
        if len(measured)
        else {},
    )
    return Findings({"cases": found}, tables={f"{cases.unit}s": _table(predicted, cases, calls)})


def _calls(predicted: Predicted, cases: "Cases") -> Iterator[pd.DataFrame]:
    """Give each fold's predictions with a row for each case: that of its image of highest class."""
    y = predicted.problem.y
    for fold, held in predicted.held.groupby(["repeat", "fold"]):
        decision = predicted.decisions[fold]
        held = held.iloc[np.argsort(-y[held["row"]], stable=True)]
        names = cases.names.to_numpy()[held["row"]]
        scores = _scores(held, decision)
        means = pd.DataFrame(scores).groupby(names, sort=False).mean()
        mean_scores = means.to_numpy().reshape(-1, *scores.shape[1:])
        classes = pd.Series(y[held["row"]]).groupby(names, sort=False)
        first = held[~pd.Index(names).duplicated()].reset_index(drop=True)
        if "score" in first:
            first["score"] = mean_scores
        yield first.assign(
            **decision.apply(mean_scores),
            case=means.index,
            images=classes.size().to_numpy(),
            mixed=classes.nunique().to_numpy() > 1,
        )


def _scores(held: pd.DataFrame, decision: Decision) -> Floats:
    """Give the rows' scores. Those of several classes are recovered from their probabilities."""
    if "score" in held:
        return held["score"].to_numpy()
    probabilities = held[[f"probability_{name}" for name in decision.class_names()]].to_numpy()
    calibrations = pd.DataFrame(decision.calibrations())
    log_odds = np.log(probabilities.clip(1e-300)) - calibrations["intercept"].to_numpy()
    return np.asarray(log_odds / (calibrations["slope"][0] or np.inf))


def _table(predicted: Predicted, cases: "Cases", calls: pd.DataFrame) -> pd.DataFrame:
    """Make ``lesions.tsv`` or ``patients.tsv``."""
    calls = calls.sort_values(["repeat", "case"], ignore_index=True)
    observed = predicted.outcome.observed_columns(predicted.problem.y[calls["row"]])
    table = pd.DataFrame({cases.unit: calls["case"], "images": calls["images"], **observed})
    if predicted.problem.outputs > 1:
        table = table.assign(observed=table["observed"].mask(calls["mixed"]))
    if calls["repeat"].nunique() > 1:
        table.insert(1, "repeat", calls["repeat"] + 1)
    return table.join(calls.filter(regex="probability|^call$"))


def section(record: PanelAnalysis | External) -> Iterator[Block]:
    """Tabulate the metrics by image and by case."""
    if not (found := record.cases):
        return
    presenter = presenter_of(record)
    shown = presenter.subgroup_metrics
    levels = [
        ("Image", record.data.n_samples, record.metrics),
        (words.capital(found.unit), found.n_cases, found.metrics),
    ]
    rows = [
        [name, f"{n:,}", *(words.interval(metrics.get(key), ".2f") for key in shown)]
        for name, n, metrics in levels
    ]
    note = (
        f"A {found.unit}'s score is the mean of its images' scores, and meets the same threshold. "
        f"The calls are in {found.unit}s.tsv."
    )
    if found.n_mixed:
        counted = "are not measured" if presenter.score_per_class else "count as positive"
        note += (
            f" Those whose images differ in class ({found.n_mixed:,}) {counted}; a column named "
            "lesion can tell a patient's lesions apart."
        )
    basis = Basis.EXTERNAL if isinstance(record, External) else Basis.HELD_OUT
    yield Table(
        f"By {found.unit}", ["One call for each", "Calls", *shown.values()], rows, note, basis
    )


EXTRA = Extra("Several images, one call", section, compute, compute, verdict.by_case)
