"""From sections to one HTML file."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Cell, Chart, Report, Table
from panelsmith.report.figures import svg
from panelsmith.report.figures.canvas import HALF
from panelsmith.report.layout import sections_of
from panelsmith.results.common import Analysis


def build(record: Analysis) -> Report:
    """Draw every figure, and fill the template with the sections."""
    with svg.house_style():
        every = sections_of(record)
        blocks = [block for section in every.values() for block in section]
        charts = [block for block in blocks if isinstance(block, Chart)]
        figures = {chart.stem: svg.export(chart, record.data.simulated) for chart in charts}
    html = _template().render(
        title=verdict.title(record),
        cohort=words.cohort(record.data),
        record=record,
        sections={name: section for name, section in every.items() if section},
        figures={stem: Markup(text) for stem, text in figures.items()},
        wide={chart.stem for chart in charts if chart.axes.figure.bbox.width > HALF + 1},
        numbers={
            id(block): k
            for kind in (Chart, Table)
            for k, block in enumerate((one for one in blocks if isinstance(one, kind)), 1)
        },
    )
    return Report(html, figures, [block for block in blocks if isinstance(block, Table)])


@cache
def _template() -> Template:
    """Load the page's template, which escapes every string."""
    environment = Environment(
        loader=PackageLoader("panelsmith.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "id": id,
        "anchor": words.anchor,
        "kind": lambda block: type(block).__name__,
        "cell": lambda cell: cell if isinstance(cell, Cell) else Cell(cell),
    }
    return environment.get_template("page.html")


def _printable(value: Any) -> Any:
    """Clean each plain string that the template prints."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return words.printable(value) if plain else value
