"""What else than the markers goes with the outcome."""

from dataclasses import dataclass

from panelsmith.resampling.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class Confounding:
    """The AUC or C compares samples only within the batches that ``columns`` make."""

    columns: list[str]
    n_comparable: int  # patients in batches that hold more than one outcome
    pooled: Estimate | None  # across batches, which is no result; None if folds are the batches
    balanced: dict[str, float]  # metrics of the calls, with outcomes weighted alike in each batch


@dataclass(frozen=True, kw_only=True)
class ColumnAlone:
    """The cross-validated AUC or C of one sample column, among the ``n`` samples that have it."""

    column: str
    n: int
    score: float
    p: float  # of its association with the outcome
    restates: bool  # its categories all but spell out the outcome, as a stage of "healthy" does
