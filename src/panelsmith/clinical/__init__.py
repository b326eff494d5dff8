"""Clinical variables as people write them down."""

from panelsmith.clinical.cells import known, numbers
from panelsmith.clinical.covariates import Covariate, describe_covariate
from panelsmith.clinical.receptors import receptor_subtype
from panelsmith.clinical.staging import canonical

__all__ = ["Covariate", "canonical", "describe_covariate", "known", "numbers", "receptor_subtype"]
