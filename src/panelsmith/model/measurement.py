"""What a model knows of one data type: its markers, their scale, and the way to them."""

from dataclasses import dataclass, field

from panelsmith.cohort import Assay, Calling
from panelsmith.model.harmonizer import Harmonize, Harmonizer
from panelsmith.model.projection import Projection
from panelsmith.model.ranges import Ranges
from panelsmith.model.reference import Relate
from panelsmith.model.regions import Region
from panelsmith.model.steps import Step, stages


@dataclass(frozen=True)
class Library:
    """The training counts: how many genes a sample's total was over, and the median total."""

    genes: int
    reads: float


@dataclass(frozen=True)
class TrainingReads:
    """The shallowest and the least converted of the training samples, apart from a few odd ones.

    ``least`` is the harmonic mean of the reads behind a sample's markers.
    """

    least: float
    most_unconverted: float | None


@dataclass(frozen=True)
class Profile:
    """The panel's features in training, for comparison with a new cohort.

    ``effects`` has a row for each of the scorer's outputs: correlations with the outcome.
    ``covariate_ranges`` are of the covariates that are numbers. Format 1 has no ranges.
    """

    means: list[float]
    sds: list[float]
    effects: list[list[float]]
    ranges: Ranges | None = None
    covariate_ranges: Ranges | None = None


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """``transforms`` lead from measured values to those of the ``features``, in order.

    Attributes
    ----------
    levels
        The values that training saw in each category of a table.
    regions, build
        What the features that it needs stand for, if those pool sites, and their genome.
    calling, reads
        How training's sequencing calls were read, and how deep they were. Both are new in format 3.
    usual_value
        The median of the markers and reference genes as measured, before any transform.
    """

    assay: Assay
    platform: str | None
    features: list[str]
    profile: Profile
    library: Library | None = None
    transforms: list[Step] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)
    exact_assay: bool = True
    build: str | None = None
    regions: list[Region] = field(default_factory=list)
    calling: Calling | None = None
    reads: TrainingReads | None = None
    usual_value: float | None = None

    @property
    def needs(self) -> list[str]:
        """The features that new data must hold."""
        return stages(self.transforms, self.features)[0]

    @property
    def needed_regions(self) -> list[Region]:
        return self.regions

    @property
    def reference(self) -> list[str]:
        return next((step.genes for step in self.transforms if isinstance(step, Relate)), [])

    @property
    def modification(self) -> str | None:
        return self.calling.modification if self.calling else None

    @property
    def harmonizer(self) -> Harmonizer | None:
        steps = (step for step in self.transforms if isinstance(step, Harmonize))
        return next((step.harmonizer for step in steps), None)

    def check(self) -> None:
        """Raise a ``ValueError`` if the parts that a file held do not fit together."""
        if len(set(self.features)) < len(self.features):
            raise ValueError("a feature is named twice")
        rows = [self.profile.means, self.profile.sds, *self.profile.effects]
        if any(len(row) != len(self.features) for row in rows):
            raise ValueError("the profile does not match the features")
        if self.profile.ranges is not None and len(self.profile.ranges) != len(self.features):
            raise ValueError("the ranges do not match the features")
        needed = stages(self.transforms, self.features)[0]  # each step checks what it is asked for
        if self.regions and [region.id for region in self.regions] != needed:
            raise ValueError("the regions do not match the features")


@dataclass(frozen=True, kw_only=True)
class DataType(Measurement):
    """One of a fused panel's types. Images enter as components, which ``projection`` gives."""

    name: str
    projection: Projection | None = None
