"""Galleries of images, and a network's learning curves."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from panelsmith.arrays import Floats
from panelsmith.report import words
from panelsmith.report.figures.canvas import (
    AMBER,
    BLUE,
    INK,
    QUIET,
    RED,
    SMALL,
    WIDE,
    Axes,
    Key,
    blank,
    fitted,
    locator,
    write,
)
from panelsmith.results.images import Look, NetworkRun, Picture

_ACROSS, _TILE, _GAP, _CAPTION = 3, 80.0, 2.0, 27.0


def looks(shown: Sequence[Look]) -> Axes:
    """Each image beside itself under its map."""
    ax, corners = _gallery(len(shown))
    for look, (x, y) in zip(shown, corners, strict=True):
        grey, observed = _grey(look.picture), look.picture.observed
        _tile(ax, x, y, grey)
        _tile(ax, x + _TILE + _GAP, y, _tinted(grey, look.heat))
        _caption(ax, x, y, 0, look.picture.sample, 2 * _TILE, INK)
        said = f"{observed} (given {words.percent(look.probability)})"
        if look.call != observed:
            said += f", called {look.call}"
        _caption(ax, x, y, 1, said, 2 * _TILE + 10, QUIET)
    return ax


def twins(pairs: Sequence[tuple[Picture, Picture]]) -> Axes:
    ax, corners = _gallery(len(pairs))
    for pair, (x, y) in zip(pairs, corners, strict=True):
        conflict = pair[0].observed != pair[1].observed
        for picture, left in zip(pair, (x, x + _TILE + _GAP), strict=True):
            _tile(ax, left, y, _grey(picture))
            _caption(ax, left, y, 0, picture.sample, _TILE, INK)
            label = "Conflict: " * conflict + picture.observed
            _caption(ax, left, y, 1, label, _TILE, RED if conflict else QUIET)
        if conflict:
            frame = np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]])
            xs, ys = x + frame[0] * (2 * _TILE + _GAP), y + frame[1] * _TILE
            ax.plot(xs, ys, color=RED, lw=2, clip_on=False)
    return ax


def learning_curves(network: NetworkRun) -> Axes:
    curves = {
        Key("Training images", BLUE, ".", "-"): network.training_loss,
        Key("Held-out images", RED, ".", "--"): network.held_out_loss,
    }
    ax = blank("Epoch", "Cross-entropy", list(curves))
    for key, losses in curves.items():
        ax.plot(np.arange(1, len(losses) + 1), losses, **key.look)
    ax.xaxis.set_major_locator(locator(6, integer=True, min_n_ticks=1))
    ax.set_ylim(bottom=0)
    return ax


def _gallery(n: int) -> tuple[Axes, list[tuple[float, float]]]:
    """Axes in points, and the upper left corner of each pair of tiles."""
    height = -(-n // _ACROSS) * (_TILE + _CAPTION)
    ax = blank(width=WIDE, height=height, left=3, right=3, top=3, bottom=8)
    ax.set(xlim=(0, WIDE - 6), ylim=(height, 0))
    ax.set_axis_off()
    step = (WIDE - 6) / _ACROSS
    return ax, [(k % _ACROSS * step, k // _ACROSS * (_TILE + _CAPTION)) for k in range(n)]


def _tile(ax: Axes, x: float, y: float, colours: Floats) -> None:
    height, width = np.array(colours.shape[:2]) * _TILE / max(colours.shape[:2])
    left, top = x + (_TILE - width) / 2, y + _TILE - height
    extent = (left, left + width, top + height, top)
    ax.imshow(colours, extent=extent, aspect="auto", interpolation="none")


def _caption(ax: Axes, x: float, y: float, line: int, text: str, room: float, ink: str) -> None:
    write(ax, x, y + _TILE + 7 + 9 * line, fitted(text, room, SMALL), size=SMALL, color=ink)


def _grey(picture: Picture) -> Floats:
    with Image.open(io.BytesIO(picture.jpeg), formats=["JPEG"]) as image:
        return np.asarray(image.convert("RGB")) / 255


def _tinted(grey: Floats, heat: list[list[float]]) -> Floats:
    smooth = Image.fromarray(np.array(heat, np.float32)).resize(
        (grey.shape[1], grey.shape[0]), Image.Resampling.BICUBIC
    )
    # A small lesion fills little of its cell, and would hardly show.
    cover = 0.6 * (np.asarray(smooth) / max(np.max(heat), 0.3)).clip(0, 1)[..., None]
    return np.asarray((grey * (1 - cover) + cover * to_rgb(AMBER)).clip(0, 1))
