"""Blank figures, colours, keys and labels. All lengths are in points.

Margins come from the text that they hold, which costs far less than matplotlib's layout engines.
Matplotlib is imported with the first figure, so that an analysis without a report never loads it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import ArrayLike

from panelsmith.arrays import Floats
from panelsmith.report import words
from panelsmith.resampling.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.axis import Axis as Axis
    from matplotlib.transforms import Transform
else:
    Axes = Axis = Transform = object

HALF = 252.0  # the width of a journal's column
WIDE = 518.0  # and of two
FONT = 8.0
SMALL = 7.0  # the font of rows' labels and of notes
ROW = 12.0  # the height of a line of text
INK = "#1b1f24"  # this and the three greys go from dark to light
QUIET = "#535c66"
GREY = "#9aa3ad"
PALE = "#c9cfd6"
# Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
AMBER = "#e69f00"
SKY = "#56b4e9"
COLOURS = (BLUE, RED, GREEN, "#cc79a7", AMBER, SKY, "#000000", "#f0e442")
SHAPES = "o^sDvPX"
ROUND_STEPS = [1, 2, 5, 10]  # between ticks, times a power of ten
_DENSE = 1_200  # points, above which they are one embedded image
_DASHED: dict[str, Any] = {"color": GREY, "lw": 0.7, "ls": (0, (4, 3)), "zorder": 1}


@dataclass(frozen=True)
class Key:
    """How one series is drawn, and its name in the key above the axes."""

    label: str
    colour: str = BLUE
    shape: str = ""
    line: str = ""
    hollow: bool = False

    @property
    def look(self) -> dict[str, Any]:
        face = "white" if self.hollow else self.colour
        return {"color": self.colour, "marker": self.shape, "ls": self.line, "mfc": face}


PAIR = Key("One patient", GREY, line="-")


def class_keys(names: Sequence[str]) -> list[Key]:
    """Give each class a colour and a shape, so that classes survive a grey printer."""
    return [
        Key(name, COLOURS[k % len(COLOURS)], SHAPES[k % len(SHAPES)])
        for k, name in enumerate(names)
    ]


def text_width(text: str, size: float = FONT) -> float:
    """Estimate the width of text, in the widest of the fonts that a reader may have."""

    def ems(letter: str) -> float:
        if letter in "WMmw@%…" or east_asian_width(letter) in "WF":
            return 1.0
        if letter in " .,:;iljtfrI()-":
            return 0.35
        return 0.71 if letter.isupper() else 0.635

    return size * sum(map(ems, text))


def fitted(text: str, width: float, size: float = FONT) -> str:
    """Shorten text until it fits ``width``."""
    text = words.printable(text)
    cuts = (words.short(text, most) for most in range(min(len(text), int(width)), 2, -1))
    return next((cut for cut in cuts if text_width(cut, size) <= width), text[:2])


def blank(
    x: str = "",
    y: str = "",
    keys: Sequence[Key] = (),
    *,
    width: float = HALF,
    height: float = 150,
    left: float = 40,
    right: float = 10,
    top: float = 8,
    bottom: float = 36,
    reach: float = 32,
) -> Axes:
    """Make axes ``height`` high, labelled ``x`` and ``y``, with ``keys`` in rows above them.

    ``reach`` is the distance from the axes to the ``y`` label.
    """
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    labels = [fitted(key.label, width - 60) for key in keys]
    places = _key_places(labels, left, width)
    key_height = ROW * (places[-1][1] + 1) + 2 if keys else 0
    total = bottom + height + top + key_height
    figure = Figure((width / 72, total / 72), dpi=72)
    ax = figure.add_axes((left / width, bottom / total, 1 - (left + right) / width, height / total))
    frame = points(ax)
    for key, label, (at, row) in zip(keys, labels, places, strict=True):
        level = total - ROW * (row + 0.6)
        xs = [at, at + 6, at + 12] if key.line else [at + 6] * 3
        mark = Line2D(xs, [level] * 3, markevery=[1], transform=frame, **key.look)
        figure.add_artist(mark)
        write(ax, at + 15, level, label, frame)
    middle = (left + width - right) / 2
    below = fitted(x, 2 * min(middle, width - middle))
    write(ax, middle, bottom - 22, below, frame, ha="center", titles="x")
    upright = fitted(y, height + 2 * top)
    write(
        ax, left - reach, bottom + height / 2, upright, frame, ha="center", rotation=90, titles="y"
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(locator(6, steps=ROUND_STEPS))
    return ax


def _key_places(labels: Sequence[str], left: float, width: float) -> list[tuple[float, int]]:
    """Flow the entries of a key into rows; return each one's left edge and row."""
    spans = [24 + text_width(label) for label in labels]
    start = max(min(left, width - sum(spans)), min(left, 40))
    places = []
    at = start
    row = 0
    for span in spans:
        if at > start and at + span > width + 6:
            at = start
            row += 1
        places.append((at, row))
        at += span
    return places


