"""What an analysis of images shows: where the model looked, where it failed, and the twins."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Folded, Text
from panelsmith.report.figures import images as figures
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.images import BackboneRun, ImageFindings, NetworkRun

_MOST_GROUPS = 500


def looks(record: PanelAnalysis) -> Iterator[Block]:
    """Show where the model looked in its surest calls and its worst errors."""
    if not (found := record.images):
        return
    maps = {
        "cnn": "the pixels that moved the network's score most",
        "pretrained": "the regions that moved its score most",
    }
    if found.backbone and found.backbone.finds_lesions:
        maps["pretrained"] = "what it took for the lesion, having been shown no mask of this image"
    chosen = dict.fromkeys(fold.model for fold in record.folds)
    amber = f"Amber marks {', or '.join(maps[name] for name in chosen)}."
    if found.surest:
        yield Chart(
            "where-it-looked",
            "Where the model looked",
            f"The surest right calls of each class: its best cases, not typical ones. {amber} "
            "Amber on calipers or text means that it has learned a shortcut.",
            Basis.HELD_OUT,
            figures.looks(found.surest),
        )
    if found.worst:
        yield Chart(
            "worst-errors",
            "The worst errors",
            "The wrong calls of each class that gave the true class the lowest probability. "
            f"{amber} Check their labels too.",
            Basis.HELD_OUT,
            figures.looks(found.worst),
        )
    else:
        yield Text("No held-out image was called wrongly.", "note")
    if found.network:
        yield Chart(
            "learning-curves",
            "Learning curves",
            "The network's loss after each epoch, averaged over the folds. A held-out loss that "
            "rises means overfitting. Training never saw this curve; choosing --epochs from it "
            "makes the next estimate a little optimistic.",
            Basis.HELD_OUT,
            figures.learning_curves(found.network),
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
        figures.twins(found.twin_pictures),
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
    if found.backbone:
        yield from _pretrained(found.backbone)
    if found.network:
        yield _network(found.network)


def _pretrained(backbone: BackboneRun) -> Iterator[str]:
    yield (
        f"Each image was embedded in its own aspect ratio by the frozen backbone {backbone.name} "
        f"(checksum {backbone.sha256[:12]}), and each training image also as a mirrored copy with "
        "another field of view, grey curve and speckle."
    )
    pooled = "the whole image"
    if backbone.finds_lesions:
        pooled = f"the predicted lesion, its rim and {pooled}"
        yield (
            "Logistic regression on the features of a 10 x 10 grid learned where the lesion is, "
            f"from the masks of training images only ({backbone.n_masks:,} images had one)."
        )
    yield f"Features were averaged over {pooled}, and scored by ridge regression (fixed penalty)."


def _network(network: NetworkRun) -> str:
    how = "stochastic gradient descent"
    if not network.published:
        how = "AdamW under a cosine schedule, with balanced classes and mirrored and shifted images"
    return (
        "A network of three convolutions, one max-pool and two dense layers was trained from "
        f"scratch on standardised {network.image_size} x {network.image_size} images for "
        f"{words.count(network.epochs, 'epoch')} (binary cross-entropy; batches of "
        f"{network.batch_size}; learning rate {network.learning_rate:g}) by {how}."
    )
