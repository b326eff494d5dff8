"""The options that shape sample columns and choose samples: rename, derive, merge and where."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools
from panelsmith.assays.columns import COLUMN
from panelsmith.clinical import cells
from panelsmith.cohort import STUDY, Cohort, as_list, by_key, column_key, find_column, value_key
from panelsmith.errors import InputError, listing
from panelsmith.options.declaration import as_items
from panelsmith.options.types import Rules, Values

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_FILTER = r"(.+?)(!=|==?|[<>]=?)(.+)"
_EQUALITY = r"(.*?[^<>!=])(!=|==?)(.+)"


def renamed(cohorts: list[Cohort], rules: Rules | None) -> list[Cohort]:
    """Apply ``OLD=NEW`` in each study that has the column."""
    for rule in as_items(rules):
        old, new = _parse_rule(rule, r"(.+?)=(.+)", "--rename", "OLD=NEW")
        having = [_has_column(cohort, old) for cohort in cohorts]
        if not any(having):
            find_column({name for cohort in cohorts for name in cohort.samples}, old, "--rename")
        cohorts = [
            with_name(cohort, old, new) if has else cohort
            for cohort, has in zip(cohorts, having, strict=True)
        ]
    return cohorts


def former_names(cohort: Cohort, rules: Rules | None) -> dict[str, str]:
    """The columns of this study that ``rules`` will rename, by the ``column_key`` of new names."""
    pairs = (_parse_rule(rule, r"(.+?)=(.+)", "--rename", "OLD=NEW") for rule in as_items(rules))
    return {column_key(new): old for old, new in pairs if _has_column(cohort, old)}


def derived(cohort: Cohort, rules: Rules | None) -> Cohort:
    """Apply ``[STUDY:]COL=REGEX``: the first group found in a sample's name, or the whole match."""
    for rule in as_items(rules):
        name, pattern = _parse_rule(rule, r"(.+?)=(.+)", "--derive", "COL=REGEX")
        name, scope = _scoped(cohort, name, rule)
        try:
            names = zip(cohort.samples.index, scope, strict=True)
            found = [re.search(pattern, sample) if within else None for sample, within in names]
        except re.error as error:
            raise InputError(
                f"--derive {rule!r} has a faulty regular expression ({error}); "
                "'group=^([^_]+)' takes what precedes the first underscore."
            ) from None
        values = [m and (next(filter(None, m.groups() or m.group(0, 0)), None)) for m in found]
        if not any(values):
            raise InputError(
                f"--derive {rule!r} matches no sample name; they are like "
                f"{listing(cohort.samples.index[scope], 3)}."
            )
        if _has_column(cohort, name):  # other studies may bring their own values
            old = cohort.column(name, "--derive")
            name = old.name
            values = [new or cell for new, cell in zip(values, old, strict=True)]
        cohort = _with_column(cohort, name, values)
    return cohort


def selected(cohort: Cohort, merge: Rules | None, where: Rules | None) -> Cohort:
    """Pool values, then keep samples. A filter may name a value from before or after pooling."""
    before = cohort
    for rule in as_items(merge):
        name, new, values = _parse_rule(rule, r"(.+?):(.+?)=(.+)", "--merge", "COL:NEW=A,B")
        column = cohort.column(name, "--merge")
        cohort = _with_column(cohort, column.name, column.mask(among([column], values, rule), new))
    unwanted = [(rule, _unwanted(cohort, before, rule)) for rule in as_items(where)]
    index = cohort.samples.index
    for rule, samples in unwanted:
        cohort = cohort.without(cohort.samples.index.isin(index[samples]), f"--where {rule}")
        if not len(cohort.samples):
            raise InputError(f"--where {rule!r} leaves no sample; loosen the filters.")
    return cohort


