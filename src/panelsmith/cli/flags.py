"""A command's flags, generated from its options."""

import functools
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from panelsmith.options.declaration import DeclaredOption, Options, flag, switch

Command = Callable[..., None]
_FIRST = "Start here"
_BARE = "\0"  # stands for the value of a flag that was given without one; no path can hold it
_ALL = "help_all"
_ONE_SCREEN = 10  # flags, which take about two lines each
# After a command's first flags, these fill its short help as far as there is room.
_EVERYDAY = (
    "against",
    "negative",
    "covariates",
    "horizon",
    "force",
    "where",
    "id",
    "assay",
    "threshold",
)


@dataclass(frozen=True, kw_only=True)
class Quiet(Options):
    heading = "Run"

    quiet: bool = switch("Show no progress and no summary.")


@dataclass(frozen=True, kw_only=True)
class Json(Options):
    heading = "Run"

    json: bool = switch("Print JSON.")


def _without_types(parameters: list[Any]) -> list[Any]:
    """Hide the Python type, such as ``<bool>``, that typer shows for want of a placeholder."""
    for each in parameters:
        if each.param_type_name == "argument" or not each.metavar:
            each.display_type_rich = lambda ctx: None
    return parameters


class PlainCommand(TyperCommand):
    """A command whose help shows no Python types, and whose flags may stand without a value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Mark each bare flag: one that is last, or is followed by a flag or by all of DATA."""
        for name in getattr(self.callback, "bare_flags", ()):
            if name in args:
                after = args.index(name) + 1
                if after == len(args) or args[after].startswith("-") or self._lacks_data(ctx, args):
                    args = [*args[:after], _BARE, *args[after:]]
        return super().parse_args(ctx, args)

    def _lacks_data(self, ctx: Any, args: list[str]) -> bool:
        return not self.make_parser(ctx).parse_args(args=list(args))[0].get("data")

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Show the everyday flags as one list, unless ``--help-all`` asked for all by topic."""
        everyday = getattr(self.callback, "everyday", None)
        if everyday is None or ctx.meta.get(_ALL):
            return super().format_help(ctx, formatter)
        short = copy(self)
        short.params = [copy(each) for each in self.params if each.name in everyday]
        short.params.sort(key=lambda each: everyday.index(each.name))
        for each in short.params:
            each.rich_help_panel = None  # type: ignore[attr-defined]
        return TyperCommand.format_help(short, ctx, formatter)


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


def takes(*groups: type[Options]) -> Callable[[Command], Command]:
    """Give a command these groups' flags after its own arguments; they arrive as keywords."""
    declared = [each for group in groups for each in group.declared()]
    required = {name for group in groups for name in group.required}
    declared.sort(key=lambda each: not each.option.first)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**given: Any) -> None:
            del given[_ALL]
            command(**given | {each.name: _value(each, given[each.name]) for each in declared})

        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        flags = [_parameter(each, each.name in required) for each in declared]
        call.__signature__ = Signature([*own, *flags, _help_all()])  # type: ignore[attr-defined]
        if len(declared) > _ONE_SCREEN:
            vars(call)["everyday"] = [*(each.name for each in own), *_everyday(declared), _ALL]
        vars(call)["bare_flags"] = [flag(each.name) for each in declared if each.option.bare]
        return call

    return decorate


def _everyday(declared: list[DeclaredOption]) -> list[str]:
    """The flags that ``--help`` shows: all that are ``first``, and then the commonest."""
    first = [each.name for each in declared if each.option.first]
    known = {each.name for each in declared}
    common = [name for name in _EVERYDAY if name in known and name not in first]
    return first + common[: max(_ONE_SCREEN - len(first), 0)]


def _help_all() -> Parameter:
    """Declare ``--help-all``, which prints the help before any other flag is checked."""

    def show(ctx: typer.Context, asked: bool) -> None:
        if asked:
            ctx.meta[_ALL] = True
            typer.echo(ctx.get_help())
            raise typer.Exit

    option = typer.Option(
        flag(_ALL),
        callback=show,
        is_eager=True,
        help="Show every flag.",
        rich_help_panel=Quiet.heading,
    )
    return Parameter(
        _ALL, Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, option]
    )


def _parameter(each: DeclaredOption, required: bool) -> Parameter:
    """Declare a flag to typer. It is taken as a list, so that no second use is lost in silence."""
    option = typer.Option(
        flag(each.name),
        metavar=each.option.placeholder or None,
        help=each.option.help + (" Repeatable." if each.option.repeatable else ""),
        rich_help_panel=_FIRST if each.option.first else each.heading,
        show_default=False,
    )
    kind: Any = bool
    default: Any = False
    if each.option.placeholder:
        kind = list[each.parser] | None  # type: ignore[name-defined]
        default = Parameter.empty if required else None
    annotation = Annotated[kind, option]
    return Parameter(each.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _value(each: DeclaredOption, uses: Any) -> Any:
    """Turn all the uses of a flag into its option's value."""
    if not each.option.placeholder:
        return uses
    if not uses:
        return None
    if each.option.repeatable:
        return list(uses)
    if len(set(uses)) == 1:
        return True if uses[0] == _BARE else uses[0]
    if each.takes_list:
        return ",".join(uses)
    raise typer.BadParameter(
        f"it was given {len(uses)} times, and takes one value.", param_hint=flag(each.name)
    )
