"""A report's figures as ordinary matplotlib figures, to restyle and to save in any format."""

from collections.abc import Iterator, Mapping

import matplotlib
from matplotlib.figure import Figure

from panelsmith.report.blocks import Chart
from panelsmith.report.figures import svg
from panelsmith.report.figures.canvas import FONT, INK
from panelsmith.report.figures.labels import Label
from panelsmith.report.layout import sections_of
from panelsmith.results.common import Analysis

_SCREEN_DPI = 200  # the figures are a journal's column wide, which at 72 dpi is a thumbnail


class Figures(Mapping[str, Figure]):
    """A report's figures, by the names of their files. Each keeps what is changed in it."""

    def __init__(self, record: Analysis) -> None:
        with svg.house_style():
            blocks = [block for section in sections_of(record).values() for block in section]
        self._charts = {block.stem: block for block in blocks if isinstance(block, Chart)}
        self._simulated = record.data.simulated
        self._made: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> Figure:
        if name not in self._charts:
            raise KeyError(f"There is no figure {name!r}; choose from {', '.join(self)}.")
        if name not in self._made:
            self._made[name] = _with_real_text(self._charts[name], self._simulated)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"Figures({', '.join(self)})"


def _with_real_text(chart: Chart, simulated: bool) -> Figure:
    """Replace a figure's SVG labels by matplotlib's own text, so that it saves in any format."""
    ax = chart.axes
    figure = ax.figure
    assert isinstance(figure, Figure)
    with svg.house_style():
        matplotlib.rcParams["text.parse_math"] = False  # a $ in a class's name is no formula
        if simulated:
            svg.mark_simulated(ax)
        for each in figure.axes:
            each.tick_params(labelsize=FONT, length=2.5, width=0.6, pad=2, colors=INK)
            for tick in [*each.get_xticklabels(), *each.get_yticklabels()]:
                tick.set_parse_math(False)
        for label in [artist for artist in figure.artists if isinstance(artist, Label)]:
            label.remove()
            style = label.style
            look = {"size": style.size, "color": style.color, "weight": style.weight}
            if style.titles:
                getattr(ax, f"{style.titles}axis").set_label_text(
                    label.text, parse_math=False, **look
                )
                continue
            figure.text(
                *label.at,
                label.text,
                look,
                transform=label.frame,
                ha=style.ha,
                va=style.va,
                rotation=style.rotation,
                rotation_mode="anchor",
            )
    figure.set_dpi(_SCREEN_DPI)
    return figure
