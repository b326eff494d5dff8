"""The keys of a study file: a command's options, and the tables of its cohorts."""

import datetime
import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from panelsmith.cohort import as_list
from panelsmith.cohort.blocks import about_cohort
from panelsmith.errors import InputError
from panelsmith.options import commands
from panelsmith.options.cohorts import OWN_OPTIONS, laid_over
from panelsmith.options.declaration import DeclaredOption, Options, as_items

COMMANDS: dict[str, type[Options]] = {
    "classify": commands.ClassifyOptions,
    "survival": commands.SurvivalOptions,
    "regress": commands.RegressOptions,
    "scan": commands.ScanOptions,
    "validate": commands.ValidateOptions,
    "recalibrate": commands.RecalibrateOptions,
    "adapt": commands.AdaptOptions,
    "predict": commands.PredictOptions,
    "convert": commands.ConvertOptions,
}
OF_A_MODEL = ("validate", "recalibrate", "adapt", "predict")
"""The commands whose ``model`` is a saved one, and their first argument."""

Table = dict[str, Any]

_SYNONYMS = {
    "version": "format",
    "with": "with_",
    "sheets": "samples",
    "sample_sheet": "samples",
    "sample_sheets": "samples",
    "id_column": "id",
    "event_values": "event_value",
    "cohort": "cohorts",
    "studies": "cohorts",
}
_FOLLOW_UP = ("endpoint", "time", "event", "censored")
_OUTCOMES = (("label",), ("positive",), ("target",), _FOLLOW_UP)


def key_of(name: str) -> str:
    """Spell an option as a key: its flag without the leading dashes."""
    return name.rstrip("_").replace("_", "-")


def by_name(table: Mapping[str, Any]) -> Table:
    """A table under the names that options have in Python, whether it writes - or _."""
    named: Table = {}
    for key, value in table.items():
        name = re.sub(r"[-_\s]+", "_", key.strip("-_ ").lower())
        name = _SYNONYMS.get(name, name)
        if name in named:
            raise InputError(f"{key!r} is given twice, in two spellings; keep one.")
        named[name] = value
    return named


def command_of(document: Table) -> str:
    command = str(document.get("command", "")).strip().lower()
    if command in COMMANDS:
        return command
    problem = f"The command {command!r} is unknown." if command else "It names no command."
    example = [*difflib.get_close_matches(command, COMMANDS, n=1), "classify"][0]
    raise InputError(
        f'{problem} Begin with a line such as command = "{example}"; the commands are '
        f"{', '.join(COMMANDS)}."
    )


def arguments_of(command: str, document: Table) -> Table:
    """Check the keys of a file, and give its ``data``, any ``model`` and its options by name.

    Cohorts' tables become the items of ``data``, as ``io.inputs.Input`` takes them.
    """
    document = {name: value for name, value in document.items() if name != "command"}
    for section in ("options", command):
        if isinstance(document.get(section), dict):
            inner = by_name(document.pop(section))
            document = by_name({**{f"-{name}": v for name, v in document.items()}, **inner})
    declared = {each.name: each for each in COMMANDS[command].declared()}
    tables = list(_cohort_tables(document))
    positional = ["data", "model"] if command in OF_A_MODEL else ["data"]
    given: Table = {}
    for name, value in document.items():
        if name in positional:
            given[name] = [_value_as_text(name, item) for item in as_items(value)]
        elif name in declared:
            given[name] = _value(declared[name], value)
        elif isinstance(value, dict) and "data" in value:
            raise InputError(f"If [{name}] is a cohort, call its table [cohorts.{name}].")
        else:
            raise _unknown(name, [*declared, *positional, "cohorts", "format"], command)
    if bool(tables) == bool(given.get("data")):
        raise InputError('Give either data = "FILE", or a table [cohorts.NAME] for each cohort.')
    if command in OF_A_MODEL:
        if len(given.get("model", ())) != 1:
            raise InputError(f'{command} needs model = "PATH", the folder of one analysis.')
        [given["model"]] = given["model"]
    if tables:
        given = _with_cohorts(
            given, [_cohort(table, declared, command) for table in tables], command
        )
    if absent := [name for name in COMMANDS[command].required if name not in {*given, "out"}]:
        raise InputError(f"{command} needs the key {key_of(absent[0])!r}.")
    return given


def _cohort_tables(document: Table) -> Iterator[Table]:
    """Take the cohorts out: ``[cohorts.NAME]``, or ``[[cohorts]]`` with a ``name`` each."""
    for name, value in list(document.items()):
        items = as_items(value)
        of_tables = bool(items) and all(isinstance(item, dict) for item in items)
        if name == "cohorts" or (name in ("data", "study") and of_tables):
            del document[name]
            if isinstance(value, dict) and not isinstance(value.get("data"), str):
                for cohort, table in value.items():
                    yield {"name": cohort} | _as_table(table)
            else:
                yield from map(_as_table, items)


def _as_table(cohort: Any) -> Table:
    return by_name(cohort) if isinstance(cohort, dict) else {"data": cohort}


