"""Matching a new cohort's labels to the classes of a frozen model."""

from panelsmith.arrays import Floats
from panelsmith.clinical import known
from panelsmith.cohort import Cohort, value_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.decisions import BinaryDecision
from panelsmith.options.classes import Classes
from panelsmith.options.types import Values
from panelsmith.outcomes.classes.labels import Labels, all_but, with_labels


def two(
    decision: BinaryDecision, sheet: Cohort, column: str, options: Classes
) -> tuple[Cohort, Labels]:
    """Match a column to a model's positive and negative class; leave other samples out."""
    cells = sheet.samples[column]
    values = sorted(cells[known(cells)].unique())
    positive = options.positive
    negative = options.negative
    if positive is None and negative is None and len(values) > 1:
        positive, negative = _as_in_training(decision, values, column)
    sheet, labels = with_labels(sheet, column, positive, negative)
    own = labels.classes
    theirs = decision.class_names()
    if any(value_key(a) == value_key(b) for a, b in zip(own, theirs[::-1], strict=True)):
        raise InputError(
            f"The model's positive class is {theirs[1]!r} and its negative {theirs[0]!r}; "
            "--positive and --negative have them the other way round."
        )
    used = sheet.samples[column]
    familiar = all(
        used[labels.codes == code].isin(_of_class(decision, code, values)).all() for code in (0, 1)
    )
    if not familiar and list(map(value_key, own)) != list(map(value_key, theirs)):
        message = (
            f"{own[1]!r} was taken to be the model's {theirs[1]!r}, and {own[0]!r} its "
            f"{theirs[0]!r}."
        )
        sheet = sheet.noting([Notice("respelled", message)])
    return sheet, labels


def _as_in_training(
    decision: BinaryDecision, values: list[str], column: str
) -> tuple[Values | None, Values | None]:
    """The ``--positive`` and ``--negative`` that divide these ``values`` as training's were."""
    controls = _of_class(decision, 0, values)
    cases = _of_class(decision, 1, values)
    recorded = decision.label_values
    if controls and recorded.rest == "cases":
        return None, controls
    # Formats 1 and 2 tell only by the name of a class that it was all the others.
    rest_are_cases = len(values) == 2 or decision.positive == all_but(decision.negative)
    if not cases and not (controls and rest_are_cases):
        raise InputError(
            f"The model tells {decision.positive!r} from {decision.negative!r}, but {column!r} "
            f"has {listing(values, 12)}. Say which is which with --positive and --negative."
        )
    if recorded.rest == "controls":
        return cases or None, "rest" if cases else controls
    pooled = decision.negative in (all_but(decision.positive), "other")
    return cases or None, controls or ("rest" if pooled else None)


def _of_class(decision: BinaryDecision, code: int, values: list[str]) -> list[str]:
    """The ``values`` that training had among its controls (0) or its cases (1)."""
    recorded = (decision.label_values.controls, decision.label_values.cases)[code]
    names = [decision.class_names()[code], *recorded]
    return [value for value in values if any(spellings(name, [value]) for name in names)]


def spellings(name: str, values: list[str]) -> list[str]:
    """The values that are the class ``name``, or that were pooled into it as ``A+B``."""
    keys = {value_key(part) for part in (name, *name.split("+"))}
    return [value for value in values if value_key(value) in keys]


def several(classes: list[str], sheet: Cohort, column: str) -> tuple[Cohort, Floats]:
    """Match a column to a model's ``classes``: the samples, and each one's place among them."""
    keys = {value_key(name): k for k, name in enumerate(classes)}
    cells = sheet.samples[column]
    labelled = known(cells) | cells.map(value_key, na_action="ignore").isin(list(keys))
    sheet = sheet.without(~labelled, f"no value in {column!r}")
    values = sorted(sheet.samples[column].unique())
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
    return sheet, sheet.samples[column].map(code).to_numpy(float)
