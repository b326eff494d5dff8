"""The way to a blood test: the background, the projection to plasma, and the rule of a PCR."""

from dataclasses import dataclass, field

from panelsmith.cohort import Assay
from panelsmith.resampling.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class BackgroundAccount:
    """The samples of ``--background``, and how many of them the shipped model gives each call."""

    n_samples: int
    limit: float
    sequenced: bool
    calls: dict[str, int]  # empty if the model cannot score them


@dataclass(frozen=True, kw_only=True)
class ProjectedDetection:
    """The share of tumours found at one tumour fraction.

    ``at_best`` is that share if the background gave no molecule at all.
    """

    tumour_fraction: float
    detected: Estimate
    at_best: Estimate


@dataclass(frozen=True, kw_only=True)
class PlasmaProjection:
    """Held-out tumours, diluted on paper into the background. Nothing here was measured in plasma.

    The test counts the tumour-like molecules of a panel. With the shipped one, it is positive from
    ``least_molecules`` on.
    """

    input_ng: float
    specificity: float
    least_molecules: int
    n_tumours: int
    levels: list[ProjectedDetection]


@dataclass(frozen=True, kw_only=True)
class PcrTarget:
    """One marker of a PCR.

    Attributes
    ----------
    unamplified
        The value, on the model's scale, of a target that did not amplify.
    last_cycle
        A Ct from this on counts as no amplification.
    if_missing
        The value of a target that was not run, if the model has one.
    """

    feature: str
    unamplified: float
    last_cycle: float | None
    if_missing: float | None


@dataclass(frozen=True, kw_only=True)
class PcrRule:
    """How wells become the values that the formula takes.

    A sample is valid if its ``control`` genes reach ``control_limit``, in Ct or copies. Values are
    relative to the ``reference`` genes, if there are any.
    """

    assay: Assay
    targets: list[PcrTarget]
    reference: list[str] = field(default_factory=list)
    control: list[str] = field(default_factory=list)
    control_limit: float | None = None
