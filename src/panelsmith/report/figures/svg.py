"""The house style, and a figure as an SVG file that also sits safely inside a page."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from panelsmith.report.blocks import Chart
from panelsmith.report.figures import canvas, ticks
from panelsmith.report.figures.canvas import INK, QUIET, SMALL
from panelsmith.report.figures.labels import Label
from panelsmith.report.words import printable

_RASTER_DPI = 300  # of embedded images, as journals ask
_FAMILY = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.facecolor": "none",
    "axes.titley": 1.0,  # a fixed place spares a layout pass
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-99, 99),  # no power of ten in a corner
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "lines.solid_capstyle": "butt",
}
_LOCK = threading.Lock()


@contextmanager
def house_style() -> Iterator[None]:
    """Use our matplotlib settings in place of the user's, which come back afterwards."""
    with _LOCK, matplotlib.rc_context():
        defaults = matplotlib.rcParamsDefault
        matplotlib.rcParams.update({k: defaults[k] for k in defaults if k != "backend"} | _STYLE)
        yield


def mark_simulated(ax: Axes) -> None:
    """Write "Simulated data" on a figure, since it may travel without its page."""
    canvas.write(ax, 1.5, 4, "Simulated data", canvas.points(ax), size=SMALL - 1, color=QUIET)


def export(chart: Chart, simulated: bool) -> str:
    """Finish a figure, and return it as SVG."""
    figure = chart.axes.figure
    assert isinstance(figure, Figure)
    for ax in figure.axes:
        ticks.draw(ax)
    if simulated:
        mark_simulated(chart.axes)
    labels = (artist for artist in figure.artists if isinstance(artist, Label))
    text = "".join(label.svg(figure.bbox.height) for label in labels)
    matplotlib.rcParams["svg.hashsalt"] = chart.stem  # ids repeat across runs, not across figures
    figure.set_dpi(_RASTER_DPI)
    out = io.StringIO()
    nothing = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    FigureCanvasSVG(figure).print_svg(out, metadata=nothing)
    drawn = out.getvalue()
    head, shapes = drawn[drawn.index("<svg") : drawn.rindex("</svg>")].split(">", 1)
    title, reading = (escape(printable(each)) for each in (chart.title, chart.reading))
    return (
        f'{head} role="img" font-family="{_FAMILY}">'
        f"<title>{title}</title><desc>{reading}</desc>{_tidy(shapes)}{text}</svg>\n"
    )


_GROUP_ID = re.compile(r'(?<=<g) id="[^"]*"')
_PATH = re.compile(r"<(?:path|use) [^>]+>")
_DECIMALS = re.compile(r"(?<=\d\.\d\d)\d+")


def _tidy(shapes: str) -> str:
    """Shorten the SVG, and drop the ids that would repeat between the figures of one page."""
    shapes = _GROUP_ID.sub("", re.sub(r"\s*\n\s*", " ", shapes))
    return _PATH.sub(lambda tag: _DECIMALS.sub("", tag[0]), shapes)
