"""What a model knows of one data type: its markers, their scale, and the way to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from panelsmith import assays
from panelsmith.cohort import Assay, Calling
from panelsmith.model.genes import Gene
from panelsmith.model.harmonizer import Harmonize, Harmonizer
from panelsmith.model.leveling import Level
from panelsmith.model.pcr import Control, Unamplified
from panelsmith.model.projection import Projection
from panelsmith.model.ranges import Ranges
from panelsmith.model.reference import Relate

Step = Level | Relate | Unamplified | Harmonize
"""The closed set of in-fold transforms that a model file may hold.

A step has two methods. ``inputs(wanted)`` names the features that it needs in order to give the
features ``wanted``. ``apply(values, wanted, cohort)`` takes those inputs (features, samples), NaN
where missing, and returns the values of ``wanted`` and any notices.
"""


def step_inputs(steps: Sequence[Step], panel: list[str]) -> list[list[str]]:
    """The features that go into each step, and last the ``panel``."""
    names = [panel]
    for step in reversed(steps):
        names.insert(0, step.inputs(names[0]))
    return names


class Region(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An interval; both ends count, from 1.

    ``sites`` gives the position of each feature that was pooled in training, so that the same
    array needs no annotation. ``left_out`` names those inside that were masked or excluded.
    """

    chromosome: str
    start: int
    end: int
    sites: dict[str, int]
    left_out: list[str] = []

    def __post_init__(self) -> None:
        inside = all(self.start <= position <= self.end for position in self.sites.values())
        if not (self.sites and inside and 0 < self.start <= self.end < 10**10):
            raise ValueError("a region does not hold its sites")

    @property
    def id(self) -> str:
        return f"{self.chromosome}:{self.start}-{self.end}"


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
    """How one data type is measured; ``transforms`` lead from its values to the ``features``.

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
    order_only
        Only the markers' order within a sample matters, so any unit and scale will do.
    genes, sites
        By these the features that it needs are found on another platform: their genes where the ids
        do not tell all, and the positions of probes, as in ``chr1:10255``. New in format 3.
    control
        Of a PCR, what shows that a sample held enough. New in format 3, as is the next.
    anchored
        The markers are read against zero; see ``anchors``.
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
    order_only: bool = False
    genes: dict[str, Gene] | None = None
    sites: dict[str, str] = field(default_factory=dict)
    control: Control | None = None
    anchored: bool = False

    @property
    def needs(self) -> list[str]:
        """The features that new data must hold."""
        return step_inputs(self.transforms, self.features)[0]

    @property
    def needed_genes(self) -> dict[str, Gene]:
        """What is known of each needed feature's gene. In formats 1 and 2, each is one row."""
        needed = step_inputs(self.transforms, self.features)[0]
        untold = Gene(probe=self.genes is None)
        return {name: (self.genes or {}).get(name, untold) for name in needed}

    @property
    def adaptable(self) -> bool:
        """Whether it has markers for which another laboratory's scale can be learned."""
        return bool(self.features) and assays.of(self).shared_unit and not self.anchored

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
        needed = step_inputs(self.transforms, self.features)[
            0
        ]  # each step checks what it is asked for
        if self.control and not assays.of(self).pcr:
            raise ValueError("only a PCR has a control")
        if self.regions and [region.id for region in self.regions] != needed:
            raise ValueError("the regions do not match the features")


@dataclass(frozen=True, kw_only=True)
class DataType(Measurement):
    """One of a fused panel's types. Images enter as components, which ``projection`` gives."""

    name: str
    projection: Projection | None = None