def _unwanted(cohort: Cohort, before: Cohort, rule: str) -> Bools:
    """The samples that one ``--where`` leaves out. ``before`` is the cohort before merging."""
    name, sign, values = _parse_rule(rule, _FILTER, "--where", "COL=A,B, COL!=A or COL>0.6")
    equality = re.fullmatch(_EQUALITY, rule.strip())
    if equality and _has_column(cohort, equality[1]):  # a column may be called `age>60`
        name, sign, values = (part.strip() for part in equality.groups())
    studies = cohort.samples.get(STUDY)
    (name, scope) = _scoped(cohort, name, rule)
    column = cohort.column(name, "--where")
    if studies is not None:
        filled = column[scope].notna().groupby(studies[scope]).any()
        if not filled.all():
            raise InputError(
                f"--where {rule!r}: study {filled.idxmin()!r} has no column {column.name!r}. Limit "
                f"the filter to one study, as in 'STUDY:{name}{sign}{values}', or use --rename."
            )
    if sign in _COMPARISONS:
        return scope & ~_compared(column.where(scope), sign, values, rule)
    found = among([column, before.samples[column.name]], values, rule)
    return scope & (found if sign == "!=" else ~found)


def _compared(column: pd.Series, sign: str, bound: str, rule: str) -> Bools:
    """Where the comparison holds, which it never does for a missing value."""
    limit = cells.numbers(pd.Series([bound]))[0]
    if np.isnan(limit) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", bound):
        raise InputError(f"In --where {rule!r}, {bound!r} is not plainly a number, such as 0.6.")
    values = cells.numbers(column)
    if strays := cells.strays(column, values):
        raise InputError(
            f"--where {rule!r} compares numbers, but column {column.name!r} holds "
            f"{listing(strays)}; correct these, or list the wanted values as COL=A,B."
        )
    return np.asarray(_COMPARISONS[sign](values, limit))


def _scoped(cohort: Cohort, name: str, rule: str) -> tuple[str, Bools]:
    """The column of ``COL`` or ``STUDY:COL``, and the samples that the rule is for."""
    if ":" not in name or STUDY not in cohort.samples or _has_column(cohort, name):
        return name, np.ones(len(cohort.samples), bool)
    study, name = name.split(":", 1)
    return name.strip(), among([cohort.samples[STUDY]], study, rule)


def among(columns: list[pd.Series], values: Values | None, rule: str) -> Bools:
    """Where any of the columns holds one of the values; a value that none holds is a mistake."""
    keys = [column.map(value_key, na_action="ignore") for column in columns]
    present = {key for column in keys for key in column.dropna()}
    wanted = [str(values)] if value_key(values) in present else as_list(values)
    if unknown := [value for value in wanted if value_key(value) not in present]:
        raise InputError(
            f"In {rule!r}, column {columns[0].name!r} has no value {listing(unknown)}; "
            f"choose from {listing(sorted(columns[0].dropna().unique()), 20)}."
        )
    return np.any([column.isin(list(map(value_key, wanted))) for column in keys], axis=0)


def with_name(cohort: Cohort, old: str, new: str) -> Cohort:
    """Rename a sample column, and the features that a table has of it."""
    old = find_column(cohort.samples.columns, old, "--rename")
    if column_key(old) != column_key(new) and _has_column(cohort, new):
        raise InputError(
            f"--rename {old}={new}: there is a column {new!r} already; choose another name."
        )
    features = cohort.features
    if assays.of(cohort).tabular and COLUMN in features:
        origin = features[COLUMN].mask(features[COLUMN] == old, new)
        features = features.assign(**{COLUMN: origin}).rename(index={old: new})
    return replace(cohort, samples=cohort.samples.rename(columns={old: new}), features=features)


def _has_column(cohort: Cohort, name: str) -> bool:
    return column_key(name) in by_key(cohort.samples)


def _with_column(cohort: Cohort, name: str, values: Sequence[object]) -> Cohort:
    samples = cohort.samples.copy()
    samples[name] = pd.Series(list(values), samples.index, dtype=object)
    return replace(cohort, samples=samples)


def _parse_rule(rule: str, pattern: str, option: str, form: str) -> list[str]:
    found = re.fullmatch(pattern, rule.strip())
    parts = [part.strip() for part in found.groups()] if found else [""]
    if not all(parts):
        raise InputError(f"{option} {rule!r} is not understood; write it as {form}.")
    return parts
