"""Covariates as terms."""

import numpy as np
import pandas as pd
import pytest

from panelsmith.clinical.covariates import describe_covariate


@pytest.mark.parametrize("limits", [("<4.0", "<2"), ("≤ 4", "<= 2")])
def test_a_covariates_detection_limits_are_levelled_as_a_markers_are(limits):
    column = pd.Series([*limits, "3", "5", "6.5", "7", "8", "120", ">100", None], name="psa")
    encoded = describe_covariate(column).encode(column)[:, 0]
    np.testing.assert_array_equal(encoded, [4, 4, 4, 5, 6.5, 7, 8, 100, 100, np.nan])
    assert describe_covariate(pd.Series(["<50", ">=50"] * 5, name="age")).kind == "category"
