"""What ``regress`` finds."""

from dataclasses import dataclass
from typing import Literal

from panelsmith.results.common import PanelAnalysis
from panelsmith.results.utility import SmoothCurve


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Observed against predicted. Of a large cohort, 2,000 samples stand for all."""

    coverage: float  # that the prediction intervals aim at
    observed: list[float]
    predicted: list[float]
    covered: list[bool]
    width: float  # of the median prediction interval
    smooth: SmoothCurve | None


@dataclass(frozen=True, kw_only=True)
class Regression(PanelAnalysis):
    """A panel that predicts an amount.

    ``metrics`` describes the whole model. With covariates it also holds ``r2_clinical`` and
    ``r2_panel``. ``permutation`` and ``columns_alone`` hold signed squared correlations within
    folds: the R squared of a score once it is perfectly calibrated.
    """

    kind: Literal["regression"] = "regression"
    target: str
    target_mean: float
    target_sd: float
    floor: float | None  # predictions and their intervals are kept within these
    ceiling: float | None
    agreement: Agreement
