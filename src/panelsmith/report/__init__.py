"""Results as words, figures and HTML. The page is drawn from the record alone."""

from panelsmith.report.blocks import Report
from panelsmith.report.terminal import summary
from panelsmith.results.common import Analysis

__all__ = ["Report", "render", "summary"]


def render(record: Analysis) -> Report:
    """Make the page and its figures; the same record always gives the same bytes."""
    from panelsmith.report.page import build  # matplotlib and Jinja2 load only for a page

    return build(record)
