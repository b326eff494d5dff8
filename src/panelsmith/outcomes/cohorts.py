"""Performance within each of several cohorts, and its meta-analysis.

This serves a frozen model in new cohorts, and the studies that training leaves out in turn.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.describe import pooling
from panelsmith.describe.findings import Findings
from panelsmith.errors import Notice, listing
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.comparing import Patients
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.cohorts import CohortResult, MetaAnalysis

COHORT = "cohort"
"""The column that names each row's cohort in every table."""

_HETEROGENEOUS = 0.5  # an I² from which cohorts are commonly said to differ substantially
_FAR_APART = 0.1  # between the best and the worst; large cohorts differ surely by far less


def with_analytic_headline(
    outcome: Outcome, problem: Problem, held: pd.DataFrame, metrics: Metrics
) -> Metrics:
    """Give a headline that is a ranking the interval that anyone can compute again, and pool."""
    if outcome.ranked_by != problem.task.headline or outcome.ranked_by not in metrics:
        return metrics
    patients = Patients.of(outcome, problem, held)
    found = patients.ranking(outcome.scores_of(held))
    return metrics | ({outcome.ranked_by: patients.estimate(found)} if found else {})


def describe_cohort(
    name: str, outcome: Outcome, problem: Problem, held: pd.DataFrame, metrics: Metrics
) -> CohortResult:
    """Record one cohort's ``metrics``, under the keys of its task, with its counts and curves."""
    once = held[held["repeat"] == held["repeat"].min()].reset_index(drop=True)
    y = problem.y[once["row"]]
    if (score := metrics.get(problem.task.headline)) is None:
        reason = "it has no two outcomes to compare"
        return CohortResult(name=name, n=len(y), reason=reason, metrics=metrics)
    named = outcome.named_metrics(metrics)
    return CohortResult(
        name=name, n=len(y), score=score, metrics=named, **outcome.of_cohort(y, once)
    )


def across_cohorts(cohorts: Sequence[CohortResult], headline: str) -> Findings:
    """Pool the cohorts that have a score, if there are several; give the table and the cautions."""
    scores = {each.name: each.score for each in cohorts if each.score}
    found = None
    if len(scores) > 1:
        pooled = pooling.meta_analysis(list(scores.values()), pooling.scale_of(headline))
        weights = dict(zip(scores, pooled.fit.weights.tolist(), strict=True))
        cohorts = [replace(each, weight=weights.get(each.name)) for each in cohorts]
        found = pooled.record(headline)
    notices = list(_left_out(cohorts))
    if found:
        notices += _cautions(found, scores)
    fields = {"cohorts": list(cohorts), "meta_analysis": found}
    return Findings(fields, notices=notices, tables={"cohorts": _table(cohorts)})


def _left_out(cohorts: Sequence[CohortResult]) -> Iterator[Notice]:
    for each in cohorts:
        if each.reason:
            message = f"The cohort {listing([each.name])} is not in the result: {each.reason}"
            yield Notice("cohort-left-out", f"{message.removesuffix('.')}.")


def _cautions(found: MetaAnalysis, scores: dict[str, Estimate]) -> Iterator[Notice]:
    """Warn where the cohorts disagree, or are too few for the interval to mean much."""
    worst, *_, best = sorted(scores, key=lambda name: scores[name].value)
    if found.i2 > _HETEROGENEOUS and scores[best].value - scores[worst].value > _FAR_APART:
        message = (
            f"The cohorts differ by more than chance (I² {found.i2:.0%}), from "
            f"{scores[worst].value:.2f} in {listing([worst])} to {scores[best].value:.2f} in "
            f"{listing([best])}. The pooled figure need not hold in any one of them."
        )
        yield Notice("heterogeneous", message)
    if found.too_narrow:
        message = (
            "The cohorts agree more closely than chance would have it, so Hartung and Knapp's "
            f"interval ({found.low:.3f} to {found.high:.3f}) is too narrow. The one shown is as "
            "wide as the cohorts' sizes require."
        )
        yield Notice("few-cohorts", message)


def _table(cohorts: Sequence[CohortResult]) -> pd.DataFrame:
    """Make ``cohorts.tsv``. Further columns hold each cohort's other metrics."""
    absent = Estimate(np.nan, np.nan, np.nan)
    rows = [
        {COHORT: each.name, "n": each.n, **vars(each.score or absent)}
        | {"weight": each.weight, "n_cases": each.n_cases}
        | {key: found.value for key, found in each.metrics.items()}
        | {"reason": each.reason}
        for each in cohorts
    ]
    table = pd.DataFrame(rows).astype({"n_cases": "Int64"})
    return table.dropna(axis="columns", how="all")
