"""What an analysis of images shows: where the model looked, where it failed, and the twins."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from panelsmith.arrays import Floats
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Folded, Row, Table, Text
from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import AMBER, BLUE, INK, QUIET, RED, SMALL, WIDE, Axes, Key
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.images import (
    BackboneRun,
    ImageFindings,
    Look,
    NetworkRun,
    Picture,
    ShapeFeature,
)

_MOST_GROUPS = 500  # of near-duplicates that are listed by name
_ACROSS = 3  # pairs of tiles in a row
_TILE = 80.0  # the side of one, in points
_GAP = 2.0  # within a pair
_CAPTION = 27.0  # the height of the text below


def looks(record: PanelAnalysis) -> Iterator[Block]:
    """Show where the model looked in its surest calls and its worst errors."""
    found = record.images
    if not (found and (found.backbone or found.network)):
        return
    amber = _legend(found, [fold.model for fold in record.folds])
    if found.surest:
        yield Chart(
            "where-it-looked",
            "Where the model looked",
            f"The surest right calls of each class: its best cases, not typical ones. {amber}",
            Basis.HELD_OUT,
            _draw_looks(found.surest),
        )
    if found.worst:
        yield Chart(
            "worst-errors",
            "The worst errors",
            "The wrong calls of each class that gave the true class the lowest probability. "
            f"{amber} Check their labels too.",
            Basis.HELD_OUT,
            _draw_looks(found.worst),
        )
    else:
        yield Text("No held-out image was called wrongly.", "note")
    if found.shapes:
        yield _shapes(found.shapes)
    if found.network:
        yield Chart(
            "learning-curves",
            "Learning curves",
            "The network's loss after each epoch, averaged over the folds. A held-out loss that "
            "rises means overfitting. Training never saw this curve; choosing --epochs from it "
            "makes the next estimate a little optimistic.",
            Basis.HELD_OUT,
            _draw_learning_curves(found.network),
        )


def _legend(found: ImageFindings, models: list[str]) -> str:
    """Say what the maps of these models show."""
    if found.outlined:
        return "Amber is the lesion that was marked, and the frame is its close-up."
    maps = {
        "cnn": "the pixels that moved the network's score most",
        "pretrained": "the regions that moved its score most",
    }
    if found.backbone and found.backbone.finds_lesions:
        maps["pretrained"] = "what it took for the lesion, having been shown no mask of this image"
    legend = f"Amber marks {', or '.join(maps[name] for name in dict.fromkeys(models))}."
    if any(look.frame for look in found.surest):
        legend += " The frame is its close-up."
    return legend


def _shapes(shapes: list[ShapeFeature]) -> Table:
    """Tabulate the outlines' shape features by class."""
    classes = list(shapes[0].medians)
    rows: list[Row] = [
        [
            Cell(words.capital(shape.name), shape.measure),
            *(words.number(shape.medians.get(name), ".2f") for name in classes),
        ]
        for shape in shapes
    ]
    return Table(
        "Shape features of BI-RADS",
        ["Feature", *map(words.short, classes)],
        rows,
        "The median of each class. The model takes these beside the backbone's features. A box "
        "gives no margin.",
        Basis.DESCRIPTIVE,
    )


def twins(record: PanelAnalysis) -> Iterator[Block]:
    """Show the images that repeat one view."""
    if not (found := record.images):
        return
    if not found.twins:
        yield Text("No two images show the same view.")
        return
    n = sum(len(group.samples) for group in found.twins)
    conflicts = sum(group.conflicting for group in found.twins)
    agreement = f"conflict in {words.count(conflicts, 'view')}" if conflicts else "agree"
    yield Text(
        f"{n:,} images repeat {words.count(len(found.twins), 'view')}, and each view's images were "
        f"kept in one fold. Their labels {agreement}."
    )
    yield Chart(
        "twins",
        "Near-duplicates side by side",
        f"A pair from each of the first {len(found.twin_pictures)} views. A frame "
        "marks labels that conflict; those pairs come first.",
        Basis.DESCRIPTIVE,
        _draw_twins(found.twin_pictures),
    )
    names = (
        " = ".join(map(words.short, group.samples))
        + (" (labels conflict)" if group.conflicting else "")
        for group in found.twins
    )
    yield Folded("The near-duplicates by name", words.series(names, _MOST_GROUPS))


