"""The house style, and a figure as an SVG file that also sits safely inside a page."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from panelsmith.report.blocks import Chart
from panelsmith.report.figures import ticks
from panelsmith.report.figures.canvas import FONT, INK, QUIET, SMALL
from panelsmith.report.words import printable

_RASTER_DPI = 300
_FAMILY = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # ships with matplotlib, so every machine lays out alike
    "font.size": FONT,
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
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
    """Our settings instead of the user's, which come back afterwards."""
    with _LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        defaults = matplotlib.rcParamsDefault
        matplotlib.rcParams.update({k: defaults[k] for k in defaults if k != "backend"} | _STYLE)
        # Text stays text, so the reader's fonts supply the glyphs that ours lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def export(chart: Chart, simulated: bool) -> str:
    figure = chart.axes.figure
    assert isinstance(figure, Figure)
    ticks.draw(chart.axes)
    if simulated:  # a figure travels without its page
        figure.text(0.005, 0.005, "Simulated data", size=SMALL - 1, color=QUIET, va="bottom")
    matplotlib.rcParams["svg.hashsalt"] = chart.stem  # ids repeat across runs, not across figures
    figure.set_dpi(_RASTER_DPI)
    out = io.StringIO()
    nothing = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    FigureCanvasSVG(figure).print_svg(out, metadata=nothing)
    drawn = out.getvalue()
    head, body = drawn[drawn.index("<svg") :].split(">", 1)
    body = re.sub(r"<[^>]+>", _tidy, re.sub(r"\s*\n\s*", " ", body))
    title, reading = (escape(printable(text)) for text in (chart.title, chart.reading))
    return (
        f'{head} role="img" font-family="{_FAMILY}">'
        f"<title>{title}</title><desc>{reading}</desc>{body}\n"
    )


_NOISE = re.compile(
    r"""(?<=<g) id="[^"]*"|font-family: 'DejaVu Sans';? ?| transform="rotate\(-0 [^"]*\"""",
)
_SHORTHAND = re.compile(r"font: (?:(\d+) )?([\d.]+px) 'DejaVu Sans'")
_DECIMALS = re.compile(r"(?<=\d\.\d\d)\d+")


def _tidy(found: re.Match[str]) -> str:
    """Shorten one tag. Users' text lies between tags, and is never touched."""
    tag = _NOISE.sub("", found[0])
    if tag.startswith("<text"):
        return _SHORTHAND.sub(lambda f: f"font-weight: {f[1] or 400}; font-size: {f[2]}", tag)
    return _DECIMALS.sub("", tag) if tag.startswith(("<path", "<use")) else tag
