"""What each data type of a fused panel is worth."""

from dataclasses import dataclass

from panelsmith.resampling.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class TypeWorth:
    """The same procedure with fewer types, nested on the same patients and folds.

    Scores are of the headline metric, with any covariates in the model. Differences are paired.
    """

    name: str
    n_markers: int  # in the fused panel
    alone: Estimate
    fused_less_alone: Estimate
    without: Estimate  # all the other types
    added: Estimate  # the fused panel less ``without``
