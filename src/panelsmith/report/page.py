"""From sections to one HTML file."""

from markupsafe import Markup

from panelsmith.report import titles, words
from panelsmith.report.blocks import Chart, Report, Table
from panelsmith.report.figures import svg
from panelsmith.report.figures.canvas import HALF
from panelsmith.report.layout import sections_of
from panelsmith.report.templating import template
from panelsmith.results.common import Analysis


def build(record: Analysis) -> Report:
    """Draw every figure, and fill the template with the sections."""
    with svg.house_style():
        every = sections_of(record)
        blocks = [block for section in every.values() for block in section]
        charts = [block for block in blocks if isinstance(block, Chart)]
        figures = {chart.stem: svg.export(chart, record.data.simulated) for chart in charts}
    html = template("page.html").render(
        title=titles.question(record),
        kind=titles.kind(record),
        cohort=words.cohort(record.data),
        record=record,
        simulated=record.data.simulated,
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
