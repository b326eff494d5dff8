"""What an analysis of images has to show, in place of a panel of markers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Picture:
    """A sample's class, and its image as a small grey JPEG."""

    sample: str
    observed: str
    jpeg: bytes


@dataclass(frozen=True)
class Look:
    """A held-out image, the probability given to its true class, and where the model looked."""

    picture: Picture
    call: str
    probability: float
    heat: list[list[float]]


@dataclass(frozen=True)
class TwinGroup:
    """Images of one view, with their classes."""

    samples: list[str]
    observed: list[str]

    @property
    def conflicting(self) -> bool:
        return len(set(self.observed)) > 1


@dataclass(frozen=True, kw_only=True)
class NetworkRun:
    """How ``cnn`` was trained, and its loss after each epoch, averaged over the outer folds."""

    published: bool
    image_size: int
    epochs: int
    batch_size: int
    learning_rate: float
    training_loss: list[float]
    held_out_loss: list[float]


@dataclass(frozen=True, kw_only=True)
class BackboneRun:
    """What ``pretrained`` was built on."""

    name: str
    sha256: str
    n_masks: int
    finds_lesions: bool


@dataclass(frozen=True, kw_only=True)
class ImageFindings:
    """The near-duplicates, the held-out images that are shown, and how each model was trained."""

    twins: list[TwinGroup]  # all of them, those with conflicting labels first
    twin_pictures: list[tuple[Picture, Picture]]
    surest: list[Look]
    worst: list[Look]
    network: NetworkRun | None
    backbone: BackboneRun | None
