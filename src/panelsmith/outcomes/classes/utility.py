"""From held-out calls to consequences: calibration, costs, net benefit and screening."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Names
from panelsmith.describe.calibration import smooth_calibration
from panelsmith.errors import InputError, Notice
from panelsmith.model.decisions import POPULATION, BinaryDecision
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.classes.thresholds import TARGETS, samples_needed
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.utility import PEOPLE, CalibrationBin, Consequences, Strategy, Utility
from panelsmith.stats.proportions import clopper_pearson

THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True)
class Comparator:
    """Another test, whose sensitivity and specificity are taken as known."""

    name: str
    sensitivity: float
    specificity: float

    @classmethod
    def parse(cls, text: str) -> "Comparator":
        name, _, numbers = text.rpartition(":")
        try:
            sensitivity, specificity = map(float, numbers.split(","))
            if name.strip() and 0 < sensitivity <= 1 and 0 < specificity <= 1:
                return cls(name.strip(), sensitivity, specificity)
        except ValueError:
            pass
        raise InputError(
            f"--comparator {text!r} is not possible. Give NAME:SENSITIVITY,SPECIFICITY with "
            "shares above 0 and up to 1, such as mammography:0.79,0.9."
        )


def parse_comparators(texts: Names | None, prevalence: float | None) -> list[Comparator]:
    given = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else texts
    found = list(dict.fromkeys(Comparator.parse(str(text)) for text in given if text is not None))
    if found and prevalence is None:
        raise InputError("--comparator is for the screening table, which needs --prevalence too.")
    return found


def assess(
    problem: Problem,
    held: pd.DataFrame,
    metrics: Metrics,
    shipped: BinaryDecision,
    comparators: Names | None = None,
    clinical: pd.DataFrame | None = None,
) -> tuple[Utility, list[Notice]]:
    """Compute calibration, decision curves and the screening table from held-out predictions.

    ``shipped`` only says where its threshold lies. ``clinical`` holds the predictions of the
    covariates alone for the same rows.
    """
    task = problem.task
    rows = held["row"].to_numpy()
    assert isinstance(task, Binary)
    y = problem.y[rows]
    probability = held[f"probability_{task.positive}"].to_numpy(float)
    cost = task.threshold.value if task.threshold.rule == "cost" else 1.0
    cohort, population = decision_curves(y, held, shipped, cost, clinical)
    screening = []
    if task.prevalence is not None:
        tests = parse_comparators(comparators, task.prevalence)
        screening = list(
            strategies(metrics["sensitivity"], metrics["specificity"], task.prevalence, tests)
        )
    utility = Utility(
        calibration=list(
            calibration(y, probability, problem.groups[rows], held["repeat"].nunique())
        ),
        smooth_calibration=smooth_calibration(probability, y, problem.groups[rows]),
        miss_cost=cost,
        cohort=cohort,
        population=population,
        screening=screening,
    )
    return utility, list(_too_few_for_target(problem, task))


def decision_curves(
    y: Floats,
    held: pd.DataFrame,
    decision: BinaryDecision,
    miss_cost: float = 1.0,
    clinical: pd.DataFrame | None = None,
) -> tuple[Consequences, Consequences | None]:
    """Compute costs and net benefit in this cohort, and at the decision's prevalence if any."""

    def curve(column: str, prevalence: float, threshold: float, grid: Floats) -> Consequences:
        def of(table: pd.DataFrame) -> Consequences:
            probability = table[column].to_numpy(float)
            return consequences(y, probability, prevalence, miss_cost, threshold, grid)

        alone = None if clinical is None else of(clinical).net_benefit
        return replace(of(held), net_benefit_clinical=alone)

    own = f"probability_{decision.positive}"
    cohort = curve(own, float(y.mean()), decision.threshold, THRESHOLDS)
    if decision.prevalence is None:
        return cohort, None
    # Where the disease is rare, so are the probabilities that anyone would act on.
    cut = decision.population_threshold
    grid = THRESHOLDS * min(1.0, max(20 * decision.prevalence, 2 * cut))
    return cohort, curve(POPULATION, decision.prevalence, cut, grid)


