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
_UNSTATED = PlanOptions()


@dataclass(frozen=True)
class Need:
    """What one measure needs for a 95% interval of this ``width``, if it is as ``expected``."""

    measure: str
    expected: float
    width: float
    cases: int
    controls: int


@dataclass(frozen=True, repr=False)
class StudyPlan:
    """``cases`` and ``controls`` meet every one of the ``needs``, at the given ``prevalence``."""

    prevalence: float
    needs: list[Need]
    simulated: bool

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
        lines = [f"For a validation study in which {100 * self.prevalence:.3g}% are cases:"]
        lines += [
            f"  {need.measure} of {need.expected:.3g}, in a 95% interval {need.width:g} wide: "
            f"{need.cases:,} cases and {need.controls:,} controls"
            for need in self.needs
        ]
        lines.append(f"For all of these: {self.cases:,} cases and {self.controls:,} controls.")
        if self.simulated:
            lines.append("The result that this rests on is of simulated data.")
        return "\n".join(lines)


@keywords(PlanOptions)
def plan(result: Result | Location | None = None, options: PlanOptions = _UNSTATED) -> StudyPlan:
    """How many cases and controls a validation study needs, for a stated precision.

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
    needs = [
        Need(
            name,
            expected,
            width,
            _round_up(total * prevalence),
            _round_up(total * (1 - prevalence)),
        )
        for name, expected, width, total in _totals(options, prevalence)
    ]
    if not needs:
        raise InputError("Give a result's folder, or --auc, --sensitivity or --specificity.")
    return StudyPlan(prevalence, needs, simulated)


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
    width = options.width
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


def _round_up(size: float) -> int:
    return math.ceil(round(size, 6))
