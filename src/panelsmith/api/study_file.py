"""``study.toml``: a command with its data and options, and paths relative to the file."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w

from panelsmith.api import study_keys
from panelsmith.api.models import Model, stored_at
from panelsmith.api.study_keys import COMMANDS, OF_A_MODEL, Table, key_of
from panelsmith.errors import InputError
from panelsmith.io.archives import is_accession
from panelsmith.options.declaration import DeclaredOption, Options, as_items
from panelsmith.options.types import Data, Location
from panelsmith.results.common import FORMAT
from panelsmith.version import __version__

FILE_NAME = "study.toml"
_LARGEST = 5_000_000  # bytes; a list of every gene takes a tenth of this
_ALWAYS_PATHS = ("data", "samples", "with_", "out")


@dataclass(frozen=True)
class _Located:
    """An absolute path, with the text around it in ``NAME=PATH`` or ``genes.gtf:gene-body``."""

    path: Path
    before: str = ""
    after: str = ""

    def seen_from(self, folder: Path) -> str:
        """The text as it reads in ``folder``: relative, unless they share only the disk's root."""
        real = folder.resolve()
        linked = self.path.parent.resolve() / self.path.name
        for path, start in [(self.path, folder.absolute()), (linked, real)]:
            if path.parts[:2] == start.parts[:2]:
                relative = Path(os.path.relpath(path, start))
                if (real / relative).resolve() == self.path.resolve():  # a link may redirect ..
                    return f"{self.before}{relative.as_posix()}{self.after}"
        return f"{self.before}{self.path.as_posix()}{self.after}"


