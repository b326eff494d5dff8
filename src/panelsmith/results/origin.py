"""What a multi-cancer test finds: which cancers it detects, and whether it names their origin."""

from dataclasses import dataclass, field

from panelsmith.resampling.estimate import Estimate
from panelsmith.results.bench import Bench
from panelsmith.results.common import Permutation
from panelsmith.results.markers import Marker


@dataclass(frozen=True, kw_only=True)
class Detection:
    """Some of the cancers. The accuracies are among those detected, and None if none was.

    ``n_detected`` is a mean over repeats.
    """

    name: str
    n: int
    n_detected: float
    sensitivity: Estimate
    accuracy: Estimate | None
    top_two_accuracy: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The second step of a multi-cancer test. ``validate`` has no ``panel`` or ``permutation``."""

    origins: list[str]
    overall: Detection
    by_type: list[Detection]
    stage_column: str | None
    by_stage: list[Detection]
    by_type_and_stage: dict[str, list[Detection]]
    confusion: list[list[float]]  # of the detected cancers: observed by named
    balanced_within: list[str] = field(default_factory=list)  # batches that go with the type
    panel: list[Marker] = field(default_factory=list)
    n_markers: int | None = None  # of both steps together, in a validation
    bench: Bench | None = None  # of the markers that detection does not use
    permutation: Permutation | None = None  # of the macro AUC among all held-out cancers