def methods(found: ImageFindings) -> Iterator[str]:
    """Say how the images were read and modelled."""
    yield (
        "Images were converted to grey. Near-duplicates were found by correlating band-pass "
        "filtered 48 x 48 thumbnails."
    )
    if found.erased:
        yield (
            "Burned-in calipers, text and boxes were found by their thin upright strokes, and "
            "filled in from their surroundings."
        )
    if found.outlined:
        yield (
            "Each image's lesion was the one marked by its mask, or by the ellipse within its box, "
            "and its close-up was a square of twice its length."
        )
    if found.backbone:
        yield from _pretrained(found, found.backbone)
    if found.network:
        yield _network(found.network)
    if not (found.backbone or found.network):
        yield "We kept the weights of a saved model, and learned only its calibration."


def _pretrained(found: ImageFindings, backbone: BackboneRun) -> Iterator[str]:
    """Say how the pretrained backbone was used."""
    yield (
        f"Each image was embedded in its own aspect ratio by the frozen backbone {backbone.name} "
        f"(checksum {backbone.sha256[:12]})."
    )
    if backbone.finds_lesions:
        yield (
            "Regression on the features of its patches learned where the lesion is, from the masks "
            f"of training images only ({backbone.n_masks:,} images had one)."
        )
    pooled = "the whole image"
    if backbone.finds_lesions or found.outlined:
        pooled += ", the lesion and its rim"
    if any(look.frame for look in [*found.surest, *found.worst]):
        pooled += ", the last two also in a close-up that was embedded apart"
    yield f"Features were averaged over {pooled}, and scored by ridge regression (fixed penalty)."
    if found.shapes:
        shapes = words.series(f"{shape.name} ({shape.measure})" for shape in found.shapes)
        yield f"The outline added the BI-RADS features {shapes}."


def _network(network: NetworkRun) -> str:
    """Say how the network was trained."""
    how = network.optimiser
    if network.published:
        how = "stochastic gradient descent"
    else:
        how += " under a cosine schedule, with balanced classes and distorted images"
    if network.n_masks:
        how += "; the masks of training images gave a second loss, on where the lesion is"
    return (
        "A network of three convolutions, one max-pool and two dense layers was trained from "
        f"scratch on standardised {network.image_size} x {network.image_size} images for "
        f"{words.count(network.epochs, 'epoch')} (binary cross-entropy; batches of "
        f"{network.batch_size}; learning rate {network.learning_rate:g}) by {how}."
    )


def _draw_looks(shown: Sequence[Look]) -> Axes:
    """Draw each image beside itself under its map."""
    ax, corners = _gallery(len(shown))
    for look, (x, y) in zip(shown, corners, strict=True):
        grey = _pixels(look.picture)
        observed = look.picture.observed
        _tile(ax, x, y, grey)
        _tile(ax, x + _TILE + _GAP, y, _framed(_tinted(grey, look.heat), look.frame))
        _caption(ax, x, y, 0, look.picture.sample, 2 * _TILE, INK)
        said = f"{observed} (given {words.percent(look.probability)})"
        if look.call != observed:
            said += f", called {look.call}"
        _caption(ax, x, y, 1, said, 2 * _TILE + 10, QUIET)
    return ax