@dataclass(frozen=True)
class StudyFile:
    """A command, and by name its ``data``, any saved ``model`` and its options."""

    command: str
    given: Table

    @classmethod
    def read(cls, path: Location) -> Self:
        """Open a study file, or the folder of the analysis that wrote one."""
        source = Path(path).expanduser()
        source = source / FILE_NAME if source.is_dir() else source
        if not source.is_file():
            raise InputError(f"There is no study file {source}; check the path.")
        try:
            document = study_keys.by_name(_read_toml(source))
            _check_format(document.pop("format", FORMAT))
            command = study_keys.command_of(document)
            given = study_keys.arguments_of(command, document)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        return cls(command, given)._anchored(source.absolute().parent.resolve())

    @classmethod
    def of_call(cls, command: str, data: Data, options: Options, model: Any) -> Self | None:
        """What repeats a call; None if it was given something that only memory holds."""
        given = {"model": _stored(model)} if command in OF_A_MODEL else {}
        if isinstance(data, Mapping) and "data" not in data:
            data = [{"name": name, "data": item} for name, item in data.items()]
        given["data"] = as_items(data)
        for each in options.given():
            if each.option.changes_result:
                given[each.name] = _as_typed(each, getattr(options, each.name))
        if (plain := _plain(given)) is None:
            return None
        try:
            study_keys.arguments_of(command, plain)
        except InputError:  # no key can hold it, as with gene lengths in a Series
            return None
        return cls(command, plain)._anchored(Path.cwd())

    def arguments(self) -> Table:
        """The keywords of the command's function, with paths as they read in the working folder."""

        def spelled(each: _Located) -> str:
            near = each.path.is_relative_to(Path.cwd())
            return each.seen_from(Path.cwd()) if near else f"{each.before}{each.path}{each.after}"

        return dict(_with_paths_spelled(self.given, spelled))

    def text(self, folder: Path) -> str:
        """The file as it must read to lie in ``folder``."""
        given = _with_paths_spelled(self.given, lambda each: each.seen_from(folder))
        data = given.pop("data")
        document = {"format": FORMAT, "command": self.command}
        if any(isinstance(item, dict) for item in data):
            tables = [_keyed(item if isinstance(item, dict) else {"data": item}) for item in data]
            document |= _keyed(given) | {"cohorts": _by_cohort(tables)}
        else:
            document |= _keyed({"data": data} | given)
        note = f"# Written by panelsmith {__version__}. Repeat with: panelsmith run {FILE_NAME}\n"
        return note + tomli_w.dumps(document)

    def _anchored(self, folder: Path) -> Self:
        """Find the values that are paths, which are relative to ``folder``."""
        declared = COMMANDS[self.command].declared()
        maybe = [each.name for each in declared if each.may_be_path]
        always = [*_ALWAYS_PATHS, "model"] if self.command in OF_A_MODEL else _ALWAYS_PATHS

        def anchored(name: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {key: anchored(key, each) for key, each in value.items()}
            if isinstance(value, list):
                return [anchored(name, each) for each in value]
            if isinstance(value, str) and name in (*always, *maybe):
                return _located(value, folder, surely=name in always)
            return value

        return replace(self, given=anchored("", self.given))


def is_study_file(data: Data) -> bool:
    """Whether DATA is one file, with the ending of a study file."""
    first, *others = as_items(data) or [None]
    return not others and isinstance(first, str | Path) and str(first).lower().endswith(".toml")


def _read_toml(source: Path) -> Table:
    if source.stat().st_size > _LARGEST:
        raise InputError("It is too large for a study file. Give data to classify or survival.")
    try:
        return tomllib.loads(source.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("It is not UTF-8 text; save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'It is not TOML: {error}. Write key = "text", with straight quotes, and single ones '
            "around text with backslashes: data = 'C:\\data\\beta.tsv'."
        ) from None


def _check_format(version: Any) -> None:
    if not isinstance(version, int) or version < 1:
        raise InputError(f"Its format must be a number, such as {FORMAT}; or leave that line out.")
    if version > FORMAT:
        raise InputError(f"It has format {version}, not {FORMAT}; upgrade panelsmith.")


def _located(text: str, folder: Path, *, surely: bool) -> _Located | str:
    """The path that a text names, if any. One that is ``surely`` a path need not exist."""
    name, equals, rest = text.partition("=")
    start, colon, ending = text.rpartition(":")
    readings = [("", text, ""), (name + equals, rest, ""), ("", start, colon + ending)]
    found = [
        _Located(folder / os.path.expanduser(path), before, after)  # noqa: PTH111  # never raises
        for before, path, after in readings
        if path
    ]
    for each in found:
        if os.path.lexists(each.path):
            return _tidied(each)
    if not text or is_accession(rest or text) or not (surely or os.path.isfile(text)):  # noqa: PTH113
        return text
    return _tidied(found[1] if rest and "/" not in name else found[0])


def _tidied(each: _Located) -> _Located:
    """Take the .. out of a path, unless they lead through a link."""
    short = Path(os.path.normpath(each.path))
    same = os.path.realpath(short) == os.path.realpath(each.path)
    return replace(each, path=short if same else each.path.resolve())


def _with_paths_spelled(value: Any, spell: Callable[[_Located], str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_paths_spelled(each, spell) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_paths_spelled(each, spell) for each in value]
    return spell(value) if isinstance(value, _Located) else value


def _as_typed(each: DeclaredOption, value: Any) -> Any:
    """Spell inputs that Python gives by name as ``NAME=PATH``, and saved models by their paths."""
    if not (each.may_be_path and each.option.repeatable):
        return value
    if not isinstance(value, Mapping):
        return [_stored(item) for item in as_items(value)]
    named = [(name, _plain(_stored(item))) for name in value for item in as_items(value[name])]
    return [f"{name}={path}" if isinstance(path, str) else None for name, path in named]


def _stored(item: Any) -> Any:
    """The path of a model or a result that is on disk; anything else as it is."""
    has_model = isinstance(item, Model) or hasattr(type(item), "model")
    return stored_at(item) if has_model else item


def _plain(value: Any) -> Any:
    """A value as TOML can hold it; None if it holds anything but text, numbers and paths."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike | str):
        text = os.fspath(value)
        return text if text == text.encode(errors="replace").decode() else None
    if isinstance(value, dict):
        table = {name: _plain(each) for name, each in value.items()}
        return None if None in table.values() else table
    if isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1:
        items = [_plain(each) for each in value]
        return None if None in items else items
    return value if isinstance(value, int | float) else None


def _keyed(table: Table) -> Table:
    """Spell a table as people do: the flags' names, and no brackets around a lone file."""
    keyed = {}
    for name, value in table.items():
        lone = name in _ALWAYS_PATHS and isinstance(value, list) and len(value) == 1
        keyed[key_of(name)] = value[0] if lone else value
    return keyed


def _by_cohort(tables: list[Table]) -> Any:
    """The cohorts under their names, if all have one."""
    if not all("name" in table for table in tables):
        return tables
    return {table.pop("name"): table for table in tables}
