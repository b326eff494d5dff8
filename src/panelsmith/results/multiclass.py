"""What ``classify`` finds for several classes."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.resampling.estimate import Metrics
from panelsmith.results.common import Curve, PanelAnalysis
from panelsmith.results.scan import ScanSummary
from panelsmith.results.utility import SmoothCurve


@dataclass(frozen=True, kw_only=True)
class ClassResult:
    """One class against the rest, held out; no ``roc`` if no test fold has both."""

    name: str
    n: int
    metrics: Metrics
    roc: Curve | None
    smooth_calibration: SmoothCurve | None = None


@dataclass(frozen=True, kw_only=True)
class ClassPanel(PanelAnalysis):
    """A panel for several classes.

    In ``metrics``, ``auc`` and the other two-class metrics are plain means over the classes;
    ``top_two_accuracy`` counts the two likeliest classes. Each marker's ``classes`` are those
    whose scores use it: one for a specific marker, more for a shared one.
    """

    kind: Literal["multiclass"] = "multiclass"
    label: str
    classes: list[ClassResult]
    confusion: list[list[float]]  # observed by called, averaged over repeats
    scan: ScanSummary | None = None
