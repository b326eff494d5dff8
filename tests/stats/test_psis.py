import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import log_expit

from panelsmith.stats.psis import leave_one_out


def test_densities_and_pareto_k_are_those_of_arviz():
    draws = np.random.default_rng(0).normal(size=(6, 4_000))
    means, sds = np.array([[0, 2, -3, 6, 9, -40], [0.1, 1, 2, 3, 6, 20]])[:, :, None]
    log_odds = means + sds * draws
    theirs = [array_stats.loo(each[None], r_eff=0.6) for each in log_expit(log_odds)]
    np.testing.assert_allclose(leave_one_out(log_odds, 0.6).T, theirs, rtol=1e-6, atol=1e-9)


def test_a_sample_of_which_every_draw_is_certain_has_no_k():
    density, k, _ = leave_one_out(np.full((1, 1_000), 50.0), 1.0)
    assert density == pytest.approx(0)
    assert np.isnan(k)
