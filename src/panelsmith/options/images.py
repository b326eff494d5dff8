"""Options of the models of images."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from panelsmith.options.declaration import Options, number, one_of, option, switch, whole

if TYPE_CHECKING:
    from panelsmith.options.types import Location

MIN_SIZE = 16
MAX_SIZE = 512
_CNN = ("images", "cnn")


@dataclass(frozen=True, kw_only=True)
class BackboneOptions(Options):
    heading = "Images"

    outlines: bool = switch(
        "Use the lesion that a mask or a box marks on each image, and do not look for it.",
        applies=("images", "outlines"),
    )
    backbone: Location | None = option(
        "NAME|DIR",
        "Of --model pretrained (facebook/dinov2-small).",
        applies=("images", "pretrained"),
    )
    """It may also be ``facebook/dinov2-base``, ``microsoft/resnet-50``, or a folder with the
    ``config.json`` and ``model.safetensors`` of a DINOv2 or a ResNet. A model file holds the
    backbone's name and checksum, and can cause the download of only these three. For any other,
    give this flag to ``predict`` once on each machine.
    """
    device: Literal["cpu", "cuda", "mps"] | None = option(
        "KIND",
        "Where the backbone runs: cpu, cuda or mps (a GPU, if there is one).",
        check=one_of("cpu", "cuda", "mps"),
        applies=("images", "pretrained"),
        changes_result=False,
    )


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(Options):
    heading = "Images"

    keep_marks: bool = switch(
        "Do not erase burned-in calipers, text and Doppler boxes.", applies=("images",)
    )
    network: Literal["default", "published"] | None = option(
        "KIND",
        "Of --model cnn: default, or the published settings.",
        check=one_of("default", "published"),
        applies=_CNN,
    )
    """Both have three convolutions of 8, 16 and 32 channels, a max-pool and a dense layer of 32,
    and several classes get one network each. The published settings use plain gradient descent,
    without class weights or distorted copies. The kernel sizes, strides and widths are ours in
    both.
    """
    image_size: int | None = option(
        "N",
        "The side in pixels that cnn works at (64; published: 112).",
        check=whole(MIN_SIZE, MAX_SIZE),
        applies=_CNN,
    )
    epochs: int | None = option(
        "N",
        "Passes over the training images (40; published: 20).",
        check=whole(1, 1_000),
        applies=_CNN,
    )
    batch_size: int | None = option("N", "Images a step (16).", check=whole(1), applies=_CNN)
    learning_rate: float | None = option(
        "R",
        "The step size (0.003; published: 0.005).",
        check=number("lie above 0, up to 10", lambda value: 0 < value <= 10),
        applies=_CNN,
    )
