"""How many patients a classifier needs, to be developed and to be validated."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.stats import development_size, sample_size

# The widths of 95% intervals in the examples of Riley and others, 2021.
_AUC_WIDTH = 0.1
_CALIBRATION_WIDTH = 0.2


def to_develop(y: Floats, parameters: int, auc: float | None) -> dict[str, float]:
    """The patients needed to develop a classifier; by each criterion the hardest class decides."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    each = [
        development_size.for_classes(
            parameters, share, None if auc is None else development_size.r2_of_auc(auc, share)
        )
        for share in shares
    ]
    return {criterion: max(needs[criterion] for needs in each) for criterion in each[0]}


def to_validate(y: Floats, auc: float) -> dict[str, float]:
    """The patients needed to validate two classes. An AUC of 1 or of chance sizes only O/E."""
    share = float(y.mean())
    ratio = sample_size.for_observed_over_expected(share, _CALIBRATION_WIDTH)
    if not 0.5 < auc < 1:
        return {"observed_over_expected": ratio}
    return {
        "auc": sample_size.for_auc(auc, share, _AUC_WIDTH),
        "observed_over_expected": ratio,
        "calibration_slope": sample_size.for_calibration_slope(auc, share, _CALIBRATION_WIDTH),
    }
