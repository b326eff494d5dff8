"""Cohorts' own names for sample columns and classes, translated into those of the analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from panelsmith.clinical import known
from panelsmith.cohort import Cohort, as_list, by_key, column_key, value_key
from panelsmith.cohort.blocks import about_cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.samples.selection import among, with_name
from panelsmith.options.classes import Classes
from panelsmith.options.cohorts import with_own
from panelsmith.options.declaration import Options, flag

Own = Mapping[str, Any]
"""One cohort's own options, by name."""

_OUTCOMES = ("label", "target")  # which no cohort may lack; follow-up is read study by study
_COLUMNS = (*_OUTCOMES, "group", "batch")


def in_shared_words(
    cohorts: Sequence[Cohort], names: Sequence[str], owns: Sequence[Own], options: Options
) -> list[Cohort]:
    """Give each cohort's own columns and classes the names that the analysis has for them."""
    translated = []
    for cohort, name, own in zip(cohorts, names, owns, strict=True):
        with about_cohort(name):
            translated.append(_with_shared_columns(cohort, name, own, options))
    classes = options.part(Classes)
    spelling = [k for k, own in enumerate(owns) if "positive" in own or "negative" in own]
    if not spelling:
        return translated
    if classes.label is None or classes.positive is None:
        raise InputError("A cohort names its classes, so the analysis needs label and positive.")
    asked = [replace(with_own(classes, own), label=classes.label) for own in owns]
    plain_first = sorted(range(len(owns)), key=spelling.__contains__)
    control = _word_for_controls([(translated[k], asked[k]) for k in plain_first], classes)
    case = as_list(classes.positive)[0]
    for k in spelling:
        with about_cohort(names[k]):
            translated[k] = _with_shared_classes(translated[k], names[k], asked[k], case, control)
    return translated


def _with_shared_columns(cohort: Cohort, name: str, own: Own, options: Options) -> Cohort:
    """Rename the columns. Another that has the shared name already is set aside."""
    for option in _COLUMNS:
        shared = getattr(options, option, None)
        if not shared or (option not in own and option not in _OUTCOMES):
            continue
        column = str(cohort.column(own.get(option, shared), flag(option)).name)
        namesake = by_key(cohort.samples).get(column_key(shared))
        if namesake not in (None, column):
            cohort = with_name(cohort, str(namesake), f"{namesake} of {name}")
        cohort = with_name(cohort, column, shared)
    return cohort


def _word_for_controls(cohorts: Sequence[tuple[Cohort, Classes]], classes: Classes) -> str:
    """What the shared options call controls, or else the first cohort that has any."""
    cases = as_list(classes.positive)
    if classes.negative is not None:
        return f"non-{cases[0]}" if classes.negative == "rest" else as_list(classes.negative)[0]
    for cohort, own in cohorts:
        labels = cohort.column(str(classes.label), "--label")
        words = as_list(own.negative) or _other_values(labels, as_list(own.positive))
        if words and value_key(words[0]) not in map(value_key, [*cases, "rest"]):
            return words[0]
    return f"non-{cases[0]}"


def _other_values(labels: pd.Series, cases: Sequence[str]) -> list[str]:
    """The label's values beside the ``cases``, one spelling of each."""
    spellings = {value_key(value): value for value in labels[known(labels)].unique()}
    return [value for key, value in spellings.items() if key not in map(value_key, cases)]


def _with_shared_classes(
    cohort: Cohort, name: str, own: Classes, case: str, control: str
) -> Cohort:
    """Call the cohort's cases and controls by the shared words, and leave out its other samples."""
    labels = cohort.column(str(own.label), "--label")
    cases = among([labels], own.positive, "positive")
    notices = []
    if own.negative not in (None, "rest"):
        controls = among([labels], own.negative, "negative")
    else:
        controls = known(labels).to_numpy() & ~cases
        others = _other_values(labels, list(labels[cases].unique()))
        if own.negative is None and len(others) > 1:
            raise InputError(
                f"Beside the positive class, {labels.name!r} has {listing(others, 12)}. Name the "
                'controls with negative in its table, or pool all of them with negative = "rest".'
            )
        if own.negative is None and others and value_key(others[0]) != value_key(control):
            message = f"In {name}, {others[0]!r} is not positive, and was taken as {control!r}."
            notices.append(Notice("controls-named", message))
    if (cases & controls).any():
        raise InputError(f"{listing(labels[cases & controls].unique())} is positive and negative.")
    shared = labels.mask(cases, case).mask(controls, control)
    cohort = replace(cohort, samples=cohort.samples.assign(**{str(labels.name): shared}))
    neither = labels.notna().to_numpy() & ~(cases | controls)
    reason = f"{labels.name!r} is neither positive nor negative"
    return cohort.without(neither, reason).noting(notices)
