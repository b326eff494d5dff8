"""``plan``: the size of a validation study."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from panelsmith.api.result import Result, load_result
from panelsmith.errors import InputError
from panelsmith.options.keywords import keywords
from panelsmith.options.planning import PlanOptions
from panelsmith.options.types import Location
from panelsmith.stats import sample_size

_EVEN = 0.5  # as many controls as cases
_WIDTH = 0.1
# An interval 0.1 wide around 99% reaches down to 89%, which is eleven times the errors. So above
# 90%, a study without a stated goal or width must rule out twice the errors, or else 1 in 100.
_HIGHEST_BY_WIDTH = 0.9
_ERRORS_RULED_OUT = 2
_HIGHEST_DEFAULT_GOAL = 0.99
_LEAST_MARGIN = 0.001  # between a goal and what is expected; less takes millions of samples
_UNSTATED = PlanOptions()


@dataclass(frozen=True)
class Need:
    """What one measure needs, if it is as ``expected``, for a 95% interval.

    The interval is of this ``width``, or else lies wholly above the ``goal``.
    """

    measure: str
    expected: float
    width: float | None
    cases: int
    controls: int
    goal: float | None = None

    def __str__(self) -> str:
        aim = f"{self.width:g} wide" if self.width else f"above {self.goal:.4g}"
        sizes = {"cases": self.cases, "controls": self.controls}
        people = " and ".join(f"{n:,} {name}" for name, n in sizes.items() if n)
        measure = self.measure.removesuffix(" goal")
        return f"{measure} of {self.expected:.3g}, in a 95% interval {aim}: {people}"


@dataclass(frozen=True, repr=False)
class StudyPlan:
    """The size of a validation study. ``cases`` and ``controls`` meet every one of the ``needs``.

    ``power`` is the chance that such a study meets all its goals.
    """

    prevalence: float
    needs: list[Need]
    simulated: bool
    power: float

    @property
    def cases(self) -> int:
        return max(need.cases for need in self.needs)

    @property
    def controls(self) -> int:
        return max(need.controls for need in self.needs)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.needs)).set_index("measure")

    def __repr__(self) -> str:
        lines = []
        if of_width := [f"  {need}" for need in self.needs if need.width]:
            share = f"{100 * self.prevalence:.3g}%"
            lines += [f"For a validation study in which {share} are cases:", *of_width]
        if of_goal := [f"  {need}" for need in self.needs if need.goal]:
            lines += [f"For a chance of {100 * self.power:.3g}% to meet every goal:", *of_goal]
        lines.append(f"For all of these: {self.cases:,} cases and {self.controls:,} controls.")
        if self.simulated:
            lines.append("The result that this rests on is of simulated data.")
        return "\n".join(lines)


@keywords(PlanOptions)
def plan(result: Result | Location | None = None, options: PlanOptions = _UNSTATED) -> StudyPlan:
    """How many cases and controls a validation study needs, for stated goals or precision.

    Parameters
    ----------
    result
        An analysis or a validation of two classes, or its folder. It supplies every expected
        value that is not stated.
    """
    simulated = False
    if result is not None:
        result = result if isinstance(result, Result) else load_result(result)
        options = _completed(options, result)
        simulated = result.data.simulated
    prevalence = options.prevalence or _EVEN
    goals = _goals(options)
    needs = [
        Need(
            name,
            expected,
            width,
            _round_up(total * prevalence),
            _round_up(total * (1 - prevalence)),
        )
        for name, expected, width, total in _totals(options, prevalence)
        if options.width or name not in goals
    ]
    needs += _for_goals(options, goals)
    if not needs:
        raise InputError("Give a result's folder, or --auc, --sensitivity or --specificity.")
    return StudyPlan(prevalence, needs, simulated, options.power)


def _completed(options: PlanOptions, result: Result) -> PlanOptions:
    """Take each expected value that was not stated from a result of two classes."""
    counts = list((result.data.classes or {}).values())
    found = result.metrics_table["value"]
    if len(counts) != 2 or "auc" not in found:
        raise InputError(
            "plan takes a result of classify or validate with two classes. For any other, leave "
            "it out and state --auc, --sensitivity or --specificity."
        )
    if options.auc is None and not 0.5 < found["auc"] < 1:
        raise InputError(
            f"The result's AUC is {found['auc']:.3f}, which no study can be sized for. State "
            "with --auc the AUC that you expect in new patients, above 0.5 and below 1."
        )
    return replace(
        options,
        auc=options.auc or found["auc"],
        sensitivity=options.sensitivity or found["sensitivity"] or None,
        specificity=options.specificity or found["specificity"] or None,
        prevalence=options.prevalence or counts[0] / sum(counts),
    )


def _totals(options: PlanOptions, prevalence: float) -> Iterator[tuple[str, float, float, float]]:
    """Each measure with its expected value, its width, and the samples that it needs in all."""
    width = options.width or _WIDTH
    if options.auc:
        yield "AUC", options.auc, width, sample_size.for_auc(options.auc, prevalence, width)
    if options.sensitivity:
        cases = sample_size.for_proportion(options.sensitivity, width)
        yield "sensitivity", options.sensitivity, width, cases / prevalence
    if options.specificity:
        controls = sample_size.for_proportion(options.specificity, width)
        yield "specificity", options.specificity, width, controls / (1 - prevalence)
    if options.auc:
        width = options.calibration_width
        ratio = sample_size.for_observed_over_expected(prevalence, width)
        yield "observed over expected", 1.0, width, ratio
        slope = sample_size.for_calibration_slope(options.auc, prevalence, width)
        yield "calibration slope", 1.0, width, slope


def _for_goals(options: PlanOptions, goals: dict[str, float]) -> Iterator[Need]:
    """Size each goal. It takes only its own class, unless the study's prevalence is known."""
    for measure, goal in goals.items():
        expected = getattr(options, measure)
        # Cases and controls are independent, so the goals' powers multiply.
        size = sample_size.for_goal(expected, goal, options.power ** (1 / len(goals)))
        odds = options.prevalence / (1 - options.prevalence) if options.prevalence else None
        name = f"{measure} goal" if options.width else measure  # a width has a row of its own
        if measure == "sensitivity":
            yield Need(name, expected, None, size, _round_up(size / odds) if odds else 0, goal)
        else:
            yield Need(name, expected, None, _round_up(size * odds) if odds else 0, size, goal)


def _goals(options: PlanOptions) -> dict[str, float]:
    """The goal of each measure that has one, stated or by default."""
    goals = {}
    for measure in ("sensitivity", "specificity"):
        expected = getattr(options, measure)
        if goal := getattr(options, f"{measure}_goal"):
            _check_goal(measure, expected, goal)
            goals[measure] = goal
        elif expected and expected > _HIGHEST_BY_WIDTH and not options.width:
            goal = round(1 - _ERRORS_RULED_OUT * (1 - expected), 4)
            goals[measure] = min(goal, _HIGHEST_DEFAULT_GOAL)
    return goals


def _check_goal(measure: str, expected: float | None, goal: float) -> None:
    if not expected:
        raise InputError(f"--{measure}-goal needs the --{measure} that you expect, or a result.")
    if round(expected - goal, 9) < _LEAST_MARGIN:
        raise InputError(
            f"A study can show a {measure} above {goal:g} only if the true one is higher, by "
            f"{_LEAST_MARGIN:g} or more, and {expected:.4g} is expected. Lower --{measure}-goal."
        )


def _round_up(size: float) -> int:
    return math.ceil(round(size, 6))