def _cohort(table: Table, declared: Mapping[str, DeclaredOption], command: str) -> Table:
    """Check one cohort's table."""
    own = [name for name in declared if name in OWN_OPTIONS or name == "with_"]
    cohort = {}
    with about_cohort(str(table.get("name", table.get("data", "")))):
        for name, value in table.items():
            if name in ("name", "data"):
                cohort[name] = _value_as_text(name, value)
            elif name in own:
                cohort[name] = _value(declared[name], value)
            elif name in declared:
                raise InputError(
                    f"{key_of(name)!r} is for the whole analysis; move it above the first table."
                )
            else:
                raise _unknown(name, ["name", "data", *own], command)
        if not cohort.get("data"):
            raise InputError('Its table needs data = "FILE".')
        for name in own:
            declared[name].check(cohort.get(name))
    return cohort


def _with_cohorts(shared: Table, cohorts: list[Table], command: str) -> Table:
    """Make the cohorts the data. What only their tables name, the analysis names as the first."""
    names = [cohort["name"].casefold() for cohort in cohorts if "name" in cohort]
    if len(set(names)) < len(names):
        raise InputError("Two cohorts have one name; give each its own.")
    further = [rule for cohort in cohorts for rule in as_items(cohort.pop("with_", None))]
    if further:
        shared = shared | {"with_": [*as_items(shared.get("with_")), *further]}
    if len(cohorts) == 1:
        own = {name: value for name, value in cohorts[0].items() if name != "name"}
        return laid_over(shared, own) | {"data": [own["data"]]}
    own_times = any(name in cohort for cohort in cohorts for name in _FOLLOW_UP)
    if own_times and len(as_list(shared.get("endpoint"))) > 1:
        raise InputError("With several endpoints, rename each cohort's columns to the shared ones.")
    if command != "validate":  # which reads each cohort's outcome on its own
        shared = _completed(shared, cohorts)
    return shared | {"data": cohorts}


def _completed(shared: Table, cohorts: list[Table]) -> Table:
    """Add the names that cohorts must share to be joined, where only their own tables give any."""
    shared = dict(shared)
    for names in _OUTCOMES:
        naming = [any(name in cohort for name in names) for cohort in cohorts]
        if any(name in shared for name in names) or not any(naming):
            continue
        if not all(naming):
            lacking = cohorts[naming.index(False)]
            raise InputError(
                f"Some cohorts give {' or '.join(names)}, and "
                f"{lacking.get('name', lacking['data'])!r} does not. Give it in every table, or "
                "above the first for those that lack it."
            )
        shared |= {name: cohorts[0][name] for name in names if name in cohorts[0]}
    for name in ("group", "batch"):
        if first := next((cohort[name] for cohort in cohorts if name in cohort), None):
            shared.setdefault(name, first)
    return shared


def _unknown(name: str, known: Collection[str], command: str) -> InputError:
    """Refuse a key, with the nearest that is right."""
    keys = [key_of(each) for each in known]
    key = key_of(name)
    others = [other for other, kind in COMMANDS.items() if name in kind.__dataclass_fields__]
    within = [each for each in keys if each in key.split("-")]
    close = [*difflib.get_close_matches(key, keys, n=1), *within]
    hint = f"Did you mean {close[0]!r}?" if close else f"See panelsmith {command} --help-all."
    if others and command not in others:
        hint = f"It is an option of {', '.join(others)}. {hint}"
    return InputError(f"{command} takes no key {key!r}. {hint}")


def _value(each: DeclaredOption, value: Any) -> Any:
    """Turn a key's value into the option's, as if it had been typed after the flag."""
    key = key_of(each.name)
    if isinstance(value, bool) and (each.option.bare or not each.option.placeholder):
        return value
    if not each.option.placeholder:
        raise InputError(f"{key!r} must be true or false, without quotes; got {value!r}.")
    if each.option.repeatable or each.takes_list:
        if isinstance(value, dict):
            return list(_rules(key, value, one_each=each.name == "with_"))
        if isinstance(value, list):
            return [_value_as_text(key, item) for item in value]
    elif isinstance(value, list) and "Sequence" in each.type:
        return ",".join(_value_as_text(key, item) for item in value)
    text = _value_as_text(key, value)
    with suppress(ValueError):
        return each.parser(text)
    kind = "a whole number" if each.parser is int else "a number"
    raise InputError(f"{key!r} must be {kind}; got {value!r}.")


def _rules(key: str, table: Table, *, one_each: bool) -> Iterator[str]:
    """Write ``{a = "b"}`` as ``a=b``, and ``{a = {b = ["c", "d"]}}`` as ``a:b=c,d``."""
    for left, right in table.items():
        if isinstance(right, dict):
            yield from (f"{left}:{rule}" for rule in _rules(key, right, one_each=one_each))
            continue
        values = [_value_as_text(key, item) for item in as_items(right)]
        yield from (f"{left}={each}" for each in (values if one_each else [",".join(values)]))


def _value_as_text(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float | datetime.date):
        return str(value)
    raise InputError(f"{key!r} takes one value here, such as a text in quotes; got {value!r}.")