def calibration(
    y: Floats, probability: Floats, groups: Ints, repeats: int
) -> Iterator[CalibrationBin]:
    """Bin the probabilities evenly, with Clopper-Pearson intervals that count each group once."""
    bins = 10 if len(y) >= 200 * repeats else 5
    place = np.minimum((probability * bins).astype(int), bins - 1)
    for inside in (place == k for k in np.unique(place)):
        share = float(y[inside].mean())
        n = float(inside.sum() / repeats)
        trials = len(np.unique(groups[inside]))
        low, high = clopper_pearson(share, trials)
        yield CalibrationBin(float(probability[inside].mean()), Estimate(share, low, high), n)


def consequences(
    y: Floats,
    probability: Floats,
    prevalence: float,
    miss_cost: float,
    threshold: float,
    grid: Floats = THRESHOLDS,
) -> Consequences:
    """Compute cost and net benefit (Vickers and Elkin) at each threshold of the ``grid``."""
    found, false_positives = (
        share * (1 - np.searchsorted(np.sort(probability[which]), grid) / which.sum())
        for which, share in [(y == 1, prevalence), (y == 0, 1 - prevalence)]
    )
    odds = grid / (1 - grid)
    return Consequences(
        prevalence=prevalence,
        threshold=threshold,
        thresholds=grid.tolist(),
        cost=(miss_cost * (prevalence - found) + false_positives).tolist(),
        net_benefit=(found - false_positives * odds).tolist(),
        net_benefit_all=(prevalence - (1 - prevalence) * odds).tolist(),
    )


def strategies(
    sensitivity: Estimate, specificity: Estimate, prevalence: float, tests: Sequence[Comparator]
) -> Iterator[Strategy]:
    """Ways to screen: the panel, each other test, and the panel as a filter after that test.

    A filter's figures assume that the two tests err independently, given the truth.
    """
    panel = np.array([[one.value, one.low, one.high] for one in (sensitivity, specificity)])
    yield _strategy("panel", None, panel, prevalence)
    for test in tests:
        alone = np.repeat([[test.sensitivity], [test.specificity]], 3, axis=1)
        filtered = np.array([alone[0] * panel[0], alone[1] + (1 - alone[1]) * panel[1]])
        yield _strategy("comparator", test.name, alone, prevalence)
        yield _strategy("filter", test.name, filtered, prevalence)
    if not tests:
        yield _strategy("everyone", None, np.array([np.ones(3), np.zeros(3)]), prevalence)


def _strategy(kind: Any, name: str | None, rates: Floats, prevalence: float) -> Strategy:
    """Count a strategy's results. ``rates`` has a value, low and high for each of its two rates."""
    sensitivity, specificity = rates
    cases = PEOPLE * prevalence
    others = PEOPLE * (1 - prevalence)
    found = cases * sensitivity
    missed = cases * (1 - sensitivity)
    false_positives = others * (1 - specificity)
    return Strategy(
        kind=kind,
        name=name,
        sensitivity=float(sensitivity[0]),
        specificity=float(specificity[0]),
        found=float(found[0]),
        missed=float(missed[0]),
        false_alarms=float(false_positives[0]),
        biopsies=float(found[0] + false_positives[0]),
        ppv=_predictive_value(found, false_positives),
        npv=_predictive_value(others * specificity, missed),
    )


def _predictive_value(right: Floats, wrong: Floats) -> Estimate | None:
    total = right + wrong
    if not total[0]:
        return None
    return Estimate(*np.divide(right, total, out=np.array([0, 0, 1.0]), where=total > 0).tolist())


def _too_few_for_target(problem: Problem, task: Binary) -> Iterator[Notice]:
    rule = task.threshold.rule
    asked = task.threshold.value
    if rule not in TARGETS or task.threshold.confidence:
        return
    code, who = TARGETS[rule]
    n = len(np.unique(problem.groups[problem.y == code]))
    if asked**n > 0.05:
        needed = (
            f"at least {samples_needed(asked):,} are needed"
            if asked < 1
            else "no number is enough for that"
        )
        message = (
            f"{n:,} independent {who} are too few to support a {rule} of {asked:g}: {needed}. "
            f"Without a single error, they would show only that it is above {0.05 ** (1 / n):.3f}."
        )
        yield Notice(f"few-{who}", message)
