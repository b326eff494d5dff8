"""Which samples are cases and which are controls."""

from dataclasses import dataclass, replace

import pandas as pd

from panelsmith.clinical import known
from panelsmith.clinical.class_words import DISEASED, HEALTHY
from panelsmith.clinical.statuses import state_of
from panelsmith.cohort import Cohort, as_list, value_key
from panelsmith.errors import InputError, listing
from panelsmith.model.decisions import LabelValues
from panelsmith.model.prediction import NO_CALL
from panelsmith.options.types import Values

MAX_CLASSES = 100  # more values are an identifier or a measurement
_MOST_NAMED = 3  # pooled values in the name of their class


@dataclass(frozen=True, eq=False)
class Labels:
    """Each remaining sample's place in ``classes``. Of two classes, the negative comes first."""

    column: str
    classes: list[str]
    codes: pd.Series
    values: LabelValues  # of the first two classes


def with_labels(
    cohort: Cohort, label: str, positive: Values | None, negative: Values | None
) -> tuple[Cohort, Labels]:
    """Read the label as classes, and leave out the samples of none of them."""
    name = str(cohort.column(label, "--label").name)
    # A phrase such as "Unknown" is a class only if the user names it.
    asked = {value_key(value) for value in [*as_list(positive), *as_list(negative)]}
    named = [value for value in cohort.samples[name].unique() if value_key(value) in asked]
    labelled = known(cohort.samples[name]) | cohort.samples[name].isin(named)
    cohort = cohort.without(~labelled, f"no value in {name!r}")
    counts = cohort.samples[name].value_counts()
    values = sorted(counts.index)
    seen = listing((f"{value} ({counts[value]})" for value in values), 12)
    if len(values) < 2:
        raise InputError(
            f"The label {name!r} has only one class, {seen}; at least two are needed. Choose "
            "another --label, or check --where and the sample sheet."
            if values
            else f"The label {name!r} is empty for every sample; choose another --label."
        )
    cases = _spelled(positive, values, "--positive", seen)
    rest = isinstance(negative, str) and value_key(negative) == "rest" and "rest" not in values
    controls = [] if rest else _spelled(negative, values, "--negative", seen)
    if not cases and (controls or len(values) == 2):
        cases = [v for v in values if v not in controls] if controls else _diseased(values)
    if cases:
        others = [value for value in values if value not in cases]
        if set(cases) & set(controls) or not others:
            raise InputError(f"--positive leaves no class for --negative; {name!r} has {seen}.")
        if len(others) > 1 and not controls and not rest:
            raise InputError(
                f"Beside the positive class, {name!r} has {listing(others, 12)}. Name the "
                "controls with --negative, or pool all of them with --negative rest."
            )
        members = [controls or others, cases]
    elif len(values) == 2 or rest:
        raise InputError(f"Say with --positive which class of {name!r} is the disease: {seen}.")
    elif len(values) > MAX_CLASSES or counts.median() < 2:
        raise InputError(
            f"The label {name!r} has {len(values):,} values ({listing(values, 4)}), like an "
            "identifier or a measurement. Choose another --label, or pool values with --merge."
        )
    else:
        members = [[value] for value in values]
    code = {value: k for k, pooled in enumerate(members) for value in pooled}
    unused = ~cohort.samples[name].isin(list(code))
    cohort = cohort.without(unused, f"{name!r} is neither positive nor negative")
    classes = _class_names(members)
    if NO_CALL in map(value_key, classes):
        raise InputError(
            f"A class may not be called {NO_CALL!r}, which marks samples that cannot be scored. "
            "Leave those samples out with --where, or rename the class with --merge."
        )
    pooled = LabelValues(cases=tuple(members[1]), controls=tuple(members[0]))
    if rest:
        pooled = replace(pooled, rest="controls")
    elif positive is None and len(pooled.cases) > 1:
        pooled = replace(pooled, rest="cases")
    return cohort, Labels(name, classes, cohort.samples[name].map(code).astype(int), pooled)


def all_but(name: str) -> str:
    """What many pooled values are called, beside the class ``name``."""
    return f"non-({name})" if "+" in name.strip("+") else f"non-{name}"


def _class_names(members: list[list[str]]) -> list[str]:
    """Name each class by the values that it pools, or after the other class if they are many."""
    names = ["+".join(pooled) for pooled in members]
    many = [len(pooled) > _MOST_NAMED for pooled in members]
    if not any(many):
        return names
    if all(many):
        return ["negative", "positive"]
    return [all_but(names[1 - k]) if many[k] else names[k] for k in (0, 1)]


def _spelled(asked: Values | None, values: list[str], option: str, seen: str) -> list[str]:
    """Respell the values asked for as the sheet does. One with a comma may be given as it is."""
    spelling = {value_key(value): value for value in values}
    if isinstance(asked, str) and value_key(asked) in spelling:
        return [spelling[value_key(asked)]]
    if unknown := [value for value in as_list(asked) if value_key(value) not in spelling]:
        raise InputError(f"{option} names {listing(unknown)}, but the label's classes are {seen}.")
    return list(dict.fromkeys(spelling[value_key(value)] for value in as_list(asked)))


def likely_cases(pair: list[str]) -> tuple[str, bool]:
    """The likelier case of two values, the rarer last, and whether it is unmistakable."""
    if plain := _diseased(pair):
        return plain[0], True

    def rank(value: str) -> int:
        key = value_key(value)
        return (key in DISEASED or state_of(key) == "yes") - (key in HEALTHY)

    return max(reversed(pair), key=rank), False


def _diseased(pair: list[str]) -> list[str]:
    """The positive one of two values, if that is unmistakable."""
    orders = (pair, pair[::-1])
    return [a for a, b in orders if value_key(a) in DISEASED and value_key(b) in HEALTHY]
