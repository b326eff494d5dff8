"""How an option is declared, checked and looked up."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeVar

from panelsmith.errors import InputError

Check = Callable[[Any], str | None]
"""Gives what a wrong value must be instead, as in "must be a whole number"; None if it is right."""

Group = TypeVar("Group", bound="Options")


class UnknownOptionError(InputError, TypeError):
    """A keyword that the function does not take, or a missing one that it needs."""


@dataclass(frozen=True)
class Option:
    """What is declared of an option beside its name, type and default.

    Attributes
    ----------
    placeholder
        Stands for the value in ``--help``; empty for a switch.
    applies
        What it is for, such as ``images``; see ``Options.refuse``. Empty if it always applies.
    first
        A newcomer needs it, so ``--help`` shows it first.
    repeatable
        Each use of the flag adds an item, and commas within an item do not split it.
    file
        It names an input file, whose checksum the result records.
    column
        It names a sample column, which readers then keep apart from the features.
    bare
        The flag may also stand without a value, and is then True.
    changes_result
        False if it only says how the work is done, or where it is written.
    """

    placeholder: str
    help: str
    check: Check | None = None
    applies: tuple[str, ...] = ()
    first: bool = False
    repeatable: bool = False
    file: bool = False
    column: bool = False
    bare: bool = False
    changes_result: bool = True


@dataclass(frozen=True)
class DeclaredOption:
    """An option of some group: ``type`` is its annotation, as text."""

    name: str
    type: str
    default: Any
    heading: str
    option: Option

    @property
    def parser(self) -> Callable[[str], Any]:
        """What turns one typed value into the option's."""
        return {"int": int, "float": float}.get(self.type.split()[0], str)

    @property
    def takes_list(self) -> bool:
        """Whether its value is several names, typed with commas between them."""
        return self.type.startswith(("Names", "Values"))

    @property
    def may_be_path(self) -> bool:
        return self.option.file or bool(re.search(r"\b(Location|Table|Lengths|Data)\b", self.type))

    def check(self, value: Any) -> None:
        """Refuse a value that the option cannot have."""
        if value is not None and self.option.check and (rule := self.option.check(value)):
            raise InputError(f"{flag(self.name)} must {rule}; got {value!r}.")


def option(placeholder: str, help: str, *, default: Any = None, **more: Any) -> Any:
    """Declare an option as a field of its group; ``more`` is as in ``Option``."""
    return field(default=default, metadata={"option": Option(placeholder, help, **more)})


def column(help: str, **more: Any) -> Any:
    return option("COL", help, column=True, **more)


def switch(help: str, **more: Any) -> Any:
    return option("", help, default=False, **more)


def as_items(items: Any) -> list[Any]:
    """The values of a repeatable option, which may be one or a list. Commas split nothing."""
    if items is None:
        return []
    return list(items) if isinstance(items, list | tuple) else [items]


def flag(name: str) -> str:
    """Spell an option's flag: ``max_panel`` is ``--max-panel``, and ``with_`` is ``--with``."""
    return "--" + name.rstrip("_").replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options. A command's options are a class that inherits its groups."""

    heading: ClassVar[str] = ""  # in --help and the reference
    required: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for each in self.declared():
            each.check(getattr(self, each.name))

    @classmethod
    def declared(cls) -> Iterator[DeclaredOption]:
        """List the options group by group, in the order in which the class names its groups."""
        known = {each.name: each for each in fields(cls)}
        for group in cls.__mro__:
            for name in vars(group).get("__annotations__", {}):
                if each := known.pop(name, None):
                    heading = getattr(group, "heading", "")
                    yield DeclaredOption(
                        name, str(each.type), each.default, heading, each.metadata["option"]
                    )

    @classmethod
    def from_keywords(cls, function: str, keywords: Mapping[str, Any]) -> Self:
        """Check a function's keywords and build its options; None takes the default."""
        names = [each.name for each in fields(cls)]
        for name in keywords:
            if name not in names:
                close = difflib.get_close_matches(name, names, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"See help({function})."
                raise UnknownOptionError(f"{function}() takes no keyword {name!r}. {hint}")
        given = {name: value for name, value in keywords.items() if value is not None}
        for name in cls.required:
            if name not in given:
                raise UnknownOptionError(f"{function}() needs the keyword {name!r}.")
        return cls(**given)

    def part(self, group: type[Group]) -> Group:
        """These options as another group, with its defaults where this one has no such option."""
        shared = (each.name for each in fields(group) if hasattr(self, each.name))
        return group(**{name: getattr(self, name) for name in shared})

    def given(self, applying_to: str | None = None) -> list[DeclaredOption]:
        """The options that differ from their defaults; all, or those for one thing."""
        return [
            each
            for each in self.declared()
            if not _is_default(getattr(self, each.name), each.default)
            and (applying_to is None or applying_to in each.option.applies)
        ]

    def refuse(self, applying_to: str, why: str) -> None:
        """Stop if an option for something that this run lacks was given; ``why`` follows it."""
        if given := self.given(applying_to):
            raise InputError(f"{flag(given[0].name)} {why}")


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, list | tuple) and not value:
        return True
    return value is default or (isinstance(value, str | Real) and bool(value == default))


def whole(least: int, most: int | None = None) -> Check:
    """Make the check for a whole number in a range."""

    def check(value: Any) -> str | None:
        if isinstance(value, Integral) and least <= int(value) <= (most or 2**31):
            return None
        span = f"from {least} to {most:,}" if most else f"at least {least}"
        return f"be a whole number, {span}"

    return check


def number(rule: str, holds: Callable[[float], bool]) -> Check:
    """Make the check for a finite number of which something ``holds``, as ``rule`` words it."""

    def check(value: Any) -> str | None:
        finite = isinstance(value, Real) and abs(float(value)) < float("inf")
        return None if finite and holds(float(value)) else rule

    return check


def one_of(*choices: str) -> Check:
    rule = f"be {', '.join(choices[:-1])} or {choices[-1]}"
    return lambda value: None if value in choices else rule


share = number("lie between 0 and 1", lambda value: 0 < value < 1)
