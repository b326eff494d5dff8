"""What ``classify`` finds, for two classes and for several."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.resampling.estimate import Metrics
from panelsmith.results.bench import Bench
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.curves import Curve
from panelsmith.results.markers import Marker
from panelsmith.results.origin import Origin
from panelsmith.results.posterior import Posterior
from panelsmith.results.utility import SmoothCurve, Utility

SPECIFICITIES = {f"sensitivity_at_{each}_specificity": each / 100 for each in (90, 95, 98, 99)}
"""The keys of ``metrics`` that hold a sensitivity at a specificity, where controls suffice."""


@dataclass(frozen=True)
class Confusion:
    """Held-out calls, summed over folds and averaged over repeats."""

    true_positive: float
    false_negative: float
    false_positive: float
    true_negative: float


@dataclass(frozen=True, kw_only=True)
class Classification(PanelAnalysis):
    """A diagnostic panel.

    ``metrics`` describes the whole model. With covariates it also holds ``auc_clinical`` (the
    covariates alone) and ``auc_panel`` (the markers' part of the score alone).
    """

    kind: Literal["classification"] = "classification"
    label: str
    positive: str
    negative: str
    threshold_rule: str
    threshold: float  # the shipped model's, on the probability scale
    confidence: float | None = None  # that the threshold meets its rule in new patients
    confusion: Confusion
    posterior: Posterior | None
    utility: Utility
    origin: Origin | None = None  # of --origin
    roc: Curve  # false positive rate, sensitivity
    roc_pooled: bool = False  # through the operating point; otherwise averaged over folds
    pr: Curve  # recall, precision; averaged over folds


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


def _origin_step(record: PanelAnalysis) -> Origin | None:
    return record.origin if isinstance(record, Classification) else None


def markers_to_measure(record: PanelAnalysis) -> list[Marker]:
    """List every marker that the test needs: the panel's, then those that only name the origin."""
    origin = _origin_step(record)
    in_panel = {marker.feature for marker in record.panel}
    further = [each for each in origin.panel if each.feature not in in_panel] if origin else []
    return [*record.panel, *further]


def benches_of(record: PanelAnalysis) -> list[Bench]:
    """List the loci of the panel, and then those of the markers that only name the origin."""
    origin = _origin_step(record)
    return [bench for bench in (record.bench, origin.bench if origin else None) if bench]
