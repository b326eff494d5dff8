"""What an analysis of images has to show, in place of a panel of markers."""

from dataclasses import dataclass, field

from panelsmith.resampling.estimate import Metrics


@dataclass(frozen=True)
class Picture:
    """A sample's class, and its image as a small grey JPEG."""

    sample: str
    observed: str
    jpeg: bytes


@dataclass(frozen=True)
class Look:
    """A held-out image, the probability given to its true class, and where the model looked.

    ``frame`` is the close-up's left, top, right and bottom, as shares of the image's sides.
    """

    picture: Picture
    call: str
    probability: float
    heat: list[list[float]]
    frame: list[float] | None = None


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
    optimiser: str = "AdamW"  # unless published
    n_masks: int = 0  # of the images whose masks taught it


@dataclass(frozen=True, kw_only=True)
class BackboneRun:
    """What ``pretrained`` was built on."""

    name: str
    sha256: str
    n_masks: int
    finds_lesions: bool


@dataclass(frozen=True)
class ShapeFeature:
    """A feature of BI-RADS, how it is measured on an outline, and its median in each class."""

    name: str
    measure: str
    medians: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class ImageFindings:
    """The near-duplicates, the held-out images that are shown, and how each model was trained."""

    twins: list[TwinGroup]  # all of them, those with conflicting labels first
    twin_pictures: list[tuple[Picture, Picture]]
    surest: list[Look]
    worst: list[Look]
    network: NetworkRun | None
    backbone: BackboneRun | None
    erased: bool = False  # burned-in marks were, for the model that ships
    outlined: bool = False
    shapes: list[ShapeFeature] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class MarkFindings:
    """Burned-in marks: the share of each class that has any, and the metrics with and without."""

    n_marked: int
    shares: dict[str, float]
    p: float  # of their link with the class, within studies
    goes_with_class: bool
    with_marks: Metrics
    without_marks: Metrics


@dataclass(frozen=True, kw_only=True)
class CaseFindings:
    """The metrics with one call for each ``unit``: a lesion, or a patient."""

    unit: str
    n_cases: int
    n_mixed: int  # whose images differ in class
    metrics: Metrics
