"""The Brier score and net benefit at the horizon, against R and dcurves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from panelsmith.outcomes.survival import usefulness
from panelsmith.outcomes.survival.task import TimeToEvent


def outcome(c):
    return np.column_stack([c.time, c.status, *([c.entry] if hasattr(c, "entry") else [])])


def held(c):
    risks = dict.fromkeys(["score", "risk", "cumulative_incidence"], c.risk)
    return pd.DataFrame(risks).assign(risk_group="low", repeat=0, fold=0)


@pytest.mark.parametrize("kind", ["plain", "delayed", "competing", "both", "untied"])
def test_the_brier_score_and_the_auc_equal_risk_regression(followed, kind):
    c = getattr(followed, kind)
    n = len(c.time)
    found = TimeToEvent(followed.horizon).measure(
        outcome(c), held(c), np.arange(n), np.ones((1, n))
    )
    assert found["brier"].values[0] == pytest.approx(c.brier, abs=1e-6)
    if hasattr(c, "auc"):
        assert found["auc"].values[0] == pytest.approx(c.auc, abs=1e-6)
        useful = usefulness.assess(outcome(c), held(c), np.arange(n), followed.horizon)
        assert useful.null_brier == pytest.approx(c.null_brier, abs=1e-6)


@pytest.mark.parametrize("kind", ["plain", "competing", "untied"])
def test_net_benefit_equals_a_loop_over_survfit(followed, kind):
    c = getattr(followed, kind)
    found = usefulness.net_benefit(c.risk, outcome(c), followed.horizon, followed.thresholds)
    assert_allclose(found, c.net_benefit, atol=1e-6)


def test_net_benefit_equals_dcurves(followed):
    c = followed.plain
    for risk, expected in [
        (c.risk, followed.dcurves.model),
        (0 * c.risk + 1, followed.dcurves.all),
    ]:
        found = usefulness.net_benefit(risk, outcome(c), followed.horizon, followed.thresholds)
        assert_allclose(found, expected, atol=1e-6)
