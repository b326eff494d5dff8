"""What is recorded of a scale that was learned in a new laboratory, without outcomes."""

from dataclasses import dataclass, field
from typing import Literal

from panelsmith.results.common import Analysis


@dataclass(frozen=True, kw_only=True)
class AdaptedScale:
    """One laboratory's scale; the model holds the numbers."""

    name: str
    n_samples: int
    basis: str  # of the mix: "estimated", "assumed" to be that of training, or all "controls"
    mix: dict[str, float]  # each class's share of the samples
    error: float | None  # expected in sensitivity and specificity, from learning the scale
    trusted: bool  # whether the cut-off can be expected to hold
    from_these: bool  # learned from this run's samples, and not earlier


@dataclass(frozen=True, kw_only=True)
class Adaptation(Analysis):
    """What ``adapt`` finds."""

    kind: Literal["adaptation"] = "adaptation"
    n_markers: int
    scales: list[AdaptedScale]
    shifts: dict[str, float] = field(default_factory=dict)  # before adapting, in SDs, largest first