def locator(most: int, **settings: Any) -> Any:
    """Make a locator of at most so many round ticks."""
    from matplotlib.ticker import MaxNLocator

    return MaxNLocator(most, **settings)


def rows(
    labels: Sequence[str],
    x: str,
    keys: Sequence[Key] = (),
    *,
    notes: Sequence[str] = (),
    width: float = HALF,
    step: float = ROW,
    right: float = 12,
) -> Axes:
    """Make axes with a labelled row at y = 0, 1, ... downwards, and ``notes`` to their right."""
    labels = [fitted(label, min(0.47 * width, 170), SMALL) for label in labels]
    left = 10 + max(text_width(label, SMALL) for label in labels)
    right += max((text_width(note, SMALL) for note in notes), default=0)
    height = len(labels) * max(step, min(20, 150 / len(labels)))
    ax = blank(x, "", keys, width=width, height=height, left=left, right=right, top=4)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.yaxis.set_visible(False)
    ax.spines["left"].set_visible(False)
    beside(ax, labels, -5)
    beside(ax, notes, 6)
    return ax


def beside(ax: Axes, labels: Sequence[str], gap: float, **style: Any) -> None:
    """Label rows 0, 1, ...: left of the axes if ``gap`` is negative, else right of them."""
    x = gap / ax.bbox.width + (0 if gap < 0 else 1)
    align = "right" if gap < 0 else "left"
    for k, label in enumerate(labels):
        write(ax, x, k, label, ax.get_yaxis_transform(), size=SMALL, ha=align, **style)


def points(ax: Axes) -> Transform:
    """Return the frame whose coordinates are points from the figure's lower left corner."""
    from matplotlib.transforms import Affine2D

    return Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans


def write(
    ax: Axes, x: float, y: float, text: str, frame: Transform | None = None, **style: Any
) -> None:
    """Put text on a figure, in ``frame`` or else in the axes' own coordinates."""
    from panelsmith.report.figures.labels import Label, Style

    if text:
        look = replace(Style(FONT, INK), **style)
        ax.figure.add_artist(Label(x, y, frame or ax.transData, words.printable(text), look))


def guide(ax: Axes, *, x: float | None = None, y: float | None = None) -> None:
    """Draw a dashed line of reference, such as chance."""
    if x is not None:
        ax.axvline(x, **_DASHED)
    if y is not None:
        ax.axhline(y, **_DASHED)


def diagonal(ax: Axes, low: float = 0, high: float = 1) -> None:
    """Draw the dashed line on which x equals y."""
    ax.plot([low, high], [low, high], **_DASHED)


def dots(ax: Axes, x: ArrayLike, y: ArrayLike, key: Key, size: float = 3, **style: Any) -> None:
    """Draw points. Thousands become one embedded image, which keeps files small and quick."""
    style = key.look | {"ms": size, "mew": 0, "rasterized": np.size(x) > _DENSE} | style
    ax.plot(x, y, **style)


def strokes(ax: Axes, xs: ArrayLike, ys: ArrayLike, **style: Any) -> None:
    """Draw many separate lines, a row of ``xs`` and ``ys`` each, as one path."""
    xs, ys = (np.insert(v, v.shape[1], np.nan, axis=1) for v in np.array([xs, ys], float))
    ax.plot(xs.ravel(), ys.ravel(), **style)


def jitter(n: int) -> Floats:
    """Spread ``n`` points evenly from -0.5 to 0.5 by the golden ratio, with no random numbers."""
    return np.arange(n) * 0.6180339887 % 1 - 0.5


def whiskers(ax: Axes, x: ArrayLike, estimates: Sequence[Estimate], key: Key) -> None:
    """Draw a point at each ``x``, on an upright line that spans its interval."""
    strokes(ax, np.c_[x, x], [(e.low, e.high) for e in estimates], color=key.colour, lw=0.8)
    ax.plot(x, [e.value for e in estimates], **key.look)
