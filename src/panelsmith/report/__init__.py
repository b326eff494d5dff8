"""Results as words, figures and HTML. Nothing here estimates anything: it shows the record."""

from panelsmith.report.blocks import Report
from panelsmith.report.terminal import summary
from panelsmith.results.common import Analysis

__all__ = ["Report", "render", "summary"]


def render(record: Analysis) -> Report:
    """The page and its figures; the same record always gives the same bytes."""
    from panelsmith.report.page import build  # matplotlib and Jinja2 load only for a page

    return build(record)
