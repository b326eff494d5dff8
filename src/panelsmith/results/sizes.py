"""What a limit on the panel costs, and how models differ on the same folds."""

from dataclasses import dataclass

from panelsmith.resampling.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class WithoutLimit:
    """``--model auto --max-panel 0``, nested on the same folds as the result."""

    score: Estimate
    difference: Estimate  # paired: its AUC or C less the result's
    n_features: int  # in its model of all samples


@dataclass(frozen=True)
class PairedDifference:
    """The AUC or C of ``model`` less that of ``against``, on the same folds."""

    model: str
    against: str
    difference: Estimate