def _draw_twins(pairs: Sequence[tuple[Picture, Picture]]) -> Axes:
    """Draw pairs of near-duplicates, framing those whose labels conflict."""
    ax, corners = _gallery(len(pairs))
    for pair, (x, y) in zip(pairs, corners, strict=True):
        conflict = pair[0].observed != pair[1].observed
        for picture, left in zip(pair, (x, x + _TILE + _GAP), strict=True):
            _tile(ax, left, y, _pixels(picture))
            _caption(ax, left, y, 0, picture.sample, _TILE, INK)
            label = f"Conflict: {picture.observed}" if conflict else picture.observed
            _caption(ax, left, y, 1, label, _TILE, RED if conflict else QUIET)
        if conflict:
            frame = np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]])
            xs, ys = x + frame[0] * (2 * _TILE + _GAP), y + frame[1] * _TILE
            ax.plot(xs, ys, color=RED, lw=2, clip_on=False)
    return ax


def _draw_learning_curves(network: NetworkRun) -> Axes:
    curves = {
        Key("Training images", BLUE, ".", "-"): network.training_loss,
        Key("Held-out images", RED, ".", "--"): network.held_out_loss,
    }
    ax = canvas.blank("Epoch", "Cross-entropy", list(curves))
    for key, losses in curves.items():
        ax.plot(np.arange(1, len(losses) + 1), losses, **key.look)
    ax.xaxis.set_major_locator(canvas.locator(6, integer=True, min_n_ticks=1))
    ax.set_ylim(bottom=0)
    return ax


def _gallery(n: int) -> tuple[Axes, list[tuple[float, float]]]:
    """Make axes in points; also return the upper left corner of each pair of tiles."""
    height = -(-n // _ACROSS) * (_TILE + _CAPTION)
    ax = canvas.blank(width=WIDE, height=height, left=3, right=3, top=3, bottom=8)
    ax.set(xlim=(0, WIDE - 6), ylim=(height, 0))
    ax.set_axis_off()
    step = (WIDE - 6) / _ACROSS
    return ax, [(k % _ACROSS * step, k // _ACROSS * (_TILE + _CAPTION)) for k in range(n)]


def _tile(ax: Axes, x: float, y: float, colours: Floats) -> None:
    """Draw an image within the tile at ``x`` and ``y``."""
    height, width = np.array(colours.shape[:2]) * _TILE / max(colours.shape[:2])
    left, top = x + (_TILE - width) / 2, y + _TILE - height
    extent = (left, left + width, top + height, top)
    ax.imshow(colours, extent=extent, aspect="auto", interpolation="none")


def _caption(ax: Axes, x: float, y: float, line: int, text: str, width: float, ink: str) -> None:
    canvas.write(
        ax, x, y + _TILE + 7 + 9 * line, canvas.fitted(text, width, SMALL), size=SMALL, color=ink
    )


def _pixels(picture: Picture) -> Floats:
    with Image.open(io.BytesIO(picture.jpeg), formats=["JPEG"]) as image:
        return np.asarray(image.convert("RGB")) / 255


def _tinted(grey: Floats, heat: list[list[float]]) -> Floats:
    """Lay a heat map over a grey image, in amber."""
    smooth = Image.fromarray(np.array(heat, np.float32)).resize(
        (grey.shape[1], grey.shape[0]), Image.Resampling.BICUBIC
    )
    # A small lesion fills little of its cell, and would hardly show.
    cover = 0.6 * (np.asarray(smooth) / max(np.max(heat), 0.3)).clip(0, 1)[..., None]
    return np.asarray((grey * (1 - cover) + cover * to_rgb(AMBER)).clip(0, 1))


def _framed(colours: Floats, frame: list[float] | None) -> Floats:
    """Draw a close-up's frame into an image, in white."""
    if frame:
        last = np.array(colours.shape[1::-1] * 2) - 1
        left, top, right, bottom = np.round(np.clip(frame, 0, 1) * last).astype(int)
        colours[[top, bottom], left : right + 1] = 1
        colours[top : bottom + 1, [left, right]] = 1
    return colours
