"""The templates, which escape every string that they are given."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from panelsmith.report import words
from panelsmith.report.blocks import Cell


@cache
def template(name: str) -> Template:
    """Load a template of the folder ``templates``."""
    environment = Environment(
        loader=PackageLoader("panelsmith.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "id": id,
        "short": words.short,
        "anchor": words.anchor,
        "kind": lambda block: type(block).__name__,
        "cell": lambda cell: cell if isinstance(cell, Cell) else Cell(cell),
    }
    return environment.get_template(name)


def _printable(value: Any) -> Any:
    """Clean each plain string that the template prints."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return words.printable(value) if plain else value
