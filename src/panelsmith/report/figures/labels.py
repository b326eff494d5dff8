"""Text in a figure, written straight to SVG.

The reader's browser sets the text in its own font, so having matplotlib measure it is wasted work.
"""

from dataclasses import dataclass
from html import escape

from matplotlib.artist import Artist
from matplotlib.transforms import Transform

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_DROPS = {"baseline": 0.0, "center": 0.26}  # from the anchor down to the baseline, in ems
_PAD = 0.6  # points of ground around text that has one


@dataclass(frozen=True)
class Style:
    """How a label is set; ``ha`` and ``va`` align it as matplotlib's do."""

    size: float
    color: str
    ha: str = "left"
    va: str = "center"
    weight: str = "normal"
    rotation: float = 0
    plate: float = 0  # the width of a pale ground, for text among points
    titles: str = ""  # the axis, x or y, whose title it is


class Label(Artist):
    """A piece of text that matplotlib carries with the figure, and draws nothing for."""

    def __init__(self, x: float, y: float, frame: Transform, text: str, style: Style) -> None:
        super().__init__()
        self.at = (x, y)
        self.frame = frame
        self.text = text
        self.style = style

    def svg(self, height: float) -> str:
        """Write the text. The figure, ``height`` points high, must be at 72 dpi and complete."""
        style = self.style
        x, y = self.frame.transform(self.at)
        y = height - y
        baseline = y + _DROPS[style.va] * style.size
        look = f'font-size="{style.size:.3g}" fill="{style.color}"'
        if style.ha != "left":
            look += f' text-anchor="{_ANCHORS[style.ha]}"'
        if style.weight != "normal":
            look += f' font-weight="{style.weight}"'
        if style.rotation:
            look += f' transform="rotate({-style.rotation:g} {x:.2f} {y:.2f})"'
        text = f'<text x="{x:.2f}" y="{baseline:.2f}" {look}>{escape(self.text)}</text>'
        return self._plate(x, baseline) + text if style.plate else text

    def _plate(self, x: float, baseline: float) -> str:
        """Write the pale rectangle behind the text."""
        size = self.style.size
        width = self.style.plate
        left = x - width * list(_ANCHORS).index(self.style.ha) / 2
        return (
            f'<rect x="{left - _PAD:.2f}" y="{baseline - 0.76 * size - _PAD:.2f}" '
            f'width="{width + 2 * _PAD:.2f}" height="{size + 2 * _PAD:.2f}" '
            'fill="white" opacity="0.75"/>'
        )
