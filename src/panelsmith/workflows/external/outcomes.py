"""A new cohort's outcome, in the classes or the time unit of a frozen model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from panelsmith.cohort import Cohort, Names, value_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.classes import ClassDecision
from panelsmith.model.decisions import BinaryDecision, Decision, SurvivalDecision
from panelsmith.results.survival import YEAR
from panelsmith.validation.binary import Binary
from panelsmith.validation.multiclass import Multiclass
from panelsmith.validation.time_to_event import TimeToEvent
from panelsmith.workflows.labels import with_labels
from panelsmith.workflows.options import EitherOutcome, flag
from panelsmith.workflows.outcomes import Outcome, survival_outcome

_MOST_RATIO = 10  # of follow-up; the nearest two units, months and years, differ by 12


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(EitherOutcome):
    takes_images = True

    horizon: float | None = None
    subgroup: Names | None = None
    shared_ids: str | None = None
    rediscover: bool = False
    backbone: str | Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shared_ids not in (None, "same", "different"):
            raise InputError(f"--shared-ids must be same or different; got {self.shared_ids!r}.")
        self.refuse(("features", "covariates", "harmonize", "fdr"), "a frozen model")

    def refuse(self, names: tuple[str, ...], what: str) -> None:
        if given := [name for name in names if getattr(self, name) is not None]:
            raise InputError(f"{flag(given[0])} does not apply to {what}; leave it out.")


def class_names(decision: Decision) -> list[str]:
    """In the order of their codes; empty for survival."""
    if isinstance(decision, BinaryDecision):
        return [decision.negative, decision.positive]
    return decision.classes if isinstance(decision, ClassDecision) else []


def outcome_for(decision: Decision, sheet: Cohort, options: ValidateOptions) -> tuple[Outcome, str]:
    """The outcome, whose cautions are on its sheet, and its name."""
    if isinstance(decision, SurvivalDecision):
        options.refuse(
            ("label", "positive", "negative"), "a survival model, which needs --endpoint"
        )
        return _times(decision, sheet, options)
    options.refuse(("endpoint", "time", "event"), "a classifier, which needs --label")
    if options.label is None:
        raise InputError(f"Give --label: the column that holds {listing(class_names(decision))}.")
    column = str(sheet.column(options.label, "--label").name)
    if isinstance(decision, BinaryDecision):
        return _two(decision, sheet, column, options), column
    options.refuse(("positive", "negative"), "several classes, whose spellings --merge aligns")
    return _several(class_names(decision), sheet, column), column


def _two(decision: BinaryDecision, sheet: Cohort, column: str, options: ValidateOptions) -> Outcome:
    values = sorted(sheet.samples[column].dropna().unique())
    cases, controls = (_spellings(name, values) for name in (decision.positive, decision.negative))
    positive, negative = options.positive, options.negative
    if positive is None and negative is None and len(values) > 1:
        if not cases and not (controls and len(values) == 2):
            raise InputError(
                f"The model tells {decision.positive!r} from {decision.negative!r}, but {column!r} "
                f"has {listing(values, 12)}. Say which is which with --positive and --negative."
            )
        positive = cases or None
        negative = controls or ("rest" if decision.negative == "other" else None)
    sheet, labels = with_labels(sheet, column, positive, negative)
    own, theirs = labels.classes, class_names(decision)
    if any(value_key(a) == value_key(b) for a, b in zip(own, theirs[::-1], strict=True)):
        raise InputError(
            f"The model's positive class is {theirs[1]!r} and its negative {theirs[0]!r}; "
            "--positive and --negative have them the other way round."
        )
    if list(map(value_key, own)) != list(map(value_key, theirs)):
        message = (
            f"{own[1]!r} was taken to be the model's {theirs[1]!r}, and {own[0]!r} its "
            f"{theirs[0]!r}."
        )
        sheet = sheet.noting([Notice("respelled", message)])
    task = Binary(decision.positive, decision.negative)
    return Outcome(sheet, labels.codes.to_numpy(float), task, [column])


def _spellings(name: str, values: list[str]) -> list[str]:
    """The values that are the class ``name``, or that were pooled into it as ``A+B``."""
    keys = {value_key(part) for part in (name, *name.split("+"))}
    return [value for value in values if value_key(value) in keys]


def _several(classes: list[str], sheet: Cohort, column: str) -> Outcome:
    sheet = sheet.without(sheet.samples[column].isna(), f"no value in {column!r}")
    values = sorted(sheet.samples[column].unique())
    keys = {value_key(name): k for k, name in enumerate(classes)}
    code = {value: keys[value_key(value)] for value in values if value_key(value) in keys}
    unseen = [value for value in values if value not in code]
    absent = [name for k, name in enumerate(classes) if k not in code.values()]
    merge = f"If only the spelling differs, align it with --merge '{column}:MODEL_CLASS=VALUE'."
    if len(classes) - len(absent) < 2:
        raise InputError(
            f"The model's classes are {listing(classes, 12)}, and fewer than two of them are in "
            f"{column!r}, which has {listing(values, 12)}. {merge}"
        )
    for value in unseen:
        sheet = sheet.without(sheet.samples[column] == value, f"the model never saw {value!r}")
    if unseen:
        message = f"The model never saw {listing(unseen)}; those samples were left out. {merge}"
        sheet = sheet.noting([Notice("unseen-class", message)])
    y = sheet.samples[column].map(code).to_numpy(float)
    return Outcome(sheet, y, Multiclass(tuple(classes)), [column], len(classes))


def _times(
    decision: SurvivalDecision, sheet: Cohort, options: ValidateOptions
) -> tuple[Outcome, str]:
    found, endpoint = survival_outcome(sheet, options.endpoint, options.time, options.event, None)
    sheet, (time, event), unit = found.sheet, found.y.T, decision.unit
    if unit and endpoint.unit:
        time = time * (YEAR[unit] / YEAR[endpoint.unit])
        if unit != endpoint.unit:
            message = f"Times were converted from {endpoint.unit} to the model's {unit}."
            sheet = sheet.noting([Notice("time-unit", message)])
    else:
        spans = f"follow-up ends at {time.max():g} here and at {decision.last:g} in training"
        if not 1 / _MOST_RATIO < time.max() / decision.last < _MOST_RATIO:
            fix = f"Say the unit in the column's name: --rename '{endpoint.columns[1]}=months'"
            raise InputError(
                f"The time units seem to differ: {spans}. "
                + (fix if unit else "Give the times in the unit of the training data")
                + "."
            )
        message = f"The two cohorts' time units were taken to be the same; {spans}."
        sheet = sheet.noting([Notice("time-unit", message)])
    task = TimeToEvent(decision.horizon, unit)
    return Outcome(sheet, np.column_stack([time, event]), task, found.columns), endpoint.name
