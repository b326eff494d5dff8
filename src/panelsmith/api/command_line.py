"""A call in Python, spelled as the command line that does the same."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from panelsmith.io.inputs import inputs_of
from panelsmith.options.declaration import DeclaredOption, Group, Options, flag
from panelsmith.options.fusion import Fusion


def command_words(command: str, data: Any, options: Options, model: Any) -> list[str]:
    """The command line of a call, without the flags that leave its result alone."""
    words = ["panelsmith", command, *_as_words(as_json([] if model is None else model))]
    for each in inputs_of(data):
        words.append(f"{each.name}={as_json(each.item)}" if each.stated else as_json(each.item))
    options = with_typed_rules(options)
    for declared in options.given():
        if declared.option.changes_result:
            words += _flag_words(declared, as_json(getattr(options, declared.name)))
    return words


def with_typed_rules(options: Group) -> Group:
    """The options with ``--with`` as it is typed."""
    further = options.part(Fusion).further_types().items()
    rules = [f"{name}={as_json(study)}" for name, studies in further for study in studies]
    return replace(options, with_=rules or None)  # type: ignore[call-arg]


def _flag_words(each: DeclaredOption, value: Any) -> list[str]:
    if value is True:
        return [flag(each.name)]
    uses = _as_words(value) if each.option.repeatable else [",".join(_as_words(value))]
    return [word for use in uses for word in (flag(each.name), use)]


def as_json(value: Any) -> Any:
    """Turn an option's value into plain data; any other object becomes the name of its type."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1:
        return [as_json(item) for item in value]
    return repr(value) if hasattr(value, "get_params") else f"<{type(value).__name__}>"


def _as_words(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]
