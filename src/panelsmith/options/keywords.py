"""Giving a function the options of a group as its keywords, for people, editors and mypy."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from inspect import Parameter
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from panelsmith.options.declaration import DeclaredOption, Options

Keywords = ParamSpec("Keywords")
Group = TypeVar("Group", bound=Options, covariant=True)
First = TypeVar("First")
Second = TypeVar("Second")
Returned = TypeVar("Returned")
Taken = TypeVar("Taken", contravariant=True)
Also = TypeVar("Also", contravariant=True)
Made = TypeVar("Made", covariant=True)


class _WithDefault(Protocol[Taken, Also, Made]):
    def __call__(self, first: Taken = ..., options: Also = ..., /) -> Made: ...


class _Optional(Protocol[Taken, Keywords, Made]):
    def __call__(
        self, first: Taken = ..., /, *args: Keywords.args, **kwargs: Keywords.kwargs
    ) -> Made: ...


class _Decorator(Protocol[Keywords, Group]):
    """The types of ``keywords``, for functions of one or two arguments before their options."""

    @overload
    def __call__(
        self, function: _WithDefault[First, Group, Returned]
    ) -> _Optional[First, Keywords, Returned]: ...

    @overload
    def __call__(
        self, function: Callable[[First, Group], Returned]
    ) -> Callable[Concatenate[First, Keywords], Returned]: ...

    @overload
    def __call__(
        self, function: Callable[[First, Second, Group], Returned]
    ) -> Callable[Concatenate[First, Second, Keywords], Returned]: ...


class _AsWritten(str):
    """An annotation that ``help`` shows without quotes."""

    __repr__ = str.__str__


def keywords(group: Callable[Keywords, Group]) -> _Decorator[Keywords, Group]:
    """Make a group's options a function's keywords; it gets them, checked, as its last argument."""
    kind = cast(type[Options], group)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(function)
        own = list(signature.parameters.values())[:-1]

        @functools.wraps(function)
        def call(*arguments: Any, **given: Any) -> Any:
            named = {each.name: given.pop(each.name) for each in own if each.name in given}
            bound = signature.replace(parameters=own).bind(*arguments, **named)
            bound.apply_defaults()
            return function(*bound.args, kind.from_keywords(function.__name__, given))

        declared = sorted(kind.declared(), key=lambda each: not each.option.first)
        parameters = [_parameter(each, each.name in kind.required) for each in declared]
        call.__signature__ = signature.replace(parameters=own + parameters)  # type: ignore[attr-defined]
        call.__doc__ = "\n".join(
            [inspect.getdoc(function) or "", "", "Other Parameters", "-" * 16]
            + [_docstring_entry(each) for each in declared]
        )
        return call

    return cast(_Decorator[Keywords, Group], decorate)


def _parameter(each: DeclaredOption, required: bool) -> Parameter:
    default = Parameter.empty if required else each.default
    annotation = _AsWritten(each.type)
    return Parameter(each.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _docstring_entry(each: DeclaredOption) -> str:
    return f"{each.name} : {each.type}\n" + textwrap.indent(textwrap.fill(each.option.help), "    ")
